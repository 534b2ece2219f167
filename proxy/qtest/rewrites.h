#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// How make_inert rewrites each kind of option. A rewrite throws UserError, with
// only the cause, to refuse one.

namespace ringside::proxy::qtest {

struct Option {
  std::string flag;  ///< With one dash.
  std::string value;
};

struct Rewritten {
  std::vector<Option> options;
  /// Why they differ from the original. Empty if they mean the same.
  std::string_view reason;
};

/// What the options seen so far say about the whole machine.
struct MachineFacts {
  std::string_view added_devices;
  /// This alone is known from the start.
  bool on_pc = true;
  std::string machine = "pc";
  bool has_network_option = false;
  bool has_default_audio = false;
  bool needs_default_audio = false;
  unsigned new_hubs = 0;
  std::uint64_t backend_ram = 0;
  /// Of NICs that the board creates. An empty one is the board's default.
  std::vector<std::string> nic_models;
};

using Rewrite = Rewritten(const Option& option, MachineFacts& facts);

// What the guest sees, in machine_rewrites.cc.
Rewrite rewrite_machine, rewrite_memory, rewrite_cpu, rewrite_device,
    rewrite_global, rewrite_set, rewrite_vga, rewrite_usbdevice,
    rewrite_old_switch;

// What lies behind it, in backend_rewrites.cc.
Rewrite rewrite_drive, rewrite_disk_image, rewrite_blockdev, rewrite_netdev,
    rewrite_nic, rewrite_net, rewrite_chardev, rewrite_port, rewrite_audiodev,
    rewrite_audio, rewrite_fsdev, rewrite_object;

/// A size such as 512M. `unit` is what a bare number counts. Throws UserError.
std::uint64_t parse_size(std::string_view text, std::uint64_t unit);

}  // namespace ringside::proxy::qtest
