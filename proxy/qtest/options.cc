#include "proxy/qtest/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "proxy/error.h"
#include "proxy/qtest/devices.h"
#include "proxy/qtest/machines.h"
#include "proxy/qtest/rewrites.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

Rewritten keep(const Option& option, MachineFacts& /*facts*/) {
  return {{option}};
}

Rewritten drop(const Option& /*option*/, MachineFacts& /*facts*/) { return {}; }

Rewritten refuse(const Option& /*option*/, MachineFacts& /*facts*/) {
  throw UserError(
      "the machine would depend on a host file or service, and nothing can "
      "stand in for it");
}

struct Rule {
  /// A flag that takes a value ends in `=`.
  std::string_view flags;
  Rewrite* rewrite;
  /// The note for one that is dropped, unless its value is in `unremarkable`.
  std::string_view reason;
  std::string_view unremarkable;
};

constexpr Rule kRules[] = {
    {"-nodefaults -no-user-config -usb -no-reboot -no-shutdown -win2k-hack "
     "-no-fd-bootchk -smp= -numa= -uuid= -rtc= -seed= -action= "
     "-watchdog-action=",
     keep},
    {"-machine= -M=", rewrite_machine},
    {"-m=", rewrite_memory},
    {"-cpu=", rewrite_cpu},
    {"-device=", rewrite_device},
    {"-global=", rewrite_global},
    {"-set=", rewrite_set},
    {"-vga=", rewrite_vga},
    {"-usbdevice=", rewrite_usbdevice},
    {"-no-hpet -no-acpi", rewrite_old_switch},
    {"-drive=", rewrite_drive},
    {"-hda= -hdb= -hdc= -hdd= -fda= -fdb= -cdrom= -sd=", rewrite_disk_image},
    {"-blockdev=", rewrite_blockdev},
    {"-netdev=", rewrite_netdev},
    {"-nic=", rewrite_nic},
    {"-net=", rewrite_net},
    {"-chardev=", rewrite_chardev},
    {"-serial= -parallel= -debugcon=", rewrite_port},
    {"-audiodev=", rewrite_audiodev},
    {"-audio=", rewrite_audio},
    {"-fsdev=", rewrite_fsdev},
    {"-object=", rewrite_object},
    {"-qtest= -qtest-log= -L=", drop},
    {"-accel= -enable-kvm -icount= -overcommit=", drop,
     "no CPU runs under qtest", "qtest"},
    {"-display= -nographic -vnc= -spice= -sdl -curses -full-screen -k= -g=",
     drop, "there is no display", "none"},
    {"-monitor= -qmp= -qmp-pretty= -mon= -echr= -gdb= -s -S -preconfig", drop,
     "there is no monitor or debugger", "none"},
    {"-bios= -pflash= -kernel= -shim= -initrd= -append= -dtb= -option-rom= "
     "-boot= -smbios= -acpitable= -fw_cfg=",
     drop, "it may name a host file, and firmware never runs", "/dev/null"},
    {"-d= -D= -dfilter= -trace= -msg= -pidfile= -dump-vmstate= -perfmap "
     "-jitdump -enable-sync-profile -plugin=",
     drop, "logs, traces and plugins use host files"},
    {"-name= -daemonize -sandbox= -run-with= -runas= -chroot= -add-fd= "
     "-mem-path= -mem-prealloc -snapshot -only-migratable -compat= -iscsi=",
     drop, "it concerns only the host"},
    {"-readconfig= -incoming= -loadvm= -tpmdev= -virtfs= -mtdblock=", refuse},
};

struct Match {
  const Rule* rule = nullptr;
  bool has_value = false;
};

/// QEMU takes each option with one dash or two.
std::string_view with_one_dash(std::string_view flag) {
  return flag.substr(flag.starts_with("--") ? 1 : 0);
}

Match find_rule(std::string_view word) {
  const std::string flag(with_one_dash(word));
  for (const Rule& rule : kRules) {
    if (!flag.ends_with('=') && listed(flag, rule.flags)) {
      return {&rule, false};
    }
    if (listed(flag + '=', rule.flags)) {
      return {&rule, true};
    }
  }
  return {};
}

std::vector<Option> split_options(const std::vector<std::string>& arguments) {
  constexpr std::size_t kMaxArguments = 1024;
  if (arguments.size() > kMaxArguments) {
    throw UserError(fmt::format("QEMU has over {} arguments", kMaxArguments));
  }
  std::vector<Option> options;
  bool has_image = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const auto has_value = takes_value(word);
    if (has_value) {
      if (*has_value &&
          (++i == arguments.size() || takes_value(arguments[i]))) {
        throw UserError(fmt::format("QEMU's option {} needs a value", word));
      }
      options.push_back(
          {std::string(with_one_dash(word)), *has_value ? arguments[i] : ""});
    } else if (word.starts_with('-')) {
      throw UserError(
          fmt::format("refused {}: the option is not known to stay inside QEMU",
                      excerpt(word)));
    } else if (!has_image && word.find_first_of("=,") == std::string::npos &&
               word.find_last_of("./") < word.size() - 1 && !word.empty()) {
      // QEMU takes a bare word as its first disk.
      has_image = true;
      options.push_back({"-hda", word});
    } else {
      throw UserError(fmt::format("{} is neither a QEMU option nor its value",
                                  excerpt(word)));
    }
  }
  return options;
}

