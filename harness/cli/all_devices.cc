#include "harness/cli/all_devices.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/campaign/rota_review.h"
#include "harness/catalog/kinds.h"
#include "harness/catalog/open.h"
#include "harness/cli/common.h"
#include "harness/cli/duration.h"
#include "harness/support/interrupt.h"
#include "harness/support/qemu_builds.h"
#include "proxy/text.h"

namespace ringside::cli {
namespace {

using campaign::Rota;
using campaign::Standing;

std::vector<std::string> devices_that_fit(
    const std::vector<std::string>& globs) {
  std::vector<std::string> names;
  for (const target::Kind& kind : catalog::kinds()) {
    for (const target::BuiltIn& built_in :
         kind.built_ins ? kind.built_ins() : std::vector<target::BuiltIn>()) {
      if (built_in.is_device) {
        names.push_back(built_in.name);
      }
    }
  }
  const auto fits = [](const std::string& glob, const std::string& name) {
    return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  };
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(names, std::bind_front(fits, glob))) {
      throw proxy::UserError(fmt::format(
          "--only {}: no built-in device fits; 'ringside targets' lists them",
          proxy::excerpt(glob)));
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    return !globs.empty() && std::ranges::none_of(globs, [&](const auto& glob) {
      return fits(glob, name);
    });
  });
  return names;
}

void build_flavours_for(const Arguments& one) {
  const auto blueprint = catalog::open(one.target);
  const std::string& plain = blueprint->hosting().qemu;
  target::Options options = blueprint->options();
  support::ensure_flavour(options.flavour(plain));
  options.build.sanitize |= !one.skip_sanitizer;
  support::ensure_flavour(options.flavour(plain));
}

nlohmann::json json_of(const report::DeviceRow& row) {
  return {{"seconds", row.seconds},
          {"executions", row.executions},
          {"stability", or_null(row.stability)},
          {"branches", {row.branches.hit, row.branches.total}},
          {"findings", row.findings.size()},
          {"error", row.error}};
}

}  // namespace

bool means_all(const Arguments& arguments) {
  const bool is_all =
      arguments.target.target == "all" || Rota::is_at(arguments.target.target);
  if (!is_all && !arguments.only.empty()) {
    throw proxy::UserError("--only is for the target 'all'");
  }
  return is_all;
}

AllDevices::AllDevices(const Arguments& arguments)
    : arguments_(arguments), names_(devices_that_fit(arguments.only)) {
  if (arguments.seeds && !Rota::is_at(*arguments.seeds)) {
    throw proxy::UserError(*arguments.seeds, "",
                           "seeds for 'all' must be a folder that it has made");
  }
  if (arguments.time) {
    parse_duration(*arguments.time);
  }
  const std::string& target = arguments.target.target;
  const bool is_folder = target != "all";
  if (is_folder && arguments.only.empty()) {
    const std::vector<Standing> earlier = Rota::open(target).standings();
    std::erase_if(names_, [&](const std::string& name) {
      return std::ranges::count(earlier, name, &Standing::name) == 0;
    });
  }
  if (is_folder && !arguments.output.empty() && !arguments.seeds &&
      !Rota::is_at(arguments.output)) {
    arguments_.seeds = target;
  }
  rota_ = Rota::establish(is_folder && arguments.output.empty()
                              ? support::Path(target)
                              : choose_folder(arguments, "all", new_folder_));
  for (const std::string& name : names_) {
    build_flavours_for(arguments_for(name));
    rota_->enrol(name);
  }
}

void AllDevices::share_out(const campaign::Task& task) {
  std::size_t index = 0;
  std::erase_if(names_, [&](const std::string& /*name*/) {
    return index++ % task.count != task.index;
  });
}

Arguments AllDevices::arguments_for(const std::string& name) const {
  Arguments one = arguments_;
  one.only.clear();
  one.output = rota_->campaign_of(name);
  // A campaign remembers its build of QEMU.
  const support::Path earlier = support::Path(arguments_.target.target) / name;
  one.target.target = arguments_.target.target != "all" &&
                              campaign::Folder::holds_campaign(earlier)
                          ? earlier.string()
                          : name;
  if (one.seeds) {
    const support::Path seeds = support::Path(*one.seeds) / name;
    one.seeds = campaign::Folder::holds_campaign(seeds)
                    ? std::optional(seeds.string())
                    : std::nullopt;
  }
  if (one.executions) {
    one.executions = (*one.executions + names_.size() - 1) / names_.size();
  }
  return one;
}

