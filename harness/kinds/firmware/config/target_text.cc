// Writes target files: for `ringside init`, and for folders that travel.

#include <fmt/format.h>

#include <algorithm>

#include "harness/kinds/firmware/config/families.h"
#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/readers.h"
#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/dumps/core_file.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using support::Path;
using Lines = std::vector<std::string>;

/// What each key is for, and an example for when it has no value.
struct KeyHelp {
  std::string_view key;
  std::string_view purpose;
  std::string_view example;
};
constexpr KeyHelp kHelp[] = {
    {"image",
     "The firmware. List several to join a bootloader and an application."},
    {"board", "One of QEMU's boards, in place of the core and the regions.",
     " microbit"},
    {"svd", "A CMSIS-SVD file, for register names, ranges and reset values.",
     " chip.svd"},
    {"family",
     "The family of chips, for its ROM, factory pages and flash controller.",
     " stm32f4"},
    {"core", "cortex-m0, -m0+, -m3, -m4, -m7, -m23, -m33 or -m55."},
    {"priority_bits", "How many bits an interrupt's priority has.", " 4"},
    {"mpu_regions", "How many regions the MPU has.", " 16"},
    {"semihosting", "Whether 'bkpt 0xab' is answered, or is a fault.", " true"},
    {"same_value_stores",
     "Whether a store to flash is let through if it changes nothing.", " true"},
    {"adjustable",
     "What Ringside may still correct, if start-up then gets further. By "
     "default, the keys that are left out."},
    {"regions", "The memory map. An access outside it is a crash."},
    {"stack_limit",
     "The main stack overflows below this address. With none, only unmapped "
     "memory stops it."},
    {"snapshot_at",
     "Where fuzzing starts. By default, just before input is first used.",
     " main"},
    {"dump", "A core file or a coredump to start from, in place of start-up.",
     " field.core"},
    {"skip", "Functions that return at once.", " [delay_ms]"},
    {"stub", "Functions that return a value at once.",
     "\n  - {at: crc_is_valid, returns: 1}"},
    {"exit", "Places that end a run with no finding.", " [Error_Handler]"},
    {"fail", "Places that end a run as a crash.",
     " [panic, check_header+0x1c]"},
    {"default_failures",
     "Whether to add abort, __assert_func and the like to 'fail'."},
    {"registers", "How to answer reads of a register, in place of plain input.",
     "\n  - {at: 0x40021000, fixed: 0x03035a83}"
     "\n  - {at: 0x40021004, passthrough: 0}"
     "\n  - {at: 0x40013800, bits: 0xe0}"
     "\n  - {at: 0x40005414, one_of: [0, 0x82], pc: i2c_wait+4}"
     "\n  - {at: 0x40013804, captured: uart.bin}"},
    {"untrusted",
     "If given, only these carry input. Other registers read as last written.",
     "\n  - {start: 0x40013800, size: 1K}"},
    {"reset_values", "What those other registers hold at first.",
     "\n  0x40021000: 0x83"},
    {"console",
     "The register that prints. By default, the one written the most text.",
     " 0x40013804"},
    {"dma",
     "The registers that take a buffer's address, or none. By default, any "
     "that the firmware points at RAM.",
     " [0x4002641c]"},
    {"ring",
     "The descriptors that frames are received through. By default, any that "
     "are recognised.",
     " {at: 0x4002900c, buffer: 8, next: 12, size: 1536, length_shift: 16}"},
    {"function",
     "After start-up, call this with each message, and run nothing else.",
     " parse(buffer, length)"},
    {"inject",
     "The firmware calls this for a message. The input fills the buffer, and "
     "the call returns how many bytes it got.",
     " receive(_, buffer, length)"},
    {"interrupts", "When to raise which. The interval counts blocks of code."},
    {"limits", "A run ends when it reaches one of these."},
    {"symbols", "Names for addresses. A Thumb function's address is odd.",
     "\n  parse_packet: 0x08001235"},
};

std::string hex(std::uint32_t value) { return fmt::format("{:#010x}", value); }

std::string size_text(std::uint64_t size) {
  if (size % kKiB != 0) {
    return std::to_string(size);
  }
  return size % kMiB == 0 ? fmt::format("{}M", size / kMiB)
                          : fmt::format("{}K", size / kKiB);
}

std::string exception_text(std::uint16_t number) {
  if (number >= kFirstIrq) {
    return fmt::format("irq{}", number - kFirstIrq);
  }
  return number == kSysTick ? "systick" : std::to_string(number);
}

std::string text_of(const std::optional<Signature>& signature) {
  return signature ? target::yaml_scalar(signature->text) : "";
}

