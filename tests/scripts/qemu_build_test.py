"""The parts of scripts/qemu_build that need no QEMU."""

import os
import tempfile
import unittest
from pathlib import Path

from qemu_build import (debian, devices, flavours, hooks, patches, recipes,
                        source, support)

TREE = {
    "hw/misc/meson.build": """
system_ss.add(when: 'CONFIG_LOCK', if_true: files('lock.c', 'keys.c'))
# system_ss.add(when: 'CONFIG_OLD', if_true: files('old.c'))
system_ss.add(when: ['CONFIG_BOLT', 'CONFIG_PCI'],
              if_true: [files('bolt.c'), zlib], if_false: files('no-bolt.c'))
subdir('more')
""",
    "hw/misc/Kconfig": """
config LOCK
    select BOLT
    select ALARM if PCI
config BOLT
    select HINGE
""",
    "hw/misc/lock.c": "{.name = TYPE_LOCK}; type_init(register)",
    "hw/misc/keys.c": 'qdev_new("lock");',
    "hw/misc/loose.c": '{.name = "loose"}; type_init(register)',
    "include/hw/lock.h": '#define TYPE_LOCK \\\n    "lock"',
}


class Flavours(unittest.TestCase):
    def test_a_name_gives_architecture_role_and_traits(self):
        device = flavours.parse("x86_64+known-bugs+sanitized")
        self.assertEqual(device.architecture, "x86_64")
        self.assertEqual(device.our_folders, ("runtime", "device"))
        self.assertTrue(device.is_for_speed)
        self.assertFalse(flavours.parse("x86_64+profiled").is_for_speed)
        self.assertEqual({patch.parent.name for patch in device.bugs},
                         {"known-bugs"})
        firmware = flavours.parse("arm")
        self.assertEqual(firmware.our_folders, ("runtime", "firmware"))
        self.assertTrue(firmware.hooks)
        self.assertEqual(firmware.bugs, ())

    def test_a_stock_flavour_has_none_of_our_patches(self):
        for plain in flavours.PLAIN:
            stock = flavours.parse(f"{plain}+stock")
            self.assertEqual(stock.hooks + stock.shortcuts, ())
            self.assertEqual(stock.file_name, stock.name)

    def test_an_unknown_name_is_refused_with_the_choices(self):
        for name in ("riscv", "arm+fast", ""):
            with self.assertRaisesRegex(support.BuildError, "x86_64 or arm"):
                flavours.parse(name)


class Versions(unittest.TestCase):
    def test_packages_are_ordered_by_qemus_version(self):
        order = ["1:10.2.2+ds-1", "1:11.0.0~rc2+ds-1", "1:11.0.0+ds-1",
                 "1:11.1.4+ds-1~bpo13+2", "1:11.10.0+ds-1"]
        self.assertEqual(sorted(order[::-1], key=debian.numbers_of), order)

    def test_work_on_the_next_release_is_not_of_the_default_series(self):
        for version, expected in (("10.0.13", True), ("10.0.50", False),
                                  ("10.1.0", False), ("12.0.0", False)):
            self.assertEqual(source.Source(Path(), version).is_default_series,
                             expected)


class Hooks(unittest.TestCase):
    HOOKS = [hooks.Hook(("old_copy", "copy"), ("hw/*",))]

    def check(self, wraps, caller="hw/disk.c"):
        hooks.check(self.HOOKS, wraps, {
            "util/copy.c": hooks.Symbols(defined={"copy", "move"}),
            caller: hooks.Symbols(used={"copy", "malloc", "__read_chk"})})

    def test_each_way_to_lose_one_is_named(self):
        self.check({"copy", "malloc"})
        for arguments, cause in (
            (({"malloc"},), "old_copy: none of our sources wraps it"),
            (({"old_copy"},), "old_copy: no file of hw/"),
            (({"copy"}, "net/tap.c"), "copy: no file of hw/"),
            (({"copy", "read"},), "read: calls go to .* __read_chk"),
            (({"copy", "move"},), "move: hooks.txt does not list it"),
        ):
            with self.assertRaisesRegex(support.BuildError, cause):
                self.check(*arguments)


class InATree(unittest.TestCase):
    def setUp(self):
        self.tree = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in TREE.items():
            support.write_if_changed(self.tree / name, text)

    def test_recipes_leave_out_comments_and_keep_the_rest(self):
        found, rest = recipes.read_recipes(self.tree, "hw/misc/meson.build")
        self.assertEqual(rest, ["subdir('more')"])
        self.assertEqual(recipes.chosen_files(found, {"CONFIG_BOLT"}),
                         {"hw/misc/no-bolt.c"})

    def test_only_unconditional_selections_are_followed(self):
        self.assertEqual(recipes.with_selected(self.tree, {"CONFIG_LOCK"}),
                         {"CONFIG_LOCK", "CONFIG_BOLT", "CONFIG_HINGE"})

    def test_a_device_brings_what_it_selects_in_place_of_stubs(self):
        added = devices.find(self.tree, ["lock"], {"CONFIG_PCI"})
        self.assertEqual({Path(name).name for name in added.instrumented},
                         {"lock.c", "keys.c", "bolt.c"})
        self.assertEqual(added.dropped, {"hw/misc/no-bolt.c"})

    def test_a_device_that_cannot_be_built_is_explained(self):
        for name, cause in (("gate", "no file under hw/ defines"),
                            ("loose", "no meson.build has it")):
            with self.assertRaisesRegex(support.BuildError, cause):
                devices.find(self.tree, [name], set())

    def test_a_patch_that_does_not_fit_is_left_out_whole_or_refused(self):
        patch = self.tree / "two.patch"
        patch.write_text("".join(
            f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+new\n"
            for name in "ab"))
        for name in "ab":
            (self.tree / name).write_text("old\n")
        self.assertEqual(patches.apply(self.tree, [], [patch]),
                         patches.Patched({"a": "new\n", "b": "new\n"}, []))
        (self.tree / "b").unlink()
        self.assertEqual(patches.apply(self.tree, [], [patch]),
                         patches.Patched({}, [patch]))
        with self.assertRaisesRegex(support.BuildError, "two.patch does not"):
            patches.apply(self.tree, [patch], [])

    def test_a_tree_that_is_too_old_or_no_qemu_is_refused(self):
        for version, cause in (("9.2.4", "10.0 or later"),
                               ("../x", "holds no version")):
            (self.tree / "VERSION").write_text(version)
            with self.assertRaisesRegex(support.BuildError, cause):
                source.prepare(self.tree)

    def test_an_unchanged_file_keeps_its_time(self):
        file = self.tree / "hw/misc/keys.c"
        os.utime(file, (1, 1))
        support.write_if_changed(file, TREE["hw/misc/keys.c"])
        self.assertEqual(file.stat().st_mtime, 1)
        support.write_if_changed(file, "other")
        self.assertEqual(file.read_text(), "other")

    def test_a_digest_sees_contents_and_where_parts_end(self):
        file = self.tree / "hw/misc/keys.c"
        self.assertEqual(support.digest([file]),
                         support.digest([TREE["hw/misc/keys.c"]]))
        self.assertNotEqual(support.digest(["ab", "c"]),
                            support.digest(["a", "bc"]))

    def test_a_failed_command_shows_its_output(self):
        with self.assertRaisesRegex(support.BuildError, "failed:\nwhy"):
            support.run(["sh", "-c", "echo why; exit 1"])


if __name__ == "__main__":
    unittest.main()
