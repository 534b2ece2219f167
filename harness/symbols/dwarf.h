#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>

namespace ringside::symbols {

/// With no typedef or qualifier. Nothing for void.
inline std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  return dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute),
                           &type) != nullptr &&
                 dwarf_peel_type(&type, &type) == 0
             ? std::optional(type)
             : std::nullopt;
}

}  // namespace ringside::symbols
