#include "harness/kinds/firmware/engine/failing_code.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/kinds/firmware/checks/check.h"
#include "harness/kinds/firmware/checks/functions.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

namespace thumb = image::thumb;
using nlohmann::json;
using target::Frame;

/// How the titles start whose backtrace is a write, and then its owner.
constexpr std::string_view kBadWrites[] = {
    kCorruption,   kOverread,   kDangling, kHeapOverflow,
    kUseAfterFree, kDoubleFree, kNullRead};

/// They serve every caller, so that one of them ran says nothing.
constexpr std::string_view kLibrary[] = {
    "free",    "memchr",  "memcmp",  "memcpy", "memmove", "memset",
    "strcat",  "strchr",  "strcmp",  "strcpy", "strlen",  "strncat",
    "strncmp", "strncpy", "strnlen", "strstr"};

/// A function this short that never returns is a way to give up, and no main
/// loop.
constexpr std::uint32_t kLongestPanic = 64;
/// Bytes enough to set up a call's arguments.
constexpr std::size_t kLongestCall = 48;

/// Without what a compiler adds to a copy's name, as in `parse.isra.0`.
std::string plain(const std::string& function) {
  return function.substr(0, function.find('.'));
}

bool is_library(const std::string& function) {
  return function.starts_with("__") ||
         std::ranges::count(kLibrary, function) != 0;
}

bool is_bad_write(const target::Execution& failure) {
  return std::ranges::any_of(kBadWrites, [&](std::string_view start) {
    return failure.title.starts_with(start);
  });
}

/// Its own frame, or for a bad write that of the write's owner.
std::uint32_t address_in(const target::Execution& failure) {
  return (is_bad_write(failure) ? failure.backtrace.back()
                                : failure.backtrace.front())
      .address;
}

}  // namespace

FailingCode::FailingCode(const Core& core, const Unwinder& unwinder)
    : core_(core),
      unwinder_(unwinder),
      starts_(called_functions(core.image(), core.config().vector_table)) {}

std::size_t FailingCode::rank_of(std::uint32_t address) const {
  return std::ranges::upper_bound(starts_, address) - starts_.begin();
}

std::string FailingCode::function_at(std::uint32_t address) const {
  const std::string name = unwinder_.frames_at(address).back().function;
  return name.empty() ? std::to_string(rank_of(address)) : plain(name);
}

void FailingCode::mark(const target::Execution& failure, json& place) const {
  if (!failure.backtrace.empty()) {
    place["rank"] = rank_of(address_in(failure));
    place["functions"] = starts_.size();
  }
}

bool FailingCode::ran_by_rank(const target::Execution& failure,
                              const json& place,
                              const BlockLog::Blocks& blocks) const {
  const json rank = place.value("rank", json(rank_of(address_in(failure))));
  return place.value("functions", json(starts_.size())) == starts_.size() &&
         std::ranges::any_of(blocks, [&](std::uint32_t block) {
           return rank == rank_of(block);
         });
}

bool FailingCode::has_run(const std::string& function,
                          const BlockLog::Blocks& blocks) const {
  const auto is_it = [&](const Frame& frame) {
    return plain(frame.function) == function;
  };
  for (const std::uint32_t block : blocks) {
    // An inlined function may start in the middle of a block.
    for (std::size_t at = 0, size = core_.code_of(block).size(); at < size;
         at += 2) {
      if (std::ranges::any_of(unwinder_.frames_at(block + at), is_it)) {
        return true;
      }
    }
  }
  return false;
}

bool FailingCode::calls_at_once(std::uint32_t address,
                                const std::string& function) const {
  const proxy::ByteView code = core_.image().bytes_from(address);
  for (std::size_t at = 0; at < std::min(code.size(), kLongestCall);) {
    const std::uint32_t first = thumb::halfword(code, at);
    const std::uint32_t second = thumb::halfword(code, at + 2);
    if (thumb::is_bl(first, second) || thumb::is_wide_jump(first, second)) {
      return function_at(thumb::branch_target(address + at, first, second)) ==
             function;
    }
    if (thumb::leaves_function(first, second) ||
        (first & 0xf800) == 0xe000 ||  // B
        thumb::conditional_target(0, first, second)) {
      break;
    }
    at += thumb::is_wide(first) ? 4 : 2;
  }
  return false;
}

bool FailingCode::has_decided_on(const std::string& function,
                                 const BlockLog::Blocks& blocks) const {
  for (const std::uint32_t block : blocks) {
    const proxy::Bytes code = core_.code_of(block);
    for (std::size_t at = 0; at < code.size();) {
      const std::uint32_t first = thumb::halfword(code, at);
      const auto target = thumb::conditional_target(
          block + at, first, thumb::halfword(code, at + 2));
      at += thumb::is_wide(first) ? 4 : 2;
      if (target && (calls_at_once(*target, function) ||
                     calls_at_once(block + at, function))) {
        return true;
      }
    }
  }
  return false;
}

bool FailingCode::exists(const std::string& function) const {
  return std::ranges::any_of(core_.image().symbols.all(),
                             [&](const image::Symbol& symbol) {
                               return plain(symbol.name) == function;
                             }) ||
         unwinder_.has_code_of(function);
}

bool FailingCode::never_returns(const std::string& function) const {
  const auto symbols = core_.image().symbols.named(function);
  if (symbols.size() != 1 || symbols[0].size == 0 ||
      symbols[0].size > kLongestPanic) {
    return false;
  }
  const proxy::ByteView code = core_.image().bytes_from(symbols[0].address);
  for (std::size_t at = 0; at < symbols[0].size; at += 2) {
    if (thumb::leaves_function(thumb::halfword(code, at),
                               thumb::halfword(code, at + 2))) {
      return false;
    }
  }
  return !code.empty();
}

bool FailingCode::ran(const target::Execution& failure, const json& place,
                      const BlockLog& log) const {
  const target::Backtrace& frames = failure.backtrace;
  if (frames.empty()) {
    return false;
  }
  const BlockLog::Blocks& blocks =
      is_bad_write(failure) ? log.all() : log.late();
  if (frames[0].function.empty() || core_.image().symbols.all().empty()) {
    return ran_by_rank(failure, place, blocks);
  }
  if (is_bad_write(failure) && exists(plain(frames.back().function))) {
    return has_run(plain(frames.back().function), blocks);
  }
  const bool at_hook = failure.title.starts_with("failure point");
  // A fix is made in the first function that is the firmware's own work, unless
  // it takes that function out.
  for (const Frame& frame : failure.title.starts_with("stack overflow") ||
                                    failure.title.starts_with(kStackOverrun)
                                ? target::name_recursion(frames)
                                : frames) {
    const std::string function = plain(frame.function);
    if ((at_hook && frame.address == frames[0].address) ||
        is_library(function) || !exists(function) ||
        (never_returns(function) && !has_run(function, log.all()))) {
      continue;
    }
    return has_run(function, blocks) || has_decided_on(function, blocks);
  }
  return false;
}

bool fails_alike(const target::Execution& run,
                 const target::Execution& failure) {
  const auto without_addresses = [](const std::string& title) {
    return title.substr(0, title.find("0x"));
  };
  const std::string one = without_addresses(run.title);
  const std::string other = without_addresses(failure.title);
  return is_finding(run.verdict) &&
         (one.starts_with(other) || other.starts_with(one));
}

json place_of(const target::Execution& failure) {
  const json place = json::parse(failure.place, nullptr, false);
  return place.is_object() ? place : json::object();
}

}  // namespace ringside::firmware
