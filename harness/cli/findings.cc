#include "harness/campaign/folder.h"
#include "harness/cli/common.h"
#include "harness/findings/finding.h"
#include "harness/support/json_file.h"

namespace ringside::cli {

int list_findings(const Arguments& arguments) {
  const auto folder = campaign::Folder::open(arguments.folder);
  const auto [all, damaged] = findings::load_all(folder.findings());
  const std::string waiting =
      describe_unconfirmed(folder.waiting(), arguments.folder);
  const bool none = all.empty() && damaged.empty() && waiting.empty();
  auto list = nlohmann::json::array();
  const std::string text = none ? "No findings.\n" : describe(all);
  for (const findings::Finding& finding : all) {
    list.push_back(summarize(finding));
  }
  if (arguments.json && !waiting.empty()) {
    note(proxy::trim(waiting));
  }
  print(arguments.json ? support::json_text(list) : text + waiting);
  return count(all, arguments.with_doubted) == 0 && damaged.empty() &&
                 waiting.empty()
             ? kNothingFound
             : kFound;
}

}  // namespace ringside::cli
