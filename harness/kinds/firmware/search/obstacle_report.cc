#include "harness/kinds/firmware/search/obstacle_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/config/parsers.h"
#include "harness/kinds/firmware/engine/unwinder.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

namespace thumb = image::thumb;

/// Whichever comes first.
constexpr std::chrono::minutes kTimeUntilStuck(1);
constexpr std::uint64_t kRunsUntilStuck = 50'000;
/// Unoptimised code stores a result, and loads it again to test it.
constexpr std::uint32_t kLongestTest = 16;
constexpr std::uint32_t kDescriptorSize = 16;

std::string advice(const std::string& line) {
  return "; in the target file, try '" + line + "'";
}

/// Whether a branch on this condition is taken after comparing `a` with `b`.
bool is_taken(std::uint32_t condition, std::uint32_t a, std::uint32_t b) {
  const auto difference = static_cast<std::int32_t>(a - b);
  // EQ, CS, MI, VS, HI, GE and GT. The odd ones are their opposites.
  const bool holds[] = {a == b, a >= b, difference<0, false, a> b,
                        difference >= 0, difference > 0};
  return holds[condition / 2] != (condition % 2 == 1);
}

/// What the value that the gate's block tests must be, to open it.
std::optional<std::uint32_t> opening_value(const Core& core, const Gate& gate,
                                           std::uint32_t compared_with) {
  const std::uint32_t code = core.word_at(gate.instruction).value_or(0);
  const std::uint32_t first = code & 0xffff;
  const std::uint32_t condition =
      (first & 0xf500) == 0xb100 ? thumb::field(first, 11, 1)  // CBZ, CBNZ
      : thumb::is_wide(first)    ? thumb::field(first, 6, 4)
                                 : thumb::field(first, 8, 4);
  const bool must_branch = thumb::conditional_target(gate.instruction, first,
                                                     code >> 16) == gate.closed;
  for (const std::uint32_t value :
       {compared_with, compared_with + 1, compared_with - 1}) {
    if (condition < 14 &&
        is_taken(condition, value, compared_with) == must_branch) {
      return value;
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> callee_at(const Core& core, std::uint32_t at) {
  const std::uint32_t code = core.word_at(at).value_or(0);
  return thumb::is_bl(code & 0xffff, code >> 16)
             ? std::optional(
                   thumb::branch_target(at, code & 0xffff, code >> 16))
             : std::nullopt;
}

/// Whether the gate's function has the address of the object at `address`.
bool refers_to(const image::Image& image, const Gate& gate,
               std::uint32_t address) {
  constexpr std::uint32_t kReach = 1024;
  const auto place = image.symbols.locate(gate.instruction);
  const std::uint32_t start =
      gate.instruction -
      (place ? place->offset : gate.instruction - gate.block);
  bool found = false;
  thumb::for_each_instruction(
      image.bytes_from(start).first(std::min<std::size_t>(
          image.bytes_from(start).size(), gate.instruction - start)),
      start, [&](auto at, auto first, auto second) {
        const auto literal = thumb::literal_at(at, first, second);
        found |=
            literal && address - image.word_at(*literal).value_or(0) < kReach;
      });
  return found;
}

}  // namespace

void ObstacleReport::note_buffers() {
  for (const Dma::Channel& channel : core_.peripherals().state.dma.channels) {
    if (channel.buffer == 0) {
      continue;
    }
    Buffer& buffer = buffers_[channel.address];
    const auto* stream =
        core_.feed().find(channel.address, proxy::firmware::Stream::kDma);
    buffer.was_filled |= core_.rings().state.rings ||
                         (stream != nullptr && !stream->bytes.empty());
    buffer.address = channel.buffer;
    buffer.is_blank = core_.bytes_at(channel.buffer, kDescriptorSize) ==
                      proxy::Bytes(kDescriptorSize);
    for (std::uint32_t at = 0; at < kDescriptorSize && !buffer.pointer;
         at += 4) {
      const std::uint32_t word = core_.word_at(channel.buffer + at).value_or(0);
      // One to a place nearby is to the next descriptor.
      if (core_.is_ram(word) && word - channel.buffer > 2 * kDescriptorSize) {
        buffer.pointer = at;
      }
    }
  }
}

void ObstacleReport::note_gain() {
  last_gain_ = std::chrono::steady_clock::now();
  has_looked_ = false;
  text_.clear();
}

void ObstacleReport::note_no_gain(std::uint64_t runs) {
  if (has_looked_ ||
      (runs < kRunsUntilStuck &&
       std::chrono::steady_clock::now() - last_gain_ < kTimeUntilStuck)) {
    return;
  }
  has_looked_ = true;
  if (const std::optional<Gate> gate = widest_gate(core_)) {
    text_ = describe(*gate);
  }
}

std::string ObstacleReport::name_of(std::uint32_t address) const {
  const auto place = core_.image().symbols.locate(address);
  return place && place->offset == 0 ? place->name
                                     : fmt::format("{:#010x}", address);
}

std::string ObstacleReport::describe(const Gate& gate) const {
  std::string cause = as_buffer(gate);
  cause = cause.empty() ? as_call(gate) : cause;
  cause = cause.empty() ? as_comparison(gate) : cause;
  return fmt::format(
      "stuck: {} bytes of code have not run, behind {}, where {}", gate.bytes,
      target::describe(
          Unwinder(core_.image()).frames_at(gate.instruction).front()),
      cause);
}

std::string ObstacleReport::as_buffer(const Gate& gate) const {
  const bool waits = callee_at(core_, gate.instruction).has_value();
  for (const auto& [at, buffer] : buffers_) {
    if (buffer.was_filled || !(buffer.pointer || buffer.is_blank) ||
        !(waits || refers_to(core_.image(), gate, buffer.address))) {
      continue;
    }
    const std::string name = name_of(buffer.address);
    const auto symbols = core_.image().symbols.named(name);
    return fmt::format("nothing fills {}, which was given to {:#010x}", name,
                       at) +
           advice(buffer.pointer
                      ? fmt::format("ring: {{at: {:#010x}, buffer: {}, ...}}",
                                    at, *buffer.pointer)
                      : fmt::format(
                            "dma: [{{at: {:#010x}, size: {}}}]", at,
                            symbols.empty()
                                ? "SIZE"
                                : std::to_string(std::min(
                                      symbols[0].size,
                                      firmware_config::kLongestTransfer))));
  }
  return "";
}

std::string ObstacleReport::as_call(const Gate& gate) const {
  if (const auto callee = callee_at(core_, gate.instruction)) {
    return name_of(*callee) + " has never returned" +
           advice("skip: [" + name_of(*callee) + "]");
  }
  const auto callee = callee_at(core_, gate.block - 4);
  if (!callee || gate.instruction - gate.block > kLongestTest) {
    return "";
  }
  std::uint32_t constant = 0;
  bool is_result = true;
  thumb::for_each_instruction(
      core_.code_of(gate.block), gate.block,
      [&](auto at, auto first, auto second) {
        constant = (first & 0xf800) == 0x2800 ? first & 0xff : constant;  // CMP
        // Not a comparison of two registers, or a look at a global.
        is_result &=
            (first & 0xffc0) != 0x4280 && !thumb::literal_at(at, first, second);
      });
  const auto value = opening_value(core_, gate, constant);
  if (!value || !is_result) {
    return "";
  }
  const auto number = static_cast<std::int32_t>(*value);
  return fmt::format("{} has never returned {}", name_of(*callee), number) +
         advice(fmt::format("stub: [{{at: {}, returns: {}}}]", name_of(*callee),
                            number));
}

std::string ObstacleReport::as_comparison(const Gate& gate) const {
  const auto operands = log_.last_operands.find(gate.block);
  const bool is_known = operands != log_.last_operands.end();
  const std::string cause =
      is_known ? fmt::format("{:#x} was compared with {:#x}",
                             operands->second[0], operands->second[1])
               : "a test has gone only one way";
  for (const auto& [key, access] : registers_.accesses()) {
    const auto site = static_cast<std::uint32_t>(key >> 32);
    const auto value = is_known && site >= gate.block && site < gate.instruction
                           ? opening_value(core_, gate, operands->second[1])
                           : std::nullopt;
    if (value) {
      return cause +
             advice(fmt::format(
                 "registers: [{{at: {:#010x}, pc: {:#010x}, fixed: {:#x}}}]",
                 static_cast<std::uint32_t>(key), site, *value));
    }
  }
  for (const std::string& call :
       firmware_config::likely_parsers(core_.image())) {
    const auto start =
        core_.image().symbols.address_of(call.substr(0, call.find('(')));
    if (start && std::ranges::count(gate.functions, *start) != 0) {
      return fmt::format("{}{}", cause, advice("function: " + call));
    }
  }
  return cause + "; give -i a message or a capture that passes it";
}

}  // namespace ringside::firmware
