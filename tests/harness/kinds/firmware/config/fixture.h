#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/config/regions.h"
#include "tests/harness/kinds/firmware/image/builders.h"

namespace ringside::firmware_config::test {

using namespace image::test;
using support::Path;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A folder with app.elf and app.bin, to write target files beside.
class FirmwareFolder : public ::testing::Test {
 protected:
  static constexpr std::uint32_t kMain = 0x08000080;
  static constexpr std::uint32_t kDelay = 0x08000090;
  static constexpr std::uint32_t kCheck = 0x080000a0;
  static constexpr std::uint32_t kAbort = 0x080000b0;

  FirmwareFolder() {
    const Program program = Program().code({0xbf00}, 90).end();
    ElfFile elf = elf_of({program.segment()});
    elf.names = {{"main", kMain + 1, 16},
                 {"delay", kDelay + 1, 16},
                 {"check", kCheck + 1, 16},
                 {"abort", kAbort + 1, 16},
                 {"Error_Handler", 0x080000c1, 2}};
    write("app.elf", elf.bytes());
    write("app.bin", program.bytes());
  }

  Path write(const Path& name, ByteView contents) {
    Path path = folder_.path() / name;
    create_directories(path.parent_path());
    support::write_file(path, contents);
    return path;
  }

  Firmware load_file(ByteView contents) {
    return load_firmware(write("given", contents), std::nullopt);
  }

  /// `keys` begin on line 4.
  static std::string target(const std::string& keys) {
    return "ringside: 1\nkind: firmware\nimage: app.elf\n" + keys + "\n";
  }

  Firmware load(const std::string& text) {
    return load_file(proxy::as_bytes(text));
  }

  std::string refusal(const std::string& text) {
    return error_of([&] { load(text); });
  }

  /// Both through `ringside init` and through a folder that is then moved.
  void expect_to_survive_saving(const Firmware& firmware) {
    const Path init = folder_.path() / "elsewhere" / "init.yml";
    write(init, proxy::as_bytes(init_text(firmware, init)));
    const support::TemporaryFolder other;
    save_portable(firmware, other.path() / "saved");
    rename(other.path() / "saved", other.path() / "moved");
    for (const Path& path : {init, other.path() / "moved" / "target.yml"}) {
      const Firmware again = load_firmware(path, std::nullopt);
      EXPECT_TRUE(again.config == firmware.config) << init_text(again, path);
      EXPECT_EQ(again.image.digest(), firmware.image.digest());
      EXPECT_EQ(again.image.symbols.all().size(),
                firmware.image.symbols.all().size());
      EXPECT_EQ(again.register_names, firmware.register_names);
    }
  }

  support::TemporaryFolder folder_;
};

/// Such as "flash r-x" or "unmapped".
inline std::string what_is_at(const Firmware& firmware, std::uint32_t address) {
  constexpr std::string_view kKinds[] = {"flash", "ram", "peripheral", "alias",
                                         "rom"};
  const Region* region = region_at(firmware.config.regions, address);
  return region == nullptr
             ? "unmapped"
             : fmt::format("{} r{}{}", kKinds[static_cast<int>(region->kind)],
                           region->writable ? 'w' : '-',
                           region->executable ? 'x' : '-');
}

}  // namespace ringside::firmware_config::test
