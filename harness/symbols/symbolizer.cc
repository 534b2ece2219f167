#include "harness/symbols/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <gelf.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace ringside::symbols {
namespace {

/// Debug information comes from the file itself, never from a server.
int find_no_debuginfo(Dwfl_Module* /*module*/, void** /*data*/,
                      const char* /*name*/, Dwarf_Addr /*base*/,
                      const char* /*file*/, const char* /*link*/,
                      GElf_Word /*crc*/, char** /*found*/) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks = {
    .find_debuginfo = find_no_debuginfo,
    .section_address = dwfl_offline_section_address};

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

bool is_function(Dwarf_Die& die) {
  const int tag = dwarf_tag(&die);
  return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

std::string text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return text_of(
      dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute)));
}

/// `file` as `unit` names it. It may have been compiled on Windows.
std::string whole_path_in(Dwarf_Die unit, const std::string& file) {
  const bool is_whole = file.starts_with('\\') || file.find(':') == 1;
  const support::Path folder = text_of(unit, DW_AT_comp_dir);
  // libdw has put the folder before some names already.
  return file.empty() || is_whole ? file
         : file.starts_with(folder.string() + '/')
             ? support::Path(file).lexically_normal().string()
             : (folder / file).lexically_normal().string();
}

void visit_children(Dwarf_Die parent, const auto& visit) {
  Dwarf_Die die;
  for (int end = dwarf_child(&parent, &die); end == 0;
       end = dwarf_siblingof(&die, &die)) {
    visit(die);
  }
}

/// Finds the entry whose code holds an address.
class CodeMap {
 public:
  void add(Dwarf_Die die) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
      // The linker leaves code that it discarded at address 0.
      if (start > 1 && start < end) {
        by_end_.try_emplace(end, start, die);
      }
    }
  }

  /// Those of a unit's entries that lie in no function.
  void add_children(Dwarf_Die parent) {
    visit_children(parent, [&](Dwarf_Die die) {
      dwarf_tag(&die) == DW_TAG_namespace ? add_children(die) : add(die);
    });
  }

  /// Each copy of a function, whether it was inlined or not.
  void add_copies(Dwarf_Die parent,
                  const std::function<bool(const std::string&)>& is_wanted) {
    visit_children(parent, [&](Dwarf_Die die) {
      if (is_function(die) && is_wanted(text_of(dwarf_diename(&die)))) {
        add(die);
      } else {
        add_copies(die, is_wanted);
      }
    });
  }

  [[nodiscard]] std::optional<Dwarf_Die> at(Dwarf_Addr address) const {
    const auto range = by_end_.upper_bound(address);
    return range != by_end_.end() && range->second.first <= address
               ? std::optional(range->second.second)
               : std::nullopt;
  }
  [[nodiscard]] const auto& by_end() const { return by_end_; }

 private:
  std::map<Dwarf_Addr, std::pair<Dwarf_Addr, Dwarf_Die>> by_end_;
};

/// Visits the functions in `parent`, and those inlined in them.
void visit_functions_in(Dwarf_Die parent,
                        const std::function<void(Dwarf_Die)>& visit) {
  visit_children(parent, [&](Dwarf_Die die) {
    CodeMap code;
    code.add(die);
    const bool has_code = !code.by_end().empty();
    if (is_function(die) && has_code) {
      visit(die);
    }
    // What was inlined in a discarded function lies a little above 0.
    if (has_code || !is_function(die)) {
      visit_functions_in(die, visit);
    }
  });
}

/// The functions around `address` from `die` inwards, outermost first.
std::vector<Dwarf_Die> functions_around(std::optional<Dwarf_Die> die,
                                        Dwarf_Addr address) {
  std::vector<Dwarf_Die> functions;
  while (die) {
    if (is_function(*die)) {
      functions.push_back(*die);
    }
    visit_children(*std::exchange(die, std::nullopt), [&](Dwarf_Die child) {
      if (!die && dwarf_haspc(&child, address) == 1) {
        die = child;
      }
    });
  }
  return functions;
}

/// Visits each row that starts some code, with the address of the next.
void visit_rows(Dwarf_Die unit, const auto& visit) {
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  dwarf_getsrclines(&unit, &rows, &count);
  for (std::size_t i = 0; i + 1 < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(rows, i);
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    bool last = false;
    dwarf_lineaddr(row, &start);
    dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end);
    dwarf_lineendsequence(row, &last);
    if (!last) {
      visit(row, start, end);
    }
  }
}

}  // namespace

struct Symbolizer::Index {
  const CodeMap& functions_of(Dwarf_Die unit) {
    const auto [entry, is_new] = functions.try_emplace(unit.addr);
    if (is_new) {
      entry->second.add_children(unit);
    }
    return entry->second;
  }

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{dwfl_begin(&kCallbacks),
                                                     dwfl_end};
  Dwfl_Module* module = nullptr;
  std::vector<Dwarf_Die> units;
  /// Clang writes no .debug_aranges for libdw to use.
  CodeMap unit_code;
  /// Of the units that have been asked about.
  std::map<const void*, CodeMap> functions;
};

