#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/svd.h"
#include "harness/kinds/firmware/image/image.h"
#include "harness/target/yaml.h"

namespace ringside::firmware_config {

using target::YamlNode;

/// Looks up the names that a target file uses. Each function throws a UserError
/// at the node if it cannot.
class Addresses {
 public:
  /// Both must outlive this.
  Addresses(const image::Image& image, const Svd& svd)
      : image_(image), svd_(svd) {}

  /// A number, a symbol or an SVD name, perhaps with "+OFFSET" or "-OFFSET".
  [[nodiscard]] std::uint32_t address(const YamlNode& node) const;
  /// The same, without the Thumb bit.
  [[nodiscard]] std::uint32_t code(const YamlNode& node) const;
  /// The same, as C has it: a function's has that bit.
  [[nodiscard]] std::uint32_t argument(const YamlNode& node) const;
  /// Whether `node` is a number or mentions a name that exists.
  [[nodiscard]] bool knows(const YamlNode& node) const;

  /// {start, size}, an SVD peripheral or register, or the word at an address.
  [[nodiscard]] std::vector<Range> ranges(const YamlNode& node) const;

  /// An exception number, "irqN", "systick", an SVD interrupt, or a handler in
  /// the table at `vector_table`.
  [[nodiscard]] std::uint16_t exception(const YamlNode& node,
                                        std::uint32_t vector_table) const;

 private:
  [[nodiscard]] std::vector<Range> described(std::string_view name) const;
  [[nodiscard]] bool exists(std::string_view name) const;
  [[nodiscard]] std::uint32_t look_up(const YamlNode& node,
                                      std::string_view name) const;

  const image::Image& image_;
  const Svd& svd_;
};

}  // namespace ringside::firmware_config
