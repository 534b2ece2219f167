#include <fmt/format.h>

#include "harness/report/chain_picture.h"
#include "harness/report/numbers.h"
#include "harness/report/sections.h"

namespace ringside::report {
namespace {

Html badges(const Finding& finding) {
  Html html("<span class='badge {0}'>{0}</span> ",
            target::name_of(finding.execution.verdict));
  if (!finding.reproduced) {
    html += Html("<span class='badge unconfirmed'>did not reproduce</span> ");
  }
  if (!finding.execution.doubt.empty()) {
    html += Html("<span class='badge unconfirmed'>doubted</span> ");
  }
  return html;
}

std::string_view title_of(const Finding& finding) {
  return finding.execution.title.empty() ? finding.folder
                                         : finding.execution.title;
}

Html part(std::string_view heading, std::string_view text) {
  return text.empty() ? Html()
                      : Html("<h4>{}</h4>\n{}", heading, preformatted(text));
}

Html part(std::string_view heading, const std::vector<std::string>& lines) {
  return part(heading, fmt::format("{}", fmt::join(lines, "\n")));
}

Html article(const Finding& finding, std::size_t number) {
  const target::Execution& execution = finding.execution;
  Html body = part("Why it may be the emulator's fault", execution.doubt);
  body += part("Replay", finding.replay_command);
  body += part("Steps", finding.steps);
  if (!execution.chains.empty()) {
    body +=
        Html("<h4>Descriptor chains</h4>\n{}", chain_gallery(execution.chains));
  }
  body += part("Details", execution.details);
  body += part("Backtrace", target::describe(execution.backtrace));
  body += part("Output", execution.output);
  return Html(
      "<article class='finding' id='finding-{}'>\n<h3>{}{}</h3>\n"
      "<p class='note'>Hit {} · <code>{}</code></p>\n{}</article>\n",
      number, badges(finding), title_of(finding), counted(finding.hits, "time"),
      finding.folder, body);
}

}  // namespace

Html findings_section(const std::vector<Finding>& findings) {
  if (findings.empty()) {
    return note("No crash or hang was found.");
  }
  Html links;
  Html articles;
  std::size_t number = 0;
  for (const Finding& finding : findings) {
    links += Html("<li>{}<a href='#finding-{}'>{}</a></li>\n", badges(finding),
                  ++number, title_of(finding));
    articles += article(finding, number);
  }
  return findings.size() == 1 ? articles
                              : Html("<ol>\n{}</ol>\n{}", links, articles);
}

}  // namespace ringside::report
