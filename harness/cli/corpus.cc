#include "harness/campaign/folder.h"
#include "harness/campaign/merge.h"
#include "harness/cli/common.h"
#include "harness/cli/fuzz.h"
#include "harness/cluster/slurm.h"
#include "harness/support/json_file.h"

namespace ringside::cli {
namespace {

int merge_corpora(const Arguments& arguments, bool minimize) {
  const support::Path target = arguments.target.target;
  const bool is_campaign = campaign::Folder::holds_campaign(target);
  std::vector<support::Path> sources(arguments.inputs.begin(),
                                     arguments.inputs.end());
  if (is_campaign) {
    sources.insert(sources.begin(), target);
  } else if (sources.empty() || arguments.output.empty()) {
    throw proxy::UserError("give a SOURCE and -o DIR, or a campaign as TARGET");
  }
  const support::Path into =
      arguments.output.empty() ? target : support::Path(arguments.output);
  const auto blueprint = open_target(arguments.target);
  cluster::refuse_if_queued(into);
  warn_if_uncontained();
  const campaign::Merged merged =
      campaign::merge(*blueprint, sources, into, minimize);

  auto failures = nlohmann::json::array();
  std::string text = fmt::format(
      "{} inputs read, {} different; {} in {}, which reach {} edges\n",
      merged.read, merged.distinct, merged.corpus, into.string(), merged.edges);
  if (merged.adopted != 0) {
    text += fmt::format(
        "{} were made with another model, and now have this "
        "campaign's\n",
        merged.adopted);
  }
  for (const auto& [file, verdict] : merged.failures) {
    failures.push_back(
        {{"input", file.string()}, {"outcome", name_of(verdict)}});
    text += fmt::format("{}: {}\n", name_of(verdict), file.string());
  }
  print(arguments.json
            ? support::json_text({{"folder", absolute(into).string()},
                                  {"read", merged.read},
                                  {"distinct", merged.distinct},
                                  {"adopted", merged.adopted},
                                  {"corpus", merged.corpus},
                                  {"edges", merged.edges},
                                  {"failures", failures}})
            : proxy::printable(text));
  return failures.empty() ? kNothingFound : kFound;
}

}  // namespace

void add_corpus(CommandLine& line) {
  const auto minimize = std::make_shared<bool>();
  CLI::App& command =
      line.add_with_target("corpus", "Merge corpora, and minimise them",
                           [minimize](const Arguments& arguments) {
                             return merge_corpora(arguments, *minimize);
                           });
  command.add_option("SOURCE", line.arguments.inputs,
                     "Campaigns, folders of inputs, or inputs");
  command.add_option(
      "-o,--output", line.arguments.output,
      "A campaign or a plain folder (default: TARGET, if that is a campaign)");
  command.add_flag("--minimize", *minimize,
                   "Keep only enough inputs to reach the same coverage");
  line.add_json(command);
}

}  // namespace ringside::cli
