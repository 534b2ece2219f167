#include "harness/kinds/firmware/engine/helpers.h"

#include <algorithm>
#include <map>

#include "harness/kinds/firmware/checks/effects.h"
#include "harness/kinds/firmware/checks/functions.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

namespace thumb = image::thumb;

constexpr std::size_t kFieldsAParser = 3;
/// What is called from all over prints or copies.
constexpr std::size_t kMostHelperCalls = 16;
constexpr std::size_t kLongestHelper = 400;
/// Branches times calls, over all helpers. Each may keep an input.
constexpr std::size_t kMostAddedBranches = 768;

struct Calls {
  std::size_t count = 0;
  std::map<std::uint32_t, std::size_t> by_caller;
};

/// Other than a local variable's, which unoptimised code has at r7.
bool loads_bytes(proxy::ByteView code) {
  return std::ranges::any_of(effects_of(code, 0).all, [](const Effect& effect) {
    return effect.kind == Effect::Kind::kLoad && effect.size == 1 &&
           effect.left != kStackPointer && effect.left != 7;
  });
}

/// Of a function that could be a helper. Otherwise 0.
std::size_t branches_of_helper(const image::Image& image,
                               const Functions& functions,
                               const Functions::Function& function) {
  const proxy::ByteView code = functions.code_of(function);
  if (function.shared || code.size() > kLongestHelper) {
    return 0;
  }
  std::size_t branches = 0;
  bool sees_bytes = loads_bytes(code);
  bool drives = false;
  thumb::for_each_instruction(
      code, function.start, [&](auto at, auto first, auto second) {
        branches += thumb::conditional_target(at, first, second) ? 1 : 0;
        if (const auto literal = thumb::literal_at(at, first, second)) {
          drives |= image.word_at(*literal).value_or(0) >> 29 == 2;
        } else if (!sees_bytes && thumb::is_bl(first, second)) {
          const auto callee =
              functions.at(thumb::branch_target(at, first, second));
          sees_bytes = callee.end - callee.start <= kLongestHelper &&
                       !callee.shared && loads_bytes(functions.code_of(callee));
        }
      });
  return sees_bytes && !drives ? branches : 0;
}

}  // namespace

std::vector<LibqemuHelper> find_helpers(const image::Image& image,
                                        std::uint32_t vector_table) {
  const Functions functions(image, called_functions(image, vector_table));
  std::map<std::uint32_t, Calls> calls;
  for (const image::Segment& segment : image.segments) {
    thumb::for_each_instruction(
        segment.bytes, segment.address, [&](auto at, auto first, auto second) {
          if (thumb::is_bl(first, second)) {
            Calls& known = calls[thumb::branch_target(at, first, second)];
            if (++known.count <= kMostHelperCalls) {
              ++known.by_caller[functions.at(at).start];
            }
          }
        });
  }
  // By the branches that each adds.
  std::multimap<std::size_t, LibqemuHelper> candidates;
  for (const auto& [start, known] : calls) {
    if (known.count > kMostHelperCalls ||
        std::ranges::none_of(known.by_caller, [](const auto& caller) {
          return caller.second >= kFieldsAParser;
        })) {
      continue;
    }
    const Functions::Function function = functions.at(start);
    if (const std::size_t branches =
            branches_of_helper(image, functions, function);
        function.start == start && branches >= 2) {
      candidates.insert({branches * known.count, {start, function.end}});
    }
  }
  std::vector<LibqemuHelper> helpers;
  std::size_t added = 0;
  for (const auto& [branches, helper] : candidates) {
    added += branches;
    if (added <= kMostAddedBranches && helpers.size() < LIBQEMU_MAX_HELPERS) {
      helpers.push_back(helper);
    }
  }
  std::ranges::sort(helpers, {}, &LibqemuHelper::start);
  return helpers;
}

}  // namespace ringside::firmware
