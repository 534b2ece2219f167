#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "harness/snapshot/lines.h"
#include "harness/snapshot/page_pool.h"
#include "harness/snapshot/tracker.h"
#include "harness/support/mapping.h"

namespace ringside::snapshot {

/// Checkpoints of a set of memory areas, as a tree of changed cache lines
/// over one saved copy of each page.
///
/// A fault for each written page would cost more than a whole execution may. So
/// pages that are written often form a hot set: they stay writable and are
/// copied back at every restore, and the tracker only has to notice newcomers.
/// A page is hot on a lease, which grows each time that the page comes straight
/// back after it ran out. Cold pages of zeros go back to the kernel, so the
/// process does not keep all that any run has ever touched.
class Memory final : private Tracker::Listener {
  struct Node;

 public:
  /// Keeps its changes, and its ancestors', for as long as it is held.
  using Checkpoint = std::shared_ptr<const Node>;

  /// Takes the first checkpoint. An area that is not whole pages is not tracked
  /// but always copied, so it should be small.
  Memory(const std::vector<Area>& areas, Tracking tracking);

  /// The checkpoint last taken or restored.
  [[nodiscard]] const Checkpoint& base() const { return base_; }

  /// Both cost time in proportion to the hot set, and a restore also to the
  /// pages that differ between `checkpoint` and the base.
  Checkpoint checkpoint();
  void restore(const Checkpoint& checkpoint);

  /// Whether the last restore wrote to the page at `address`, in a paged area.
  bool was_restored(const void* address) {
    const Page& page = page_at(static_cast<const std::uint8_t*>(address));
    return page.hot || page.due == rounds_;
  }

  [[nodiscard]] std::size_t hot_pages() const { return hot_.size(); }
  /// What all living checkpoints take up, besides that one copy.
  [[nodiscard]] std::size_t saved_bytes() const { return *saved_bytes_; }

 private:
  /// All zero for a page that nothing has happened to.
  struct Page {
    PageContents* saved;  ///< As of the base. Null for zeros.
    Lines filled;         ///< Those of `saved` that may not be zeros.
    std::uint32_t due;    ///< When its lease runs out, or ran out.
    std::uint16_t lease;  ///< In rounds.
    bool hot;
    bool cooled;  ///< Whether it is in `cooled_`.
  };

  struct Change {
    std::uint8_t* address;
    Lines lines;  ///< Those that differ.
  };

  struct Node {
    Checkpoint parent;
    std::size_t depth = 0;
    std::vector<Change> changes;
    /// Each of those lines, exclusive-or the parent's. So it leads both ways.
    std::vector<std::uint64_t> differences;
    std::vector<std::uint8_t> loose_bytes;
    std::shared_ptr<std::size_t> total;  ///< It may outlive the Memory.

    [[nodiscard]] std::size_t size() const {
      return changes.size() * sizeof(Change) +
             differences.size() * sizeof differences[0] + loose_bytes.size();
    }
    ~Node() {
      if (total) {
        *total -= size();
      }
    }
  };

  struct HotPage {
    std::uint8_t* address;
    Page* page;
    /// Copies of the page's, whose table is too sparse to stay in the caches.
    SavedPage saved;
    std::uint32_t due;
  };

  std::size_t written(PageRun pages) override;
  [[nodiscard]] std::size_t area_of(const std::uint8_t* address) const;
  Page& page_at(const std::uint8_t* address);
  /// For the caller to change those lines of it.
  PageContents* saved_copy(Page& page, Lines lines);
  void save_if_changed(std::uint8_t* address, Node& node);
  Checkpoint finish(std::shared_ptr<Node> node);
  void move_base(const Checkpoint& to);
  void cross(const Node& node);
  void note_saved_copies();
  /// Counts one round against the leases. The pages must be as saved.
  void end_round();
  void release_blank_pages();

  std::vector<Area> paged_;
  std::vector<Area> loose_;
  std::vector<support::Mapping> tables_;  ///< One of Page for each paged area.
  std::vector<HotPage> hot_;
  bool hot_is_stale_ = false;
  std::vector<std::uint8_t*> expired_;
  /// Those whose lease has run out since blank pages were last released.
  std::vector<std::uint8_t*> cooled_;
  std::uint32_t rounds_ = 0;  ///< Restores and checkpoints.
  PagePool pool_;
  std::shared_ptr<std::size_t> saved_bytes_ = std::make_shared<std::size_t>();
  Checkpoint base_;
  std::unique_ptr<Tracker> tracker_;
};

}  // namespace ringside::snapshot
