#include "harness/campaign/review.h"
#include "harness/cli/common.h"
#include "harness/cli/recording.h"
#include "harness/support/json_file.h"

namespace ringside::cli {

int write_report(const Arguments& arguments) {
  if (report_on_recording(arguments)) {
    return kNothingFound;
  }
  warn_if_uncontained();
  const report::Page page =
      campaign::make_page(campaign::Folder::open(arguments.folder));
  support::write_file(arguments.output, render(page));
  if (arguments.json) {
    print(support::json_text(
        {{"output", arguments.output}, {"findings", page.findings.size()}}));
  }
  return kNothingFound;
}

}  // namespace ringside::cli
