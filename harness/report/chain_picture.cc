#include "harness/report/chain_picture.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "harness/report/chain_outline.h"
#include "harness/report/numbers.h"

namespace ringside::report {
namespace {

using target::ChainReport;
using target::DescriptorReport;

constexpr std::size_t kMostPictures = 6;

// A box holds a 64-bit address beside a 32-bit length, in page.css's font.
constexpr int kBoxLeft = 9;
constexpr int kBoxWidth = 272;
constexpr int kBoxRight = kBoxLeft + kBoxWidth;
constexpr int kCentre = kBoxLeft + kBoxWidth / 2;
constexpr int kPadding = 8;
constexpr int kLoopReach = 24;
constexpr int kPictureWidth = kBoxRight + kLoopReach + 3;
constexpr int kBoxHeight = 40;
constexpr int kRemarkHeight = 24;
constexpr int kArrowLength = 20;
constexpr int kTableHeading = 20;
constexpr int kEdge = 2;

struct Look {
  const char* css_class;
  const char* label;
};

/// By Role.
constexpr Look kLooks[] = {{"readable", "device reads"},
                           {"writable", "device writes"},
                           {"pointer", "indirect"}};

/// Stacks shapes downwards, with an arrow into each but the first.
class Canvas {
 public:
  void add_box(const DescriptorReport& descriptor) {
    const Look& look = kLooks[static_cast<std::size_t>(role_of(descriptor))];
    const int top = add_row(kBoxHeight, "link");
    shapes_ += Html(
        "<g class='box {0}' transform='translate({1} {2})'>"
        "<rect width='{3}' height='{4}' rx='4'/>"
        "<text class='index' x='{5}' y='16'>#{7}</text>"
        "<text class='end' x='{6}' y='16'>{8}</text>"
        "<text x='{5}' y='32'>{9:#x}</text>"
        "<text class='end' x='{6}' y='32'>{10}</text></g>\n",
        look.css_class, kBoxLeft, top, kBoxWidth, kBoxHeight, kPadding,
        kBoxWidth - kPadding, descriptor.index, look.label, descriptor.address,
        counted(descriptor.length, "byte"));
  }

  void add_omission(std::size_t count) {
    add_remark("omitted", "link", fmt::format("… {} more …", grouped(count)));
  }

  void add_dead_end(std::string_view text) {
    add_remark("dead-end", "link bad", text);
  }

  /// Frames all that is added from now on.
  void begin_table() {
    if (!table_top_) {
      table_top_ = rows_.empty() ? bottom_ : bottom_ + kArrowLength - kPadding;
      extra_gap_ = kTableHeading - (rows_.empty() ? 0 : kPadding);
    }
  }

  /// From the last row, round the right-hand side.
  void add_loop(std::size_t row) {
    constexpr int kOffCentre = 10;
    shapes_ += Html(
        "<g class='link bad loop'><path d='M{0} {1}h{2}V{3}H{4}'/>"
        "<path class='tip' d='M{0} {3}l7 -4v8z'/></g>\n",
        kBoxRight, rows_.back() + kBoxHeight - kOffCentre, kLoopReach,
        rows_[row] + kOffCentre, kBoxRight + kPadding / 2);
  }

  [[nodiscard]] Html svg(std::string_view label) const {
    Html frame;
    const int bottom = bottom_ + (table_top_ ? kPadding : 0);
    if (table_top_) {
      frame = Html(
          "<g class='table'><rect x='{0}' y='{1}' width='{2}' height='{3}' "
          "rx='6'/>"
          "<text x='{4}' y='{1}' dy='14'>indirect table</text></g>\n",
          kBoxLeft - kPadding, *table_top_, kBoxWidth + 2 * kPadding,
          bottom - *table_top_, kBoxLeft);
    }
    return Html(
        "<svg role='img' aria-label='{}' viewBox='0 0 {} {}'>\n{}{}</svg>",
        label, kPictureWidth, bottom + kEdge, frame, shapes_);
  }

