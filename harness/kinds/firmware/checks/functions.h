#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::firmware {

/// The handlers, and the targets of all that looks like a call. Sorted.
std::vector<std::uint32_t> called_functions(const image::Image& image,
                                            std::uint32_t vector_table);

/// Whether it only does as it is told, like the C library's copies.
bool serves_every_caller(std::string_view function);

/// The image's functions, from its symbols or else from its code.
class Functions {
 public:
  struct Function {
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    bool named = false;
    /// A bad access in it is its caller's fault.
    bool shared = false;
    /// It may read a few words past the end of a string.
    bool reads_ahead = false;
    /// It takes one from a packet buffer's count of references.
    bool drops_reference = false;
    /// Its arguments are those of a function in C. Not so for what a compiler
    /// calls for its own ends.
    bool takes_arguments = false;
  };

  /// `starts` are where functions may start that have no symbol.
  Functions(const image::Image& image, std::vector<std::uint32_t> starts);

  [[nodiscard]] Function at(std::uint32_t address) const;
  /// Its literals too.
  [[nodiscard]] proxy::ByteView code_of(const Function& function) const;

 private:
  const image::Image& image_;
  std::vector<Function> named_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace ringside::firmware
