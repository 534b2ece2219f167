#include "proxy/virtio/mutator.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "proxy/virtio/binary.h"
#include "proxy/virtio/generator.h"

namespace ringside::proxy::virtio {
namespace {

/// Inputs stop growing here. Short ones run faster, and AFL++ builds up longer
/// ones as they prove useful.
constexpr std::size_t kLongestGrown = 24;
constexpr std::size_t kMostBuffersGrown = 16;
constexpr std::size_t kMostDataGrown = 64;
/// A host step, the last kind, means something only as the grammar makes it.
constexpr std::size_t kKindsOfGuest = std::variant_size_v<Step> - 1;

struct FieldCounter {
  /// A ring's first index is left alone, since only a backend heeds it.
  std::uint8_t version = 2;
  std::size_t count = 0;
  void operator()(const char* /*name*/, auto&&... /*field*/) { ++count; }
};

/// Changes the `index`th field that it visits.
class FieldChanger {
 public:
  FieldChanger(Random& random, std::size_t index)
      : random_(random), index_(index) {}

  void operator()(const char* /*name*/, auto& field, auto... usual) {
    if (index_-- == 0) {
      change(field, usual...);
    }
  }

 private:
  template <std::unsigned_integral T>
  void change(T& value, Usual usual) {
    value = static_cast<T>(usual.count != 0 && random_.one_in(2)
                               ? random_.below(usual.count)
                               : random_.vary(value, sizeof(T) * 8));
  }

  void change(std::uint32_t& length, UsualLength /*tag*/) {
    length =
        random_.one_in(4) ? 512 * random_.below(10) : random_.vary(length, 32);
  }

  static void change(bool& flag) { flag = !flag; }

  template <typename T>
    requires std::is_enum_v<T>
  void change(T& value) {
    value = static_cast<T>(random_.below(names_of(value).size()));
  }

  void change(Address& address) {
    if (address.base == Address::Base::kZero || random_.one_in(2)) {
      address.base =
          static_cast<Address::Base>(random_.below(Address::kNames.size()));
    }
    if (random_.one_in(2)) {
      address.offset = random_.vary(address.offset, random_.one_in(8) ? 64 : 8);
    }
  }

  void change(Bytes& data) {
    if (data.empty() || random_.one_in(8)) {
      data.resize(1 + random_.below(kMostDataGrown));
    }
    const std::size_t size =
        std::min(std::size_t{1} << random_.below(4), data.size());
    const auto word =
        std::span(data).subspan(random_.below(data.size() / size) * size, size);
    store_le(word, random_.vary(load_le(word), size * 8));
  }

  template <typename T>
  void change(std::optional<T>& value, auto... usual) {
    if (value && random_.one_in(2)) {
      value.reset();
    } else if (!value && random_.one_in(4)) {
      value.emplace();
    } else {
      change(value ? *value : value.emplace(), usual...);
    }
  }

  Random& random_;
  std::size_t index_;
};

void change_a_field(auto& owner, Random& random) {
  FieldCounter counter;
  owner.fields(counter);
  FieldChanger changer(random, random.below(counter.count));
  owner.fields(changer);
}

class Mutator {
 public:
  Mutator(Steps& steps, ByteView other, const Device& device, Random& random)
      : steps_(steps),
        other_(other),
        device_(device),
        random_(random),
        generator_(device, random) {}

  void change_once() {
    struct Choice {
      unsigned weight;
      void (Mutator::*apply)();
    };
    static constexpr Choice kChoices[] = {
        {18, &Mutator::insert_request},
        {6, &Mutator::insert_control},
        {11, &Mutator::erase},
        {4, &Mutator::duplicate},
        {3, &Mutator::swap},
        {6, &Mutator::splice},
        {12, &Mutator::change_step},
        {12, &Mutator::change_buffer},
        {21, &Mutator::change_request},
        {7, &Mutator::reshape_chain},
    };
    if (steps_.empty()) {
      insert_request();
      return;
    }
    std::uint64_t ticket = random_.below(100);
    for (const Choice& choice : kChoices) {
      if (ticket < choice.weight) {
        (this->*choice.apply)();
        return;
      }
      ticket -= choice.weight;
    }
  }

 private:
  void insert(Step step) {
    if (steps_.size() >= kLongestGrown) {
      erase();
    }
    steps_.insert(steps_.begin() + random_.below(steps_.size() + 1),
                  std::move(step));
  }

  void insert_request() {
    const std::size_t limit = std::max(kLongestGrown, steps_.size());
    const std::size_t at = generator_.insert(
        generator_.pick(), steps_,
        random_.one_in(3) ? steps_.size() : random_.below(steps_.size() + 1));
    if (auto* chain = std::get_if<Chain>(&steps_[at])) {
      chain->hold = at + 1 < steps_.size() && random_.one_in(4);
      if (random_.one_in(4)) {
        chain->indirect = 0;
      }
    }
    while (steps_.size() > limit) {
      erase();
    }
  }

  /// Without one or two of the usual features, which often guard a request.
  Negotiate fewer_features() {
    std::uint64_t flip = 0;
    for (std::uint64_t n = 1 + random_.below(2); n > 0; --n) {
      const auto turn = static_cast<int>(random_.below(64));
      const std::uint64_t turned = std::rotr(device_.features, turn);
      flip |= std::rotl(turned & -turned, turn);
    }
    return {.flip = flip};
  }

  void aim_at_register(auto& access) {
    const std::uint64_t kSizes[] = {64, device_.config_size, 4, 16, 64, 64,
                                    256};
    static_assert(std::size(kSizes) == kSpaceNames.size());
    const std::size_t space = random_.below(kSpaceNames.size());
    access.space = static_cast<Space>(space);
    access.size = static_cast<Width>(random_.below(kWidthNames.size()));
    access.offset = random_.below(kSizes[space]) & -size_of(access.size);
  }

