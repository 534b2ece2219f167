#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/debug/debuggee.h"

namespace ringside::debug {

/// How a processor's functions are called.
struct Convention {
  unsigned word = 8;
  const char* pc = "";
  const char* sp = "";
  /// Null where a call pushes its return address.
  const char* link = nullptr;
  const char* result = "";
  std::vector<const char*> arguments;
  /// Below the stack pointer, and still in use.
  unsigned red_zone = 0;
  /// From a caller's frame's address to where the call returns.
  unsigned return_offset = 0;
};

const Convention& convention_of(Processor processor);

struct Instruction {
  std::uint64_t address = 0;
  proxy::Bytes bytes;
  std::string text;
  bool is_call = false;
  /// Of a direct jump or call.
  std::optional<std::uint64_t> destination;
};

/// Up to `count` instructions, ending where memory does. What does not decode
/// is shown as data.
std::vector<Instruction> disassemble(Debuggee& debuggee, std::uint64_t address,
                                     std::size_t count);

}  // namespace ringside::debug
