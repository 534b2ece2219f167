#pragma once

#include "harness/qemu/stepped_target.h"
#include "proxy/afl/shared_area.h"
#include "proxy/pci/dma.h"
#include "proxy/pci/feedback.h"

namespace ringside::pci {

/// Devices of a machine, with any BARs mapped, driven through their
/// registers. Between steps, all of its state is in the snapshot.
class PciTarget final : public qemu::SteppedTarget {
 public:
  PciTarget(const proxy::Platform& platform, const std::string& flavour,
            const std::vector<std::string>& arguments,
            const std::vector<std::string>& selectors,
            const std::vector<std::string>& coverage);

  [[nodiscard]] std::size_t map_size() const override;
  [[nodiscard]] const proxy::pci::Layout& layout() const { return layout_; }

 private:
  using Reads = std::vector<proxy::pci::Answerer::Read>;

  std::size_t decode(proxy::ByteView input, Boundaries* boundaries) override;
  void apply(std::size_t step) override;
  [[nodiscard]] std::string describe(std::size_t step,
                                     std::size_t number) const override;
  void transcribe_step(std::size_t step,
                       proxy::qtest::Commands& commands) override;
  void after_run() override;

  /// Carries out one step, and lets the machine settle. `reads` may be null.
  void carry_out(const proxy::pci::Step& step, proxy::Bus& bus, Reads* reads);
  /// True if the input has chosen all that a read finds.
  bool on_dma(std::uint64_t offset, std::span<std::uint8_t> ram,
              bool only_writes);
  void find_registers(const std::vector<std::string>& selectors);
  void act_as_host(const proxy::pci::Step& step);
  void cause(proxy::pci::HostEvent event);
  void check_instrumented() const;
  void survey_events();
  void survey_registers();

  std::vector<std::string> arguments_;
  std::uint64_t ram_size_;
  proxy::pci::Layout layout_{};

  proxy::pci::Feedback* feedback_ =
      proxy::afl::inherit_shared<proxy::pci::Feedback>();
  proxy::pci::Answerer answerer_;
  proxy::Bytes survey_map_;

  proxy::pci::Steps steps_;
  /// Whether the mutator is told of their DMA reads.
  bool is_logged_ = false;

  /// The loaded input with nothing left out.
  proxy::Bytes stored_;

  /// The counter of this step's last DMA read.
  std::optional<std::size_t> last_read_;
};

}  // namespace ringside::pci
