#include "harness/report/chart.h"

#include <algorithm>
#include <cmath>

#include "harness/report/axis.h"
#include "harness/report/numbers.h"

namespace ringside::report {
namespace {

// In SVG units, which are about a pixel on a phone and on a full window alike.
constexpr int kChartWidth = 340;
constexpr int kHeight = 190;
constexpr int kPlotLeft = 40;
constexpr int kPlotRight = kChartWidth - 22;
constexpr int kTop = 10;
constexpr int kBottom = kHeight - 24;
constexpr std::size_t kChartSlices = (kPlotRight - kPlotLeft) / 2;

bool is_drawable(double number) { return number >= 0 && number < 0x1p64; }

bool is_lower(const Point& a, const Point& b) { return a.value < b.value; }

struct Plot {
  [[nodiscard]] double x(double seconds) const {
    return kPlotLeft + seconds / time.end * (kPlotRight - kPlotLeft);
  }
  [[nodiscard]] double y(double value) const {
    return kBottom - value / values.end * (kBottom - kTop);
  }

  Axis time;
  Axis values;
};

Html draw_axes(const Plot& plot) {
  Html svg;
  for (const auto& [value, label] : plot.values.ticks) {
    svg += Html(
        "<path class='grid' d='M{0} {2:.1f}H{1}'/>"
        "<text class='end' x='{0}' y='{2:.1f}' dx='-6' dy='4'>{3}</text>\n",
        kPlotLeft, kPlotRight, plot.y(value), label);
  }
  for (const auto& [seconds, label] : plot.time.ticks) {
    svg += Html(
        "<path class='grid' d='M{0:.1f} {1}v5'/>"
        "<text class='middle' x='{0:.1f}' y='{1}' dy='18'>{2}</text>\n",
        plot.x(seconds), kBottom, label);
  }
  return svg;
}

Html draw_series(const Plot& plot, const std::vector<Point>& points) {
  Html corners;
  for (const auto& [seconds, value] : points) {
    corners += Html("{:.1f},{:.1f} ", plot.x(seconds), plot.y(value));
  }
  // The dot is all that shows of a single point.
  return Html(
      "<polygon class='area' points='{1:.1f},{4} {0}{2:.1f},{4}'/>\n"
      "<polyline class='series' points='{0}'/>\n"
      "<circle class='latest' cx='{2:.1f}' cy='{3:.1f}' r='3'/>\n",
      corners, plot.x(points.front().seconds), plot.x(points.back().seconds),
      plot.y(points.back().value), kBottom);
}

std::string exactly(double value) {
  return value < 100 ? abbreviated(value)
                     : grouped(static_cast<std::uint64_t>(std::round(value)));
}

}  // namespace

std::vector<Point> downsample(const std::vector<Point>& points,
                              std::size_t slices) {
  if (points.size() <= 2 * slices + 2) {
    return points;
  }
  const double start = points.front().seconds;
  const double span = points.back().seconds - start;
  std::vector<Point> kept{points.front()};
  auto from = points.begin() + 1;
  const auto last = points.end() - 1;
  for (std::size_t slice = 1; slice <= slices; ++slice) {
    const double until = start + span * slice / slices;
    const auto to = slice == slices
                        ? last
                        : std::find_if(from, last, [&](const Point& point) {
                            return point.seconds > until;
                          });
    if (from != to) {
      const auto [lowest, highest] = std::minmax_element(from, to, is_lower);
      kept.push_back(*std::min(lowest, highest));
      if (lowest != highest) {
        kept.push_back(*std::max(lowest, highest));
      }
    }
    from = to;
  }
  kept.push_back(*last);
  return kept;
}

Html chart(std::string_view title, std::vector<Point> points) {
  std::erase_if(points, [](const Point& point) {
    return !is_drawable(point.seconds) || !is_drawable(point.value);
  });
  if (points.empty()) {
    return Html(
        "<figure class='chart'><figcaption>{}</figcaption>{}</figure>\n", title,
        note("No samples yet."));
  }
  std::stable_sort(
      points.begin(), points.end(),
      [](const Point& a, const Point& b) { return a.seconds < b.seconds; });
  points = downsample(points, kChartSlices);
  const Plot plot{
      time_axis(points.back().seconds),
      value_axis(
          std::max_element(points.begin(), points.end(), is_lower)->value)};
  return Html(
      "<figure class='chart'><figcaption>{0} <span>last "
      "<b>{1}</b></span></figcaption>\n"
      "<svg role='img' aria-label='{0} over time' viewBox='0 0 {2} {3}'>\n"
      "{4}{5}</svg></figure>\n",
      title, exactly(points.back().value), kChartWidth, kHeight,
      draw_axes(plot), draw_series(plot, points));
}

}  // namespace ringside::report
