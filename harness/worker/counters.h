#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace ringside::worker {

/// What the process under afl-fuzz counts, in memory that the front can map.
/// It has one writer, and starts as zeros.
struct Counters {
  class Count {
   public:
    void add(std::uint64_t amount) { set(get() + amount); }
    void set(std::uint64_t value) {
      value_.store(value, std::memory_order_relaxed);
    }
    [[nodiscard]] std::uint64_t get() const {
      return value_.load(std::memory_order_relaxed);
    }

   private:
    std::atomic<std::uint64_t> value_;
  };

  /// A reader sees the old text or the new.
  class Text {
   public:
    void set(const std::string& text) {
      auto& next = versions_[(count_ + 1) % 2];
      next[text.copy(next.data(), next.size() - 1)] = '\0';
      ++count_;
    }
    [[nodiscard]] std::string get() const {
      return versions_[count_ % 2].data();
    }

   private:
    std::atomic<unsigned> count_;
    std::array<std::array<char, 512>, 2> versions_;
  };

  Count executions;
  /// Those of them that went to loading seeds.
  Count loading;
  /// How many seeds failed, and the hashes of the first. afl-fuzz drops such a
  /// seed without saving it as a crash.
  Count failed_seeds;
  std::array<Count, 256> failed_seed_hashes;
  Count did_work;
  Count findings;
  /// Of the map, by runs that did not fail.
  Count edges;
  /// Where the time went, in nanoseconds. Waiting is for AFL++ and the mutator.
  Count waiting;
  Count restoring;
  Count running;

  /// Of the prefix tree: the nanoseconds that it spared, how many checkpoints
  /// it took and dropped, and the most that it held.
  Count saved;
  Count checkpoints;
  Count evictions;
  Count checkpoint_bytes;
  Text note;

  Count pid;
  /// 1 while afl-fuzz is owed a status.
  Count executing;
  Count greeted;
};

}  // namespace ringside::worker