/// `text` as comment lines that fit in 80 columns.
Lines comment(std::string_view text, std::size_t indent) {
  Lines lines;
  for (const std::string_view word : proxy::split_words(text)) {
    if (lines.empty() || indent + lines.back().size() + word.size() >= 80) {
      lines.emplace_back("#");
    }
    lines.back() += fmt::format(" {}", word);
  }
  return lines;
}

class TargetWriter {
 public:
  /// `files` has the paths to write.
  TargetWriter(const Firmware& firmware, const Sources& files)
      : firmware_(firmware), config_(firmware.config), files_(files) {}

  std::string write() && {
    text_ = fmt::format(
        "ringside: {}\nkind: firmware\n\n"
        "# An address is a number, a symbol or an SVD name, perhaps with "
        "+OFFSET.\n# A key that is left out is inferred, or has its default.\n",
        kTargetFileVersion);
    block("image", images());
    scalar("board", config_.board ? target::yaml_scalar(*config_.board) : "");
    scalar("svd", files_.svd ? target::yaml_scalar(files_.svd->string()) : "");
    if (!config_.board) {
      write_machine();
    }
    scalar("semihosting", config_.semihosting ? "true"
                          : config_.board     ? "false"
                                              : "");
    scalar("vector_table", hex(config_.vector_table));
    scalar("entry", place(config_.entry));
    scalar("initial_sp", hex(config_.initial_sp));
    scalar("stack_limit",
           config_.stack_limit ? hex(*config_.stack_limit) : "none");
    scalar("snapshot_at",
           config_.snapshot_at ? place(*config_.snapshot_at) : "");
    scalar("dump", dump());
    block("skip", hooks(Hook::Action::kReturn, false));
    block("stub", hooks(Hook::Action::kReturn, true));
    block("exit", hooks(Hook::Action::kExit, false));
    block("fail", hooks(Hook::Action::kFail, false));
    scalar("default_failures", "false");
    if (!config_.board) {
      block("registers", registers());
      block("untrusted", untrusted());
      block("reset_values", reset_values());
      scalar("console", config_.console ? hex(*config_.console) : "");
      scalar("dma", dma());
      block("ring", ring());
      scalar("function", text_of(config_.function));
      scalar("inject", text_of(config_.inject));
      block("interrupts", interrupts());
    }
    const Limits& limits = config_.limits;
    block("limits", {fmt::format("blocks: {}", limits.blocks),
                     fmt::format("interrupts: {}", limits.interrupts),
                     fmt::format("boot_blocks: {}", limits.boot_blocks)});
    block("symbols", symbols());
    return std::move(text_);
  }

 private:
  void write_machine() {
    const auto count = [](std::uint32_t value) {
      return value != 0 ? std::to_string(value) : "";
    };
    scalar("family", firmware_.family != nullptr
                         ? std::string(firmware_.family->name)
                         : "");
    scalar("core", std::string(name_of(config_.core)));
    scalar("priority_bits", count(config_.priority_bits));
    scalar("mpu_regions", count(config_.mpu_regions));
    block("regions", regions());
    scalar("same_value_stores", config_.same_value_stores ? "true" : "");
    scalar("adjustable",
           fmt::format("[{}]", fmt::join(firmware_.adjustable, ", ")));
  }

  /// `value` is all that follows the colon. Without one, shows an example.
  void key(std::string_view name, const std::string& value) {
    const KeyHelp* found =
        std::find_if(std::begin(kHelp), std::end(kHelp),
                     [&](const KeyHelp& help) { return help.key == name; });
    const KeyHelp help = found != std::end(kHelp) ? *found : KeyHelp();
    std::string about(help.purpose);
    const auto& reasons = firmware_.reasons.keys;
    if (const auto why = reasons.find(std::string(name));
        why != reasons.end()) {
      about += " " + why->second;
    }
    text_ += '\n';
    for (const std::string& line : comment(about, 0)) {
      text_ += line + '\n';
    }
    if (!value.empty()) {
      text_ += fmt::format("{}:{}\n", name, value);
      return;
    }
    const std::string example = fmt::format("{}:{}", name, help.example);
    for (const std::string_view line : proxy::split_lines(example)) {
      text_ += fmt::format("#{}\n", line);
    }
  }

  void scalar(std::string_view name, const std::string& value) {
    key(name, value.empty() ? "" : " " + value);
  }

  void block(std::string_view name, const Lines& lines) {
    key(name,
        lines.empty() ? "" : fmt::format("\n  {}", fmt::join(lines, "\n  ")));
  }

  /// Whether `name` would be read back as the symbol at `address`.
  [[nodiscard]] bool stands_for(const std::string& name,
                                std::uint32_t address) const {
    const auto found = firmware_.image.symbols.address_of(name);
    return found && (*found & ~1U) == address &&
           name.find_first_of("+-") == std::string::npos &&
           (name[0] < '0' || name[0] > '9');
  }

