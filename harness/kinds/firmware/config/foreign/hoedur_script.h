#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::firmware_config {

/// What can be told of a Hoedur config's script without running it. Nearly all
/// that such scripts do is to patch functions at start-up.
struct HoedurScript {
  struct Patch {
    /// A symbol, or an address as a number.
    std::string place;
    proxy::Bytes code;
  };

  std::vector<Patch> patches;
  /// The first statement that does something else.
  std::optional<std::string> unknown;
};

/// Takes only the patches that are made at start-up whatever happens.
HoedurScript parse_hoedur_script(std::string_view text);

}  // namespace ringside::firmware_config
