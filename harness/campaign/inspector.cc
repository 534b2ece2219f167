#include "harness/campaign/inspector.h"

#include <fstream>
#include <thread>

#include "harness/support/hash.h"
#include "harness/support/interrupt.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;

constexpr const char* kDoneFile = "inspected.txt";

/// afl-fuzz writes a file in one call, just after it makes it.
bool is_complete(const support::Path& file) {
  std::error_code error;
  return file_size(file, error) != 0 && !error;
}

/// afl-fuzz puts the signal in the name, and the worker reports a hang as
/// SIGXCPU.
target::Verdict verdict_in_name(const support::Path& file) {
  const std::string name = file.filename();
  return name.find("sig:24") != std::string::npos ||
                 name.find("sig:") == std::string::npos
             ? target::Verdict::kHang
             : target::Verdict::kCrash;
}

}  // namespace

Inspector::Inspector(const Folder& folder, findings::Triage& triage,
                     bool sanitize_corpus)
    : folder_(folder),
      triage_(triage),
      model_(folder.model()),
      sanitize_corpus_(sanitize_corpus) {
  triage_.rest();
  std::ifstream record(folder_.path() / kDoneFile);
  for (std::string line; std::getline(record, line);) {
    done_hashes_.insert(line);
  }
  thread_ = std::async(std::launch::async, [this] {
    try {
      for (bool last = false; !last;
           std::this_thread::sleep_for(last ? 0ms : 100ms)) {
        last = finishing_;
        inspect_new_files();
      }
    } catch (const support::Interrupted&) {
      return;
    }
  });
}

Inspector::~Inspector() {
  sanitize_corpus_ = false;
  finishing_ = true;
}

void Inspector::inspect(const support::Path& file, const Look& look) {
  if (done_files_.contains(file) || !is_complete(file)) {
    return;
  }
  const proxy::Bytes contents =
      support::read_file(file, proxy::kMaxInputFileSize);
  const std::string hash = support::hash_text(support::hash(contents));
  if (!done_hashes_.contains(hash)) {
    look(
        {triage_.format().read(contents), model_},
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_)
            .count());
    done_hashes_.insert(hash);
    std::ofstream(folder_.path() / kDoneFile, std::ios::app) << hash << '\n';
  }
  done_files_.insert(file);
}

void Inspector::inspect_new_files() {
  for (const support::Path& file : folder_.suspects()) {
    inspect(file, [&](const target::Input& input, double seconds) {
      triage_.confirm(input, verdict_in_name(file), seconds);
    });
  }
  for (const support::Path& file :
       sanitize_corpus_ ? folder_.corpus() : std::vector<support::Path>()) {
    try {
      if (sanitize_corpus_) {
        inspect(file, [&](const target::Input& input, double seconds) {
          triage_.check_sanitized(input, seconds);
        });
      }
    } catch (const proxy::UserError&) {
      // afl-fuzz is rewriting it, trimmed. It is there again on the next round.
      continue;
    }
  }
}

void Inspector::check() {
  if (thread_.valid() && thread_.wait_for(0s) == std::future_status::ready) {
    thread_.get();
  }
}

void Inspector::finish(bool whole_corpus) {
  sanitize_corpus_ = sanitize_corpus_ && whole_corpus;
  finishing_ = true;
  if (thread_.valid()) {
    thread_.get();
  }
}

}  // namespace ringside::campaign
