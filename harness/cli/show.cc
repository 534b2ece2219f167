#include "harness/catalog/links.h"
#include "harness/cli/common.h"
#include "harness/support/json_file.h"

namespace ringside::cli {

int show(const Arguments& arguments) {
  Arguments looking = arguments;
  looking.only_looks = true;
  looking.target.vetted = true;
  catalog::refuse_links(arguments.target.target);
  const Job job = open_single_job(looking, arguments.format == "dump");
  const auto& [name, input] = job.inputs.front();
  const std::string text = job.blueprint->show(input);
  deliver(arguments, arguments.json
                         ? support::json_text({{"input", name}, {"text", text}})
                         : text);
  return kNothingFound;
}

}  // namespace ringside::cli
