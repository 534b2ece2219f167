#include <algorithm>
#include <cmath>

#include "harness/report/numbers.h"
#include "harness/report/sections.h"

namespace ringside::report {
namespace {

constexpr std::size_t kRowsInView = 20;
constexpr std::size_t kMostGaps = 500;

/// Rounded down, so that 100% means all.
double percentage(const Ratio& ratio) {
  return std::floor(1000.0 * std::min(ratio.hit, ratio.total) /
                    std::max<std::uint64_t>(ratio.total, 1)) /
         10;
}

Html bar(std::string_view css_class, const Ratio& ratio) {
  return Html("<span class='bar {}'><span style='width:{:.1f}%'></span></span>",
              css_class, percentage(ratio));
}

/// A long table's later rows are folded away.
Html table(const Html& headings, const std::vector<Html>& rows,
           std::string_view noun) {
  Html in_view;
  Html rest;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    (i < kRowsInView ? in_view : rest) += rows[i];
  }
  const auto framed = [&](const Html& body) {
    return Html(
        "<table><thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table>\n",
        headings, body);
  };
  Html html = framed(in_view);
  if (rows.size() > kRowsInView) {
    html += folded(counted(rows.size() - kRowsInView, noun), framed(rest));
  }
  return html;
}

void add(Ratio& sum, const Ratio& part) {
  sum.hit += part.hit;
  sum.total += part.total;
}

FileCoverage total_of(const std::vector<FileCoverage>& files) {
  FileCoverage total{.name = "All " + counted(files.size(), "file")};
  for (const FileCoverage& file : files) {
    add(total.covered, file.covered);
    if (file.branches) {
      add(total.branches ? *total.branches : total.branches.emplace(),
          *file.branches);
    }
  }
  return total;
}

}  // namespace

Html ratio_cell(const Ratio& ratio) {
  if (ratio.total == 0) {
    return Html("<td>–</td>");
  }
  return Html("<td><b>{:.1f}%</b> <span class='of'>{} of {}</span>{}</td>",
              percentage(ratio), grouped(ratio.hit), grouped(ratio.total),
              bar("hit", ratio));
}

Html files_section(const Page& page) {
  if (page.files.empty()) {
    return note("No coverage was measured.");
  }
  std::vector<FileCoverage> files = page.files;
  std::stable_sort(files.begin(), files.end(),
                   [](const auto& a, const auto& b) {
                     return a.covered.hit > b.covered.hit;
                   });
  const FileCoverage total = total_of(files);
  const auto row = [&](const Html& name, const FileCoverage& file) {
    return Html(
        "<tr><td>{}</td>{}{}</tr>\n", name, ratio_cell(file.covered),
        total.branches ? ratio_cell(file.branches.value_or(Ratio{})) : Html());
  };
  std::vector<Html> rows;
  if (files.size() > 1) {
    rows.push_back(row(Html("<b>{}</b>", total.name), total));
  }
  for (const FileCoverage& file : files) {
    rows.push_back(row(Html("<code>{}</code>", file.name), file));
  }
  return table(Html("<th>File</th><th>{}</th>{}", page.coverage_unit,
                    total.branches ? Html("<th>Branches</th>") : Html()),
               rows, "more file");
}

Html gaps_section(const Page& page) {
  std::vector<Gap> gaps = page.gaps;
  std::erase_if(gaps, [](const Gap& gap) { return gap.missed == 0; });
  if (gaps.empty()) {
    return note("No function is known to have unreached code.");
  }
  std::stable_sort(gaps.begin(), gaps.end(), [](const Gap& a, const Gap& b) {
    return a.missed > b.missed;
  });
  std::vector<Html> rows;
  for (std::size_t i = 0; i < std::min(gaps.size(), kMostGaps); ++i) {
    const Gap& gap = gaps[i];
    rows.emplace_back(
        "<tr><td><code>{}</code> <code class='of'>{}</code></td>"
        "<td><b>{}</b> <span class='of'>of {}</span>{}</td></tr>\n",
        gap.function, gap.file, grouped(gap.missed), grouped(gap.total),
        bar("missed", {gap.missed, gaps.front().missed}));
  }
  Html html =
      table(Html("<th>Function</th><th>{} missed</th>", page.coverage_unit),
            rows, "more function");
  if (gaps.size() > kMostGaps) {
    html += note(
        "Not listed: " + counted(gaps.size() - kMostGaps, "smaller gap") + ".");
  }
  return html;
}

}  // namespace ringside::report
