#include "proxy/qtest/machines.h"

#include <algorithm>

#include "proxy/embedded_file.h"
#include "proxy/qtest/properties.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

constexpr EmbeddedFile kWideList[] = {
#include "proxy/qtest/wide.inc"
};

bool calls_for_wide(std::string_view name, Need need) {
  for (const std::string_view line : split_lines(kWideList[0].text)) {
    if (!line.starts_with("CONFIG_")) {
      continue;
    }
    for (std::string_view word : split_words(line)) {
      if (word.starts_with('~') && need != Need::kToRun) {
        word.remove_prefix(1);
      }
      if (listed(name, word)) {
        return true;
      }
    }
  }
  return false;
}

/// The devices and the machine.
std::vector<std::string> types_in(const std::vector<std::string>& arguments) {
  std::vector<std::string> types = values_after(arguments, "-vga");
  types.push_back(machine_in(arguments));
  for (const std::string& device : values_after(arguments, "-device")) {
    types.push_back(Properties(device, "driver").get("driver").value_or(""));
  }
  for (const std::string& nic : values_after(arguments, "-nic -net")) {
    types.push_back(Properties(nic, "type").get("model").value_or(""));
  }
  if (!values_after(arguments, "-parallel").empty() &&
      values_after(arguments, "-parallel").back() != "none") {
    types.emplace_back("isa-parallel");
  }
  return types;
}

}  // namespace

bool is_pc(std::string_view machine) {
  return listed(machine, "pc q35 pc-* isapc microvm");
}

bool is_arm_board(std::string_view machine) {
  return listed(machine,
                "virt virt-* versatileab versatilepb realview-* vexpress-* "
                "xlnx-zcu102 raspi* smdkc210 nuri npcm750-evb quanta-* "
                "sabrelite b-l475e-iot01a ast1030-evb ast2500-evb ast2600-evb "
                "ast2700-evb");
}

std::vector<std::string> values_after(const std::vector<std::string>& arguments,
                                      std::string_view flags) {
  std::vector<std::string> values;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view flag = arguments[i - 1];
    if (listed(flag.substr(flag.starts_with("--") ? 1 : 0), flags)) {
      values.push_back(arguments[i]);
    }
  }
  return values;
}

std::string machine_in(const std::vector<std::string>& arguments) {
  std::string type;
  for (const std::string& machine : values_after(arguments, "-machine -M")) {
    type = Properties(machine, "type").get("type").value_or(type);
  }
  return type;
}

std::string_view architecture_of(const std::vector<std::string>& arguments) {
  return is_arm_board(machine_in(arguments)) ? "aarch64" : "x86_64";
}

const Platform& platform_for(const std::vector<std::string>& arguments,
                             Need need, std::string_view added) {
  if (const std::string machine = machine_in(arguments);
      is_arm_board(machine)) {
    return machine.starts_with("virt") ? kVirt : kArmBoard;
  }
  return need == Need::kToFuzzAnything ||
                 std::ranges::any_of(types_in(arguments),
                                     [&](const std::string& type) {
                                       return !listed(type, added) &&
                                              calls_for_wide(type, need);
                                     })
             ? kWideQ35
             : kQ35;
}

}  // namespace ringside::proxy::qtest