  void insert_control() {
    if (random_.one_in(12) && steps_.size() < kLongestGrown) {
      steps_.insert(steps_.begin(), fewer_features());
      return;
    }
    // Register accesses have the most to choose from, so they come up most.
    Step step = random_.one_in(2)
                    ? (random_.one_in(3) ? Step(Read{}) : Step(Write{}))
                    : make_step(1 + random_.below(kKindsOfGuest - 1));
    if (auto* read = std::get_if<Read>(&step)) {
      aim_at_register(*read);
    } else if (auto* write = std::get_if<Write>(&step)) {
      aim_at_register(*write);
      write->value = random_.vary(0, size_of(write->size) * 8);
    } else {
      for (std::uint64_t n = 1 + random_.below(3); n > 0; --n) {
        std::visit([&](auto& kind) { change_a_field(kind, random_); }, step);
      }
    }
    insert(std::move(step));
  }

  void erase() { steps_.erase(steps_.begin() + random_.below(steps_.size())); }
  void duplicate() { insert(Step(random_.pick(steps_))); }
  void swap() { std::swap(random_.pick(steps_), random_.pick(steps_)); }

  void splice() {
    Steps donor = decode(other_);
    if (donor.empty()) {
      return;
    }
    const std::size_t from = random_.below(donor.size());
    if (random_.one_in(2)) {
      insert(std::move(donor[from]));
      return;
    }
    steps_.resize(random_.below(steps_.size() + 1));
    for (std::size_t i = from;
         i < donor.size() && steps_.size() < kLongestGrown; ++i) {
      steps_.push_back(std::move(donor[i]));
    }
  }

  void change_step() {
    Step& step = random_.pick(steps_);
    std::visit([&](auto& kind) { change_a_field(kind, random_); }, step);
    // A table's fields mean nothing without a table.
    auto* chain = std::get_if<Chain>(&step);
    if (chain != nullptr && !chain->indirect &&
        (chain->table_at || chain->table_length || chain->table_flip)) {
      chain->indirect = 0;
    }
  }

  /// A chain to change. One is added if there is none.
  Chain& some_chain() {
    while (true) {
      const std::size_t start = random_.below(steps_.size());
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        if (auto* chain =
                std::get_if<Chain>(&steps_[(start + i) % steps_.size()])) {
          return *chain;
        }
      }
      insert(generator_.generate(random_.pick(device_.requests), {}));
    }
  }

  void change_buffer() {
    change_a_field(random_.pick(some_chain().buffers), random_);
  }

  /// Changes one field that the grammar knows.
  void change_request() {
    const std::size_t at = random_.below(steps_.size());
    const Request* request = device_.request_of(steps_[at]);
    if (request == nullptr) {
      generator_.change_field(steps_[at], random_.pick(device_.requests), {});
    } else if (random_.one_in(12) ||
               !generator_.change_field(steps_[at], *request, steps_)) {
      steps_[at] = generator_.generate(*request, std::span(steps_).first(at));
    }
  }

  void reshape_chain() {
    auto& buffers = some_chain().buffers;
    const auto chosen = buffers.begin() + random_.below(buffers.size());
    const std::uint64_t how = random_.below(6);
    if (how == 0) {
      chosen->writable = !chosen->writable;
    } else if (how == 1) {
      std::swap(*chosen, random_.pick(buffers));
    } else if (how == 2 || buffers.size() >= kMostBuffersGrown) {
      if (buffers.size() > 1) {
        buffers.erase(chosen);
      }
    } else {
      Buffer copy = *chosen;
      if (how != 3 && chosen->length > 1) {
        split(*chosen, copy);
      }
      buffers.insert(chosen + 1, std::move(copy));
    }
  }

  /// Makes two equal buffers the two parts of one.
  void split(Buffer& front, Buffer& back) {
    front.length = 1 + random_.below(front.length - 1);
    back.length -= front.length;
    const std::size_t kept =
        std::min<std::size_t>(front.length, front.data.size());
    front.data.resize(kept);
    back.data.erase(back.data.begin(), back.data.begin() + kept);
  }

  Steps& steps_;
  ByteView other_;
  const Device& device_;
  Random& random_;
  Generator generator_;
};

/// An odd value that the device accepts runs no new edge, and does its harm in
/// a later request or a reset. Most entries would break the device before that.
Steps provoke(const Device& device, Random& random) {
  Generator generator(device, random);
  Steps steps;
  const Request& request = generator.pick();
  const std::size_t at = generator.insert(request, steps, 0);
  generator.push_past_usual(steps[at], request);
  generator.insert(generator.pick(), steps, steps.size());
  if (random.one_in(2)) {
    steps.emplace_back(Status{0});
  }
  return steps;
}

}  // namespace

void mutate(Steps& steps, ByteView other, const Device& device,
            Random& random) {
  if (random.one_in(16)) {
    steps = provoke(device, random);
    return;
  }
  Mutator mutator(steps, other, device, random);
  for (std::uint64_t n = 1 + random.below(1 << random.below(3)); n > 0; --n) {
    mutator.change_once();
  }
  // Trimming leaves many entries with nothing but the step that breaks the
  // device. Some should meet a device that has been at work.
  if (steps.size() < kLongestGrown && random.one_in(4)) {
    Generator generator(device, random);
    steps.insert(steps.begin(),
                 generator.generate(random.pick(device.requests), {}));
  }
}

}  // namespace ringside::proxy::virtio
