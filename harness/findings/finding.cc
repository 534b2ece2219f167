#include "harness/findings/finding.h"

#include <algorithm>
#include <charconv>

#include "harness/support/json_file.h"
#include "harness/target/execution_json.h"

namespace ringside::findings {

NLOHMANN_JSON_SERIALIZE_ENUM(
    OnOtherBuild::Fate,
    {{OnOtherBuild::Fate::kNotTried, "not tried"},
     {OnOtherBuild::Fate::kStillFails, "still fails"},
     {OnOtherBuild::Fate::kFailsOtherwise, "fails otherwise"},
     {OnOtherBuild::Fate::kFixed, "fixed"},
     {OnOtherBuild::Fate::kNotReached, "not reached"},
     {OnOtherBuild::Fate::kNotYetThere, "not yet there"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OnOtherBuild, build, version, fate, detail)

namespace {

using Needs = Finding::Needs;

constexpr int kFormat = 1;
constexpr const char* kRecord = "finding.json";

/// "assertion-len-0-failed-in-address_space_cache_init"
std::string slug(std::string_view title) {
  constexpr std::size_t kLongest = 64;
  std::string text;
  for (const char c : proxy::to_lower(
           title.substr(0, title.find(" < ", title.rfind(" in "))))) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_') {
      text += c;
    } else if (!text.empty() && !text.ends_with('-')) {
      text += '-';
    }
  }
  text.resize(std::min(text.size(), kLongest));
  return text.substr(0, text.find_last_not_of('-') + 1);
}

std::string lines_of(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += line + '\n';
  }
  return proxy::printable(text);
}

/// A line on who can cause it, or none.
std::string needs_of(const Finding& finding) {
  return finding.needs == Needs::kUnknown ? ""
         : finding.needs != Needs::kGuest
             ? "It needs a faulty front end.\n"
             : fmt::format("It needs only a guest{}.\n",
                           !finding.through_qemu ? ""
                           : *finding.through_qemu
                               ? ", as confirmed through QEMU"
                               : ", but did not happen through QEMU");
}

/// That, and a line on whether a plain backend has it too.
std::string reach_of(const Finding& finding, std::string_view indent = "") {
  return needs_of(finding) +
         (!finding.live ? ""
          : *finding.live
              ? fmt::format("{}It is confirmed on the plain backend, over a "
                            "real socket.\n",
                            indent)
              : fmt::format(
                    "{}It shows only when hosted, and may depend on timing.\n",
                    indent));
}

nlohmann::json with_reach(const Finding& finding, nlohmann::json json) {
  if (finding.needs != Needs::kUnknown) {
    json["needs"] = finding.needs == Needs::kGuest ? "guest" : "front end";
  }
  if (finding.through_qemu) {
    json["through_qemu"] = *finding.through_qemu;
  }
  if (finding.live) {
    json["live"] = *finding.live;
  }
  if (!finding.other_builds.empty()) {
    json["other_builds"] = finding.other_builds;
  }
  return json;
}

std::string report_text(const Finding& finding, const std::string& steps) {
  std::string text = explain(finding.execution);
  if (!finding.reproduced) {
    text += "\nThis did not happen again in a fresh process.\n";
  }
  text += finding.needs == Needs::kUnknown ? "" : "\n" + reach_of(finding);
  if (!finding.other_builds.empty()) {
    text += '\n' + proxy::printable(describe(finding.other_builds));
  }
  text += "\nMinimal input:\n" + proxy::printable(steps) + "\nVersions:\n";
  for (const auto& [name, version] : finding.versions) {
    text += fmt::format("  {} {}\n", name, version);
  }
  return text;
}

std::size_t last_number_in(const support::Path& parent) {
  std::size_t last = 0;
  for (const support::Path& folder : support::folders_in(parent)) {
    const std::string name = folder.filename();
    std::uint32_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    last = std::max<std::size_t>(last, number);
  }
  return last;
}

auto reader_for(const support::Path& folder) {
  return [folder](const nlohmann::json& json) {
    Finding finding{folder,
                    json.at("execution"),
                    json.at("reproduced"),
                    json.at("hits"),
                    json.at("seconds"),
                    json.at("versions"),
                    !json.contains("needs")       ? Needs::kUnknown
                    : json.at("needs") == "guest" ? Needs::kGuest
                                                  : Needs::kFrontEnd};
    if (json.contains("through_qemu")) {
      finding.through_qemu = json.at("through_qemu").get<bool>();
    }
    if (json.contains("live")) {
      finding.live = json.at("live").get<bool>();
    }
    finding.minimized = json.value("minimized", true);
    finding.sanitized = json.value("sanitized", false);
    finding.titling = json.value("titling", 1);
    finding.other_builds =
        json.value("other_builds", std::vector<OnOtherBuild>());
    return finding;
  };
}

}  // namespace

std::string describe(const std::vector<OnOtherBuild>& results,
                     std::string_view indent) {
  // By Fate.
  constexpr const char* kWords[] = {
      "it was not tried: ",
      "it still fails",
      "it fails in another way: ",
      "it is fixed",
      "it does not fail, nor get to the function that did",
      "the fault is not yet there"};
  std::string text;
  for (const OnOtherBuild& result : results) {
    text += fmt::format(
        "{}On QEMU {} ({}) {}{}\n", indent, result.version, result.build,
        kWords[static_cast<std::size_t>(result.fate)], result.detail);
  }
  return text;
}

