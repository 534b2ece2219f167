#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/dumps/scene.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::chip_dump {
namespace {

/// Where the dump holds code, it must be the image's.
std::optional<Mismatch> compare_code(const Scene& scene, bool& compared) {
  const image::Image& image = scene.firmware.image;
  const std::vector<image::Symbol> functions = image.symbols.functions();
  for (const image::Segment& segment : scene.dump.memory) {
    for (const image::Symbol& function : functions) {
      const std::uint32_t offset = function.address - segment.address;
      if (offset >= segment.bytes.size()) {
        continue;
      }
      const proxy::ByteView ours = image.bytes_from(function.address);
      const auto theirs = std::span(segment.bytes).subspan(offset);
      const std::size_t size =
          std::min<std::size_t>({function.size, ours.size(), theirs.size()});
      compared |= size != 0;
      if (!std::ranges::equal(ours.first(size), theirs.first(size))) {
        return Mismatch{fmt::format("its code differs from the image's in {}",
                                    function.name),
                        true};
      }
    }
  }
  return std::nullopt;
}

/// RAM is full of pointers to functions and of return addresses, which another
/// build's code is not laid out for. Some numbers only happen to look like one.
std::optional<Mismatch> check_pointers(const Scene& scene) {
  constexpr std::size_t kFewest = 3;
  const image::Image& image = scene.firmware.image;
  const std::vector<image::Symbol> functions = image.symbols.functions();
  std::map<std::uint32_t, bool> fitting;
  const auto check = [&](std::uint32_t word) {
    const auto after =
        std::ranges::upper_bound(functions, word, {}, &image::Symbol::address);
    if (word % 2 == 1 && word > UINT8_MAX && after != functions.begin() &&
        word - after[-1].address <= after[-1].size + 1) {
      fitting[word] =
          word - 1 == after[-1].address || follows_call(image, word - 1);
    }
  };
  check(scene.levels.front().registers[image::thumb::kLr]);
  for (const image::Segment& segment : scene.dump.memory) {
    for (std::size_t at = -segment.address % 4;
         !image.contains(segment.address) && at < segment.bytes.size();
         at += 4) {
      check(image::thumb::word(segment.bytes, at));
    }
  }
  const std::size_t fit = std::ranges::count(
      fitting, true, &std::pair<const std::uint32_t, bool>::second);
  // With code at 0, any small number is taken for a pointer.
  const bool code_is_low =
      !functions.empty() && functions.front().address <= UINT16_MAX;
  if (fitting.size() - fit < kFewest ||
      fit * 100 >= fitting.size() * (code_is_low ? 40 : 75)) {
    return std::nullopt;
  }
  return Mismatch{
      fmt::format("of its {} pointers into code, only {} lead to a function or "
                  "follow a call",
                  fitting.size(), fit)};
}

std::optional<std::uint32_t> first_astray(const image::Image& image,
                                          const target::Backtrace& backtrace) {
  // Without DWARF, a caller is a guess.
  if (backtrace.empty() || backtrace.front().file.empty()) {
    return std::nullopt;
  }
  for (const target::Frame& frame : backtrace) {
    const std::uint32_t next = frame.address + 2;
    if (frame.address != backtrace.front().address &&
        !follows_call(image, next)) {
      return next;
    }
  }
  return std::nullopt;
}

/// Unwinding needs the right tables, and soon goes astray with others.
std::optional<Mismatch> check_calls(const Scene& scene) {
  const Scene::Level& level = scene.levels.front();
  const std::uint32_t pc = level.registers[image::thumb::kPc];
  const image::Image& image = scene.firmware.image;
  if (scene.dump.reason.empty() && !image.contains(pc) &&
      !scene.view.read(pc)) {
    return Mismatch{
        fmt::format("the image has no code at its pc, {:#010x}", pc)};
  }
  auto astray = first_astray(image, level.backtrace);
  for (const Task& task : scene.kernel.tasks) {
    astray = astray ? astray : first_astray(image, task.backtrace);
  }
  if (astray) {
    return Mismatch{
        fmt::format("its return address {:#010x} follows no call", *astray)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Mismatch> find_mismatch(const Scene& scene) {
  bool compared = false;
  auto found = compare_code(scene, compared);
  if (!compared) {
    found = check_pointers(scene);
    found = found ? found : check_calls(scene);
  }
  if (found) {
    found->text =
        fmt::format("the dump {} of another build: {}",
                    found->is_certain ? "is" : "seems to be", found->text);
  }
  return found;
}

}  // namespace ringside::chip_dump
