#include <fmt/core.h>

#include <algorithm>

#include "proxy/virtio/binary.h"
#include "proxy/virtio/field_writer.h"
#include "proxy/virtio/script.h"

namespace ringside::proxy::virtio {

std::string format_step(Step step, const Device& device) {
  const Request* request = device.request_of(step);
  const auto shape = [&](std::size_t index) {
    const bool known = request != nullptr && index < request->buffers.size();
    return known ? &request->buffers[index] : nullptr;
  };
  std::string text(name_of(step));
  FieldWriter writer(text, shape(0));
  visit_fields(step, writer);
  if (request != nullptr && request->kind != Request::Kind::kClock) {
    text += "  # " + request->name;
  }
  auto* chain = std::get_if<Chain>(&step);
  for (std::size_t i = 0; chain != nullptr && i < chain->buffers.size(); ++i) {
    Buffer& buffer = chain->buffers[i];
    text += buffer.writable ? "\n  writable" : "\n  readable";
    FieldWriter buffer_writer(text, shape(i));
    buffer.fields(buffer_writer);
  }
  return text;
}

std::string format_script(const Steps& steps, const Device& device) {
  std::string text;
  for (const Step& step : steps) {
    text += format_step(step, device) + '\n';
  }
  // These types of label came with version 2.
  const bool newer =
      text.find(":be") != text.npos || text.find(":hex") != text.npos;
  return fmt::format("ringside virtio {}\n{}",
                     std::max<unsigned>(version_for(steps), newer ? 2 : 1),
                     text);
}

}  // namespace ringside::proxy::virtio