 private:
  /// Returns the top of the new row.
  int add_row(int height, std::string_view arrow_class) {
    const int top = bottom_ + std::exchange(extra_gap_, 0) +
                    (rows_.empty() ? 0 : kArrowLength);
    if (!rows_.empty()) {
      shapes_ += Html(
          "<g class='{0}'><path d='M{1} {2}V{3}'/>"
          "<path class='tip' d='M{1} {4}l-4 -7h8z'/></g>\n",
          arrow_class, kCentre, bottom_, top - kPadding / 2, top);
    }
    rows_.push_back(top);
    bottom_ = top + height;
    return top;
  }

  void add_remark(std::string_view css_class, std::string_view arrow_class,
                  std::string_view text) {
    const int top = add_row(kRemarkHeight, arrow_class);
    shapes_ += Html(
        "<g class='{0}'><rect x='{1}' y='{2}' width='{3}' height='{4}' rx='4'/>"
        "<text class='middle' x='{5}' y='{2}' dy='16'>{6}</text></g>\n",
        css_class, kBoxLeft, top, kBoxWidth, kRemarkHeight, kCentre, text);
  }

  Html shapes_;
  std::vector<int> rows_;  ///< The top of each.
  int bottom_ = kEdge;
  int extra_gap_ = 0;
  std::optional<int> table_top_;
};

Canvas draw(const ChainReport& chain) {
  const Outline plan = outline(chain);
  Canvas canvas;
  for (const auto& [first, count] : plan.rows) {
    if (chain.descriptors[first].in_indirect_table) {
      canvas.begin_table();
    }
    if (count == 1) {
      canvas.add_box(chain.descriptors[first]);
    } else {
      canvas.add_omission(count);
    }
  }
  switch (plan.ending) {
    case Ending::kComplete:
      break;
    case Ending::kLoop:
      canvas.add_loop(plan.loop_row);
      break;
    case Ending::kDangling:
      canvas.add_dead_end(
          fmt::format("no descriptor #{}", chain.descriptors.back().next));
      break;
    case Ending::kEmptyTable:
      canvas.begin_table();
      canvas.add_dead_end("no entries");
      break;
    case Ending::kNoHead:
      canvas.add_dead_end(fmt::format("no descriptor #{}", chain.head));
      break;
  }
  return canvas;
}

std::string heading_of(const ChainReport& chain) {
  return fmt::format("Step {}: queue {}, head {}", chain.step, chain.queue,
                     chain.head);
}

std::string summary_of(const ChainReport& chain) {
  std::string text = heading_of(chain) + ", " +
                     counted(chain.descriptors.size(), "descriptor");
  for (const std::string& part : {chain.flaw, chain.fate}) {
    text += part.empty() ? "" : "; " + part;
  }
  return text;
}

Html labelled(std::string_view css_class, std::string_view label,
              std::string_view text) {
  return text.empty()
             ? Html()
             : Html("<p class='{}'><b>{}</b> {}</p>", css_class, label, text);
}

}  // namespace

Html chain_picture(const ChainReport& chain) {
  return Html(
      "<figure class='chain'><figcaption>{}</figcaption>\n{}\n{}{}</figure>\n",
      heading_of(chain), draw(chain).svg(summary_of(chain)),
      labelled("flaw", "Flaw:", chain.flaw),
      labelled("fate", "Fate:", chain.fate));
}

Html chain_gallery(const std::vector<ChainReport>& chains) {
  const std::vector<std::size_t> chosen = choose_chains(chains, kMostPictures);
  Html pictures;
  std::string others;
  for (std::size_t at = 0; at < chains.size(); ++at) {
    if (std::binary_search(chosen.begin(), chosen.end(), at)) {
      pictures += chain_picture(chains[at]);
    } else {
      others += summary_of(chains[at]) + "\n";
    }
  }
  Html gallery("<div class='chains'>\n{}</div>\n", pictures);
  if (!others.empty()) {
    gallery += folded(counted(chains.size() - chosen.size(), "more chain"),
                      preformatted(others));
  }
  return gallery;
}

}  // namespace ringside::report
