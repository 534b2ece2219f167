#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/addresses.h"
#include "harness/kinds/firmware/config/config.h"
#include "harness/target/yaml.h"

// The parts of a Fuzzware config that say how the hardware behaves.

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

 private:
  std::vector<std::string>& warnings_;
  std::set<std::string> named_;
};

/// From interrupt_triggers and nvic.
InterruptRules read_interrupts(const YamlNode& root, const Addresses& names,
                               Unhonoured& unhonoured);

/// From mmio_models.
std::vector<RegisterRule> read_models(const YamlNode& root,
                                      Unhonoured& unhonoured);

}  // namespace ringside::firmware_config