std::string spell(const Option& option) {
  return option.value.empty() ? option.flag : option.flag + ' ' + option.value;
}

std::string spell(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    text += (text.empty() ? "" : " ") + spell(option);
  }
  return '\'' + printable(text) + '\'';
}

std::string_view default_nic(std::string_view machine) {
  if (listed(machine, "isapc microvm")) {
    return "";
  }
  if (is_arm_board(machine)) {
    return machine.starts_with("virt") ? "virtio-net-pci" : "its own";
  }
  const bool old_q35 = listed(machine,
                              "pc-q35-2.4 pc-q35-2.5 pc-q35-2.6 pc-q35-2.7 "
                              "pc-q35-2.8 pc-q35-2.9 pc-q35-2.10 pc-q35-2.11");
  return listed(machine, "q35 pc-q35-*") && !old_q35 ? "e1000e" : "e1000";
}

class Builder {
 public:
  Builder(std::string_view added_devices, bool on_pc)
      : facts_{added_devices, on_pc} {}

  void take(const Option& option) {
    const Rule& rule = *find_rule(option.flag).rule;
    Rewritten rewritten;
    try {
      rewritten = rule.rewrite(option, facts_);
      append(rewritten.options);
    } catch (const UserError& error) {
      throw UserError(
          fmt::format("refused {}: {}", excerpt(spell(option)), error.what()));
    }
    const std::string_view reason =
        listed(option.value, rule.unremarkable) ? "" : rule.reason;
    if (rewritten.options.empty() &&
        !(reason.empty() && rewritten.reason.empty())) {
      result_.notes.push_back(fmt::format("dropped {}: {}{}",
                                          excerpt(spell(option)), reason,
                                          rewritten.reason));
    } else if (!rewritten.reason.empty()) {
      result_.notes.push_back(
          fmt::format("replaced {} with {}: {}", excerpt(spell(option)),
                      spell(rewritten.options), rewritten.reason));
    }
  }

  /// Spells out the defaults that would otherwise reach the host.
  InertOptions finish() {
    if (!has("-nodefaults") && !facts_.has_network_option &&
        !default_nic(facts_.machine).empty()) {
      facts_.nic_models.emplace_back();
      add({{"-net", "nic"}, {"-netdev", "hubport,id=sink0,hubid=0"}},
          "the default NIC keeps its slot, but not its way to the network");
    } else if (!has("-nodefaults") && !facts_.has_network_option) {
      add({{"-net", "none"}}, "the default network would reach the host's");
    }
    for (const std::string& given : facts_.nic_models) {
      const std::string model(given.empty() ? default_nic(facts_.machine)
                                            : given);
      const std::string setting = fmt::format("{}.romfile=", model);
      if (device_kind(model) == DeviceKind::kNic && !has(setting)) {
        add({{"-global", setting}},
            "the option ROM is a host file, and never runs");
      }
    }
    if (facts_.needs_default_audio && !facts_.has_default_audio) {
      add({{"-audio", "none"}}, "the default audio backend is the host's");
    }
    // These insist on a boot ROM.
    if (listed(facts_.machine, "npcm* quanta-*")) {
      append({{"-bios", "/dev/null"}});
    }
    return result_;
  }

 private:
  [[nodiscard]] bool has(std::string_view word) const {
    const auto& words = result_.arguments;
    return std::find(words.begin(), words.end(), word) != words.end();
  }

  void append(const std::vector<Option>& options) {
    for (const auto& [flag, value] : options) {
      result_.arguments.push_back(flag);
      if (!find_rule(flag).has_value) {
        continue;
      }
      const auto odd = [](char c) { return c < ' ' || c > '~'; };
      if (value.empty() || value[0] == '-' ||
          std::any_of(value.begin(), value.end(), odd)) {
        throw UserError("its value is missing, or is not printable ASCII");
      }
      result_.arguments.push_back(value);
    }
  }

  void add(const std::vector<Option>& options, std::string_view reason) {
    append(options);
    result_.notes.push_back(
        fmt::format("added {}: {}", spell(options), reason));
  }

  MachineFacts facts_;
  InertOptions result_{{"-display", "none", "-machine", "accel=qtest"}, {}};
};

}  // namespace

InertOptions make_inert(const std::vector<std::string>& arguments,
                        std::string_view added_devices) {
  std::vector<Option> options = split_options(arguments);
  // QEMU creates the devices that are given as JSON after the others, and the
  // order decides their PCI slots.
  const auto is_late = [](const Option& option) {
    return option.flag == "-device" && option.value.starts_with('{');
  };
  std::stable_partition(options.begin(), options.end(), std::not_fn(is_late));
  Builder builder(added_devices, !is_arm_board(machine_in(arguments)));
  for (const Option& option : options) {
    builder.take(option);
  }
  return builder.finish();
}

std::uint64_t ram_size(const std::vector<std::string>& arguments) {
  constexpr std::uint64_t kMebibyte = 1U << 20;
  std::uint64_t size = 128 * kMebibyte;
  for (const std::string& value : values_after(arguments, "-m")) {
    size = parse_size(Properties(value, "size").require("size"), kMebibyte);
  }
  return size;
}

std::optional<bool> takes_value(std::string_view flag) {
  const Match match = flag.starts_with('-') ? find_rule(flag) : Match{};
  return match.rule ? std::optional(match.has_value) : std::nullopt;
}

}  // namespace ringside::proxy::qtest
