#pragma once

#include <cstdint>
#include <string_view>

namespace ringside::target {

/// One thing that a kind's target file or flags can say, declared once.
struct Setting {
  enum class Type {
    kSwitch,
    kText,
    kNumber,
    kPath,  ///< It is made absolute, as are the next.
    kPaths,
    kList,
    kArguments,  ///< A list, or text that is split as a shell would.
    kCommand,    ///< A list whose first word is a program.
  };

  /// In a target file, and in Options::settings.
  std::string_view key;
  Type type = Type::kText;
  /// With its dashes. Empty if only a file has it.
  std::string_view flag;
  /// What --help calls its value, and says of it.
  std::string_view value;
  std::string_view help;
  /// What it runs or grants, as in "let it read". A target file with such a
  /// setting takes effect only once the user trusts it.
  std::string_view effect;
  /// Its value if none is given.
  std::string_view fallback;
  /// Of a number.
  std::uint64_t least = 0;
  std::uint64_t most = UINT32_MAX;
  /// The earlier setting that a file's paths start from, if not its folder.
  const Setting* base = nullptr;
};

// These have flags that every kind takes.
inline constexpr Setting kAllow{
    .key = "allow", .type = Setting::Type::kPaths, .effect = "let it change"};
inline constexpr Setting kKnownBugs{"known_bugs", Setting::Type::kSwitch};
inline constexpr Setting kPlantedBugs{"planted_bugs", Setting::Type::kSwitch};
inline constexpr Setting kSanitize{"sanitize", Setting::Type::kSwitch};
inline constexpr Setting kQemuBuild{"qemu_build"};
/// What follows `--`.
inline constexpr Setting kCommand{
    .key = "command", .type = Setting::Type::kCommand, .effect = "run"};

}  // namespace ringside::target
