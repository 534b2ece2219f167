// The format is in Zephyr's manual, under "Core Dump".

#include <fmt/core.h>
#include <zlib.h>

#include "harness/kinds/firmware/dumps/chip_dump.h"
#include "proxy/error.h"
#include "proxy/reader.h"
#include "proxy/text.h"

namespace ringside::chip_dump {
namespace {

constexpr std::string_view kLogMark = "#CD:";
constexpr std::string_view kLogBegin = "#CD:BEGIN#";
constexpr std::size_t kZephyrHeader = 12;
constexpr unsigned kCortexM = 3;

constexpr const char* kReasons[] = {"a CPU exception", "a spurious interrupt",
                                    "a stack overflow", "a kernel oops",
                                    "a kernel panic"};
/// As they come. Those after sp are only in later versions.
constexpr unsigned kArchRegisters[] = {
    0, 1, 2, 3, 12, 14, 15, LIBQEMU_XPSR, 13, 4, 5, 6, 7, 8, 9, 10, 11};
constexpr std::size_t kFirstOptional = 9;

bool is_binary_coredump(proxy::ByteView file) {
  return file.size() > kZephyrHeader &&
         proxy::as_text(file).starts_with("ZE") && file[3] == 0 &&
         file[5] == 0 && file[kZephyrHeader] == 'A';
}

/// A serial line's noise is no reason to refuse a log.
std::string log_text(proxy::ByteView file) {
  return proxy::decode_text(file).value_or(std::string(proxy::as_text(file)));
}

proxy::Bytes bytes_in_log(const std::string& log, bool& is_cut) {
  const std::string text = proxy::without_colours(log);
  const std::vector<std::string_view> lines = proxy::split_lines(text);
  std::size_t number = lines.size();
  while (number > 0 && lines[number - 1].find(kLogBegin) == text.npos) {
    --number;
  }
  proxy::Bytes bytes;
  for (const std::string_view line : std::span(lines).subspan(number)) {
    ++number;
    const std::size_t mark = line.find(kLogMark);
    if (mark == line.npos) {
      if (line.find("messages dropped") != line.npos) {
        throw proxy::UserError::at_line(number,
                                        "the log has lost a part of the dump");
      }
      continue;
    }
    const std::string_view word =
        proxy::trim(line.substr(mark + kLogMark.size()));
    if (word.starts_with("END#")) {
      return bytes;
    }
    const auto more = proxy::parse_hex_bytes(word);
    if (!more && number == lines.size()) {
      break;
    }
    if (!more) {
      throw proxy::UserError::at_line(
          number, "expected pairs of hex digits, not " + proxy::excerpt(word));
    }
    bytes.insert(bytes.end(), more->begin(), more->end());
  }
  is_cut = true;
  return bytes;
}

void read_arch_block(proxy::ByteReader block, ChipDump& dump) {
  bool any_optional = false;
  for (std::size_t i = 0; i < std::size(kArchRegisters); ++i) {
    if (block.rest().size() >= 4) {
      dump.registers[kArchRegisters[i]] = block.integer(4);
      any_optional |=
          i >= kFirstOptional && dump.registers[kArchRegisters[i]] != 0;
    }
  }
  // They are zeros unless the kernel was built to collect them.
  for (std::size_t i = kFirstOptional;
       !any_optional && i < std::size(kArchRegisters); ++i) {
    dump.registers[kArchRegisters[i]].reset();
  }
}

void read_blocks(proxy::ByteView bytes, ChipDump& dump) {
  for (proxy::ByteReader reader(bytes.subspan(kZephyrHeader));
       !reader.done();) {
    const std::size_t at = bytes.size() - reader.rest().size();
    const auto refuse = [&](const char* cause) {
      return proxy::UserError("", fmt::format("byte {} of the dump", at),
                              cause);
    };
    const std::uint8_t kind = reader.byte();
    reader.take(2);
    if (kind == 'A') {
      read_arch_block(proxy::ByteReader(reader.take(reader.integer(2))), dump);
    } else if (kind == 'T') {
      reader.take(reader.integer(2));
    } else if (kind == 'M') {
      const std::uint32_t start = reader.integer(4);
      const std::uint32_t size = reader.integer(4) - start;
      dump.memory.push_back({start, proxy::to_bytes(reader.take(size))});
      dump.is_cut |= dump.memory.back().bytes.size() != size;
    } else if (kind == 'C') {
      if (reader.integer(4) != crc32(0, bytes.data(), at)) {
        throw refuse("the checksum is wrong, so the dump has been damaged");
      }
    } else if (kind == 0 || kind == 0xff) {
      return;  // The rest of a partition of flash.
    } else {
      throw refuse("a block of no known kind");
    }
  }
}

}  // namespace

bool is_zephyr_coredump(proxy::ByteView file) {
  return is_binary_coredump(file) ||
         log_text(file).find(kLogBegin) != std::string::npos;
}

ChipDump parse_zephyr_coredump(proxy::ByteView file) {
  ChipDump dump{.form = "a Zephyr coredump"};
  const proxy::Bytes bytes = is_binary_coredump(file)
                                 ? proxy::to_bytes(file)
                                 : bytes_in_log(log_text(file), dump.is_cut);
  if (!is_binary_coredump(bytes)) {
    throw proxy::UserError("the logged dump lacks its header or its registers");
  }
  proxy::ByteReader header(std::span(bytes).subspan(4));
  if (header.integer(2) != kCortexM) {
    throw proxy::UserError("this coredump is not of a Cortex-M");
  }
  header.take(2);
  const std::uint64_t reason = header.integer(4);
  // Arm's own reasons, from 16 on, are all kinds of fault.
  constexpr std::uint64_t kFirstOfArch = 16;
  dump.reason = reason < std::size(kReasons) ? kReasons[reason]
                : reason >= kFirstOfArch
                    ? fmt::format("{} (reason {})", kReasons[0], reason)
                    : fmt::format("reason {}", reason);
  read_blocks(bytes, dump);
  if (!dump.registers[kArchRegisters[kFirstOptional - 1]]) {
    throw proxy::UserError("it has been cut short within its registers");
  }
  return dump;
}

}  // namespace ringside::chip_dump
