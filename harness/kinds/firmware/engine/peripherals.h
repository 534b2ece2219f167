#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/kinds/firmware/config/config.h"
#include "harness/kinds/firmware/engine/dma.h"
#include "harness/kinds/firmware/engine/feed.h"
#include "proxy/firmware/streams.h"

namespace ringside::firmware {

/// Answers the firmware's peripheral accesses: by the target's rules where it
/// has any, and otherwise from the input, one stream a register.
class Peripherals {
 public:
  /// What they remember. It is saved and restored with the machine.
  struct State {
    /// Of registers that read as they were written.
    std::map<std::uint32_t, std::uint32_t> written;
    /// How much of each capture has been read, by its rule's index.
    std::map<std::size_t, std::size_t> captured;
    bool flash_unlocked = false;
    /// Start-up is over, and only the target's `function` is run.
    bool is_calling = false;
    /// Of every register.
    Written recent;
    /// The last writes, round and round, as their address and low byte.
    std::array<std::pair<std::uint32_t, std::uint8_t>, 64> sent{};
    std::uint32_t sent_count = 0;
    Dma::State dma;
    /// The register that was last read, or 0 if an interrupt has come since.
    std::uint32_t last_read = 0;
    /// Writes that the world could notice: all, and those outside handlers.
    std::uint32_t outputs = 0;
    std::uint32_t thread_outputs = 0;
  };

  /// Answers a read of `size` bytes that the input cannot.
  using Fallback = std::function<std::optional<std::uint32_t>(
      std::uint32_t address, unsigned size)>;

  /// `instruction` gives the address of the load that is being answered.
  Peripherals(const firmware_config::Config& config,
              std::function<std::uint32_t()> instruction,
              Dma::Store store = nullptr);

  void set_input(proxy::firmware::Streams input) {
    feed.load(std::move(input));
  }
  void set_fallback(Fallback fallback) { fallback_ = std::move(fallback); }
  /// Whether to keep what is written, for `console`. It starts empty.
  void listen(bool listening);

  /// Nothing if the input has run dry.
  std::optional<std::uint32_t> read(std::uint32_t address, unsigned size);
  void write(const RegisterWrite& write);
  [[nodiscard]] const Dma& dma() const { return dma_; }
  [[nodiscard]] bool has_dma() const {
    return state.dma.channels[0].address != 0;
  }
  /// See Dma::transfer. Version 1 inputs have none.
  void transfer(bool again) {
    if ((state.dma.any_armed || again) && !feed.input().plain) {
      dma_.transfer(state.dma, state.recent, feed, again);
    }
  }

  /// The register that the input could not answer.
  [[nodiscard]] std::optional<std::uint32_t> dry() const {
    const auto& want = feed.counts().dry;
    return want ? std::optional(want->address) : std::nullopt;
  }
  /// What was written, a byte a write, by register.
  [[nodiscard]] const std::map<std::uint32_t, std::string>& writes() const {
    return writes_;
  }

  State state;
  Feed feed;
  /// If set, it is told of each read that takes bytes of the input.
  std::function<void(std::uint32_t address)> on_take;
  /// Likewise of each read that no rule answers outright. It may change it.
  std::function<void(const Feed::Want& want, std::uint32_t& value)> on_read;
  /// If set, it can hold back an interrupt that the input raises.
  std::function<bool(std::uint16_t exception)> may_raise;

 private:
  std::optional<std::uint32_t> take(std::uint32_t address, unsigned size);
  [[nodiscard]] const firmware_config::RegisterRule* rule_for(
      std::uint32_t address) const;
  std::optional<std::uint32_t> follow(const firmware_config::RegisterRule& rule,
                                      unsigned size);
  [[nodiscard]] bool is_trusted(std::uint32_t address) const;
  [[nodiscard]] std::uint32_t last_written(std::uint32_t address,
                                           std::uint32_t otherwise) const;

  const firmware_config::Config& config_;
  std::function<std::uint32_t()> instruction_;
  std::unordered_map<std::uint32_t,
                     std::vector<const firmware_config::RegisterRule*>>
      rules_;
  Dma dma_;
  Fallback fallback_;
  bool listening_ = false;
  std::map<std::uint32_t, std::string> writes_;
};

/// The text in `writes`: that of `console`, or else of the register with the
/// most.
std::string console_text(const std::map<std::uint32_t, std::string>& writes,
                         std::optional<std::uint32_t> console);

}  // namespace ringside::firmware
