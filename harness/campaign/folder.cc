#include "harness/campaign/folder.h"

#include "harness/catalog/links.h"
#include "harness/support/json_file.h"
#include "harness/support/lock.h"

namespace ringside::campaign {
namespace {

using support::Path;

constexpr const char* kRecord = "campaign.json";
constexpr std::size_t kLargestModel = std::size_t{256} << 20;

}  // namespace

Folder::Folder(const Path& path) : path_(absolute(path).lexically_normal()) {}

bool Folder::holds_campaign(const Path& path) {
  std::error_code ignored;
  return exists(path / kRecord, ignored);
}

Folder Folder::open(const Path& path) {
  if (!holds_campaign(path)) {
    throw proxy::UserError(
        path, "", fmt::format("not a campaign folder: it has no {}", kRecord));
  }
  catalog::refuse_links(path);
  support::read_unless_damaged(path / kRecord, {kFormat, kFormat},
                               [](const nlohmann::json&) { return true; });

  return Folder(path);
}

Folder Folder::mark(const Path& path) {
  support::write_file(path / kRecord,
                      support::json_text({{"format", kFormat}}));
  return Folder(path);
}

bool Folder::is_running(const std::string& runner) const {
  return support::FileLock::is_held(runners() / runner / "lock");
}

std::string Folder::model() const {
  if (!exists(model_file())) {
    return "";
  }
  // Without it, the target makes its model anew.
  std::string text(
      proxy::as_text(support::read_file(model_file(), kLargestModel)));
  if (!nlohmann::json::accept(text)) {
    support::note_damage(proxy::UserError(model_file(), "", "it is not JSON"));
    text.clear();
  }
  return text;
}

std::vector<Path> Folder::corpus() const {
  return support::files_in(corpus_folder());
}

std::size_t Folder::waiting() const {
  std::size_t count = 0;
  for (const Path& each : support::folders_in(suspects())) {
    count += support::files_in(each).size();
  }
  return count;
}

}  // namespace ringside::campaign
