#include "harness/campaign/folder.h"

#include "harness/findings/finding.h"
#include "harness/support/json_file.h"
#include "harness/support/lock.h"

namespace ringside::campaign {
namespace {

using support::Path;

constexpr const char* kRecord = "campaign.json";
constexpr std::size_t kLargestFile = std::size_t{256} << 20;

/// Without what a job only copied from another.
std::vector<Path> queued_in(const Path& afl) {
  std::vector<Path> inputs;
  for (const Path& job : support::folders_in(afl)) {
    // afl-fuzz moves its queue aside while it resumes.
    for (const char* queue : {"queue", "_resume"}) {
      for (Path& file : support::files_in(job / queue)) {
        const std::string name = file.filename();
        if (name.starts_with("id") &&
            name.find(",sync:") == std::string::npos) {
          inputs.push_back(std::move(file));
        }
      }
    }
  }
  return inputs;
}

}  // namespace

Folder::Folder(const Path& path, int format)
    : path_(absolute(path).lexically_normal()), format_(format) {}

bool Folder::holds_campaign(const Path& path) {
  std::error_code ignored;
  return exists(path / kRecord, ignored);
}

Folder Folder::open(const Path& path) {
  if (!holds_campaign(path)) {
    throw proxy::UserError(
        path, "", fmt::format("not a campaign folder: it has no {}", kRecord));
  }
  return {path, support::read_versioned(path / kRecord, kFormat,
                                        [](const nlohmann::json& json) {
                                          return json.at("format").get<int>();
                                        })};
}

Folder Folder::mark(const Path& path) {
  support::write_file(path / kRecord,
                      support::json_text({{"format", kFormat}}));
  return {path, kFormat};
}

bool Folder::is_running(const std::string& runner) const {
  return support::FileLock::is_held(runners() / runner / "lock");
}

std::string Folder::model() const {
  return exists(model_file())
             ? support::read_text_file(model_file(), kLargestFile)
             : "";
}

std::vector<Path> Folder::corpus() const {
  return format_ == 1 ? queued_in(afl()) : support::files_in(corpus_folder());
}

std::size_t Folder::waiting() const {
  std::size_t count = 0;
  for (const Path& each : support::folders_in(suspects())) {
    count += support::files_in(each).size();
  }
  return count;
}

std::vector<Path> inputs_at(const Path& path) {
  if (findings::is_finding_folder(path)) {
    return {findings::load(path).minimal_input()};
  }
  if (Folder::holds_campaign(path)) {
    return Folder::open(path).corpus();
  }
  if (std::error_code ignored; !is_directory(path, ignored)) {
    return {path};
  }
  std::vector<Path> files = support::files_in(path);
  std::erase_if(files, [](const Path& file) {
    const std::string stem = file.stem();
    return file.extension() == ".json" && stem.starts_with("model-") &&
           proxy::parse_hex_number(stem.substr(stem.find('-') + 1));
  });
  return files;
}

}  // namespace ringside::campaign
