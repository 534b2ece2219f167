#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/load.h"
#include "harness/target/yaml.h"

// What the readers of other fuzzers' configs share.

namespace ringside::firmware_config {

using target::YamlNode;

/// Warns once of each key that has no effect here.
class Unhonoured {
 public:
  explicit Unhonoured(std::vector<std::string>& warnings)
      : warnings_(warnings) {}

  void add(const YamlNode& node, const std::string& key,
           std::string_view why = "");
  /// Adds the other keys of the map `node`, each after `prefix`.
  void all_but(const YamlNode& node, const std::string& prefix,
               std::initializer_list<std::string_view> known);
  /// Adds those of `keys` that `root` has, for a target that runs on a board.
  void with_board(const YamlNode& root,
                  std::initializer_list<std::string_view> keys);

 private:
  std::vector<std::string>& warnings_;
  std::set<std::string> named_;
};

/// Adds `hook`, which `key` asks for at `node`, unless its place has one.
void add_hook(Config& config, Hook hook, const YamlNode& node,
              const std::string& key, Unhonoured& unhonoured);

/// Configs patch machine code over the start of a function. This is the hook
/// that does the same, if the code only returns, perhaps with a constant.
std::optional<Hook> hook_like(proxy::ByteView patch);

/// From `limits`, in which 0 means none.
void read_limits(const YamlNode& limits, std::string_view blocks_key,
                 Config& config, Unhonoured& unhonoured);

/// Loads Sources::images, which `memory_map` named, and warns of any file whose
/// end is in no region.
void load_region_files(Firmware& firmware, const YamlNode& memory_map);

}  // namespace ringside::firmware_config
