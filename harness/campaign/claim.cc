#include "harness/campaign/claim.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "harness/campaign/harvest.h"
#include "harness/campaign/runner.h"
#include "proxy/text.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using proxy::UserError;
using support::FileLock;
using support::Path;

constexpr const char* kLock = "campaign.lock";
constexpr std::size_t kLargestFile = std::size_t{256} << 20;

/// A killed holder's children have its locks for a moment longer.
constexpr auto kPatience = 500ms;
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

/// A target file's comments say what was inferred, and a copy infers nothing.
std::string substance_of(const Path& file) {
  const proxy::Bytes contents = support::read_file(file, kLargestFile);
  if (file.filename() != "target.yml") {
    return std::string(proxy::as_text(contents));
  }
  std::string text;
  for (const std::string_view line :
       proxy::split_lines(proxy::as_text(contents))) {
    if (!proxy::trim(line).starts_with('#')) {
      text += line.substr(0, line.find("  # "));
    }
  }
  return text;
}

void check_same_target(const Path& path, const target::Blueprint& blueprint) {
  const support::TemporaryFolder wanted;
  blueprint.save(wanted.path());
  for (const Path& file : support::files_in(wanted.path())) {
    const Path kept = path / file.filename();
    if (!exists(kept) || substance_of(kept) != substance_of(file)) {
      throw UserError(
          kept, "",
          "this campaign is for another target or other flags; give "
          "another -o, or resume it with 'ringside fuzz " +
              path.string() + "'");
    }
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
  folder_ =
      support::Fd(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder_) {
    throw UserError(path_, "",
                    "cannot make this folder: " +
                        (error ? error.message() : std::strerror(errno)));
  }
  // This is the only lock that a campaign of format 1 holds.
  insist(path_, kPatience, [&] {
    return flock(folder_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  });
  if (!Folder::holds_campaign(path_) && !exists(path_ / kLock) &&
      !is_empty(path_)) {
    throw UserError(path_, "",
                    "the folder is not empty, and holds no campaign");
  }
  insist(path_, kPatience, [&] {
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
  if (!Folder::holds_campaign(path_)) {
    blueprint.save(path_);
    Folder::mark(path_);
  } else if (!exists(path_ / "target.yml")) {
    blueprint.save(path_);
  } else if (!is_task_) {
    check_same_target(path_, blueprint);
  }
  Folder folder = Folder::open(path_);
  const Path own = folder.runners() / runner_;
  for (const Path& part :
       {folder.seeds(), folder.findings(), folder.failures(), own}) {
    create_directories(part);
  }
  insist(path_, is_task_ ? kPatienceOfATask : kPatience, [&] {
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
  return folder.format() == Folder::kFormat ? folder : upgrade(folder);
}

void check_room(const Path& path) {
  // Enough for what is in flight when a campaign stops for lack of it.
  constexpr std::uint64_t kLeastBytes = 1 << 20;
  constexpr std::uint64_t kLeastFiles = 64;
  Path place = absolute(path);
  struct statvfs disk {};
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
