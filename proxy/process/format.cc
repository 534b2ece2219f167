#include "proxy/process/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/runs.h"
#include "proxy/text.h"

namespace ringside::proxy::process {
namespace {

/// Heads the text form of an input that is not plain text itself.
constexpr std::string_view kHeading = "ringside bytes ";
constexpr std::string_view kVersion = "1";
constexpr std::size_t kLongestRow = 32;

bool is_plain(std::uint8_t byte) { return byte >= ' ' && byte <= '~'; }

void read_row(std::string_view row, std::size_t line, Bytes& input) {
  if (row.size() < 2 || row.front() != '"' || row.back() != '"') {
    throw UserError::at_line(line,
                             "expected \"quoted\" bytes, not " + excerpt(row));
  }
  row = row.substr(1, row.size() - 2);
  while (!row.empty()) {
    const auto byte =
        row.starts_with("\\x") ? parse_hex_bytes(row.substr(2, 2)) : Bytes();
    const bool in_hex = byte && byte->size() == 1;
    if (row[0] == '\\' && !in_hex && !row.starts_with("\\n")) {
      throw UserError::at_line(
          line, "expected \\n or \\x and two hex digits at " + excerpt(row));
    }
    input.push_back(in_hex ? byte->front() : row[0] == '\\' ? '\n' : row[0]);
    row.remove_prefix(in_hex ? 4 : row[0] == '\\' ? 2 : 1);
  }
}

/// Nothing unless the file has the heading.
std::optional<Bytes> read_text_form(ByteView file) {
  // Only a byte order mark comes before it. This runs for every execution.
  const std::string_view start = as_text(file).substr(0, 8);
  if (start.find("ring") == start.npos && !start.starts_with("\xff\xfe") &&
      !start.starts_with("\xfe\xff")) {
    return std::nullopt;
  }
  const std::string text = decode_text(file).value_or("");
  if (!text.starts_with(kHeading)) {
    return std::nullopt;
  }
  const auto lines = split_lines(text);
  if (const auto version = trim(lines[0].substr(kHeading.size()));
      version != kVersion) {
    throw UserError::at_line(
        1, fmt::format("format version {}; this release reads version {}",
                       excerpt(version), kVersion));
  }
  Bytes input;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (const auto row = trim(lines[i]); !row.empty() && row[0] != '#') {
      read_row(row, i + 1, input);
    }
  }
  return input;
}

}  // namespace

Bytes Format::read(ByteView file) const {
  std::optional<Bytes> input = read_text_form(file);
  if (const std::size_t size = input ? input->size() : file.size();
      size > kMaxInputSize) {
    throw UserError(fmt::format("an input has at most {} bytes, not {}",
                                kMaxInputSize, size));
  }
  return input ? std::move(*input) : to_bytes(file);
}

std::string Format::to_text(ByteView input) const {
  if (std::all_of(input.begin(), input.end(),
                  [](auto byte) { return is_plain(byte) || byte == '\n'; }) &&
      !as_text(input).starts_with(kHeading)) {
    return std::string(as_text(input));
  }
  std::string text = fmt::format("{}{}\n", kHeading, kVersion);
  std::size_t column = 0;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::uint8_t byte = input[i];
    text += column++ == 0 ? "\"" : "";
    text += byte == '\n' ? "\\n"
            : is_plain(byte) && byte != '\\' && byte != '"'
                ? std::string(1, static_cast<char>(byte))
                : fmt::format("\\x{:02x}", byte);
    if (byte == '\n' || column == kLongestRow || i + 1 == input.size()) {
      text += "\"\n";
      column = 0;
    }
  }
  return text;
}

std::optional<Bytes> Format::simpler(ByteView input, std::size_t index,
                                     Effort effort) const {
  // afl-fuzz drops a trial that finds something new, and a breakpoint that it
  // has hit would be lost with it.
  if (effort == Effort::kTrim) {
    return std::nullopt;
  }
  std::vector<ByteView> lines;
  for (ByteView rest = input; !rest.empty();) {
    const std::size_t end = as_text(rest).find('\n');
    lines.push_back(rest.first(std::min(end, rest.size() - 1) + 1));
    rest = rest.subspan(lines.back().size());
  }
  Bytes result;
  if (erase_run(lines, index)) {
    for (const ByteView line : lines) {
      result.insert(result.end(), line.begin(), line.end());
    }
    return result;
  }
  result = to_bytes(input);
  if (erase_run(result, index)) {
    return result;
  }
  if (index >= result.size()) {
    return std::nullopt;
  }
  if (!is_plain(result[index]) && result[index] != '\n') {
    result[index] = '0';
  }
  return result;
}

}  // namespace ringside::proxy::process
