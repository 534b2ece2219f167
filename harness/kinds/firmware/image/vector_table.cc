#include "harness/kinds/firmware/image/vector_table.h"

#include <algorithm>
#include <utility>

#include "harness/kinds/firmware/image/headers.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::image {
namespace {

using proxy::ByteView;

constexpr std::size_t kNmi = 2;
/// Smaller numbers are too common in data to be taken for a stack pointer.
constexpr std::uint32_t kLowestStack = 0x400;
constexpr std::size_t kSystemVectors = 16;
constexpr std::size_t kMostVectors = 512;
/// NMI, HardFault, SVCall, PendSV and SysTick. Vendors keep checksums and
/// lengths in the slots that some cores reserve.
constexpr std::size_t kCommonVectors[] = {2, 3, 11, 14, 15};

std::uint32_t vector_at(ByteView table, std::size_t index) {
  return thumb::word(table, index * 4);
}

bool in_sram(std::uint32_t address) {
  return address >= 0x1ff00000 && address < 0x40000000;
}

bool in_own_ram(std::uint32_t stack) {
  return stack >= 0x02000000 && stack <= 0x40000000;
}

/// What it takes to be a vector table. The less likely the place, the more.
enum class Proof {
  kTwoWords,  ///< Any stack pointer, even unaligned, and a reset handler.
  kHandlers,  ///< An aligned one, and the system's handlers too.
  kHandlersAndStack,  ///< And the stack is where chips have their own RAM.
};

template <typename IsCode>
bool is_vector_table(ByteView table, Proof proof, const IsCode& is_code) {
  const std::uint32_t stack = vector_at(table, 0);
  const std::uint32_t reset = vector_at(table, 1);
  if (stack == 0 || stack > 0xe0000000 || reset % 2 == 0 ||
      !is_code(reset - 1)) {
    return false;
  }
  if (proof == Proof::kTwoWords) {
    return true;
  }
  const auto is_handler = [&](std::uint32_t value) {
    return value % 2 == 1 && (is_code(value - 1) || in_sram(value));
  };
  const auto is_sound = [&](std::size_t index) {
    const std::uint32_t value = vector_at(table, index);
    // A PSoC 6 has its NMI handler in ROM.
    return value == 0 || is_handler(value) || (index == kNmi && value == 0xd);
  };
  return stack % 4 == 0 &&
         (proof == Proof::kHandlers ? stack >= kLowestStack
                                    : in_own_ram(stack)) &&
         table.size() >= kSystemVectors * 4 &&
         is_handler(vector_at(table, 3)) &&
         std::all_of(std::begin(kCommonVectors), std::end(kCommonVectors),
                     is_sound);
}

/// At multiples of `alignment` in `segment`, which need `proof` unless
/// something else speaks for them.
void add_tables(const Image& image, const Segment& segment,
                std::uint32_t alignment, Proof proof,
                std::vector<std::uint32_t>& tables) {
  const std::optional<BootHeader> header = find_boot_header(segment.bytes);
  const auto entry = header && header->entry ? header->entry : image.entry;
  const auto consider = [&](std::size_t at) {
    const ByteView table = ByteView(segment.bytes).subspan(at);
    const std::uint32_t stack = vector_at(table, 0);
    const bool first = at == 0 && tables.empty();
    const bool expected =
        first && !image.contains(stack - 1) && in_own_ram(stack);
    const bool leads_to_entry = tables.empty() && entry &&
                                vector_at(table, 1) == (*entry | 1) &&
                                (at == 0 || (in_sram(stack) && alignment > 4));
    const bool named = header && header->table_offset == at;
    // Code may be linked for the view of flash that the chip has at 0.
    const auto is_code = [&](std::uint32_t address) {
      return image.contains(address) ||
             (expected && segment.address % (1 << 20) == 0 && address >= 8 &&
              address < segment.bytes.size());
    };
    if (is_vector_table(table,
                        expected || leads_to_entry || named ? Proof::kTwoWords
                        : first                             ? Proof::kHandlers
                                                            : proof,
                        is_code)) {
      tables.push_back(segment.address + at);
    }
  };
  // A bootloader that leaves VTOR alone needs no alignment.
  for (std::size_t at = -segment.address % 4; at < segment.bytes.size();
       at += 4) {
    if ((segment.address + at) % alignment == 0 ||
        (header && header->table_offset == at) ||
        (at == 0 && &segment == &image.segments.front())) {
      consider(at);
    }
  }
}

bool is_handler_in(const Image& image, std::uint32_t value) {
  return value % 2 == 1 && (image.contains(value) || in_sram(value));
}

}  // namespace

std::vector<std::uint32_t> find_vector_tables(const Image& image) {
  std::vector<std::uint32_t> tables;
  for (const auto& [alignment, proof] :
       {std::pair(kTableAlignment, Proof::kHandlersAndStack),
        std::pair(kTableAlignment, Proof::kHandlers),
        std::pair(4U, Proof::kHandlers)}) {
    for (const Segment& segment : image.segments) {
      add_tables(image, segment, alignment, proof, tables);
    }
    if (!tables.empty()) {
      break;
    }
  }
  return tables;
}

std::size_t count_vectors(const Image& image, std::uint32_t address) {
  const ByteView table = image.bytes_from(address);
  std::size_t end = std::min(table.size() / 4, kMostVectors);
  for (std::size_t i = 1; i < end; ++i) {
    const std::uint32_t value = vector_at(table, i);
    if (!is_handler_in(image, value)) {
      end = value != 0 && i >= kSystemVectors ? i : end;
    } else if (value > address) {
      end = std::min(end, std::max<std::size_t>((value - address) / 4, i + 1));
    }
  }
  return end;
}

std::vector<std::uint32_t> handlers_in(const Image& image,
                                       std::uint32_t address) {
  const ByteView table = image.bytes_from(address);
  std::vector<std::uint32_t> handlers;
  for (std::size_t i = 1, end = count_vectors(image, address); i < end; ++i) {
    if (const std::uint32_t value = vector_at(table, i);
        is_handler_in(image, value)) {
      handlers.push_back(value - 1);
    }
  }
  return handlers;
}

std::optional<std::size_t> find_table_in_raw(ByteView bytes) {
  const auto is_table = [&](std::size_t at, Proof proof) {
    const ByteView table = bytes.subspan(at);
    return is_vector_table(table, proof, [&](std::uint32_t address) {
      return address < 0xa0000000 &&
             thumb::distance(address, vector_at(table, 1)) < bytes.size();
    });
  };
  if (const auto header = find_boot_header(bytes);
      header && header->table_offset &&
      is_table(*header->table_offset, Proof::kTwoWords)) {
    return header->table_offset;
  }
  const std::uint32_t stack = vector_at(bytes, 0);
  const bool usual_stack = (stack > 0x1ffe0000 && stack <= 0x20500000) ||
                           (stack > 0x10000000 && stack <= 0x10020000);
  if (is_table(0, usual_stack ? Proof::kTwoWords : Proof::kHandlers)) {
    return 0;
  }
  for (const Proof proof : {Proof::kHandlersAndStack, Proof::kHandlers}) {
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
      if (is_table(at, proof)) {
        return at;
      }
    }
  }
  return std::nullopt;
}

}  // namespace ringside::image
