#include "harness/campaign/review.h"
#include "harness/campaign/rota_review.h"
#include "harness/cli/common.h"
#include "harness/cli/output.h"
#include "harness/support/json_file.h"

namespace ringside::cli {

int write_report(const Arguments& arguments) {
  check_output(arguments.output);
  warn_if_uncontained();
  const auto deliver_page = [&](const auto& page) {
    write_output(arguments.output, render(page));
    if (arguments.json) {
      print(support::json_text(
          {{"output", arguments.output}, {"findings", page.findings.size()}}));
    }
  };
  if (campaign::Rota::is_at(arguments.folder)) {
    const auto rota = campaign::Rota::open(arguments.folder);
    for (const campaign::Standing& standing : rota.standings()) {
      measure_branches(rota, standing.name, arguments.target.trust);
    }
    deliver_page(make_page(rota, review(rota)));
  } else {
    deliver_page(make_page(campaign::Folder::open(arguments.folder),
                           arguments.target.trust));
  }
  return kNothingFound;
}

}  // namespace ringside::cli
