#pragma once

namespace ringside::proxy {

/// What scripts/embed-files makes of a file.
struct EmbeddedFile {
  /// Without its folder and extension.
  const char* name;
  const char* text;
};

}  // namespace ringside::proxy
