#include "harness/snapshot/mprotect_tracker.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cassert>
#include <cerrno>

#include "proxy/error.h"

namespace ringside::snapshot {
namespace {

/// A write that streams through memory opens runs that double up to this.
constexpr std::size_t kLongestRun = 64 * kPageSize;
/// In x86's page fault code.
constexpr greg_t kWriteFault = 2;

MprotectTracker* instance = nullptr;

std::size_t count_pages(const std::vector<Area>& areas) {
  std::size_t size = kPageSize;
  for (const Area& area : areas) {
    size += area.size;
  }
  return size / kPageSize;
}

/// False if the process has run out of mappings: each run of open pages is one,
/// and Linux allows 65,530.
bool protect(PageRun pages, int protection) {
  if (mprotect(pages.data(), pages.size(), protection) == 0) {
    return true;
  }
  if (errno != ENOMEM) {
    throw proxy::HarnessError::from_errno("protecting pages");
  }
  return false;
}

/// Opens `run`, or as much more around it as joins it to an open neighbour,
/// which takes no further mapping. Empty if nothing within `bounds` will do.
PageRun open_within(PageRun bounds, PageRun run) {
  while (mprotect(run.data(), run.size(), PROT_READ | PROT_WRITE) != 0) {
    if (errno != ENOMEM || run.size() == bounds.size()) {
      return {};
    }
    const std::size_t offset = run.data() - bounds.data();
    const std::size_t first = offset - std::min(offset, run.size());
    const std::size_t end = std::min(offset + 2 * run.size(), bounds.size());
    run = bounds.subspan(first, end - first);
  }
  return run;
}

}  // namespace

MprotectTracker::MprotectTracker(std::vector<Area> areas)
    : areas_(std::move(areas)),
      log_(support::Mapping::anonymous(count_pages(areas_) * sizeof(PageRun))) {
  assert(instance == nullptr);
  for (const Area& area : areas_) {
    if (!protect({area.start, area.size}, PROT_READ)) {
      throw proxy::HarnessError::from_errno("protecting pages");
    }
  }
  instance = this;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  // A handler that jumped out of this one would lose a page that is open.
  sigaddset(&action.sa_mask, SIGVTALRM);
  sigaction(SIGSEGV, &action, &previous_);
}

MprotectTracker::~MprotectTracker() {
  for (const Area& area : areas_) {
    mprotect(area.start, area.size, PROT_READ | PROT_WRITE);
  }
  sigaction(SIGSEGV, &previous_, nullptr);
  instance = nullptr;
}

void MprotectTracker::on_fault(int signal, siginfo_t* info, void* context) {
  const auto* machine = static_cast<const ucontext_t*>(context);
  if ((machine->uc_mcontext.gregs[REG_ERR] & kWriteFault) != 0 &&
      instance->open_page(static_cast<std::uint8_t*>(info->si_addr))) {
    return;
  }
  if ((instance->previous_.sa_flags & SA_SIGINFO) == 0) {
    std::signal(signal, SIG_DFL);
    return;
  }
  sigprocmask(SIG_SETMASK, &machine->uc_sigmask, nullptr);
  instance->previous_.sa_sigaction(signal, info, context);
}

bool MprotectTracker::open_page(std::uint8_t* address) {
  const auto area = std::find_if(areas_.begin(), areas_.end(),
                                 [&](auto& a) { return a.contains(address); });
  if (area == areas_.end()) {
    return false;
  }
  const std::size_t offset = (address - area->start) & -kPageSize;
  if (area->guard_stride != 0 && offset % area->guard_stride == 0) {
    return false;
  }
  PageRun* const log = log_.as<PageRun>();
  const std::size_t count = logged_;
  PageRun run(area->start + offset, kPageSize);
  if (count >= 2 && area->guard_stride == 0 &&
      std::to_address(log[count - 2].end()) == log[count - 1].data() &&
      std::to_address(log[count - 1].end()) == run.data()) {
    run = {run.data(), std::min({2 * log[count - 1].size(), kLongestRun,
                                 area->size - offset})};
  }
  PageRun bounds(area->start, area->size);
  if (const std::size_t stride = area->guard_stride; stride != 0) {
    bounds = bounds.subspan(offset - offset % stride + kPageSize,
                            stride - kPageSize);
  }
  run = open_within(bounds, run);
  if (!run.empty()) {
    note(run);
  }
  return !run.empty();
}

void MprotectTracker::note(PageRun pages) {
  const std::size_t count = logged_;
  log_.as<PageRun>()[count] = pages;
  logged_ = count + 1;
}

void MprotectTracker::collect(Listener& listener) {
  for (const PageRun run : std::span(log_.as<PageRun>(), logged_)) {
    listener.written(run);
  }
  logged_ = 0;
}

/// One fault opens a whole run.
std::uint32_t MprotectTracker::fault_cost(PageRun pages) const {
  constexpr std::uint32_t kForTheRun = 78;
  constexpr std::uint32_t kForEachPage = 2;
  return kForTheRun * kPageSize / pages.size() + kForEachPage;
}

/// Pages that have to stay open count as written.
void MprotectTracker::watch(PageRun pages) {
  if (!protect(pages, PROT_READ)) {
    note(pages);
  }
}

/// Pages that have to stay shut are opened by their next write.
void MprotectTracker::unwatch(PageRun pages) {
  protect(pages, PROT_READ | PROT_WRITE);
}

}  // namespace ringside::snapshot
