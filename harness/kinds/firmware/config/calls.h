#pragma once

#include "harness/kinds/firmware/config/addresses.h"

// Reads how messages are handed to a function, or taken from one.

namespace ringside::firmware_config {

/// `node` is like "parse(buffer, length)". This also adds the memory that the
/// calls need. Both throw UserError at the node.
void set_function(Config& config, const Addresses& names, const YamlNode& node);
void set_inject(Config& config, const Addresses& names, const YamlNode& node);

/// For text that is in no file. `source` is what errors name.
void set_function(Config& config, const image::Image& image,
                  const std::string& text, const std::string& source);

}  // namespace ringside::firmware_config
