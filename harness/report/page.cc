#include "harness/report/page.h"

#include "harness/report/chart.h"
#include "harness/report/html.h"
#include "harness/report/numbers.h"
#include "harness/report/sections.h"
#include "proxy/embedded_file.h"

namespace ringside::report {
namespace {

constexpr proxy::EmbeddedFile kStyle[] = {
#include "harness/report/page_style.inc"
};

/// A second line of defence: markup that got through could run and load
/// nothing.
constexpr char kDocument[] = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0} · Ringside</title>
<style>
{1}</style>
</head>
<body>
<header>
<h1>{0}</h1>
<p class="note">{2}</p>
</header>
<main>
{3}</main>
</body>
</html>
)";

template <typename Number>
Html chart_of(std::string_view title, const std::vector<Sample>& history,
              Number Sample::* field) {
  std::vector<Point> points;
  points.reserve(history.size());
  for (const Sample& sample : history) {
    points.push_back({sample.seconds, static_cast<double>(sample.*field)});
  }
  return chart(title, std::move(points));
}

Html charts(const std::vector<Sample>& history) {
  return Html(
      "<div class='charts'>\n{}{}{}</div>\n",
      chart_of("Edges covered", history, &Sample::edges),
      chart_of("Executions a second", history, &Sample::execs_per_second),
      chart_of("Inputs in the corpus", history, &Sample::corpus));
}

}  // namespace

Html section(std::string_view id, std::string_view heading, const Html& body) {
  return Html("<section id='{}'>\n<h2>{}</h2>\n{}</section>\n", id, heading,
              body);
}

Html summary(const std::vector<std::pair<std::string, std::string>>& facts) {
  Html items;
  for (const auto& [name, value] : facts) {
    items += Html("<div><dt>{}</dt><dd>{}</dd></div>\n", name, value);
  }
  return Html("<dl id='summary'>\n{}</dl>\n", items);
}

std::string document(std::string_view title, std::string_view subtitle,
                     const Html& body) {
  return Html(kDocument, title, Html::trusted(kStyle[0].text), subtitle, body)
      .markup();
}

std::string render(const Page& page) {
  Html body = summary(page.facts);
  body += section("progress", "Progress", charts(page.history));
  body += section("findings", "Findings", findings_section(page.findings));
  body += section("coverage", "Coverage by file", files_section(page));
  body += section("gaps", "Not reached yet", gaps_section(page));
  return document(
      page.target,
      "Ringside campaign report · " + counted(page.findings.size(), "finding"),
      body);
}

}  // namespace ringside::report
