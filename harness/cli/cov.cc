#include "harness/campaign/review.h"
#include "harness/cli/common.h"
#include "harness/cli/output.h"
#include "harness/coverage/drcov.h"
#include "harness/support/json_file.h"

namespace ringside::cli {
namespace {

nlohmann::json pair_of(const coverage::Ratio& ratio) {
  return {ratio.hit, ratio.total};
}

nlohmann::json to_json(const coverage::Summary& summary) {
  nlohmann::json json = {{"files", nlohmann::json::object()},
                         {"functions", nlohmann::json::array()}};
  for (const coverage::FileCoverage& file : summary.files) {
    json["files"][file.name] = {
        {"lines", pair_of(file.covered)},
        {"branches", pair_of(file.branches.value_or(coverage::Ratio{}))}};
  }
  for (const auto& [name, file, covered] : summary.functions) {
    json["functions"].push_back({{"name", name},
                                 {"file", file},
                                 {summary.function_unit, pair_of(covered)}});
  }
  if (summary.blocks) {
    json["blocks"] = summary.blocks->size();
  }
  return json;
}

std::string cell_of(const coverage::Ratio& ratio) {
  return fmt::format(
      "{:>6}/{:<6}{:>4.0f}%", ratio.hit, ratio.total,
      100.0 * ratio.hit / std::max<std::uint64_t>(ratio.total, 1));
}

std::string to_text(const coverage::Summary& summary) {
  std::string text;
  if (summary.blocks) {
    std::size_t reached = 0;
    text += summary.functions.empty()
                ? ""
                : fmt::format("{:^18}  function\n", "bytes");
    for (const auto& [name, file, covered] : summary.functions) {
      reached += covered.hit != 0 ? 1 : 0;
      text += fmt::format("{}  {}\n", cell_of(covered), name);
    }
    return text + fmt::format("{} blocks, in {} of {} known functions\n",
                              summary.blocks->size(), reached,
                              summary.functions.size());
  }
  text = fmt::format("{:^18}  {:^18}  file\n", "lines", "branches");
  for (const coverage::FileCoverage& file : summary.files) {
    text += fmt::format("{}  {}  {}\n", cell_of(file.covered),
                        cell_of(*file.branches), file.name);
  }
  return text;
}

std::string list_blocks(const std::vector<std::uint32_t>& blocks) {
  std::string text;
  for (const std::uint32_t address : blocks) {
    text += fmt::format("{:#x}\n", address);
  }
  return text;
}

}  // namespace

int cov(const Arguments& arguments) {
  const auto folder = campaign::Folder::open(arguments.folder);
  if (arguments.blocks && folder.model().empty()) {
    throw proxy::UserError("--blocks is for firmware campaigns");
  }
  warn_if_uncontained();
  coverage::Summary summary = campaign::measure_coverage(
      folder, arguments.target.trust,
      arguments.corpus_only ? campaign::Counted::kCorpus
                            : campaign::Counted::kCorpusAndFindings);
  if (!arguments.drcov.empty()) {
    if (!summary.module) {
      throw proxy::UserError("--drcov is for firmware campaigns");
    }
    summary.module->base = arguments.image_base.value_or(summary.module->base);
    write_output(arguments.drcov, to_drcov(*summary.module));
  }
  if (!arguments.lcov.empty()) {
    if (summary.lcov.empty()) {
      throw proxy::UserError(
          "--lcov needs an ELF image with DWARF line information");
    }
    write_output(arguments.lcov, summary.lcov);
  }
  if (arguments.blocks) {
    print(arguments.json ? support::json_text({{"blocks", *summary.blocks}})
                         : list_blocks(*summary.blocks));
  } else {
    print(arguments.json ? support::json_text(to_json(summary))
                         : proxy::printable(to_text(summary)));
  }
  return kNothingFound;
}

}  // namespace ringside::cli
