#include <algorithm>
#include <map>
#include <set>

#include "harness/kinds/virtio/chain_log.h"
#include "harness/kinds/virtio/dumps/virtqueue.h"

namespace ringside::virtio_dump {
namespace {

using Ids = std::vector<std::uint16_t>;

/// The walk of each takes up to 1,024 descriptors.
constexpr std::size_t kMostPending = 1024;

template <typename T>
bool read_array(const Memory& memory, proxy::GuestAddress address,
                std::vector<T>& into) {
  return memory.read(
      value_of(address),
      {reinterpret_cast<std::uint8_t*>(into.data()), into.size() * sizeof(T)});
}

PendingChain read_chain(const Memory& memory, const wire::Ring::Setup& ring,
                        std::uint16_t start, std::uint16_t head) {
  PendingChain chain{head};
  chain.descriptors = virtio::reports_of(
      wire::walk_chain(ring, start, [&](proxy::GuestAddress address) {
        const auto found =
            memory.load<wire::SplitDescriptor>(value_of(address));
        if (!found && memory.is_ram({value_of(address), sizeof *found})) {
          chain.gap = "the dump lacks its indirect table";
        }
        return found.value_or(wire::SplitDescriptor{});
      }));
  if (!chain.gap.empty()) {
    chain.descriptors.clear();
    return chain;
  }
  chain.flaw = virtio::find_flaw(
      chain.descriptors, ring, [&](std::uint64_t address, std::uint64_t size) {
        return memory.is_ram({address, size});
      });
  if (chain.flaw.empty() && head >= ring.size) {
    chain.flaw = "its id is out of range";
  }
  return chain;
}

/// Completions may come in any order, and the rings hold only the latest.
class SplitRing {
 public:
  SplitRing(const Memory& memory, const Virtqueue& queue)
      : memory_(memory),
        queue_(queue),
        size_(queue.ring.size),
        heads_(size_),
        elements_(size_) {}

  QueueState read() {
    const wire::Ring::Setup& ring = queue_.ring;
    const auto index = [&](proxy::GuestAddress part) {
      return memory_.load<std::uint16_t>(value_of(part) + wire::kRingIndex)
          .value_or(0);
    };
    state_.readable =
        read_array(memory_, ring.available + wire::kRingEntries, heads_) &&
        read_array(memory_, ring.used + wire::kRingEntries, elements_);
    if (!state_.readable) {
      return state_;
    }
    state_.available_index = index(ring.available);
    state_.used_index = index(ring.used);
    waiting_ = state_.available_index - state_.used_index;
    state_.jumped = waiting_ > size_;
    std::set<std::uint16_t> seen;
    for (const std::uint16_t head : pending_heads()) {
      if (state_.pending.size() == kMostPending) {
        break;
      }
      PendingChain& chain =
          state_.pending.emplace_back(read_chain(memory_, ring, head, head));
      if (!seen.insert(head).second && chain.flaw.empty()) {
        chain.flaw = "it is on offer twice";
      }
    }
    return state_;
  }

 private:
  /// Both count back from the available index, from 1.
  [[nodiscard]] std::uint16_t offered(std::uint32_t back) const {
    return heads_[slot(back)];
  }
  [[nodiscard]] std::uint32_t completed(std::uint32_t back) const {
    return elements_[slot(back)].id;
  }
  [[nodiscard]] std::size_t slot(std::uint32_t back) const {
    return static_cast<std::uint16_t>(state_.available_index - back) % size_;
  }

  Ids pending_heads() {
    if (state_.jumped) {
      return {offered(waiting_)};
    }
    Ids latest;
    for (std::uint32_t back = waiting_; back > 0; --back) {
      latest.push_back(offered(back));
    }
    if (std::ranges::any_of(latest, [&](auto id) { return id >= size_; })) {
      return latest;
    }
    auto ids = by_driver();
    ids = ids ? ids : by_counting();
    return ids ? oldest_first(*ids) : latest;
  }

  /// Nothing if the driver's record does not fit the rings.
  std::optional<Ids> by_driver() {
    if (!queue_.outstanding) {
      return std::nullopt;
    }
    std::set<std::uint32_t> ids;
    for (const Outstanding& chain : *queue_.outstanding) {
      ids.insert(chain.id);
    }
    const std::size_t known = ids.size();
    for (std::uint32_t back = waiting_ + 1; back <= known; ++back) {
      ids.erase(completed(back));
    }
    if (ids.size() != waiting_) {
      return std::nullopt;
    }
    state_.unclaimed = known - waiting_;
    return Ids(ids.begin(), ids.end());
  }

