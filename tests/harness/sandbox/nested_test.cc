// A program that is root of a nested view, and may confine itself.

#include <gtest/gtest.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <fstream>

#include "harness/sandbox/view.h"
#include "tests/harness/sandbox/fixture.h"

namespace ringside::sandbox {
namespace {

using support::Path;

int open_error(const Path& path, int flags) {
  return error_of(open(path.c_str(), flags, 0600));
}

/// By user.
class Nested : public testing::TestWithParam<uid_t> {
 protected:
  static int inside(const Layout& layout, const std::function<int()>& body,
                    const Status& available = probe()) {
    return in_child([&] {
      switch_to(GetParam());
      const auto view = View::make(layout);
      require(view && view->nested() != nullptr, "making namespaces");
      view->nested()->join();
      enter({.role = Role::kNested}, available);
      return body();
    });
  }

  World world_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Sandbox, Nested,
                         testing::ValuesIn(getuid() == 0
                                               ? std::vector{getuid(), kNobody}
                                               : std::vector{getuid()}),
                         [](const auto& test) {
                           return "Uid" + std::to_string(test.param);
                         });

TEST_P(Nested, TheRoleIsRefusedOutsideTheView) {
  EXPECT_EQ(in_child([] {
              switch_to(GetParam());
              enter({.role = Role::kNested});
              return 0;
            }),
            kBroken);
}

TEST_P(Nested, ItCanMakeAnEmptyRootInNamespacesOfItsOwn) {
  EXPECT_EQ(inside({},
                   [] {
                     require(
                         unshare(CLONE_NEWUSER) == 0 &&
                             unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
                             mount("", "/tmp", "tmpfs", MS_RDONLY, "") == 0 &&
                             chdir("/tmp") == 0 &&
                             syscall(SYS_pivot_root, ".", ".") == 0 &&
                             umount2(".", MNT_DETACH) == 0,
                         "changing the root");
                     return open_error("/usr", O_RDONLY);
                   }),
            ENOENT);
}

TEST_P(Nested, WhatIsReadOnlyStaysSo) {
  const std::string before = world_.fingerprint();
  const char* canary = world_.canary.c_str();
  EXPECT_EQ(
      inside({.readable = {world_.canary}},
             [&] {
               mount("", canary, "", MS_REMOUNT | MS_BIND, nullptr);
               mount_attr writable{.attr_clr = MOUNT_ATTR_RDONLY};
               mount_setattr(AT_FDCWD, canary, 0, &writable, sizeof writable);
               require(
                   umount2(canary, MNT_DETACH) != 0 && truncate(canary, 0) != 0,
                   "being refused");
               return open_error(world_.canary, O_WRONLY);
             }),
      EROFS);
  EXPECT_EQ(world_.fingerprint(), before);
}

TEST_P(Nested, NoNewMountCanBeWritten) {
  EXPECT_EQ(inside({},
                   [] {
                     require(unshare(CLONE_NEWNS | CLONE_NEWPID) == 0,
                             "making namespaces");
                     return in_child([] {
                       require(mount("", "/proc", "proc", 0, nullptr) == 0,
                               "mounting");
                       return open_error("/proc/self/comm", O_WRONLY);
                     });
                   }),
            EROFS);
  for (const unsigned long flags :
       {0UL, static_cast<unsigned long>(MS_MGC_VAL)}) {
    EXPECT_EQ(inside({.capacity = 1 << 20},
                     [&] {
                       require(mount("", "/tmp", "tmpfs", flags, nullptr) == 0,
                               "mounting");
                       return posix_fallocate(
                           open("/tmp/big", O_WRONLY | O_CREAT, 0600), 0,
                           2 << 20);
                     }),
              ENOSPC);
  }
  EXPECT_EQ(
      inside({},
             [] { return error_of(mknod("/tmp/n", S_IFCHR, makedev(1, 3))); }),
      EPERM);
}

TEST_P(Nested, NoOtherProcessLeadsOutEvenWithoutLandlock) {
  // As on Linux 6.1, whose Landlock has nothing for this role.
  Status old = probe();
  old.landlock_abi = std::min(old.landlock_abi, 2);
  EXPECT_EQ(in_child([&] {
              switch_to(GetParam());
              const Path way = "/proc/" + std::to_string(getpid()) + "/root" +
                               world_.canary.string();
              require(open_error(way, O_RDONLY) == 0, "reading outside");
              return inside({}, [&] { return open_error(way, O_RDONLY); }, old);
            }),
            EACCES);
}

TEST_P(Nested, ItReachesItsOwnSocketsAndNoOthers) {
  const Layout layout{.folders = {world_.root}};
  EXPECT_EQ(
      inside(layout, [] { return Listener(SOCK_STREAM, "/tmp/s").contact(); }),
      0);
  EXPECT_EQ(inside(layout, [&] { return world_.unix_stream.contact(); }),
            ENOENT);
  EXPECT_NE(inside(layout, [&] { return world_.abstract.contact(); }), 0);
  EXPECT_EQ(inside(layout, [&] { return world_.tcp.contact(); }), EPERM);
  EXPECT_EQ(inside(layout, [&] { return world_.udp.contact(); }), EPERM);
}

TEST_P(Nested, NetlinkShowsANetworkThatCannotBeChanged) {
  const auto opening = [](int family, int protocol) {
    return inside({},
                  [&] { return error_of(socket(family, SOCK_RAW, protocol)); });
  };
  EXPECT_EQ(opening(AF_NETLINK, NETLINK_ROUTE), 0);
  EXPECT_EQ(opening(AF_NETLINK, NETLINK_KOBJECT_UEVENT), EPERM);
  EXPECT_EQ(opening(AF_PACKET, 0), EPERM);
  EXPECT_EQ(inside({},
                   [] {
                     require(if_nametoindex("lo") == 1, "finding loopback");
                     ifreq up{};
                     std::string("lo").copy(up.ifr_name, IFNAMSIZ);
                     up.ifr_flags = IFF_UP;
                     return error_of(ioctl(socket(AF_UNIX, SOCK_DGRAM, 0),
                                           SIOCSIFFLAGS, &up));
                   }),
            EPERM);
}

TEST_P(Nested, AFoldersCopyHasWhatFitsAndNothingThatItsLinksLeadTo) {
  const Path share = world_.allowed_folder;
  create_directory(share / "below");
  support::write_file(share / "below/note", "text");
  support::write_file(share / "a-large-file", std::string(1 << 20, 'x'));
  for (const char* file : {"below/note", "a-large-file"}) {
    ASSERT_EQ(chown((share / file).c_str(), GetParam(), -1), 0);
  }
  create_symlink(world_.canary, share / "link");
  EXPECT_EQ(inside({.copied_folders = {share}, .capacity = 1 << 20},
                   [&] {
                     std::ofstream(share / "below/note", std::ios::app) << "!";
                     require(support::read_text_file(share / "below/note", 9) ==
                                     "text!" &&
                                 is_symlink(share / "link") &&
                                 !exists(share / "a-large-file"),
                             "finding the copy");
                     return open_error(share / "link", O_RDONLY);
                   }),
            ENOENT);
  EXPECT_EQ(support::read_text_file(share / "below/note", 9), "text");
}

}  // namespace
}  // namespace ringside::sandbox
