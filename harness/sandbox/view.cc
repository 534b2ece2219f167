#include "harness/sandbox/view.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>

#include "harness/support/pipe.h"
#include "proxy/error.h"

namespace ringside::sandbox {
namespace {

using proxy::HarnessError;
using support::Fd;
using support::Path;

/// The first byte of the builder's answer. A message follows kFailed.
enum Answer : char {
  kMade = 'm',
  kMadeInUserNamespace = 'u',
  kRefused = 'r',
  kFailed = 'f',
};
constexpr std::size_t kLongestAnswer = 1 << 16;

bool write_to(const Fd& folder, const char* name, const std::string& text) {
  const Fd file(openat(folder.get(), name, O_WRONLY | O_CLOEXEC));
  return file && support::write_all(file.get(), proxy::as_bytes(text));
}

/// A view's own /proc is read-only, so this has to be opened outside.
Fd open_own_proc() { return Fd(open("/proc/self", O_PATH | O_CLOEXEC)); }

/// Makes a user namespace in which we have these ids, and the `others`.
bool become(uid_t uid, gid_t gid, int others, const Fd& proc) {
  const std::string user = fmt::format("{} {} 1", uid, geteuid());
  const std::string group = fmt::format("{} {} 1", gid, getegid());
  return unshare(others | CLONE_NEWUSER) == 0 &&
         write_to(proc, "setgroups", "deny") &&
         write_to(proc, "uid_map", user) && write_to(proc, "gid_map", group);
}

/// Root needs no user namespace, and could not mount huge pages in one.
Answer leave_namespaces() {
  constexpr int kOwn = CLONE_NEWNS | CLONE_NEWNET;
  if (unshare(kOwn) == 0) {
    return kMade;
  }
  return become(geteuid(), getegid(), kOwn, open_own_proc())
             ? kMadeInUserNamespace
             : kRefused;
}

/// A security module may grant the namespaces, and then refuse every mount.
Answer build(const Layout& layout, const Path& root) {
  const Answer made = leave_namespaces();
  const std::string options = fmt::format("mode=700,size={}", layout.capacity);
  // An unbindable root stays out of a folder that is shown and holds it.
  if (made == kRefused ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tmpfs", root.c_str(), "tmpfs", MS_NOSUID | MS_NODEV,
            options.c_str()) != 0 ||
      mount(nullptr, root.c_str(), nullptr, MS_UNBINDABLE, nullptr) != 0) {
    return kRefused;
  }
  lay_out(layout, canonical(root));
  return mount(nullptr, root.c_str(), nullptr, MS_PRIVATE, nullptr) == 0 &&
                 chdir(root.c_str()) == 0 &&
                 syscall(SYS_pivot_root, ".", ".") == 0 &&
                 umount2(".", MNT_DETACH) == 0
             ? made
             : kRefused;
}

/// The kernel locks the mounts that a less privileged namespace inherits.
Answer nest(const View& view) {
  const Fd proc = open_own_proc();
  view.join();
  return become(0, 0, CLONE_NEWNS, proc) ? kMadeInUserNamespace : kRefused;
}

/// A child that makes the namespaces, and keeps them until we have opened them.
class Builder {
 public:
  explicit Builder(const std::function<Answer()>& work) {
    auto [ours, theirs] = support::Pipe();
    answer_ = std::move(ours);
    pid_ = fork();
    if (pid_ == 0) {
      serve(work, std::move(theirs));
    }
    if (pid_ < 0) {
      throw HarnessError::from_errno("making a private view");
    }
  }
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() {
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  [[nodiscard]] std::string answer() const {
    return std::string(proxy::as_text(
        support::read_to_end(answer_.get(), "a pipe", kLongestAnswer)));
  }

  [[nodiscard]] Fd open_in_proc(const char* name, int flags) const {
    const std::string path = fmt::format("/proc/{}/{}", pid_, name);
    Fd file(open(path.c_str(), flags | O_CLOEXEC));
    if (!file) {
      throw HarnessError::from_errno("opening " + path);
    }
    return file;
  }

 private:
  [[noreturn]] static void serve(const std::function<Answer()>& work, Fd pipe) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::string text;
    try {
      text = static_cast<char>(work());
    } catch (const std::exception& error) {
      text = static_cast<char>(kFailed) + std::string(error.what());
    }
    const bool heard = support::write_all(pipe.get(), proxy::as_bytes(text));
    pipe = Fd();
    if (heard) {
      pause();
    }
    _exit(0);
  }

  Fd answer_;
  pid_t pid_ = 0;
};

}  // namespace

std::unique_ptr<View> View::make(const Layout& layout) {
  const support::TemporaryFolder mount_point;
  const Builder builder([&] { return build(layout, mount_point.path()); });
  const std::string answer = builder.answer();
  if (answer.empty() || answer[0] == kFailed) {
    throw HarnessError("making a private view: " +
                       (answer.empty() ? "interrupted" : answer.substr(1)));
  }
  if (answer[0] == kRefused) {
    return nullptr;
  }
  auto view = std::make_unique<View>();
  if (answer[0] == kMadeInUserNamespace) {
    view->namespaces_.push_back(builder.open_in_proc("ns/user", O_RDONLY));
  }
  view->namespaces_.push_back(builder.open_in_proc("ns/net", O_RDONLY));
  view->namespaces_.push_back(builder.open_in_proc("ns/mnt", O_RDONLY));
  view->root_ = builder.open_in_proc("root", O_PATH);

  const Builder inner([&] { return nest(*view); });
  if (inner.answer() == std::string(1, kMadeInUserNamespace)) {
    view->nested_ = std::make_unique<View>();
    std::vector<Fd>& namespaces = view->nested_->namespaces_;
    // The network can be joined only with the rights of the outer view.
    if (answer[0] == kMadeInUserNamespace) {
      namespaces.push_back(builder.open_in_proc("ns/user", O_RDONLY));
    }
    namespaces.push_back(builder.open_in_proc("ns/net", O_RDONLY));
    namespaces.push_back(inner.open_in_proc("ns/user", O_RDONLY));
    namespaces.push_back(inner.open_in_proc("ns/mnt", O_RDONLY));
    view->nested_->root_ = inner.open_in_proc("root", O_PATH);
  }
  return view;
}

void View::join() const {
  for (const Fd& each : namespaces_) {
    if (setns(each.get(), 0) != 0) {
      throw HarnessError::from_errno("joining a private view");
    }
  }
}

Fd View::find(const Path& path) const {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  return Fd(static_cast<int>(
      syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)));
}

bool is_in_nested_view() {
  // Its user namespace has root and nobody else.
  std::uint64_t inside = 1;
  std::uint64_t outside = 0;
  std::uint64_t count = 0;
  std::ifstream("/proc/self/uid_map") >> inside >> outside >> count;
  struct statvfs proc{};
  return inside == 0 && count == 1 && statvfs("/proc", &proc) == 0 &&
         (proc.f_flag & ST_RDONLY) != 0;
}

bool views_available() { return View::make({}) != nullptr; }

}  // namespace ringside::sandbox