Summary AllDevices::take_turn(Standing& standing, const Arguments& turn) const {
  note("fuzzing " + standing.name);
  Summary summary;
  try {
    summary = fuzz_one(turn);
    standing.take_turn(summary.json["seconds"], summary.json["edges"]);
    // A later turn may get further.
    standing.error = standing.edges == 0 ? summary.error : "";
  } catch (const support::Interrupted&) {
    return summary;
  } catch (const std::runtime_error& error) {
    standing.error = error.what();
  }
  if (support::interrupting_signal() != 0) {
    standing.error.clear();
  } else if (!standing.error.empty()) {
    note(standing.name + " is left out: " + standing.error);
  }
  rota_->save(standing);
  return summary;
}

void AllDevices::fuzz() {
  using Clock = std::chrono::steady_clock;
  using namespace std::chrono_literals;
  std::vector<Standing> standings;
  for (const std::string& name : names_) {
    standings.push_back(rota_->standing_of(name));
    standings.back().error.clear();
  }
  const auto total = arguments_.time
                         ? std::optional(parse_duration(*arguments_.time))
                         : std::nullopt;
  const auto start = Clock::now();
  const auto findings_so_far = [&] { return review(*rota_).findings.size(); };
  const std::size_t earlier_findings =
      arguments_.until_finding ? findings_so_far() : 0;
  for (std::size_t turn = 0; support::interrupting_signal() == 0; ++turn) {
    Standing* next = !arguments_.executions    ? next_in_turn(standings)
                     : turn < standings.size() ? &standings[turn]
                                               : nullptr;
    if (next == nullptr) {
      break;
    }
    Arguments one = arguments_for(next->name);
    std::chrono::seconds length =
        campaign::length_of_a_turn(total, names_.size());
    if (total) {
      // What a turn overruns is taken from all that have had none.
      const auto waiting = std::ranges::count_if(standings, [](auto& each) {
        return each.spent == 0 && each.error.empty();
      });
      const auto left = start + *total - Clock::now();
      if (left < campaign::kShortestTurn - 1s && turn != 0) {
        break;
      }
      length = std::clamp(std::chrono::round<std::chrono::seconds>(
                              left / std::max<std::int64_t>(waiting, 1)),
                          campaign::kShortestTurn, length);
    }
    if (total || !arguments_.executions) {
      one.time = std::to_string(length.count());
    }
    if (one.seed) {
      *one.seed += turn;
    }
    if (take_turn(*next, one).found && arguments_.until_finding &&
        findings_so_far() > earlier_findings) {
      break;
    }
  }
}

void AllDevices::write_page() const {
  note("measuring coverage");
  for (const std::string& name : names_) {
    if (support::interrupting_signal() != 0) {
      break;
    }
    try {
      measure_branches(*rota_, name, arguments_.target.trust);
    } catch (const std::runtime_error& error) {
      note(fmt::format("{}'s coverage was not measured: {}", name,
                       error.what()));
    }
  }
  support::write_file(rota_->page(), render(make_page(*rota_, review(*rota_))));
}

Summary summarize(const Rota& rota, bool with_doubted) {
  constexpr std::string_view kRow = "{:<18} {:>8} {:>12} {:>8} {:>8}  {}\n";
  const campaign::RotaReview all = review(rota);
  Summary summary{{{"folder", absolute(rota.path()).string()},
                   {"waiting", all.unconfirmed},
                   {"devices", nlohmann::json::object()},
                   {"findings", nlohmann::json::array()}},
                  fmt::format("{:<18} {:>8} {:>12} {:>8} {:>8}\n", "Device",
                              "Time", "Executions", "Branches", "Findings"),
                  all.unconfirmed != 0};
  for (const report::DeviceRow& row : all.rows) {
    summary.json["devices"][row.name] = json_of(row);
    summary.text += proxy::printable(fmt::format(
        kRow, row.name, format_duration(row.seconds), row.executions,
        row.branches.total == 0
            ? ""
            : fmt::format("{}%", 100 * row.branches.hit / row.branches.total),
        row.findings.size(), row.error));
    if (!row.error.empty()) {
      summary.error = row.name + ": " + row.error;
    }
  }
  for (const auto& [finding, targets] : all.findings) {
    summary.json["findings"].push_back(findings::summarize(finding));
    summary.json["findings"].back()["devices"] = targets;
    summary.text += describe(finding) +
                    fmt::format("    on {}\n", fmt::join(targets, ", "));
    summary.found |= with_doubted || !finding.is_doubted();
  }
  if (all.unconfirmed != 0) {
    summary.text += fmt::format("Failing inputs still to be confirmed: {}\n",
                                all.unconfirmed);
  }
  if (exists(rota.page())) {
    summary.json["page"] = absolute(rota.page()).string();
    summary.text +=
        proxy::printable("The page is " + rota.page().string() + '\n');
  }
  if (summary.found) {
    summary.error.clear();
  }
  return summary;
}

}  // namespace ringside::cli
