#include "harness/kinds/firmware/config/infer.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/kinds/firmware/config/evidence.h"
#include "harness/kinds/firmware/config/families.h"
#include "harness/kinds/firmware/config/memory_map.h"
#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/image/headers.h"
#include "harness/kinds/firmware/image/vector_table.h"
#include "proxy/error.h"

namespace ringside::firmware_config {
namespace {

using proxy::UserError;

/// Reaching one of these shows a bug, whatever the peripherals have done.
/// Error_Handler and panic functions are left out: drivers call them for
/// hardware that misbehaves, as fuzzed hardware always does.
constexpr std::string_view kFailureFunctions[] = {
    "__aeabi_assert",
    "__assert",
    "__assert_fail",
    "__assert_func",
    "__assert_no_args",
    "__chk_fail",
    "__cxa_deleted_virtual",
    "__cxa_pure_virtual",
    "__stack_chk_fail",
    "_assert",
    "_assert_failure",
    "_ZSt9terminatev",
    "abort",
    "assert_post_action",
    "mbed_assert_internal",
    "rust_begin_unwind",
    "up_assert",
    "vApplicationStackOverflowHook",
    "vAssertCalled",
    "z_fatal_error",
};

constexpr std::string_view kStackLimitSymbols[] = {
    "__StackBottom", "__StackLimit", "__main_stack_base__",
    "__stack_limit", "_sstack",      "_stack_bottom",
};

struct CoreChoice {
  Core core;
  std::string_view code;
  std::string_view remark;
};
/// By image::Architecture.
constexpr CoreChoice kCores[] = {
    {Core::kM0Plus, "ARMv6-M", " An M0+ runs all M0 code, and has VTOR."},
    {Core::kM3, "ARMv7-M", ""},
    {Core::kM4, "ARMv7E-M", ""},
    {Core::kM7, "ARMv7E-M with the M7's FPU", ""},
    {Core::kM23, "ARMv8-M baseline", ""},
    {Core::kM33, "ARMv8-M", ""},
    {Core::kM55, "ARMv8.1-M", ""},
};

void infer_core(Firmware& firmware, const image::CodeFacts& code) {
  Core& core = firmware.config.core;
  std::string& why = firmware.reasons.keys["core"];
  if (const auto architecture = firmware.image.architecture) {
    const CoreChoice& choice = kCores[static_cast<int>(*architecture)];
    core = choice.core;
    why =
        fmt::format("The ELF attributes say {}.{}", choice.code, choice.remark);
    return;
  }
  // Data taken for code gives a few instructions of any kind. In the P2IM and
  // Debian images, those beyond ARMv6-M are under 0.1% of M0 code and over 5%
  // of M3 code, even unoptimised.
  const auto exceeds = [&](std::size_t count, std::size_t one_in) {
    return count * one_in > code.instructions;
  };
  // Too little code could be anything, and an M4 runs more of it.
  constexpr std::size_t kEnoughToTell = 200;
  if (exceeds(code.v81m, 5000)) {
    core = Core::kM55;
    why = "The code has ARMv8.1-M instructions.";
  } else if (exceeds(code.v8m, 20000)) {
    core = Core::kM33;
    why = "The code has ARMv8-M instructions.";
  } else if (exceeds(code.fpv5, 2000)) {
    core = Core::kM7;
    why = "The code has floating-point instructions that an M4 lacks.";
  } else if (exceeds(code.beyond_v6m, 200)) {
    core = Core::kM4;
    why = "The code has Thumb-2 instructions. An M4 also runs all M3 code.";
  } else if (code.instructions < kEnoughToTell) {
    core = Core::kM4;
    why = "There is too little code to tell. An M4 also runs M0 and M3 code.";
  } else {
    core = kCores[0].core;
    why = fmt::format("The code keeps to ARMv6-M.{}", kCores[0].remark);
  }
}

std::optional<image::BootHeader> first_header(const image::Image& image) {
  return image::find_boot_header(image.segments.front().bytes);
}

std::uint32_t infer_vector_table(Firmware& firmware, const Choices& choices,
                                 const std::vector<std::uint32_t>& tables) {
  const std::uint32_t start = firmware.image.segments.front().address;
  std::string& why = firmware.reasons.keys["vector_table"];
  if (tables.empty() && choices.entry && choices.initial_sp) {
    why = "No table was recognised, so this is the start of the image.";
    return start;
  }
  if (tables.empty()) {
    throw UserError(
        "", fmt::format("address {:#010x}", start),
        "no Cortex-M vector table (a stack pointer, then an odd reset address "
        "in the image) is here or after. The image may be for another "
        "architecture, or loaded at the wrong address; if not, give "
        "'vector_table', or 'entry' and 'initial_sp', in a target file");
  }
  why = "The first stack pointer in the image that handlers follow.";
  if (const auto header = first_header(firmware.image)) {
    why += fmt::format(" It comes after {}.", header->name);
  }
  // A PSoC 6's small core comes first, and only starts the large one.
  if (tables.size() > 1 && firmware.image.word_at(tables[0] + 8) == 0xd &&
      firmware.image.word_at(tables[1] + 8) == 0xd) {
    why = fmt::format("The second core's. The first core's is at {:#010x}.",
                      tables[0]);
    return tables[1];
  }
  if (tables.size() > 1) {
    why += fmt::format(" Another table, at {:#010x}, may be an application's.",
                       tables[1]);
  }
  return tables.front();
}

/// A boot ROM may go straight to code, which sets up its own stack and vectors.
void follow_header(Firmware& firmware, Choices& choices,
                   std::vector<std::uint32_t>& tables) {
  const auto header = first_header(firmware.image);
  if (!header || !header->entry || !firmware.image.contains(*header->entry)) {
    return;
  }
  std::erase_if(tables, [&](std::uint32_t table) {
    return firmware.image.word_at(table + 4) != *header->entry + 1;
  });
  if (tables.empty() && !choices.entry) {
    choices.entry = header->entry;
    firmware.reasons.keys["entry"] = fmt::format("From {}.", header->name);
  }
  if (tables.empty() && !choices.initial_sp) {
    choices.initial_sp = header->stack;
    firmware.reasons.keys["initial_sp"] = "Where the boot ROM has its stack.";
  }
}

void infer_start(Firmware& firmware, Choices choices) {
  Config& config = firmware.config;
  std::vector<std::uint32_t> tables;
  if (!choices.vector_table) {
    tables = find_vector_tables(firmware.image);
    follow_header(firmware, choices, tables);
  }
  config.vector_table = choices.vector_table
                            ? *choices.vector_table
                            : infer_vector_table(firmware, choices, tables);
  const auto vector = [&](const char* key, std::uint32_t index) {
    const auto word = firmware.image.word_at(config.vector_table + index * 4);
    if (!word) {
      throw UserError("", "vector_table",
                      fmt::format("the image has no bytes at {:#010x}",
                                  config.vector_table + index * 4));
    }
    firmware.reasons.keys[key] =
        fmt::format("Word {} of the vector table.", index);
    return *word;
  };
  config.initial_sp =
      choices.initial_sp ? *choices.initial_sp : vector("initial_sp", 0);
  config.entry = (choices.entry ? *choices.entry : vector("entry", 1)) & ~1U;
}

/// Linker scripts often name only the bottom of a minimal reservation, with
/// free memory below. The stack does harm only when it reaches what is in use.
std::uint32_t lowest_harmless(const image::Image& image, std::uint32_t named) {
  if (image.sections.empty()) {
    return named;
  }
  std::optional<std::uint64_t> used_up_to;
  for (const image::Section& section : image.sections) {
    if (section.address < named && named - section.address < kMiB) {
      used_up_to =
          std::max(used_up_to.value_or(0), (section.end() + 3) / 4 * 4);
    }
  }
  return std::min<std::uint64_t>(
      named, used_up_to.value_or(named - named % (64 * kKiB)));
}

void infer_stack_limit(Firmware& firmware) {
  constexpr std::uint32_t kSmallestStack = 128;
  const std::uint32_t top = firmware.config.initial_sp;
  for (const std::string_view name : kStackLimitSymbols) {
    const auto named = firmware.image.symbols.address_of(name);
    if (named && *named < top && top - *named >= kSmallestStack &&
        top - *named <= kMiB) {
      const std::uint32_t limit = lowest_harmless(firmware.image, *named);
      firmware.config.stack_limit = limit;
      firmware.reasons.keys["stack_limit"] = fmt::format(
          "{} the symbol {}.",
          limit == *named ? "From" : "The bottom of the free memory below",
          name);
      return;
    }
  }
}

void infer_family(Firmware& firmware, const Evidence& evidence) {
  const Config& config = firmware.config;
  std::set<std::uint32_t> mentioned = evidence.mentioned();
  // The stack's top and the NMI's handler tell some chips apart.
  mentioned.erase(mentioned.begin(), mentioned.lower_bound(64 * kKiB));
  mentioned.insert(config.initial_sp);
  mentioned.insert(firmware.image.word_at(config.vector_table + 8).value_or(0));
  const auto [family, marks] = recognise_family(config, mentioned);
  firmware.family = family;
  firmware.reasons.keys["family"] =
      family == nullptr
          ? "None was recognised."
          : fmt::format("This is for {}: the image refers to {:#010x}.",
                        family->chips, fmt::join(marks, ", "));
}

/// What the family says of the core, where nothing better has.
void follow_family(Firmware& firmware, bool core_is_known) {
  const Family& family = *firmware.family;
  Config& config = firmware.config;
  const auto adopt = [&](const char* key, auto& setting, auto value) {
    setting = value;
    firmware.reasons.keys[key] = "From the family.";
  };
  if (family.core && !core_is_known) {
    adopt("core", config.core, *family.core);
  }
  if (config.priority_bits == 0) {
    adopt(
        "priority_bits", config.priority_bits,
        is_baseline(config.core) ? kFewestPriorityBits : family.priority_bits);
  }
  if (config.mpu_regions == 0 && family.mpu_regions != 0) {
    adopt("mpu_regions", config.mpu_regions, family.mpu_regions);
  }
}

void add_chip(Firmware& firmware) {
  Config& config = firmware.config;
  config.chip = firmware.family->chip;
  std::erase_if(config.chip.factory_words, [&](const auto& word) {
    const Region* region = region_at(config.regions, word.first);
    return region == nullptr || !is_memory(*region);
  });
}

void check_map(Firmware& firmware) {
  const Config& config = firmware.config;
  const auto error = [](const std::string& cause) {
    return UserError("", "regions", cause);
  };
  for (std::size_t i = 0; i < config.regions.size(); ++i) {
    if (const auto problem = region_problem(config.regions, i)) {
      throw error(*problem);
    }
  }
  for (const image::Segment& segment : firmware.image.segments) {
    for (std::uint64_t at = segment.address; at < segment.end();) {
      const Region* region = region_at(config.regions, at);
      if (region == nullptr || !is_memory(*region)) {
        throw error(fmt::format(
            "the image has bytes at {:#010x}, in no flash or RAM region", at));
      }
      at = end_of(region->range);
    }
  }
  const Region* code = region_at(config.regions, config.entry);
  if (code == nullptr || !code->executable) {
    throw error(fmt::format(
        "the entry point {:#010x} is in no executable region", config.entry));
  }
  // Start-up code may load another stack pointer before it pushes anything.
  const Region* stack = region_at(config.regions, config.initial_sp - 1);
  if (stack == nullptr || !stack->writable) {
    firmware.warnings.push_back(fmt::format(
        "there is no writable memory below the initial stack pointer {:#010x}",
        config.initial_sp));
  }
}

}  // namespace

void infer_machine(Firmware& firmware, const Choices& choices) {
  Config& config = firmware.config;
  infer_start(firmware, choices);
  if (choices.infer_stack_limit) {
    infer_stack_limit(firmware);
  }
  const Evidence evidence = choices.core && !choices.infer_regions
                                ? Evidence()
                                : gather_evidence(firmware.image, config);
  config.semihosting =
      choices.semihosting.value_or(evidence.code.semihosting_calls != 0);
  if (config.semihosting && !choices.semihosting) {
    firmware.reasons.keys["semihosting"] = "The code has such calls.";
  }
  if (config.board) {
    return;
  }
  firmware.adjustable = {std::begin(kAdjustableKeys),
                         std::end(kAdjustableKeys)};
  if (choices.core) {
    firmware.adjustable.erase("core");
    config.core = *choices.core;
  } else {
    infer_core(firmware, evidence.code);
  }
  if (choices.family) {
    firmware.family = *choices.family;
  } else if (choices.infer_regions) {
    infer_family(firmware, evidence);
  }
  if (firmware.family != nullptr) {
    follow_family(firmware, choices.core.has_value());
  }
  if (choices.infer_regions) {
    infer_regions(firmware, evidence, choices.svd_peripherals);
  } else {
    firmware.adjustable.erase("regions");
  }
  if (firmware.family != nullptr) {
    add_chip(firmware);
  }
  std::sort(config.regions.begin(), config.regions.end(),
            [](const Region& a, const Region& b) {
              return a.range.start < b.range.start;
            });
  check_map(firmware);
}

void add_default_failures(Firmware& firmware) {
  std::vector<Hook>& hooks = firmware.config.hooks;
  for (const std::string_view name : kFailureFunctions) {
    for (const image::Symbol& symbol : firmware.image.symbols.named(name)) {
      const std::uint32_t address = symbol.address & ~1U;
      // A dump of symbols may not say what is a function, and gives a weak one
      // that is absent as 0.
      const bool is_code = symbol.kind == image::Symbol::Kind::kFunction ||
                           (symbol.kind == image::Symbol::Kind::kLabel &&
                            firmware.image.contains(address));
      if (is_code && address != 0 &&
          std::none_of(hooks.begin(), hooks.end(), [&](const Hook& hook) {
            return hook.address == address;
          })) {
        hooks.push_back({symbol.name, address, Hook::Action::kFail});
        firmware.reasons.keys["fail"] =
            "The image has well-known failure functions.";
      }
    }
  }
}

}  // namespace ringside::firmware_config