  /// By name where that is exact, so that the file outlives a rebuild.
  [[nodiscard]] std::string place(std::uint32_t address) const {
    const auto location = firmware_.image.symbols.locate(address);
    return location && stands_for(location->name, address)
               ? target::yaml_scalar(location->name)
               : hex(address);
  }

  [[nodiscard]] Lines images() const {
    Lines lines;
    for (const auto& [path, placement, guesses] : files_.images) {
      const std::string name = target::yaml_scalar(path.string());
      if (!placement.address) {
        lines.push_back("- " + name);
        continue;
      }
      lines.push_back(fmt::format(
          "- {{file: {}, address: {}{}{}}}", name, hex(*placement.address),
          placement.offset != 0
              ? fmt::format(", offset: {:#x}", placement.offset)
              : "",
          placement.size ? fmt::format(", size: {:#x}", *placement.size) : ""));
    }
    return lines;
  }

  [[nodiscard]] std::string dump() const {
    if (!files_.dump) {
      return "";
    }
    const auto& [file, registers, base] = *files_.dump;
    const std::string name = target::yaml_scalar(file.string());
    return registers
               ? fmt::format("{{file: {}, registers: {}, address: {}}}", name,
                             target::yaml_scalar(registers->string()),
                             hex(base.value_or(0)))
               : name;
  }

  [[nodiscard]] Lines regions() const {
    Lines lines;
    for (const Region& region : config_.regions) {
      const auto& reasons = firmware_.reasons.regions;
      if (const auto why = reasons.find(region.range.start);
          why != reasons.end()) {
        const Lines remark = comment(why->second, 2);
        lines.insert(lines.end(), remark.begin(), remark.end());
      }
      std::string line =
          fmt::format("- {{name: {}, kind: {}, start: {}, size: {}",
                      target::yaml_scalar(region.name), name_of(region.kind),
                      hex(region.range.start), size_text(region.range.size));
      const bool is_alias = region.kind == Region::Kind::kAlias;
      const bool is_code = is_alias || region.kind == Region::Kind::kFlash;
      if (is_alias) {
        line += ", of: " + hex(region.alias_of);
      }
      if (region.writable == (is_code || region.kind == Region::Kind::kRom)) {
        line += fmt::format(", writable: {}", region.writable);
      }
      if (region.executable != is_code || region.kind == Region::Kind::kRam) {
        line += fmt::format(", executable: {}", region.executable);
      }
      lines.push_back(line + "}");
    }
    return lines;
  }

  [[nodiscard]] Lines hooks(Hook::Action action, bool with_value) const {
    Lines lines;
    for (const Hook& hook : config_.hooks) {
      if (hook.action != action || hook.value.has_value() != with_value) {
        continue;
      }
      const std::string name = target::yaml_scalar(hook.name);
      const bool by_name = stands_for(hook.name, hook.address);
      if (by_name && !with_value) {
        lines.push_back("- " + name);
        continue;
      }
      lines.push_back(fmt::format(
          "- {{at: {}{}}}",
          by_name ? name : hex(hook.address) + ", name: " + name,
          with_value ? fmt::format(", returns: {:#x}", *hook.value) : ""));
    }
    return lines;
  }

  [[nodiscard]] Lines registers() const {
    Lines lines;
    for (const RegisterRule& rule : config_.registers) {
      std::string answer = fmt::format("{:#x}", fmt::join(rule.values, ", "));
      if (rule.kind == RegisterRule::Kind::kOneOf) {
        answer = fmt::format("[{}]", answer);
      } else if (rule.kind == RegisterRule::Kind::kCaptured) {
        answer = target::yaml_scalar(files_.captures.at(lines.size()).string());
      }
      lines.push_back(fmt::format("- {{at: {}, {}: {}{}}}", hex(rule.address),
                                  name_of(rule.kind), answer,
                                  rule.pc ? ", pc: " + hex(*rule.pc) : ""));
    }
    return lines;
  }

  [[nodiscard]] Lines untrusted() const {
    Lines lines;
    for (const Range& range : config_.untrusted) {
      lines.push_back(fmt::format("- {{start: {}, size: {}}}", hex(range.start),
                                  size_text(range.size)));
    }
    return lines;
  }

  [[nodiscard]] Lines reset_values() const {
    Lines lines;
    for (const auto& [address, value] : config_.reset_values) {
      const auto described = files_.svd_reset_values.find(address);
      if (described == files_.svd_reset_values.end() ||
          described->second != value) {
        lines.push_back(fmt::format("{}: {:#x}", hex(address), value));
      }
    }
    return lines;
  }

  [[nodiscard]] std::string dma() const {
    if (!config_.dma) {
      return "";
    }
    Lines items;
    for (const std::uint32_t address : *config_.dma) {
      const auto size = config_.dma_sizes.find(address);
      items.push_back(size == config_.dma_sizes.end()
                          ? hex(address)
                          : fmt::format("{{at: {}, size: {}}}", hex(address),
                                        size->second));
    }
    return items.empty() ? "none" : fmt::format("[{}]", fmt::join(items, ", "));
  }

