#include "harness/native/tripwires.h"

#include <algorithm>

#include "harness/native/names.h"
#include "harness/native/thread.h"

namespace ringside::native {
namespace {

constexpr std::uint8_t kTrap = 0xcc;

bool is_runtime_file(const Binary* file) {
  return is_runtime_library(file->name());
}

/// Whether a frame that has only its names left is the runtime's.
bool is_runtime(const target::Frame& frame, const std::vector<Binary*>& files) {
  if (is_runtime_symbol(frame.function) || is_runtime_library(frame.function) ||
      is_runtime_library(frame.file) || is_runtime_source(frame.file)) {
    return true;
  }
  bool in_runtime = false;
  for (Binary* file : files) {
    for (const Range& range : file->code_named(frame.function)) {
      const Binary::Function* function = file->function_at(range.start);
      if (function != nullptr && !file->is_runtime(*function) &&
          frame.function != "abort") {
        return false;
      }
      in_runtime = true;
    }
  }
  return in_runtime;
}

}  // namespace

Tripwires::Tripwires(Unwinder& unwinder, const target::Execution& failure)
    : unwinder_(unwinder),
      place_(parse_place(failure.place)),
      backtrace_(failure.backtrace),
      lacks_sanitizer_(failure.from_sanitizer) {}

/// For a finding that has only its backtrace.
void Tripwires::find_names(const std::vector<Binary*>& files) {
  for (const target::Frame& frame : backtrace_) {
    if (frame.function == place_.function || is_runtime(frame, files)) {
      continue;
    }
    if (!place_.function.empty()) {
      place_.caller = frame.function;
      return;
    }
    place_.function = frame.function;
  }
}

std::vector<Range> Tripwires::find_function(Binary& file) const {
  std::vector<Range> ranges = file.code_named(place_.function);
  const Binary::Function* caller =
      ranges.empty() && !place_.caller_fingerprint.empty()
          ? file.with_fingerprint(place_.caller_fingerprint)
          : nullptr;
  if (caller == nullptr) {
    return ranges;
  }
  std::size_t calls = 0;
  for (const Instruction& one : file.code_of(*caller)) {
    const Binary::Function* callee = file.function_at(one.target);
    if (one.kind == Instruction::Kind::kCall && calls++ == place_.call &&
        callee != nullptr) {
      ranges.push_back(callee->range);
    }
  }
  return ranges;
}

/// On every instruction, since a function may be under way already.
void Tripwires::lay(Binary& file, Address bias,
                    const std::vector<Range>& ranges, bool Wire::* owner) {
  for (const Range& range : ranges) {
    const proxy::ByteView bytes = file.bytes_in(range);
    for (const Instruction& one : decode(bytes, range.start, {})) {
      if (const std::uint8_t first = bytes[one.address - range.start];
          first != kTrap) {
        Wire& wire = wires_[one.address + bias];
        wire.original = first;
        wire.*owner = true;
      }
    }
  }
}

void Tripwires::set(pid_t thread) {
  std::map<Address, Binary*> loaded;
  std::vector<Binary*> files;
  for (const Region& region : regions_of(thread)) {
    Binary* file =
        region.starts_file() ? &unwinder_.binary(region.name) : nullptr;
    if (file != nullptr && std::ranges::count(files, file) == 0) {
      files.push_back(loaded[region.start] = file);
    }
  }
  lacks_sanitizer_ =
      lacks_sanitizer_ && std::ranges::none_of(files, [](const Binary* file) {
        return file->mentions("Sanitizer");
      });
  if (place_.function.empty()) {
    find_names(files);
  }
  for (const auto& [start, file] : loaded) {
    if (place_.function.empty() || is_runtime_file(file) ||
        std::exchange(searched_[start], file) == file) {
      continue;
    }
    const Address bias = file->bias_at(start);
    lay(*file, bias, find_function(*file), &Wire::in_function);
    const auto callers = place_.caller.empty()
                             ? std::vector<Range>()
                             : file->code_named(place_.caller);
    lay(*file, bias, callers, &Wire::in_caller);
    has_caller_ |= !callers.empty();
  }
  for (const auto& [address, wire] : wires_) {
    // Another process may have another file there.
    auto file = loaded.upper_bound(address);
    if (file != loaded.begin() && (--file)->second == searched_[file->first] &&
        ((wire.in_function && !in_function_) ||
         (wire.in_caller && !in_caller_))) {
      std::ignore = Thread(thread).patch(address, {&kTrap, 1});
    }
  }
}

bool Tripwires::take_trap(pid_t id) {
  const Thread thread(id);
  user_regs_struct registers = thread.registers();
  const auto wire = wires_.find(--registers.rip);
  if (wire == wires_.end() || thread.signal().si_code != SI_KERNEL) {
    return false;
  }
  thread.set_registers(registers);
  in_caller_ |= wire->second.in_caller;
  if (wire->second.in_function && !std::exchange(in_function_, true)) {
    // A caller that is under way may never run again.
    for (const Frame& frame : unwinder_.unwind(id, regions_of(id))) {
      auto call = wires_.upper_bound(frame.shown.address);
      in_caller_ |= call != wires_.begin() && (--call)->second.in_caller &&
                    frame.function != nullptr &&
                    frame.shown.address - call->first <=
                        frame.linked - frame.function->range.start;
    }
  }
  return thread.patch(registers.rip, {&wire->second.original, 1});
}

}  // namespace ringside::native
