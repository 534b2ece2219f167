#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/kinds/firmware/boot/lesson.h"
#include "harness/kinds/firmware/config/config.h"
#include "proxy/firmware/streams.h"

namespace ringside::firmware {

/// All that was inferred or learned about an image, and that an input's meaning
/// depends on. It is never changed: an input names it by the hash of its text.
struct Model {
  std::uint64_t image_digest = 0;
  firmware_config::Config config;
  /// Takes the firmware from reset to the snapshot. `start` is plain if this
  /// is.
  proxy::firmware::Streams boot;
  /// Goes on from there, through the rest of what the search for `boot`
  /// reached.
  proxy::firmware::Streams start;
  /// What `config` has beyond the target's own, for a rebuilt image to have
  /// too.
  std::vector<Lesson> lessons;
  /// Lines for the user, on what start-up needed and where it fell short.
  std::vector<std::string> notes;
  /// Of the dump that is laid over the end of start-up, or 0.
  std::uint64_t dump_digest = 0;
};

/// One line of JSON.
std::string format_model(const Model& model);
/// Throws UserError.
Model parse_model(const std::string& text);
/// Never 0.
std::uint64_t id_of(const std::string& text);

}  // namespace ringside::firmware
