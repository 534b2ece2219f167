#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <set>

#include "harness/kinds/firmware/image/image.h"
#include "harness/support/fd.h"

namespace ringside::chip_dump {

/// An image's structures and static variables, which a kernel's options change.
class DwarfTypes {
 public:
  /// A structure in a static variable, however deep.
  struct Object {
    std::uint32_t address = 0;
    std::uint32_t size = 0;
    std::string type;
    /// Such as "bus.lock" or "workers[2]".
    std::string name;
  };

  explicit DwarfTypes(const image::Image& image);

  /// `path` is such as "base.pended_on". In an array, it takes the first.
  [[nodiscard]] std::optional<std::uint32_t> offset(
      const std::string& structure, std::string_view path) const;
  [[nodiscard]] std::optional<std::uint32_t> size(
      const std::string& structure) const;
  /// Outer ones come before those within them.
  [[nodiscard]] std::vector<Object> objects(
      const std::set<std::string_view>& structures) const;

 private:
  void read_unit(Dwarf_Die unit);

  std::vector<support::Fd> files_;
  std::vector<std::unique_ptr<Dwarf, decltype(&dwarf_end)>> sessions_;
  std::map<std::string, Dwarf_Die> structures_;
  std::map<std::uint32_t, Dwarf_Die> variables_;
};

}  // namespace ringside::chip_dump
