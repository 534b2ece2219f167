#include "harness/report/recording_page.h"

#include <algorithm>

#include "harness/report/axis.h"
#include "harness/report/sections.h"

namespace ringside::report {
namespace {

// In SVG units. A slice is one wide, and all figures share their time axis.
constexpr int kLeft = 130;
constexpr int kSlices = 840;
constexpr int kWidth = kLeft + kSlices + 30;
constexpr int kMargin = 10;
constexpr int kTraceHeight = 90;
constexpr int kStripHeight = 18;
constexpr int kLabelsHeight = 24;

/// `body` over the time axis, under the line of the divergence.
Html figure(const RecordingPage& page, std::string_view caption, int height,
            const Html& body) {
  const int bottom = kMargin + height;
  Html axis;
  for (const auto& [seconds, label] : time_axis(page.seconds).ticks) {
    axis += Html(
        "<path class='grid' d='M{0} {1}V{2}v5'/>"
        "<text class='middle' x='{0}' y='{2}' dy='18'>{3}</text>\n",
        kLeft + page.slice_at(seconds), kMargin, bottom, label);
  }
  const Html divergence =
      page.divergence ? Html("<path class='divergence' d='M{} 0V{}'/>\n",
                             kLeft + page.slice_at(*page.divergence), bottom)
                      : Html();
  return Html(
      "<figure class='chart wide'><figcaption>{0}</figcaption>\n"
      "<svg role='img' aria-label='{0} over time' viewBox='0 0 {1} {2}'>\n"
      "{3}{4}{5}</svg></figure>\n",
      caption, kWidth, bottom + kLabelsHeight, axis, body, divergence);
}

Html draw(const RecordingPage& page, const Trace& trace) {
  std::int64_t least = INT32_MAX;
  std::int64_t most = INT32_MIN;
  for (const auto& [at, slice] : trace.slices) {
    least = std::min<std::int64_t>(least, slice.least);
    most = std::max<std::int64_t>(most, slice.most);
  }
  const auto y = [&](std::int64_t value) {
    return kMargin + kTraceHeight * (most == least
                                         ? 0.5
                                         : static_cast<double>(most - value) /
                                               (most - least));
  };
  Html body;
  for (const std::int64_t value : {least, most}) {
    body += Html(
        "<path class='grid' d='M{0} {1:.1f}h{2}'/>"
        "<text class='end' x='{0}' y='{1:.1f}' dx='-6' dy='4'>{3}</text>\n",
        kLeft, y(value), kSlices, value);
  }
  Html points;
  for (const auto& [at, slice] : trace.slices) {
    points += Html("{},{:.1f} ", kLeft + at, y(slice.first));
    if (slice.least != slice.most) {
      points += Html("{0},{1:.1f} {0},{2:.1f} {0},{3:.1f} ", kLeft + at,
                     y(slice.least), y(slice.most), y(slice.last));
    }
  }
  const auto& [at, last] = *trace.slices.rbegin();
  body += Html(
      "<polyline class='series' points='{}'/>\n"
      "<circle class='latest' cx='{}' cy='{:.1f}' r='2'/>\n",
      points, kLeft + at, y(last.last));
  return figure(page, trace.name, kTraceHeight, body);
}

Html draw(const RecordingPage& page, const std::vector<Trace>& traces) {
  Html figures;
  for (const Trace& trace : traces) {
    figures += draw(page, trace);
  }
  return traces.empty() ? note("None.") : figures;
}

Html draw(const RecordingPage& page, std::string_view caption,
          const std::vector<Strip>& strips) {
  Html body;
  int top = kMargin;
  for (const Strip& strip : strips) {
    std::uint64_t most = 1;
    for (const auto& [at, count] : strip.counts) {
      most = std::max(most, count);
    }
    top += kStripHeight;
    Html bars;
    for (const auto& [at, count] : strip.counts) {
      bars += Html("M{} {}v-{} ", kLeft + at, top - 2,
                   4 + (kStripHeight - 8) * count / most);
    }
    body += Html(
        "<text class='end' x='{}' y='{}' dx='-6' dy='-5'>{}</text>"
        "<path class='marks' d='{}'/>\n",
        kLeft, top, strip.name, bars);
  }
  return strips.empty() ? note("None.")
                        : figure(page, caption, top - kMargin, body);
}

}  // namespace

std::size_t RecordingPage::slice_at(double time) const {
  return static_cast<std::size_t>(std::min(time / std::max(seconds, 1.0), 1.0) *
                                  kSlices);
}

std::string render(const RecordingPage& page) {
  Html body = summary(page.facts);
  if (page.divergence) {
    std::string lines;
    for (const std::string& line : page.differences) {
      lines += line + '\n';
    }
    body += section("divergence", "Divergence", preformatted(lines));
  }
  body += section("sensors", "Sensors", draw(page, page.sensors));
  body += section("interrupts", "Interrupts",
                  draw(page, "Interrupts taken", page.interrupts));
  body += section("results", "Results", draw(page, page.results));
  body += section("memory", "Memory", draw(page, "Bytes changed", page.memory));
  return document(page.title, "Ringside recording", body);
}

}  // namespace ringside::report
