#include "harness/native/binary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/native/names.h"
#include "harness/support/hash.h"

namespace ringside::native {
namespace {

using Kind = Instruction::Kind;

constexpr std::size_t kFingerprintDigits = 8;
constexpr std::size_t kLongestLiteral = 4096;

/// Paths, versions and dates change with the build.
bool is_lasting(std::string_view literal) {
  return literal.find_first_of("/0123456789") == literal.npos;
}

}  // namespace

Binary::Binary(const support::Path& path)
    : name_(path.filename()),
      elf_(path),
      text_(elf_.section(".text")),
      constants_(elf_.section(".rodata")),
      symbolizer_(path) {
  GElf_Ehdr header{};
  gelf_getehdr(elf_.get(), &header);
  GElf_Phdr segment;
  for (int i = 0; header.e_type == ET_EXEC &&
                  gelf_getphdr(elf_.get(), i, &segment) != nullptr;
       ++i) {
    if (segment.p_type == PT_LOAD) {
      absolute_ = {absolute_.end == 0 ? segment.p_vaddr : absolute_.start,
                   segment.p_vaddr + segment.p_memsz};
    }
  }
  for (const auto& [start, end] : elf_.unwound_functions()) {
    const Address base = text_.header.sh_addr;
    functions_[base + start].range = {base + start, base + end};
  }
  read_symbols(".dynsym");
  read_symbols(".symtab");
  read_entry(header.e_entry);
}

void Binary::read_symbols(const char* section) {
  const auto [header, bytes] = elf_.section(section);
  // The public ones are last.
  for (std::size_t count = bytes.size() / sizeof(Elf64_Sym); count-- > 0;) {
    Elf64_Sym symbol;
    std::memcpy(&symbol, &bytes[count * sizeof symbol], sizeof symbol);
    const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name);
    if (name != nullptr && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
        symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0) {
      Function& function = functions_[symbol.st_value];
      function.range = {symbol.st_value, symbol.st_value + symbol.st_size};
      function.symbols.emplace_back(name);
    }
  }
}

/// The C library's `_start` loads the address of `main`, and calls
/// `__libc_start_main`. The linker puts that first among the library's code,
/// after the function through which it calls `main`.
void Binary::read_entry(Address entry) {
  const Function* start = function_at(entry);
  if (start == nullptr || elf_.section(".init_array").bytes.empty() ||
      name_.find(".so") != name_.npos) {
    return;
  }
  entry_ = entry;
  for (const Instruction& one : code_of(*start)) {
    if (one.kind != Kind::kCall) {
      main_ = functions_.contains(one.datum) ? one.datum : main_;
      continue;
    }
    const auto called = functions_.find(one.target);
    if (main_ != 0 && called != functions_.end() &&
        elf_.section(".interp").bytes.empty()) {
      libc_ = called->first;
      for (const Instruction& inner : code_of(called->second)) {
        if (inner.kind == Kind::kCall && called != functions_.begin() &&
            inner.target == std::prev(called)->first) {
          libc_ = inner.target;
        }
      }
    }
    return;
  }
}

Address Binary::bias_at(Address start) const {
  return absolute_.end == 0 ? start : 0;
}

const Binary::Function* Binary::function_at(Address address) const {
  auto found = functions_.upper_bound(address);
  return found != functions_.begin() && (--found)->second.range.holds(address)
             ? &found->second
             : nullptr;
}

proxy::ByteView Binary::bytes_in(Range range) const {
  const Address offset = range.start - text_.header.sh_addr;
  if (offset >= text_.bytes.size()) {
    return {};
  }
  return text_.bytes.subspan(
      offset, std::min(range.end - range.start, text_.bytes.size() - offset));
}

const Code& Binary::code_of(const Function& function) {
  const auto [code, is_new] = code_.try_emplace(function.range.start);
  if (is_new) {
    code->second =
        decode(bytes_in(function.range), function.range.start, absolute_);
  }
  return code->second;
}

const target::Backtrace& Binary::frames_at(Address address) {
  const auto [frames, is_new] = frames_.try_emplace(address);
  if (is_new) {
    frames->second = symbolizer_.frames_at(address);
  }
  return frames->second;
}

