#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "harness/campaign/ci_run.h"
#include "proxy/text.h"

namespace ringside::campaign {
namespace {

using Fate = findings::Triage::Fate;

/// XML has no way to write control characters, U+FFFE or U+FFFF.
std::string legal(std::string_view raw) {
  std::string text = proxy::printable(raw);
  for (const auto& [character, escaped] :
       {std::pair("\xef\xbf\xbe", R"(\xef\xbf\xbe)"),
        std::pair("\xef\xbf\xbf", R"(\xef\xbf\xbf)")}) {
    for (std::size_t at = 0; (at = text.find(character, at)) != text.npos;) {
      text.replace(at, 3, escaped);
    }
  }
  return text;
}

void set(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = legal(value).c_str();
}

pugi::xml_node add_case(pugi::xml_node suite, std::string_view group,
                        std::string_view name, double seconds = 0) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "classname", fmt::format("ringside.{}", group));
  set(test, "name", name);
  set(test, "time", fmt::format("{:.3f}", seconds));
  return test;
}

/// A stage passes as one case, or fails as a case for each finding.
void add_stage(pugi::xml_node suite, std::string_view stage, double seconds,
               const std::string& summary,
               const std::vector<findings::Finding>& found) {
  if (found.empty()) {
    add_case(suite, stage, "no new finding", seconds)
        .append_child("system-out")
        .text() = summary.c_str();
  }
  for (const findings::Finding& finding : found) {
    const target::Execution& execution = finding.execution;
    pugi::xml_node failure =
        add_case(suite, stage, execution.title).append_child("failure");
    set(failure, "type", name_of(execution.verdict));
    set(failure, "message", execution.title);
    failure.text() = legal(fmt::format("{}\n{}\n{}", describe(finding),
                                       explain(execution), execution.output))
                         .c_str();
  }
}

void fill_suite(pugi::xml_node suite, const CiRun& ci) {
  set(suite, "name", "ringside " + ci.target);

  for (const auto& [title, state] : ci.known) {
    pugi::xml_node test = add_case(suite, "known", title);
    if (state == Fate::kStillFails) {
      set(test.append_child("skipped"), "message",
          "a known finding, not fixed");
    } else if (state == Fate::kInconclusive) {
      set(test.append_child("error"), "message",
          "inconclusive: its input was not seen to reach the place that "
          "failed");
    }
  }
  for (const findings::Finding& finding : ci.doubted) {
    set(add_case(suite, "doubted", finding.execution.title)
            .append_child("skipped"),
        "message", finding.execution.doubt);
  }
  if (ci.status.unconfirmed != 0) {
    set(add_case(suite, "fuzzing", "every failure is confirmed")
            .append_child("error"),
        "message",
        fmt::format("failing inputs still to be confirmed: {}",
                    ci.status.unconfirmed));
  }
  const Status& status = ci.status;
  add_stage(suite, "replay", ci.replay_seconds,
            fmt::format("{} inputs", ci.replayed), ci.from_replay);
  add_stage(
      suite, "fuzzing", status.seconds,
      fmt::format("{} executions, {} edges", status.executions, status.edges),
      ci.from_fuzzing);

  for (const auto& [name, query] :
       {std::pair("tests", "testcase"), std::pair("failures", "*/failure"),
        std::pair("errors", "*/error"), std::pair("skipped", "*/skipped")}) {
    set(suite, name, std::to_string(suite.select_nodes(query).size()));
  }
  set(suite, "time", fmt::format("{:.3f}", ci.replay_seconds + status.seconds));
}

}  // namespace

bool is_junit(const support::Path& file) {
  pugi::xml_document document;
  return is_regular_file(file) && document.load_file(file.c_str()) &&
         !document.child("testsuites").empty();
}

std::string to_junit(std::span<const CiRun> runs) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node suites = document.append_child("testsuites");
  for (const CiRun& ci : runs) {
    fill_suite(suites.append_child("testsuite"), ci);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace ringside::campaign
