#include "harness/kinds/firmware/dumps/dwarf_types.h"

#include <dwarf.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "harness/symbols/dwarf.h"

namespace ringside::chip_dump {
namespace {

using symbols::type_of;

constexpr unsigned kDeepestType = 12;
constexpr std::size_t kMostObjects = 1 << 14;

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0;
       end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::string die_name(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  return name != nullptr ? name : "";
}

std::uint32_t size_of_type(Dwarf_Die type) {
  Dwarf_Word size = 0;
  dwarf_aggregate_size(&type, &size);
  return size;
}

std::uint32_t offset_of_member(Dwarf_Die member) {
  Dwarf_Attribute attribute;
  Dwarf_Op* operation = nullptr;
  std::size_t count = 0;
  return dwarf_getlocation(
             dwarf_attr(&member, DW_AT_data_member_location, &attribute),
             &operation, &count) == 0 &&
                 count == 1
             ? operation->number
             : 0;
}

std::optional<std::uint32_t> find_member(Dwarf_Die type, std::string_view path,
                                         unsigned depth) {
  if (path.empty() || depth == kDeepestType) {
    return path.empty() ? std::optional(0) : std::nullopt;
  }
  if (dwarf_tag(&type) == DW_TAG_array_type) {
    const auto element = type_of(type);
    return element ? find_member(*element, path, depth + 1) : std::nullopt;
  }
  const std::string_view first = path.substr(0, path.find('.'));
  for (const Dwarf_Die& member : children_of(type)) {
    const std::string name = die_name(member);
    const auto inner = type_of(member);
    if (!inner || (!name.empty() && name != first)) {
      continue;
    }
    // The members of a nameless one count as its parent's.
    const std::string_view rest =
        name.empty() ? path
                     : path.substr(std::min(first.size() + 1, path.size()));
    if (const auto within = find_member(*inner, rest, depth + 1)) {
      return offset_of_member(member) + *within;
    }
  }
  return std::nullopt;
}

class ObjectFinder {
 public:
  explicit ObjectFinder(const std::set<std::string_view>& wanted)
      : wanted_(wanted) {}

  /// False if the type holds none, which is then remembered.
  bool visit(Dwarf_Die type, std::uint32_t address, const std::string& name,
             unsigned depth) {
    const int tag = dwarf_tag(&type);
    if (depth == kDeepestType || found.size() >= kMostObjects ||
        barren_.contains(type.addr)) {
      return false;
    }
    const std::size_t before = found.size();
    if (tag == DW_TAG_array_type) {
      const auto element = type_of(type);
      const std::uint32_t step = element ? size_of_type(*element) : 0;
      for (std::uint32_t i = 0;
           step != 0 && i < size_of_type(type) / step &&
           visit(*element, address + i * step, fmt::format("{}[{}]", name, i),
                 depth + 1);
           ++i) {
      }
    } else if (tag == DW_TAG_structure_type) {
      if (wanted_.contains(die_name(type))) {
        found.push_back({address, size_of_type(type), die_name(type), name});
      }
      for (const Dwarf_Die& member : children_of(type)) {
        if (const auto inner = type_of(member)) {
          visit(*inner, address + offset_of_member(member),
                name + '.' + die_name(member), depth + 1);
        }
      }
    }
    if (found.size() == before) {
      barren_.insert(type.addr);
    }
    return found.size() != before;
  }

  std::vector<DwarfTypes::Object> found;

 private:
  const std::set<std::string_view>& wanted_;
  std::set<void*> barren_;
};

}  // namespace

DwarfTypes::DwarfTypes(const image::Image& image) {
  for (const support::Path& path : image.elf_files) {
    const int fd =
        files_.emplace_back(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get();
    Dwarf* session =
        sessions_.emplace_back(dwarf_begin(fd, DWARF_C_READ), dwarf_end).get();
    Dwarf_Die top;
    for (Dwarf_CU* unit = nullptr;
         session != nullptr && dwarf_get_units(session, unit, &unit, nullptr,
                                               nullptr, &top, nullptr) == 0;) {
      read_unit(top);
    }
  }
}

void DwarfTypes::read_unit(Dwarf_Die unit) {
  for (Dwarf_Die die : children_of(unit)) {
    Dwarf_Attribute attribute;
    Dwarf_Op* place = nullptr;
    std::size_t count = 0;
    if (dwarf_tag(&die) == DW_TAG_structure_type &&
        dwarf_haschildren(&die) > 0) {
      structures_.emplace(die_name(die), die);
    } else if (dwarf_tag(&die) == DW_TAG_variable &&
               dwarf_getlocation(dwarf_attr(&die, DW_AT_location, &attribute),
                                 &place, &count) == 0 &&
               count == 1 && place->atom == DW_OP_addr && place->number != 0) {
      variables_.emplace(place->number, die);
    }
  }
}

std::optional<std::uint32_t> DwarfTypes::offset(const std::string& structure,
                                                std::string_view path) const {
  const auto found = structures_.find(structure);
  return found != structures_.end() ? find_member(found->second, path, 0)
                                    : std::nullopt;
}

std::optional<std::uint32_t> DwarfTypes::size(
    const std::string& structure) const {
  const auto found = structures_.find(structure);
  return found != structures_.end() ? std::optional(size_of_type(found->second))
                                    : std::nullopt;
}

std::vector<DwarfTypes::Object> DwarfTypes::objects(
    const std::set<std::string_view>& structures) const {
  ObjectFinder finder(structures);
  for (const auto& [address, variable] : variables_) {
    if (const auto type = type_of(variable)) {
      finder.visit(*type, address, die_name(variable), 0);
    }
  }
  return std::move(finder.found);
}

}  // namespace ringside::chip_dump