  [[nodiscard]] Lines ring() const {
    if (!config_.ring) {
      return {};
    }
    Lines lines = {"at: " + hex(config_.ring->address)};
    const auto add = [&](const char* key, std::uint32_t number) {
      lines.push_back(fmt::format("{}: {:#x}", key, number));
    };
    if (config_.ring->next) {
      add("next", *config_.ring->next);
    }
    ring_numbers(*config_.ring, add);
    return lines;
  }

  [[nodiscard]] Lines interrupts() const {
    const InterruptRules& rules = config_.interrupts;
    const auto list = [](const std::vector<std::uint16_t>& numbers) {
      Lines names(numbers.size());
      std::transform(numbers.begin(), numbers.end(), names.begin(),
                     exception_text);
      return fmt::format("[{}]", fmt::join(names, ", "));
    };
    Lines lines = {
        fmt::format("interval: {}", rules.interval),
        fmt::format("round_robin: {}", rules.round_robin),
        "only: " + list(rules.only) + "  # such as [systick, irq37]",
        "never: " + list(rules.never),
        "triggers:  # such as [{at: idle, interrupt: irq37}]",
    };
    for (const InterruptRules::Trigger& trigger : rules.triggers) {
      lines.push_back(
          fmt::format("  - {{at: {}{}}}", place(trigger.address),
                      trigger.exception
                          ? ", interrupt: " + exception_text(*trigger.exception)
                          : ""));
    }
    return lines;
  }

  [[nodiscard]] Lines symbols() const {
    std::map<std::string, Lines> values;
    for (const auto& [name, value] : files_.symbols) {
      values[name].push_back(hex(value));
    }
    Lines lines;
    for (const auto& [name, addresses] : values) {
      lines.push_back(
          fmt::format("{}: {}", target::yaml_scalar(name),
                      addresses.size() == 1
                          ? addresses[0]
                          : fmt::format("[{}]", fmt::join(addresses, ", "))));
    }
    return lines;
  }

  const Firmware& firmware_;
  const Config& config_;
  const Sources& files_;
  std::string text_;
};

}  // namespace

std::string init_text(const Firmware& firmware,
                      const Path& where_it_will_be_saved) {
  const Path folder =
      std::filesystem::absolute(where_it_will_be_saved).parent_path();
  const auto make_relative = [&](Path& path) {
    // A link to the latest build stays a link.
    std::error_code problem;
    const Path route =
        std::filesystem::relative(path.parent_path(), folder, problem);
    if (!problem && !route.empty()) {
      path = (route / path.filename()).lexically_normal();
    }
  };
  Sources files = firmware.sources;
  for (image::ImageFile& file : files.images) {
    make_relative(file.path);
  }
  for (auto& [index, path] : files.captures) {
    make_relative(path);
  }
  if (files.svd) {
    make_relative(*files.svd);
  }
  if (files.dump) {
    make_relative(files.dump->dump);
    if (files.dump->registers) {
      make_relative(*files.dump->registers);
    }
  }
  return TargetWriter(firmware, files).write();
}

void save_portable(const Firmware& firmware, const Path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) {
    throw proxy::UserError(folder, "", "cannot create: " + problem.message());
  }
  // Fixed names cannot collide, and saving a saved target changes nothing.
  const auto copy = [&](Path& path, const std::string& name) {
    support::write_file(folder / name,
                        support::read_file(path, image::kMaxFileBytes));
    path = name;
  };
  Sources files = firmware.sources;
  for (std::size_t i = 0; i < files.images.size(); ++i) {
    Path& path = files.images[i].path;
    const std::string ending = path.extension();
    copy(path,
         fmt::format("image-{}{}", i + 1,
                     target::yaml_scalar(ending) == ending ? ending : ""));
  }
  if (files.svd) {
    copy(*files.svd, "chip.svd");
  }
  if (files.dump) {
    if (firmware.dump.value().is_core) {
      files.dump->dump = "start.core";
      support::write_file(folder / files.dump->dump,
                          write_core(*firmware.dump));
    } else {
      copy(files.dump->dump, "start.dump");
    }
    if (files.dump->registers) {
      copy(*files.dump->registers, "registers.txt");
    }
  }
  const std::vector<RegisterRule>& rules = firmware.config.registers;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (rules[i].kind == RegisterRule::Kind::kCaptured) {
      files.captures[i] = fmt::format("captured-{}.bin", i + 1);
      support::write_file(folder / files.captures[i], rules[i].captured);
    }
  }
  support::write_file(folder / "target.yml",
                      TargetWriter(firmware, files).write());
}

}  // namespace ringside::firmware_config
