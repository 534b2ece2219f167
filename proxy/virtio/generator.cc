#include "proxy/virtio/generator.h"

#include <algorithm>
#include <bit>

#include "proxy/virtio/repair.h"

namespace ringside::proxy::virtio {
namespace {

std::span<std::uint8_t> word_of(Bytes& data, const Field& field) {
  data.resize(std::max<std::size_t>(data.size(), field.end()));
  return std::span(data).subspan(field.offset, field.size);
}

ByteView find_id(const std::string& id, const Step& step,
                 const Request& request, Random& random) {
  ByteView found;
  std::size_t seen = 0;
  for (std::size_t i = 0; i < request.buffers.size(); ++i) {
    const Bytes* data = data_of(step, i);
    for (const Field& field : request.buffers[i].fields) {
      if (field.id == id && data != nullptr && data->size() >= field.end() &&
          random.one_in(++seen)) {
        found = ByteView(*data).subspan(field.offset, field.size);
      }
    }
  }
  return found;
}

}  // namespace

const Request& Generator::pick() {
  const auto lists = {&device_.requests, &device_.events};
  std::uint64_t total = 0;
  for (const auto* list : lists) {
    for (const Request& request : *list) {
      total += request.weight;
    }
  }
  std::uint64_t ticket = random_.below(total);
  for (const auto* list : lists) {
    for (const Request& request : *list) {
      if (ticket < request.weight) {
        return request;
      }
      ticket -= request.weight;
    }
  }
  return device_.requests.front();
}

ByteView Generator::value_for(const Field& field, std::span<const Step> steps) {
  if (!field.id.empty() && !random_.one_in(8)) {
    // The latest steps are the likeliest to have set the scene.
    for (std::size_t i = steps.size(); i-- > 0;) {
      const Request* request =
          i > 0 && random_.one_in(4) ? nullptr : device_.request_of(steps[i]);
      const ByteView used =
          request == nullptr ? ByteView()
                             : find_id(field.id, steps[i], *request, random_);
      if (used.size() == field.size) {
        return used;
      }
    }
  }
  return random_.pick(field.values);
}

Buffer Generator::fill(const BufferShape& shape,
                       std::span<const Step> earlier) {
  Buffer buffer{.writable = shape.writable,
                .length = random_.pick(shape.lengths)};
  buffer.data.reserve(shape.fields.empty() ? 0 : shape.fields.back().end());
  for (const Field& field : shape.fields) {
    const ByteView value = value_for(field, earlier);
    buffer.data.insert(buffer.data.end(), value.begin(), value.end());
  }
  return buffer;
}

Step Generator::generate(const Request& request,
                         std::span<const Step> earlier) {
  const unsigned place =
      random_.one_in(2) ? request.places[0] : random_.pick(request.places);
  if (request.kind == Request::Kind::kChain) {
    Chain chain{.queue = static_cast<std::uint8_t>(place)};
    for (const BufferShape& shape : request.buffers) {
      chain.buffers.push_back(fill(shape, earlier));
    }
    repair(chain, request, Repair::kAll);
    return chain;
  }
  Buffer buffer = fill(request.buffers[0], earlier);
  if (request.kind == Request::Kind::kConfig) {
    return Write{Space::kConfig, static_cast<std::uint16_t>(place),
                 static_cast<Width>(std::countr_zero(buffer.length)),
                 static_cast<std::uint32_t>(load_le(buffer.data))};
  }
  const std::uint32_t value = random_.pick(request.values);
  if (request.kind == Request::Kind::kClock) {
    return Clock{value};
  }
  buffer.data.resize(buffer.length);
  return Host{request.action, static_cast<std::uint8_t>(place), value,
              std::move(buffer.data)};
}

std::size_t Generator::insert(const Request& request, Steps& steps,
                              std::size_t at) {
  for (const std::string& name : request.after) {
    const Request* needed = device_.find_request(name);
    if (needed == nullptr) {
      continue;
    }
    const bool there = std::any_of(
        steps.begin(), steps.begin() + at,
        [&](auto& step) { return needed->matches(step, device_.queues); });
    // Now and then a second one, or none.
    if (there == random_.one_in(12)) {
      at = insert(*needed, steps, at) + 1;
    }
  }
  Step step = generate(request, std::span(steps).first(at));
  steps.insert(steps.begin() + at, std::move(step));
  return at;
}

bool Generator::change_field(Step& step, const Request& request,
                             std::span<const Step> others) {
  std::size_t index = random_.below(request.buffers.size());
  if (request.buffers[index].fields.empty() && !random_.one_in(3)) {
    index = 0;
  }
  Bytes* data = data_of(step, index);
  const BufferShape& shape = request.buffers[index];
  auto* chain = std::get_if<Chain>(&step);
  if (data == nullptr || (chain == nullptr && shape.fields.empty())) {
    return false;
  }
  if (chain != nullptr && (shape.fields.empty() || random_.one_in(16))) {
    chain->buffers[index].length = random_.pick(shape.lengths);
    repair(*chain, request, Repair::kAll);
    return true;
  }
  const Field& field = random_.pick(shape.fields);
  if (random_.one_in(2)) {
    // A copy, since the value may lie in this very step.
    const Bytes value = to_bytes(value_for(field, others));
    std::copy(value.begin(), value.end(), word_of(*data, field).begin());
  } else if (field.type == Field::Type::kBytes) {
    const auto word = word_of(*data, field);
    std::uint8_t& byte = random_.pick(word);
    byte = random_.vary(byte, 8);
  } else {
    const auto word = word_of(*data, field);
    field.store(word, random_.vary(field.load(word), field.size * 8));
  }
  return true;
}

void Generator::push_past_usual(Step& step, const Request& request) {
  std::span<std::uint8_t> word;
  const Field* chosen = nullptr;
  std::size_t seen = 0;
  for (std::size_t i = 0; i < request.buffers.size(); ++i) {
    Bytes* data = data_of(step, i);
    for (const Field& field : request.buffers[i].fields) {
      if (data != nullptr && data->size() >= field.end() && !field.key &&
          field.type != Field::Type::kBytes && random_.one_in(++seen)) {
        chosen = &field;
        word = word_of(*data, field);
      }
    }
  }
  if (chosen == nullptr) {
    return;
  }
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  for (const Bytes& value : chosen->values) {
    least = std::min(least, chosen->load(value));
    most = std::max(most, chosen->load(value));
  }
  const std::uint64_t old = chosen->load(word);
  const std::uint64_t sign = std::uint64_t{1} << (8 * chosen->size - 1);
  const std::uint64_t values[] = {least - 1, least / 2, most + 1,   most * 2,
                                  old + 32,  old + 64,  old | sign, 0};
  chosen->store(word, random_.pick(values));
}

}  // namespace ringside::proxy::virtio
