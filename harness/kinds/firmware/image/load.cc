#include "harness/kinds/firmware/image/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/kinds/firmware/image/formats.h"
#include "harness/kinds/firmware/image/load_address.h"
#include "harness/kinds/firmware/image/segment_builder.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::image {
namespace {

using proxy::ByteView;
using proxy::UserError;

/// If it has to guess, `placements` gets each that is likely, the best first.
Image parse_raw(ByteView contents, Placement& placement,
                std::vector<Placement>& placements) {
  if (placement.offset >= contents.size()) {
    throw UserError(
        fmt::format("nothing to load: it has {} bytes, and loading "
                    "starts at offset {}",
                    contents.size(), placement.offset));
  }
  ByteView bytes = contents.subspan(placement.offset);
  bytes = bytes.first(
      std::min<std::size_t>(bytes.size(), placement.size.value_or(~0U)));
  if (!placement.address) {
    const auto guesses = guess_load_addresses(
        bytes.first(std::min(bytes.size(), kMaxLoadedBytes)));
    if (guesses.empty()) {
      throw UserError(
          "not ELF, Intel HEX, S-record, UF2 or DFU, and as a raw binary it "
          "has no Cortex-M vector table. It may be compressed, encrypted or "
          "for another architecture; if not, give its 'address' in a target "
          "file");
    }
    for (const auto& [address, header] : guesses) {
      placements.push_back(
          {address, placement.offset + header,
           placement.size ? std::optional<std::uint32_t>(bytes.size() - header)
                          : std::nullopt});
    }
    placement = placements.front();
    bytes = bytes.subspan(guesses.front().header);
  }
  SegmentBuilder builder;
  builder.add(*placement.address, bytes, "");
  return {.segments = builder.segments()};
}

Image parse_as(Format format, ByteView contents, Placement& placement,
               std::vector<Placement>& guesses) {
  if (format == Format::kDfu) {
    contents = checked_dfu(contents);
    format = is_dfuse(contents) ? Format::kDfuSe : format;
  }
  if (format != Format::kRaw && format != Format::kDfu &&
      placement != Placement{}) {
    throw UserError(
        "this file carries its own addresses; only a raw binary or a plain "
        "DFU file can be given one");
  }
  switch (format) {
    case Format::kElf:
      return parse_elf(contents);
    case Format::kIntelHex:
      return parse_intel_hex(*proxy::decode_text(contents));
    case Format::kSRecord:
      return parse_srecord(*proxy::decode_text(contents));
    case Format::kUf2:
      return parse_uf2(contents);
    case Format::kDfuSe:
      return parse_dfuse(contents);
    case Format::kDfu:
      return parse_raw(dfu_payload(contents), placement, guesses);
    case Format::kRaw:
      break;
  }
  return parse_raw(contents, placement, guesses);
}

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// Dumps of an ELF symbol table keep the names of source and object files.
bool is_file_name(const NamedValue& named) {
  constexpr std::string_view kEndings[] = {".c", ".cc", ".cpp",
                                           ".o", ".s",  ".S"};
  return named.value == 0 &&
         std::any_of(std::begin(kEndings), std::end(kEndings),
                     [&](auto ending) { return named.name.ends_with(ending); });
}

}  // namespace

std::optional<Format> recognise(ByteView contents) {
  if (is_elf(contents)) {
    return Format::kElf;
  }
  if (is_uf2(contents)) {
    return Format::kUf2;
  }
  if (is_dfuse(contents)) {
    return Format::kDfuSe;
  }
  const auto text = proxy::decode_text(contents);
  if (!text) {
    return has_dfu_suffix(contents) ? Format::kDfu : Format::kRaw;
  }
  if (is_intel_hex(*text)) {
    return Format::kIntelHex;
  }
  return is_srecord(*text) ? std::optional(Format::kSRecord) : std::nullopt;
}

Image parse_image(ByteView contents, Placement& placement) {
  std::vector<Placement> guesses;
  return parse_image(contents, placement, guesses);
}

Image parse_image(ByteView contents, Placement& placement,
                  std::vector<Placement>& guesses) {
  const auto format = recognise(contents);
  // Data that is given an address may well be text, or all 0xff.
  if (!format && !placement.address) {
    throw UserError(contents.empty()
                        ? "the file is empty"
                        : "this is text, but neither Intel HEX nor S-records");
  }
  Image image =
      parse_as(format.value_or(Format::kRaw), contents, placement, guesses);
  if (image.segments.empty()) {
    throw UserError("it holds no bytes to load");
  }
  return image;
}

Image load_images(std::vector<ImageFile>& files, std::size_t rank) {
  Image merged;
  SegmentBuilder builder;
  std::vector<Symbol> symbols;
  for (ImageFile& file : files) {
    const proxy::Bytes contents = support::read_file(file.path, kMaxFileBytes);
    proxy::parsing(file.path, [&] {
      Image image = parse_image(contents, file.placement, file.guesses);
      if (rank != 0 && !file.guesses.empty()) {
        file.placement = file.guesses[std::min(rank, file.guesses.size() - 1)];
        image = parse_image(contents, file.placement);
      }
      for (const Segment& segment : image.segments) {
        builder.add(segment.address, segment.bytes, "");
      }
      append(symbols, image.symbols.all());
      append(merged.sections, image.sections);
      // Attributes of one part say nothing of what another part needs.
      merged.architecture =
          &file == &files.front() || (merged.architecture && image.architecture)
              ? std::max(merged.architecture, image.architecture)
              : std::nullopt;
      merged.entry = merged.entry ? merged.entry : image.entry;
    });
    if (is_elf(contents)) {
      merged.elf_files.push_back(std::filesystem::absolute(file.path));
    }
  }
  merged.segments = builder.segments();
  merged.symbols = SymbolTable(std::move(symbols));
  return merged;
}

void add_symbols(Image& image, const std::vector<NamedValue>& names) {
  // ARM's mapping symbols: $t begins Thumb code, and $d data.
  std::map<std::uint32_t, bool> is_code = {{0, true}};
  for (const auto& [name, value] : names) {
    if (name.starts_with('$')) {
      is_code[value] = name.starts_with("$t");
    }
  }
  std::vector<Symbol> symbols;
  std::set<std::string> replaced;
  std::set<std::uint32_t> starts;
  for (const NamedValue& named : names) {
    if (named.name.empty() || named.name[0] == '$' || is_file_name(named)) {
      continue;
    }
    Symbol symbol{proxy::printable(named.name), named.value};
    if (named.value % 2 == 1 && image.contains(named.value) &&
        prev(is_code.upper_bound(named.value))->second) {
      symbol.kind = Symbol::Kind::kFunction;
      starts.insert(--symbol.address);
    }
    replaced.insert(symbol.name);
    symbols.push_back(std::move(symbol));
  }
  for (const Symbol& function : image.symbols.functions()) {
    starts.insert(function.address);
  }
  for (Symbol& symbol : symbols) {
    if (symbol.kind == Symbol::Kind::kFunction) {
      const auto next = starts.upper_bound(symbol.address);
      symbol.size = std::min<std::size_t>(
          image.bytes_from(symbol.address).size(),
          next == starts.end() ? ~0U : *next - symbol.address);
    }
  }
  for (const Symbol& symbol : image.symbols.all()) {
    if (!replaced.contains(symbol.name)) {
      symbols.push_back(symbol);
    }
  }
  image.symbols = SymbolTable(std::move(symbols));
}

}  // namespace ringside::image
