#pragma once

#include <optional>
#include <string>

#include "harness/kinds/firmware/config/load.h"
#include "harness/target/yaml.h"

// A reader for each kind of YAML file, for load.cc.

namespace ringside::firmware_config {

using target::YamlNode;

inline constexpr std::uint64_t kTargetFileVersion = 1;

Firmware read_target_file(const target::TargetFile& file,
                          const std::optional<std::string>& board,
                          std::size_t rank);

bool is_fuzzware_config(const YamlNode& root);
Firmware read_fuzzware_config(const YamlNode& root,
                              const std::optional<std::string>& board);

bool is_hoedur_config(const YamlNode& root);
Firmware read_hoedur_config(const YamlNode& root,
                            const std::optional<std::string>& board);

}  // namespace ringside::firmware_config
