#include <fmt/core.h>

#include <type_traits>

#include "proxy/text.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/script.h"

namespace ringside::proxy::virtio {
namespace {

std::string format_number(std::uint64_t value) {
  return value <= 4096 ? std::to_string(value) : fmt::format("{:#x}", value);
}

class FieldWriter {
 public:
  FieldWriter(std::string& line, const BufferShape* shape)
      : line_(line), shape_(shape) {}

  template <std::unsigned_integral T>
  void operator()(const char* name, T value, auto /*usual*/) {
    add(name, format_number(value));
  }

  void operator()(const char* name, bool flag) {
    if (flag) {
      line_ += fmt::format(" {}", name);
    }
  }

  template <typename T>
    requires std::is_enum_v<T>
  void operator()(const char* name, T value) {
    add(name, names_of(value)[static_cast<std::size_t>(value)]);
  }

  void operator()(const char* name, const Address& address) {
    std::string text(Address::kNames[static_cast<std::size_t>(address.base)]);
    if (text.empty()) {
      text = fmt::format("{:#x}", address.offset);
    } else if (address.offset != 0) {
      text += address.base == Address::Base::kEnd ? '-' : '+';
      text += format_number(address.offset);
    }
    add(name, text);
  }

  void operator()(const char* name, const Bytes& bytes) {
    ByteView data = bytes;
    for (std::size_t i = 0; shape_ != nullptr && i < shape_->fields.size();
         ++i) {
      const Field& field = shape_->fields[i];
      if (data.size() < field.size) {
        break;
      }
      const ByteView word = data.first(field.size);
      add(field.name + ':' + field.type_name(),
          field.type == Field::Type::kBytes ? to_hex(word)
                                            : format_number(field.load(word)));
      data = data.subspan(field.size);
    }
    if (!data.empty()) {
      add(name, to_hex(data));
    }
  }

  template <typename T>
  void operator()(const char* name, const std::optional<T>& value,
                  auto... usual) {
    if (value) {
      (*this)(name, *value, usual...);
    }
  }

 private:
  void add(std::string_view name, std::string_view value) {
    line_ += fmt::format(" {}={}", name, value);
  }

  std::string& line_;
  const BufferShape* shape_;
};

}  // namespace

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
                     newer ? kVersion : version_for(steps), text);
}

}  // namespace ringside::proxy::virtio
