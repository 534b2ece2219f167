#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "harness/kinds/firmware/search/access_model.h"
#include "harness/kinds/firmware/search/packet_memories.h"

namespace ringside::firmware {

/// What has been learned of the firmware's registers: how each instruction uses
/// the one that it reads, and which of them are settings. A setting is changed
/// by software alone, so on a real device it reads as it was last written.
class Registers {
 public:
  explicit Registers(const firmware_config::Config& config)
      : config_(&config) {}

  [[nodiscard]] const AccessModels& accesses() const { return accesses_; }
  [[nodiscard]] const PacketMemories& memories() const { return memories_; }
  /// Null until that read has been modelled.
  [[nodiscard]] const AccessModel* find(std::uint32_t address,
                                        std::uint32_t site) const;
  void learn(const Feed::Want& want, AccessModel access);

  /// Whether some instruction writes back what it reads from there.
  [[nodiscard]] bool is_modified(std::uint32_t address) const;
  /// Whether all that the instruction looks at in the register is a setting.
  [[nodiscard]] bool reads_setting(std::uint32_t address,
                                   std::uint32_t site) const;

  /// The indices of the streams that give a setting values of their own.
  [[nodiscard]] std::vector<std::size_t> freedoms(
      const proxy::firmware::Streams& input) const;
  /// Makes a stream give what was last written, or else the reset value.
  void read_back(proxy::firmware::Stream& stream) const;
  /// Takes all of those freedoms away. False if it was faithful already.
  bool make_faithful(proxy::firmware::Streams& input) const;

  /// Constants may turn out to be commands, or data.
  void review(const Written& written);
  /// The firmware gets nowhere unless hardware changes what is read there.
  void set_live(std::uint32_t address, std::uint32_t site) {
    live_.insert(proxy::firmware::Stream::key_of(address, site));
  }

 private:
  /// Of all the instructions that read one register.
  struct Use {
    bool modified = false;
    /// Software turns some of its bits on, which it never does with flags.
    bool controlled = false;
    bool holds_constant = false;
    bool holds_pointer = false;
    /// It is written as flags are, or with many values.
    bool answered = false;
    bool live = false;
    /// The bits that software changes, and those that it waits for.
    std::uint32_t changed = 0;
    std::uint32_t awaited = 0;
  };

  const firmware_config::Config* config_;
  AccessModels accesses_;
  PacketMemories memories_;
  std::unordered_map<std::uint32_t, Use> uses_;
  std::unordered_set<std::uint64_t> live_;
};

}  // namespace ringside::firmware
