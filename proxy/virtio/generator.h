#pragma once

#include <span>

#include "proxy/random.h"
#include "proxy/virtio/device.h"

namespace ringside::proxy::virtio {

/// Makes well-formed steps from a device's grammar.
class Generator {
 public:
  Generator(const Device& device, Random& random)
      : device_(device), random_(random) {}

  /// A request or an event, by weight.
  const Request& pick();

  /// Its ids are mostly ones that `earlier` steps have used.
  Step generate(const Request& request, std::span<const Step> earlier);

  /// Inserts such a step at `at`, and before it those that prepare for it and
  /// are not there yet. Returns its place.
  std::size_t insert(const Request& request, Steps& steps, std::size_t at);

  /// Gives one field of `step` another value. False if it has no fields.
  bool change_field(Step& step, const Request& request,
                    std::span<const Step> others);

  /// Gives one number in `step` a value just outside the grammar's, or an alias
  /// of its own.
  void push_past_usual(Step& step, const Request& request);

 private:
  /// One that a field with the same id has in `steps`, or the grammar's.
  ByteView value_for(const Field& field, std::span<const Step> steps);
  Buffer fill(const BufferShape& shape, std::span<const Step> earlier);

  const Device& device_;
  Random& random_;
};

}  // namespace ringside::proxy::virtio