bool is_finding_folder(const support::Path& folder) {
  std::error_code ignored;
  return exists(folder / kRecord, ignored);
}

Finding load(const support::Path& folder) {
  return support::read_versioned(folder / kRecord, {1, kFormat},
                                 reader_for(folder));
}

std::optional<Finding> load_unless_damaged(const support::Path& folder) {
  if (!is_finding_folder(folder)) {
    support::note_damage(
        proxy::UserError(folder / kRecord, "", "it is missing"));
    return std::nullopt;
  }
  return support::read_unless_damaged(folder / kRecord, {1, kFormat},
                                      reader_for(folder));
}

Stored load_all(const support::Path& parent) {
  Stored stored;
  for (const support::Path& folder : support::folders_in(parent)) {
    const auto files = support::files_in(folder);
    if (!is_finding_folder(folder) &&
        std::ranges::count(files, Finding{folder}.original_input()) == 0) {
      continue;
    }
    if (auto finding = load_unless_damaged(folder)) {
      stored.findings.push_back(std::move(*finding));
    } else {
      stored.damaged.push_back(folder);
    }
  }
  rank(stored.findings);
  return stored;
}

std::vector<target::Input> inputs_of(const Finding& finding,
                                     const target::Blueprint& blueprint) {
  std::vector<target::Input> inputs;
  for (const support::Path& file :
       {finding.minimal_input(), finding.original_input()}) {
    try {
      target::Input input = blueprint.load_input(file);
      if (inputs.empty() || inputs.front().bytes != input.bytes) {
        inputs.push_back(std::move(input));
      }
    } catch (const proxy::UserError& error) {
      support::note_damage(error);
    }
  }
  return inputs;
}

void rank(std::vector<Finding>& findings) {
  const auto order = [](const Finding& finding) {
    return std::pair(finding.is_doubted(), finding.folder);
  };
  std::sort(findings.begin(), findings.end(),
            [&](auto& a, auto& b) { return order(a) < order(b); });
}

std::size_t count(const std::vector<Finding>& findings, bool with_doubted) {
  return findings.size() -
         (with_doubted ? 0
                       : std::ranges::count_if(findings, &Finding::is_doubted));
}

void update(const Finding& finding) {
  support::write_file(
      finding.folder / kRecord,
      support::json_text(
          with_reach(finding, {{"format", kFormat},
                               {"execution", finding.execution},
                               {"reproduced", finding.reproduced},
                               {"minimized", finding.minimized},
                               {"sanitized", finding.sanitized},
                               {"titling", finding.titling},
                               {"hits", finding.hits},
                               {"seconds", finding.seconds},
                               {"versions", finding.versions}}),
          2));
}

void store_minimal(const Finding& finding, const target::Blueprint& blueprint,
                   const target::Input& minimal) {
  blueprint.save_input(minimal, finding.minimal_input());
  support::write_file(finding.folder / "backtrace.txt",
                      lines_of(describe(finding.execution.backtrace)));
  support::write_file(finding.folder / "log.txt",
                      proxy::printable(finding.execution.output));
  support::write_file(
      finding.folder / "report.txt",
      report_text(finding, blueprint.format().to_text(minimal.bytes)));
  update(finding);
  support::sync_with_files(finding.folder);
}

void create(Finding& finding, const support::Path& parent,
            const target::Blueprint& blueprint, const target::Input& input) {
  finding.folder = parent / ".partial";
  remove_all(finding.folder);
  create_directories(finding.folder);
  support::make_private(finding.folder);
  blueprint.save(finding.folder);
  blueprint.save_input(input, finding.original_input());
  store_minimal(finding, blueprint, input);

  const support::Path folder =
      parent / fmt::format("{:03}-{}", last_number_in(parent) + 1,
                           slug(finding.execution.title));
  rename(std::exchange(finding.folder, folder), folder);
  support::sync(parent);
}

nlohmann::json summarize(const Finding& finding) {
  return with_reach(finding,
                    {{"kind", name_of(finding.execution.verdict)},
                     {"title", finding.execution.title},
                     {"input", absolute(finding.minimal_input()).string()},
                     {"folder", absolute(finding.folder).string()},
                     {"reproduced", finding.reproduced},
                     {"minimized", finding.minimized},
                     {"doubt", finding.execution.doubt},
                     {"hits", finding.hits},
                     {"seconds", finding.seconds}});
}

std::string describe(const Finding& finding) {
  const std::string& doubt = finding.execution.doubt;
  return proxy::printable(fmt::format(
      "{}: {}{}\n{}{}{}  {}\n", name_of(finding.execution.verdict),
      finding.execution.title, finding.reproduced ? "" : " (did not reproduce)",
      doubt.empty() ? "" : "  perhaps the emulator's fault: " + doubt + '\n',
      finding.needs == Needs::kUnknown ? "" : "  " + reach_of(finding, "  "),
      describe(finding.other_builds, "  "), finding.folder.string()));
}

std::string describe(const std::vector<Finding>& findings) {
  const std::size_t first_doubted = count(findings, false);
  std::string text;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (i == first_doubted) {
      text +=
          fmt::format("{} doubted, as needing what a real device may not do:\n",
                      findings.size() - i);
    }
    text += describe(findings[i]);
  }
  return text;
}

}  // namespace ringside::findings
