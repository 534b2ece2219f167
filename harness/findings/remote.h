#pragma once

#include <optional>

#include "harness/target/blueprint.h"

namespace ringside::findings {

/// A capability of blueprints whose target is a process of its own. That keeps
/// state from one input to the next, and serves one worker at a time.
class Remote {
 public:
  virtual ~Remote() = default;

  /// Whether this finding is the end of it, since it is not ours to restart.
  [[nodiscard]] virtual bool is_ended_by(
      const target::Execution& execution) const = 0;
  /// Otherwise it needs a faulty front end.
  [[nodiscard]] virtual bool needs_only_a_guest(
      const target::Input& input) const = 0;
  [[nodiscard]] virtual bool is_through_qemu() const = 0;
  /// The same target as a guest of QEMU reaches it, if that can be tried.
  [[nodiscard]] virtual std::optional<target::Options> through_qemu() const = 0;
};

/// What a fuzzer saw when an input failed, which a second run may not show.
struct Sighting {
  /// The input, after those that came before it.
  target::Input history;
  target::Execution execution;
};

void leave_sighting(const support::Path& campaign, proxy::ByteView input,
                    const Sighting& sighting);
std::optional<Sighting> find_sighting(const support::Path& campaign,
                                      proxy::ByteView input);
void drop_sighting(const support::Path& campaign, proxy::ByteView input);

}  // namespace ringside::findings
