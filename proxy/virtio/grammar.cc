#include "proxy/virtio/grammar.h"

#include <algorithm>
#include <utility>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::proxy::virtio {
namespace {

bool contains(const auto& range, const auto& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

/// A number that fits; or hex digits or /text, padded with zeros.
std::optional<Bytes> parse_value(const Field& field, std::string_view word) {
  if (field.type == Field::Type::kBytes) {
    auto bytes = word.starts_with('/') ? to_bytes(as_bytes(word.substr(1)))
                                       : parse_hex_bytes(word);
    if (!bytes || bytes->size() > field.size) {
      return std::nullopt;
    }
    bytes->resize(field.size);
    return bytes;
  }
  const auto number = parse_number(word);
  Bytes bytes(field.size);
  field.store(bytes, number.value_or(0));
  return number == field.load(bytes) ? std::optional(bytes) : std::nullopt;
}

bool keys_match(const BufferShape& shape, ByteView data) {
  return std::all_of(shape.fields.begin(), shape.fields.end(), [&](auto& f) {
    return !f.key ||
           (data.size() >= f.end() &&
            std::any_of(f.values.begin(), f.values.end(), [&](auto& value) {
              return std::equal(value.begin(), value.end(), &data[f.offset]);
            }));
  });
}

}  // namespace

std::string Field::type_name() const {
  return type == Type::kBytes
             ? "hex"
             : (type == Type::kBig ? "be" : "u") + std::to_string(size * 8);
}

std::uint64_t Field::load(ByteView word) const {
  const std::uint64_t value = load_le(word);
  return type == Type::kBig ? __builtin_bswap64(value) >> (64 - 8 * size)
                            : value;
}

void Field::store(std::span<std::uint8_t> word, std::uint64_t value) const {
  store_le(word, value);
  if (type == Type::kBig) {
    std::reverse(word.begin(), word.end());
  }
}

Field number_field(std::string_view type) {
  const bool big = type.starts_with("be");
  const std::uint64_t bits = parse_number(type.substr(big ? 2 : 1)).value_or(8);
  return {.type = big ? Field::Type::kBig : Field::Type::kLittle,
          .size = static_cast<unsigned>(bits / 8)};
}

Field parse_field(std::string_view text) {
  const auto words = split_words(text);
  const auto fail = [&](const std::string& cause) {
    return UserError("the field " + excerpt(text) + ' ' + cause);
  };
  const std::string_view type = words.size() < 2 ? "" : words[1];
  Field field{.type = Field::Type::kBytes};
  if (contains(kNumberTypes, type)) {
    field = number_field(type);
  } else if (type.starts_with('x')) {
    field.size = parse_number(type.substr(1)).value_or(0);
  }
  if (field.size == 0 || field.size > kMaxDataSize) {
    throw fail("needs a name and a type");
  }
  field.name = words[0];
  for (const std::string_view word : std::span(words).subspan(2)) {
    if (word == "key") {
      field.key = true;
    } else if (word.starts_with('@')) {
      field.id = word.substr(1);
    } else if (word == "total" || word.starts_with("total-")) {
      field.total = parse_number(word.substr(word.find('-') + 1)).value_or(0);
    } else if (auto value = parse_value(field, word)) {
      field.values.push_back(std::move(*value));
    } else {
      throw fail("cannot hold " + excerpt(word));
    }
  }
  if (field.values.empty()) {
    field.values.emplace_back(field.size);
  }
  return field;
}

bool Request::matches(const Step& step, unsigned queues) const {
  if (const auto* chain = std::get_if<Chain>(&step)) {
    return kind == Kind::kChain && contains(places, chain->queue % queues) &&
           keys_match(buffers[0], chain->buffers[0].data);
  }
  if (const auto* host = std::get_if<Host>(&step)) {
    return kind == Kind::kHost && host->action == action &&
           contains(places, host->index) && keys_match(buffers[0], host->data);
  }
  if (kind == Kind::kClock) {
    return std::holds_alternative<Clock>(step);
  }
  const auto* write = std::get_if<Write>(&step);
  return write != nullptr && kind == Kind::kConfig &&
         write->space == Space::kConfig && contains(places, write->offset);
}

const Bytes* data_of(const Step& step, std::size_t index) {
  if (const auto* chain = std::get_if<Chain>(&step)) {
    return index < chain->buffers.size() ? &chain->buffers[index].data
                                         : nullptr;
  }
  const auto* host = std::get_if<Host>(&step);
  return host != nullptr && index == 0 ? &host->data : nullptr;
}

Bytes* data_of(Step& step, std::size_t index) {
  return const_cast<Bytes*>(data_of(std::as_const(step), index));
}

}  // namespace ringside::proxy::virtio