  /// From a point where all earlier offers had been completed, each head has
  /// been offered as often as completed, or once more. The earliest such point
  /// misses the fewest chains that were overtaken.
  [[nodiscard]] std::optional<Ids> by_counting() const {
    std::map<std::uint32_t, int> balances;
    std::size_t impossible = 0;
    const auto count = [&](std::uint32_t id, int change) {
      int& balance = balances[id];
      impossible -= balance != 0 && balance != 1 ? 1 : 0;
      balance += change;
      impossible += balance != 0 && balance != 1 ? 1 : 0;
    };
    const auto count_to = [&](std::uint32_t most) {
      std::optional<std::uint32_t> earliest;
      for (std::uint32_t back = 1; back <= most; ++back) {
        count(offered(back), 1);
        if (back > waiting_) {
          count(completed(back), -1);
        }
        earliest = back >= waiting_ && impossible == 0 ? back : earliest;
      }
      return earliest;
    };
    const std::optional<std::uint32_t> earliest = count_to(size_);
    if (!earliest) {
      return std::nullopt;
    }
    balances.clear();
    count_to(*earliest);
    Ids ids;
    for (const auto& [id, balance] : balances) {
      ids.insert(ids.end(), balance, id);
    }
    return ids;
  }

  [[nodiscard]] Ids oldest_first(Ids ids) const {
    std::map<std::uint16_t, std::uint32_t> newness;
    for (std::uint32_t back = size_; back > 0; --back) {
      if (back <= state_.available_index || offered(back) != 0) {
        newness[offered(back)] = size_ + 1 - back;
      }
    }
    std::ranges::stable_sort(ids, {}, [&](auto id) { return newness[id]; });
    return ids;
  }

  const Memory& memory_;
  const Virtqueue& queue_;
  std::uint32_t size_;
  Ids heads_;
  std::vector<wire::UsedElement> elements_;
  std::uint16_t waiting_ = 0;
  QueueState state_;
};

/// A completion overwrites the oldest descriptor, which may be another chain's,
/// and leaves the rest of its own chain looking as if it were on offer.
class PackedRing {
 public:
  PackedRing(const Memory& memory, const Virtqueue& queue)
      : memory_(memory), queue_(queue), size_(queue.ring.size), slots_(size_) {}

  QueueState read() {
    state_.readable = read_array(memory_, queue_.ring.descriptors, slots_);
    if (!state_.readable) {
      return state_;
    }
    // Both sides write the lap into the same flag, so it changes where the
    // driver has got to.
    const auto in_first_lap = [](const wire::PackedDescriptor& d) {
      return (d.flags & wire::kPackedAvailable) != 0;
    };
    const auto turn = std::ranges::find_if(slots_, [&](const auto& d) {
      return in_first_lap(d) != in_first_lap(slots_[0]);
    });
    end_ = (turn - slots_.begin() + (in_first_lap(slots_[0]) ? 0 : size_)) %
           (2 * size_);
    state_.available_index = end_;
    if (!by_driver()) {
      by_flags();
    }
    return state_;
  }

 private:
  /// These count back from the driver's position, from 1.
  [[nodiscard]] std::uint32_t position(std::uint32_t back) const {
    return (end_ + 2 * size_ - back) % (2 * size_);
  }
  [[nodiscard]] const wire::PackedDescriptor& slot(std::uint32_t back) const {
    return slots_[position(back) % size_];
  }
  [[nodiscard]] bool is_offered(std::uint32_t back) const {
    return (slot(back).flags & (wire::kPackedAvailable | wire::kPackedUsed)) ==
           (position(back) < size_ ? wire::kPackedAvailable
                                   : wire::kPackedUsed);
  }
  /// Where the chain that goes on at `back` ends.
  [[nodiscard]] std::uint32_t last_of(std::uint32_t back) const {
    while (back > 1 && (slot(back).flags & wire::kNext) != 0) {
      --back;
    }
    return back;
  }

  void add_chain(std::uint32_t back) {
    if (state_.pending.size() < kMostPending) {
      state_.pending.push_back(read_chain(memory_, queue_.ring,
                                          position(back) % size_,
                                          slot(last_of(back)).id));
    }
  }

