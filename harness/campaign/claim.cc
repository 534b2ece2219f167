#include "harness/campaign/claim.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <thread>

#include "harness/campaign/runner.h"
#include "harness/catalog/links.h"
#include "harness/catalog/open.h"
#include "proxy/text.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using proxy::UserError;
using support::FileLock;
using support::Path;

constexpr const char* kLock = "campaign.lock";
constexpr std::size_t kLargestStored = std::size_t{256} << 20;

/// A killed holder's children have its locks for a moment longer.
constexpr auto kLockPatience = 500ms;
/// A task can start before its submitter, or its own last attempt, has ended.
constexpr auto kPatienceOfATask = 120s;

template <typename Try>
void insist(const Path& path, std::chrono::milliseconds patience,
            const Try& succeeds) {
  constexpr auto kStep = 50ms;
  for (; !succeeds(); patience -= kStep) {
    if (patience <= 0ms) {
      throw UserError(path, "", "another campaign is running in this folder");
    }
    std::this_thread::sleep_for(kStep);
  }
}

std::string stored_text(const Path& file) {
  return std::string(proxy::as_text(support::read_file(file, kLargestStored)));
}

/// The files that a blueprint saves, by name.
std::map<Path, std::string> saved_form(const target::Blueprint& blueprint) {
  const support::TemporaryFolder folder;
  blueprint.save(folder.path());
  std::map<Path, std::string> files;
  for (const Path& file : support::files_in(folder.path())) {
    files[file.filename()] = stored_text(file);
  }
  // Firmware's comments say what was inferred, and a copy infers nothing.
  if (!blueprint.flavour().empty()) {
    const std::string commented = std::exchange(files["target.yml"], "");
    for (const std::string_view line : proxy::split_lines(commented)) {
      if (!proxy::trim(line).starts_with('#')) {
        files["target.yml"] += line.substr(0, line.find("  # "));
      }
    }
  }
  return files;
}

/// By what the folder's files mean, since the user may have edited them.
void check_same_target(const Path& path, const target::Blueprint& blueprint) {
  const auto kept = catalog::open(
      {.target = path, .allow = blueprint.options().allow, .vetted = true});
  if (saved_form(*kept) != saved_form(blueprint)) {
    throw UserError(path / "target.yml", "",
                    "this campaign is for another target or other flags; give "
                    "another -o, or resume it with 'ringside fuzz " +
                        path.string() + "'");
  }
}

/// What a writer that was killed had not yet given its name.
void remove_partial(const Path& folder) {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(".partial")) {
      remove_all(entry.path());
    }
  }
}

}  // namespace

Claim::Claim(const Path& path, std::optional<unsigned> task)
    : path_(path),
      runner_(task ? fmt::format("task{}", *task) : kLocalRunner),
      is_task_(task.has_value()) {
  catalog::refuse_links(path_);
  if (is_task_ || Folder::holds_campaign(path_)) {
    Folder::open(path_);
  }
  if (is_task_) {
    insist(path_, kPatienceOfATask, [&] {
      lock_ = FileLock::if_free(path_ / kLock, FileLock::kShared);
      return lock_.has_value();
    });
  } else {
    lock_alone();
  }
}

void Claim::lock_alone() {
  std::error_code error;
  for (Path above = absolute(path_); !exists(above, error) && !error;
       above = above.parent_path()) {
    made_.push_back(above);
  }
  create_directories(path_, error);
  if (error) {
    throw UserError(path_, "", "cannot make this folder: " + error.message());
  }
  if (!Folder::holds_campaign(path_) && !exists(path_ / kLock) &&
      !is_empty(path_)) {
    throw UserError(path_, "",
                    "the folder is not empty, and holds no campaign");
  }
  insist(path_, kLockPatience, [&] {
    lock_ = FileLock::if_free(path_ / kLock, FileLock::kExclusive);
    return lock_.has_value();
  });
}

Claim::~Claim() {
  std::error_code ignored;
  if (std::distance(std::filesystem::directory_iterator(path_, ignored), {}) ==
      1) {
    remove(path_ / kLock, ignored);
    for (const Path& folder : made_) {
      remove(folder, ignored);
    }
  }
}

Folder Claim::establish(const target::Blueprint& blueprint) {
  if (const Path file = path_ / "target.yml";
      !Folder::holds_campaign(path_) || !exists(file) || is_empty(file)) {
    support::make_private(path_);
    blueprint.save(path_);
    support::sync_with_files(path_);
    if (!Folder::holds_campaign(path_)) {
      Folder::mark(path_);
    }
  } else if (!is_task_) {
    check_same_target(path_, blueprint);
  }
  Folder folder = Folder::open(path_);
  const Path own = folder.runners() / runner_;
  for (const Path& part :
       {folder.seeds(), folder.findings(), folder.failures(), own}) {
    create_directories(part);
  }
  insist(path_, is_task_ ? kPatienceOfATask : kLockPatience, [&] {
    runner_lock_ = FileLock::if_free(own / "lock", FileLock::kExclusive);
    return runner_lock_.has_value();
  });
  remove_partial(own);
  if (is_task_) {
    return folder;
  }
  std::vector<Path> written = support::folders_in(folder.findings());
  written.insert(written.end(), {path_, folder.seeds(), folder.findings()});
  std::for_each(written.begin(), written.end(), remove_partial);
  support::make_private(path_);
  // Marking it again mends a damaged record.
  return Folder::mark(path_);
}

NewFolder::NewFolder(const Path& parent, const std::string& name)
    : path_(parent / name) {
  std::error_code no_parent;
  for (unsigned number = 2; create_directories(parent, no_parent),
                mkdir(path_.c_str(), S_IRWXU) != 0;
       ++number) {
    // With ENOENT, another has just given up the last folder in the parent.
    if (errno != EEXIST && (errno != ENOENT || no_parent)) {
      throw UserError(
          path_, "",
          std::string("cannot make this folder: ") + std::strerror(errno));
    }
    path_ = parent / fmt::format("{}-{}", name, number);
  }
}

NewFolder::~NewFolder() {
  if (rmdir(path_.c_str()) == 0) {
    rmdir(path_.parent_path().c_str());
  }
}

void check_room(const Path& path) {
  // Enough for what is in flight when a campaign stops for lack of it.
  constexpr std::uint64_t kLeastBytes = 1 << 20;
  constexpr std::uint64_t kLeastFiles = 64;
  Path place = absolute(path);
  struct statvfs disk{};
  while (statvfs(place.c_str(), &disk) != 0 && place.has_relative_path()) {
    place = place.parent_path();
  }
  // Some file systems count neither, and root may use what is held back.
  const bool root = geteuid() == 0;
  if ((disk.f_blocks != 0 &&
       (root ? disk.f_bfree : disk.f_bavail) * disk.f_frsize < kLeastBytes) ||
      (disk.f_files != 0 && disk.f_ffree < kLeastFiles)) {
    throw proxy::HarnessError(fmt::format(
        "{}: the disk is full; make room, and give the same command "
        "again to go on with all that was found",
        path.string()));
  }
}

}  // namespace ringside::campaign
