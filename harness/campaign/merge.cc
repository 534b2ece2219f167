#include "harness/campaign/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "harness/campaign/afl_client.h"
#include "harness/campaign/claim.h"
#include "harness/campaign/harvest.h"
#include "harness/campaign/sources.h"
#include "harness/catalog/open.h"
#include "harness/target/capabilities.h"

namespace ringside::campaign {
namespace {

using proxy::UserError;
using support::Path;
using target::Blueprint;

struct Entry {
  Path file;
  proxy::Bytes bytes;
  AflClient::Result result;
  bool kept = true;
};

/// By model. Coverage is comparable only within one.
using Groups = std::map<std::string, std::vector<Entry>>;

/// A hosted backend has a mutator of its own, but takes the same inputs.
std::string format_of_inputs(const Blueprint& blueprint) {
  const target::Remote* remote = blueprint.remote();
  return remote != nullptr && remote->is_hosted()
             ? remote->live()->format_name()
             : blueprint.format_name();
}

void check_source(const Blueprint& blueprint, const Path& source) {
  if (!Folder::holds_campaign(source)) {
    return;
  }
  Folder::open(source);
  const std::string theirs =
      format_of_inputs(*catalog::open({.target = source, .vetted = true}));
  if (const std::string ours = format_of_inputs(blueprint); theirs != ours) {
    throw UserError(
        source, "",
        fmt::format("this campaign's inputs are for {}, not {}", theirs, ours));
  }
}

/// With `model`, every input is made to name it.
Groups read_groups(const Blueprint& blueprint, const std::vector<Path>& sources,
                   const std::optional<std::string>& model, Merged& merged) {
  Groups groups;
  std::set<std::string> seen;
  for (const Path& source : sources) {
    check_source(blueprint, source);
    for (const Path& file : inputs_at(source)) {
      auto loaded = load_unless_damaged(blueprint, file);
      if (!loaded) {
        continue;
      }
      target::Input input = std::move(*loaded);
      const bool foreign =
          model && !input.model.empty() && input.model != *model;
      if (model) {
        input = blueprint.adopt(std::move(input), *model);
      }
      ++merged.read;
      if (!input.bytes.empty() &&
          seen.insert(Store::name_of(input.bytes)).second) {
        merged.adopted += foreign ? 1 : 0;
        groups[model.value_or(input.model)].push_back(
            {file, std::move(input.bytes)});
      }
    }
  }
  merged.distinct = seen.size();
  return groups;
}

/// Keeps each entry that reaches something that no smaller one does, and then
/// drops those that larger ones have made needless.
void measure(AflClient& client, std::vector<Entry>& entries, bool minimize,
             Merged& merged) {
  std::stable_sort(entries.begin(), entries.end(), [](auto& a, auto& b) {
    return a.bytes.size() < b.bytes.size();
  });
  std::unordered_map<std::uint32_t, unsigned> holders;
  for (Entry& entry : entries) {
    entry.result = client.run(entry.bytes);
    auto& features = entry.result.features;
    const bool failed = is_finding(entry.result.verdict);
    const bool adds = std::any_of(features.begin(), features.end(),
                                  [&](auto f) { return !holders.contains(f); });
    // Of one that was too slow to be measured, nothing is known.
    entry.kept = !failed && (!minimize || adds || features.empty());
    if (failed) {
      merged.failures.push_back({entry.file, entry.result.verdict});
    }
    if (failed || !adds) {
      features = std::vector<std::uint32_t>();
    }
    for (const std::uint32_t feature : features) {
      ++holders[feature];
    }
  }
  for (Entry& entry : entries) {
    const auto& features = entry.result.features;
    if (minimize && !features.empty() &&
        std::all_of(features.begin(), features.end(),
                    [&](auto f) { return holders[f] > 1; })) {
      entry.kept = false;
      for (const std::uint32_t feature : features) {
        --holders[feature];
      }
    }
  }
  std::set<std::uint32_t> edges;
  for (const auto& [feature, count] : holders) {
    edges.insert(feature / 8);
  }
  merged.edges = std::max(merged.edges, edges.size());
}

Groups select(const Blueprint& blueprint, const std::vector<Path>& sources,
              const std::optional<std::string>& model, bool minimize,
              Merged& merged) {
  Groups groups = read_groups(blueprint, sources, model, merged);
  for (auto& [group_model, entries] : groups) {
    AflClient client(blueprint, group_model);
    measure(client, entries, minimize, merged);
  }
  return groups;
}

Merged into_campaign(const Blueprint& blueprint, std::vector<Path> sources,
                     const Path& into, bool minimize) {
  Claim claim(into);
  const Folder folder = claim.establish(blueprint);
  Store store(folder, claim.runner());
  clear_jobs(folder, store);
  std::erase_if(sources, [&](const Path& source) {
    std::error_code missing;
    return equivalent(source, into, missing);
  });
  sources.insert(sources.begin(), into);

  Merged merged;
  std::set<std::string> kept;
  for (const auto& [model, entries] :
       select(blueprint, sources, folder.model(), minimize, merged)) {
    for (const Entry& entry : entries) {
      // It may fail only because this build is broken, so it is not dropped.
      const bool failed = is_finding(entry.result.verdict);
      if (failed) {
        store.add_suspect(entry.bytes, entry.result.verdict);
      }
      if ((entry.kept || failed) &&
          entry.file.parent_path() == folder.corpus_folder()) {
        // Its file need not be in the stored form, and so has another hash.
        kept.insert(entry.file.filename());
      } else if (entry.kept) {
        store.add(entry.bytes);
        kept.insert(Store::name_of(entry.bytes));
      }
    }
  }
  for (const Path& file : minimize ? folder.corpus() : std::vector<Path>()) {
    if (!kept.contains(file.filename())) {
      create_directory(folder.path() / "dropped");
      rename(file, folder.path() / "dropped" / file.filename());
    }
  }
  merged.corpus = folder.corpus().size();
  return merged;
}

Merged into_folder(const Blueprint& blueprint, std::vector<Path> sources,
                   const Path& into, bool minimize) {
  if (exists(into) && !is_directory(into)) {
    throw UserError(into, "", "this is not a folder");
  }
  if (minimize && exists(into) && !is_empty(into)) {
    throw UserError(into, "",
                    "a minimised corpus needs a new folder, an empty one or a "
                    "campaign");
  }
  // Its own files come first, so that what it has under any name is not added.
  if (exists(into)) {
    sources.insert(sources.begin(), into);
  }
  Merged merged;
  const Groups groups =
      select(blueprint, sources, std::nullopt, minimize, merged);
  if (create_directories(into)) {
    support::make_private(into);
  }
  for (const auto& [model, entries] : groups) {
    for (const Entry& entry : entries) {
      if (entry.kept && !equivalent(absolute(entry.file).parent_path(), into)) {
        blueprint.save_input({entry.bytes, model},
                             into / Store::name_of(entry.bytes));
      }
    }
  }
  merged.corpus = inputs_at(into).size();
  return merged;
}

}  // namespace

Merged merge(const Blueprint& blueprint, const std::vector<Path>& sources,
             const Path& into, bool minimize) {
  return explaining_full_disk(into, [&] {
    return (Folder::holds_campaign(into) ? into_campaign : into_folder)(
        blueprint, sources, into, minimize);
  });
}

}  // namespace ringside::campaign
