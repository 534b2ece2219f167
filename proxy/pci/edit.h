#pragma once

#include "proxy/pci/pieces.h"
#include "proxy/pci/values.h"

namespace ringside::proxy::pci {

/// What an input is edited with.
struct Material {
  /// So many of its first steps stay as they are.
  std::size_t kept;
  /// The DMA reads that it makes.
  std::span<const Feedback::Read> reads;
  const Pieces& pieces;
  const Values& values;
};

/// Makes one random change, or several.
void edit(Steps& steps, const Material& material, Random& random);

/// Adds many steps, mostly at the end.
void extend(Steps& steps, const Material& material, Random& random);

}  // namespace ringside::proxy::pci
