#include "harness/campaign/harvest.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <thread>

#include "harness/support/fd.h"
#include "proxy/codec.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using support::Path;

/// How far the queue has been collected. Trimming changes an entry, which would
/// make it count as new.
constexpr const char* kCursor = "collected";

std::optional<std::uint64_t> id_in(std::string_view name) {
  std::uint64_t number = 0;
  return name.starts_with("id:") &&
                 std::from_chars(name.data() + 3, name.data() + name.size(),
                                 number)
                         .ec == std::errc()
             ? std::optional(number)
             : std::nullopt;
}

bool has(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

/// afl-fuzz puts the signal in the name, and the worker reports a hang as
/// SIGXCPU.
target::Verdict verdict_in(std::string_view name) {
  return has(name, "sig:24") || !has(name, "sig:") ? target::Verdict::kHang
                                                   : target::Verdict::kCrash;
}

/// Empty while afl-fuzz is putting a trimmed one in its place.
proxy::Bytes contents_of(const Path& file) {
  const support::Fd opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened && errno != ENOENT) {
    throw proxy::HarnessError::from_errno("reading " + file.string());
  }
  return opened ? support::read_to_end(opened.get(), file,
                                       proxy::kMaxInputFileSize)
                : proxy::Bytes();
}

/// afl-fuzz locks its folder, and outlives a front that is killed by a moment.
void await_end(const Path& job) {
  const support::Fd folder(open(job.c_str(), O_RDONLY | O_CLOEXEC));
  for (auto waited = 0ms;
       flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       waited += 20ms) {
    if (waited > 30s) {
      throw proxy::UserError(job, "", "an afl-fuzz is still running here");
    }
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace

Harvest::Harvest(const Path& job, Store& store) : job_(job), store_(store) {
  for (const char* name : {"queue", "crashes", "hangs"}) {
    parts_.push_back({FolderWatch(job / name)});
  }
  std::ifstream(job / kCursor) >> parts_.front().next;
  // An afl-fuzz that resumed has added a date to the names of the old folders.
  for (const Path& part : support::folders_in(job)) {
    if (part.stem() != part.filename() &&
        (part.stem() == "crashes" || part.stem() == "hangs")) {
      parts_.push_back({FolderWatch(part)});
    }
  }
}

/// afl-fuzz writes a file in one call, which a signal or a full disk can cut
/// only at the end of a block. It dies if that happens.
bool Harvest::is_whole(const Path& file, std::size_t size, bool running) const {
  constexpr std::size_t kSmallestBlock = 512;
  std::error_code gone;
  const auto written = last_write_time(file, gone);
  return size % kSmallestBlock != 0 ||
         (!gone &&
          (written < last_write_time(job_ / "fuzzer_stats", gone) ||
           (running && written + 2s < decltype(written)::clock::now())));
}

void Harvest::collect(Part& part, bool running) {
  const bool is_queue = &part == &parts_.front();
  std::multimap<std::uint64_t, std::string> files;
  for (std::string& name : part.watch.list()) {
    if (const auto number = id_in(name); number && *number >= part.next) {
      files.emplace(*number, std::move(name));
    }
  }
  const std::uint64_t before = part.next;
  for (const auto& [number, name] : files) {
    const bool wanted =
        !is_queue || !(has(name, ",orig:") || has(name, ",sync:"));
    const Path file = part.watch.folder() / name;
    const proxy::Bytes input = wanted ? contents_of(file) : proxy::Bytes();
    const bool whole =
        !input.empty() && (number != files.rbegin()->first ||
                           is_whole(file, input.size(), running));
    if (running && (number != part.next || (wanted && !whole))) {
      part.watch.repeat();
      break;
    }
    if (whole) {
      is_queue ? store_.add(input)
               : store_.add_suspect(input, verdict_in(name));
    }
    part.next = number + 1;
  }
  if (is_queue && part.next != before) {
    support::write_file(job_ / kCursor, std::to_string(part.next) + '\n');
  }
}

void Harvest::collect() {
  for (Part& part : parts_) {
    if (part.watch.is_due()) {
      collect(part, true);
    }
  }
}

void Harvest::collect_rest() {
  for (Part& part : parts_) {
    collect(part, false);
  }
}

void clear_job(const Path& job, Store& store) {
  const Path aside = job.parent_path() / ".cleared";
  remove_all(aside);
  if (exists(job)) {
    await_end(job);
    Harvest(job, store).collect_rest();
    rename(job, aside);
    remove_all(aside);
  }
}

void clear_jobs(const Folder& folder, Store& store) {
  for (const Path& job : support::folders_in(folder.afl())) {
    if (job.filename() != kFeed) {
      clear_job(job, store);
    }
  }
  remove_all(folder.afl());
}

}  // namespace ringside::campaign