std::string Binary::fingerprint(const Function& function) {
  std::vector<std::uint64_t> parts;
  std::vector<std::uint64_t> constants;
  bool names_a_file = false;
  for (const Instruction& one :
       decode(bytes_in(function.range), function.range.start, absolute_)) {
    if (one.kind == Kind::kPadding) {
      continue;
    }
    parts.push_back(one.shape);
    constants.push_back(one.constant);
    const std::string_view literal = literal_at(one.datum);
    if (literal.find_first_of("./") != literal.npos) {
      names_a_file = true;
    } else if (!literal.empty() && is_lasting(literal)) {
      parts.push_back(support::hash(proxy::as_bytes(literal)));
    }
  }
  // Where there is a __FILE__, any number may be a __LINE__.
  if (!names_a_file) {
    parts.insert(parts.end(), constants.begin(), constants.end());
  }
  return support::hash_text(
             support::hash({reinterpret_cast<const std::uint8_t*>(parts.data()),
                            std::span(parts).size_bytes()}))
      .substr(0, kFingerprintDigits);
}

const std::string& Binary::name_of(const Function& function) {
  const auto [name, is_new] = names_.try_emplace(function.range.start);
  if (is_new) {
    // A library's version is no part of it.
    name->second =
        !function.symbols.empty() ? plain_name(function.symbols.front())
        : function.range.start == main_
            ? "main"
            : fmt::format("{}@{}", name_.substr(0, name_.find(".so")),
                          fingerprint(function));
  }
  return name->second;
}

bool Binary::is_runtime(const Function& function) const {
  const Address start = function.range.start;
  return is_runtime_library(name_) || start == entry_ ||
         (libc_ && start >= *libc_ && start != main_) ||
         std::ranges::any_of(function.symbols, is_runtime_symbol);
}

bool Binary::is_cold_and_static(const Function& function) const {
  return libc_ && function.range.start < entry_ &&
         function.range.start != main_;
}

std::string_view Binary::literal_at(Address address) const {
  const std::string_view all = proxy::as_text(constants_.bytes);
  const Address offset = address - constants_.header.sh_addr;
  const std::string_view rest =
      offset < all.size() ? all.substr(offset, kLongestLiteral) : "";
  const std::string_view text = rest.substr(0, rest.find('\0'));
  // A jump table may start with a byte or two that pass for text.
  return text.size() > 2 &&
                 std::ranges::all_of(
                     text,
                     [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); })
             ? text
             : "";
}

bool Binary::mentions(std::string_view text) const {
  return proxy::as_text(constants_.bytes).find(text) != std::string_view::npos;
}

std::vector<Range> Binary::code_named(const std::string& name) {
  const std::string plain = plain_name(name);
  const std::string last = plain.substr(plain.rfind(':') + 1);
  const bool is_fingerprint =
      name.starts_with(name_.substr(0, name_.find(".so")) + '@');
  std::vector<Range> ranges;
  for (const auto& [start, function] : functions_) {
    const auto matches = [&](const std::string& symbol) {
      return symbol.find(last.substr(0, last.find("operator"))) !=
                 symbol.npos &&
             plain_name(symbol) == plain;
    };
    if (function.symbols.empty()
            ? (is_fingerprint || start == main_) && name_of(function) == name
            : std::ranges::any_of(function.symbols, matches)) {
      ranges.push_back(function.range);
    }
  }
  // Debug information has names without their namespaces.
  if (!is_fingerprint && !last.empty() && !is_runtime_library(name_) &&
      (ranges.empty() || last == plain)) {
    symbolizer_.visit_copies(
        [&](const std::string& found) {
          return found.starts_with(last) && plain_name(found) == last;
        },
        [&](Address start, Address end) { ranges.push_back({start, end}); });
  }
  return ranges;
}

const Binary::Function* Binary::with_fingerprint(const std::string& wanted) {
  for (const auto& [start, function] : functions_) {
    if (fingerprint(function) == wanted) {
      return &function;
    }
  }
  return nullptr;
}

}  // namespace ringside::native