  void by_flags() {
    std::uint32_t back = 0;
    while (back < size_ && is_offered(back + 1)) {
      ++back;
    }
    // What follows the last completion is its own chain's tail, unless this
    // ring's chains are single descriptors.
    if (back != 0 && back < size_ && slot(back + 1).address != 0 &&
        slot(last_of(back)).id == slot(back + 1).id &&
        (slot(back).flags & wire::kIndirect) == 0 &&
        (back + 2 > size_ || is_offered(back + 2) ||
         slot(back + 2).address == 0)) {
      back = last_of(back) - 1;
    }
    state_.used_index = position(back);
    for (; back > 0; back = last_of(back) - 1) {
      add_chain(back);
    }
  }

  /// False if the driver's record does not fit the ring.
  bool by_driver() {
    if (!queue_.outstanding) {
      return false;
    }
    std::map<std::uint16_t, Outstanding> chains;
    std::uint32_t back = 0;
    for (const Outstanding& chain : *queue_.outstanding) {
      chains[chain.id] = chain;
      back += chain.slots;
      if (chain.slots == 0 || back > size_) {
        return false;
      }
    }
    while (back > 0 && !is_offered(back)) {
      const auto done = chains.extract(slot(back).id);
      if (!done) {
        return false;
      }
      back -= done.mapped().slots;
    }
    state_.used_index = position(back);
    state_.unclaimed = queue_.outstanding->size() - chains.size();
    std::multimap<std::uint32_t, Outstanding, std::greater<>> oldest_first;
    for (const auto& [id, chain] : chains) {
      oldest_first.emplace(start_of(chain), chain);
    }
    for (const auto& [start, chain] : oldest_first) {
      start <= size_ ? add_chain(start) : add_overwritten(chain);
    }
    return true;
  }

  /// Past the ring's size if it has been overwritten.
  [[nodiscard]] std::uint32_t start_of(const Outstanding& chain) const {
    std::uint32_t run = 0;
    for (std::uint32_t back = 1; back <= size_; ++back) {
      const bool is_its = is_offered(back) && slot(back).id == chain.id;
      if (!is_its && run != 0) {
        break;
      }
      if (is_its && ++run == chain.slots) {
        return back;
      }
    }
    return size_ + 1;
  }

  /// Only the ring had the table's length. A status is a request's last buffer.
  void add_overwritten(const Outstanding& lost) {
    PendingChain chain{
        lost.id, {}, "", "later completions have overwritten it"};
    bool was_writable = false;
    for (std::uint32_t i = 0; lost.table != 0 && i < kMostPending; ++i) {
      const auto d = memory_.load<wire::PackedDescriptor>(
          lost.table + i * wire::kDescriptorSize);
      if (!d || d->length == 0 || !memory_.is_ram({d->address, d->length}) ||
          (d->flags != wire::kWrite && (d->flags != 0 || was_writable))) {
        break;
      }
      chain.descriptors.push_back({i, true, d->address, d->length, d->flags});
      was_writable = d->flags == wire::kWrite;
      if (was_writable && d->length == 1) {
        break;
      }
    }
    if (const std::uint32_t count = chain.descriptors.size()) {
      chain.gap += ", so the length of its table is a guess";
      chain.descriptors.insert(
          chain.descriptors.begin(),
          {0, false, lost.table,
           static_cast<std::uint32_t>(count * wire::kDescriptorSize),
           wire::kIndirect});
    }
    if (state_.pending.size() < kMostPending) {
      state_.pending.push_back(std::move(chain));
    }
  }

  const Memory& memory_;
  const Virtqueue& queue_;
  std::uint32_t size_;
  std::vector<wire::PackedDescriptor> slots_;
  std::uint32_t end_ = 0;
  QueueState state_;
};

}  // namespace

bool PendingChain::waits_for_data() const {
  return flaw.empty() && !descriptors.empty() &&
         std::ranges::all_of(descriptors, [](const DescriptorReport& d) {
           return (d.flags & (wire::kWrite | wire::kIndirect)) != 0;
         });
}

QueueState read_state(const Memory& memory, const Virtqueue& queue) {
  return queue.ring.packed ? PackedRing(memory, queue).read()
                           : SplitRing(memory, queue).read();
}

}  // namespace ringside::virtio_dump