Symbolizer::Symbolizer(const support::Path& elf)
    : index_(std::make_unique<Index>()) {
  index_->module = dwfl_report_elf(index_->session.get(), "target", elf.c_str(),
                                   -1, 0, true);
  dwfl_report_end(index_->session.get(), nullptr, nullptr);
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr;
       (unit = dwfl_module_nextcu(index_->module, unit, &bias)) != nullptr;) {
    index_->units.push_back(*unit);
    index_->unit_code.add(*unit);
  }
}

Symbolizer::~Symbolizer() = default;

target::Backtrace Symbolizer::source_at(std::uint64_t address) const {
  auto unit = index_->unit_code.at(address);
  if (!unit) {
    return {};
  }
  target::Frame frame{address};
  if (Dwarf_Line* row = dwarf_getsrc_die(&*unit, address)) {
    int line = 0;
    dwarf_lineno(row, &line);
    frame.file = text_of(dwarf_linesrc(row, nullptr, nullptr));
    frame.line = line;
  }
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&*unit, &files, nullptr);
  std::vector<Dwarf_Die> functions =
      functions_around(index_->functions_of(*unit).at(address), address);
  if (functions.empty() && !frame.file.empty()) {
    return {frame};
  }
  target::Backtrace frames;
  for (; !functions.empty(); functions.pop_back()) {
    Dwarf_Die& function = functions.back();
    frame.function = text_of(dwarf_diename(&function));
    frames.push_back(frame);
    frame.file = text_of(dwarf_filesrc(
        files, number_of(function, DW_AT_call_file), nullptr, nullptr));
    frame.line = number_of(function, DW_AT_call_line);
  }
  return frames;
}

target::Backtrace Symbolizer::frames_at(std::uint64_t address) const {
  target::Backtrace frames = source_at(address);
  if (frames.empty() || (frames.size() == 1 && frames[0].function.empty())) {
    const std::string name =
        text_of(dwfl_module_addrname(index_->module, address));
    if (!name.empty()) {
      frames.resize(1, {address});
      frames[0].function = name;
    }
  }
  return frames;
}

std::vector<std::uint64_t> Symbolizer::statements_of(
    std::string_view function, std::string_view file) const {
  std::vector<std::uint64_t> addresses;
  for (Dwarf_Die unit : index_->units) {
    CodeMap copies;
    if (text_of(dwarf_diename(&unit)).ends_with(file)) {
      copies.add_copies(
          unit, [&](const std::string& name) { return name == function; });
    }
    if (!copies.by_end().empty()) {
      visit_rows(unit, [&](Dwarf_Line*, Dwarf_Addr start, Dwarf_Addr) {
        if (copies.at(start)) {
          addresses.push_back(start);
        }
      });
    }
  }
  return addresses;
}

void Symbolizer::visit_copies(
    const std::function<bool(const std::string&)>& is_wanted,
    const std::function<void(std::uint64_t, std::uint64_t)>& visit) const {
  CodeMap copies;
  for (const Dwarf_Die& unit : index_->units) {
    copies.add_copies(unit, is_wanted);
  }
  for (const auto& [end, range] : copies.by_end()) {
    visit(range.first, end);
  }
}

void Symbolizer::visit_lines(const LineVisitor& visit) const {
  for (const Dwarf_Die& unit : index_->units) {
    CodeMap code;
    code.add(unit);
    std::map<const char*, std::string> paths;
    visit_rows(unit, [&](Dwarf_Line* row, Dwarf_Addr start, Dwarf_Addr end) {
      int line = 0;
      dwarf_lineno(row, &line);
      if (line > 0 && code.at(start)) {
        const char* file = dwarf_linesrc(row, nullptr, nullptr);
        const auto [path, is_new] = paths.try_emplace(file);
        if (is_new) {
          path->second = whole_path_in(unit, text_of(file));
        }
        visit(start, std::max(end, start + 1), path->second, line);
      }
    });
  }
}

void Symbolizer::visit_functions(const FunctionVisitor& visit) const {
  for (const Dwarf_Die& unit : index_->units) {
    visit_functions_in(unit, [&](Dwarf_Die die) {
      target::Frame function;
      function.function = text_of(die, DW_AT_linkage_name);
      if (function.function.empty()) {
        function.function = text_of(dwarf_diename(&die));
      }
      function.file = whole_path_in(unit, text_of(dwarf_decl_file(&die)));
      int line = 0;
      dwarf_decl_line(&die, &line);
      function.line = line;
      CodeMap code;
      code.add(die);
      for (const auto& [end, range] : code.by_end()) {
        visit(range.first, end, function);
      }
    });
  }
}

std::string Symbolizer::whole_path(const target::Frame& frame) const {
  const auto unit = index_->unit_code.at(frame.address);
  return unit ? whole_path_in(*unit, frame.file) : frame.file;
}

std::uint64_t Symbolizer::lowest_address() const {
  Dwarf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(index_->module, &bias);
  std::optional<std::uint64_t> lowest;
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf, i, &header) != nullptr; ++i) {
    if (header.p_type == PT_LOAD) {
      lowest = std::min(header.p_vaddr, lowest.value_or(header.p_vaddr));
    }
  }
  return lowest.value_or(0);
}

}  // namespace ringside::symbols
