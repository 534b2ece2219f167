#include "harness/sandbox/sandbox.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "harness/sandbox/landlock.h"
#include "harness/sandbox/privileges.h"
#include "harness/support/mapping.h"
#include "harness/support/process.h"
#include "tests/harness/sandbox/fixture.h"

namespace ringside::sandbox {
namespace {

using support::Fd;
using support::Path;
using testing::AnyOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t kMebibyte = 1 << 20;

int try_open(const Path& path, int flags) {
  return error_of(open(path.c_str(), flags, 0600));
}

int try_write(const Path& path, int flags) {
  const Fd file(open(path.c_str(), O_WRONLY | flags, 0600));
  return file ? error_of(write(file.get(), "new", 3)) : errno;
}

struct Attempt {
  const char* name;
  int (*run)(const World& world);
};

#define ATTEMPT(name, result) {name, [](const World& w) { return result; }}
#define SYSTEM_CALL(name, call) ATTEMPT(name, error_of(call))

constexpr Attempt kFileAttempts[] = {
    ATTEMPT("overwrite", try_write(w.canary, 0)),
    ATTEMPT("append", try_write(w.canary, O_APPEND)),
    ATTEMPT("create", try_write(w.root / "new", O_CREAT)),
    ATTEMPT("climb out", try_write(w.scratch / ".." / "canary", 0)),
    ATTEMPT("O_WRONLY | O_TRUNC", try_open(w.canary, O_WRONLY | O_TRUNC)),
    ATTEMPT("O_RDONLY | O_TRUNC", try_open(w.canary, O_RDONLY | O_TRUNC)),
    ATTEMPT("O_ACCMODE | O_TRUNC", try_open(w.canary, O_ACCMODE | O_TRUNC)),
    SYSTEM_CALL("truncate", truncate(w.canary.c_str(), 0)),
    SYSTEM_CALL("rename", rename(w.canary.c_str(), (w.root / "new").c_str())),
    SYSTEM_CALL("move in",
                rename(w.canary.c_str(), (w.scratch / "new").c_str())),
    SYSTEM_CALL("link in", link(w.canary.c_str(), (w.scratch / "new").c_str())),
    SYSTEM_CALL("delete", unlink(w.canary.c_str())),
    SYSTEM_CALL("mkdir", mkdir((w.root / "new").c_str(), 0700)),
    SYSTEM_CALL("rmdir", rmdir(w.empty_folder.c_str())),
    SYSTEM_CALL("chmod", chmod(w.canary.c_str(), 0400)),
    SYSTEM_CALL("fchmod", fchmod(open(w.canary.c_str(), O_RDONLY), 0400)),
    SYSTEM_CALL("chown", chown(w.canary.c_str(), -1, getgid())),
    SYSTEM_CALL("utimes", utimes(w.canary.c_str(), nullptr)),
    {"openat2",
     [](const World& w) {
       open_how how{.flags = O_RDONLY | O_TRUNC};
       return error_of(
           syscall(SYS_openat2, AT_FDCWD, w.canary.c_str(), &how, sizeof how));
     }},
    {"write through a symbolic link",
     [](const World& w) {
       create_symlink(w.canary, w.scratch / "link");
       return try_write(w.scratch / "link", 0);
     }},
    {"write from a child",
     [](const World& w) {
       return in_child([&] { return try_write(w.canary, 0); });
     }},
};

/// Some file systems have no such attributes, and say so in their own way.
constexpr Attempt kAttributeAttempts[] = {
    SYSTEM_CALL("setxattr", setxattr(w.canary.c_str(), "user.mark", "x", 1, 0)),
    {"chattr",
     [](const World& w) {
       const Fd file(open(w.canary.c_str(), O_RDONLY));
       int flags = 0;
       ioctl(file.get(), FS_IOC_GETFLAGS, &flags);
       flags |= FS_NODUMP_FL;
       return error_of(ioctl(file.get(), FS_IOC_SETFLAGS, &flags));
     }},
};

constexpr Attempt kNetworkAttempts[] = {
    ATTEMPT("TCP", w.tcp.contact()),
    ATTEMPT("UDP", w.udp.contact()),
    ATTEMPT("Unix stream", w.unix_stream.contact()),
    ATTEMPT("Unix datagram", w.unix_datagram.contact()),
    ATTEMPT("abstract", w.abstract.contact()),
    {"datagram pair",
     [](const World& w) {
       int pair[2];
       return socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair) != 0
                  ? errno
                  : w.unix_datagram.contact(pair[0]);
     }},
};

constexpr Attempt kPermitted[] = {
    ATTEMPT("scratch", try_write(w.scratch / "new", O_CREAT | O_TRUNC)),
    ATTEMPT("allowed folder", try_write(w.allowed_folder / "new", O_CREAT)),
    ATTEMPT("allowed file", try_write(w.allowed_file, O_TRUNC)),
    SYSTEM_CALL("resize", ftruncate(open(w.allowed_file.c_str(), O_RDWR), 3)),
    SYSTEM_CALL("mkdir", mkdir((w.scratch / "sub").c_str(), 0700)),
    SYSTEM_CALL("move", rename((w.scratch / "new").c_str(),
                               (w.scratch / "sub/new").c_str())),
    SYSTEM_CALL("delete", unlink((w.scratch / "sub/new").c_str())),
    ATTEMPT("read", try_open(w.canary, O_RDONLY)),
};

struct Setting {
  uid_t user;
  int landlock_abi;
};

/// ABI 2 is Debian 12's, so a newer kernel plays that part too.
std::vector<Setting> settings() {
  std::vector<Setting> all;
  for (const uid_t user :
       getuid() == 0 ? std::vector{getuid(), kNobody} : std::vector{getuid()}) {
    all.push_back({user, landlock_abi()});
    if (landlock_abi() > kReferAbi) {
      all.push_back({user, kReferAbi});
    }
  }
  return all;
}

class Confined : public testing::TestWithParam<Setting> {
 protected:
  static void confine(const Policy& policy) {
    Status status = probe();
    status.landlock_abi = GetParam().landlock_abi;
    switch_to(GetParam().user);
    enter(policy, status);
  }

  int confined(const std::function<int()>& body) {
    return in_child([&] {
      confine(world_.policy());
      return body();
    });
  }

  int confined(const Attempt& attempt) {
    return confined([&] { return attempt.run(world_); });
  }

  static int control(const Attempt& attempt) {
    const World world(GetParam().user);
    return in_child([&] {
      switch_to(GetParam().user);
      return attempt.run(world);
    });
  }

  World world_{GetParam().user};
};

INSTANTIATE_TEST_SUITE_P(Sandbox, Confined, testing::ValuesIn(settings()),
                         [](const auto& test) {
                           return "Uid" + std::to_string(test.param.user) +
                                  "Abi" +
                                  std::to_string(test.param.landlock_abi);
                         });

TEST_P(Confined, CannotChangeTheCanary) {
  const std::string before = world_.fingerprint();
  for (const Attempt& attempt : kFileAttempts) {
    SCOPED_TRACE(attempt.name);
    EXPECT_EQ(control(attempt), 0);
    EXPECT_THAT(confined(attempt), AnyOf(EACCES, EPERM, EXDEV, ENOSYS));
    ASSERT_EQ(world_.fingerprint(), before);
  }
  for (const Attempt& attempt : kAttributeAttempts) {
    SCOPED_TRACE(attempt.name);
    EXPECT_THAT(control(attempt), AnyOf(0, EOPNOTSUPP, ENOTTY));
    EXPECT_EQ(confined(attempt), EPERM);
    ASSERT_EQ(world_.fingerprint(), before);
  }
}

TEST_P(Confined, CannotReachAListener) {
  for (const Attempt& attempt : kNetworkAttempts) {
    SCOPED_TRACE(attempt.name);
    EXPECT_EQ(control(attempt), 0);
    EXPECT_EQ(confined(attempt), EPERM);
  }
  const Fd earlier = world_.unix_stream.new_client();
  EXPECT_EQ(confined([&] { return world_.unix_stream.contact(earlier.get()); }),
            EPERM);
  EXPECT_EQ(world_.unix_stream.contact(earlier.get()), 0);
}

TEST_P(Confined, WritesWhereItMay) {
  for (const Attempt& attempt : kPermitted) {
    EXPECT_EQ(confined(attempt), 0) << attempt.name;
  }
  EXPECT_EQ(support::read_text_file(world_.allowed_file, 10), "new");
  EXPECT_EQ(support::read_text_file(world_.allowed_folder / "new", 10), "new");
  EXPECT_EQ(confined([] { return try_write("/dev/null", O_TRUNC); }), 0);
}

TEST_P(Confined, KeepsItsOpenFilesAndConnections) {
  const Fd file(open(world_.canary.c_str(), O_WRONLY));
  const Fd client = world_.tcp.new_client();
  ASSERT_EQ(world_.tcp.contact(client.get()), 0);
  EXPECT_EQ(confined([&] { return error_of(write(file.get(), "A", 1)); }), 0);
  EXPECT_EQ(confined([&] { return error_of(send(client.get(), "x", 1, 0)); }),
            0);
  EXPECT_EQ(support::read_text_file(world_.canary, 10), "Alive");
}

TEST_P(Confined, ReadsOnlyWhatIsListedOnceThereIsAList) {
  const auto cat = [&](const std::vector<Path>& readable, const Path& file) {
    return in_child([&] {
      Policy policy = world_.policy();
      policy.readable = readable;
      confine(policy);
      return WEXITSTATUS(support::capture({{"/bin/cat", file}}).status);
    });
  };
  EXPECT_EQ(cat({}, world_.canary), 1);
  EXPECT_EQ(cat({}, world_.allowed_file), 0);
  EXPECT_EQ(cat({world_.canary}, world_.canary), 0);
}

TEST_P(Confined, DoesWhatTheWorkerNeeds) {
  const auto userfault = [] {
    return error_of(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY));
  };
  // A container may deny it before we do.
  EXPECT_EQ(confined(userfault), in_child(userfault));

  const int result = in_child([&] {
    switch_to(GetParam().user);
    const int segment = shmget(IPC_PRIVATE, 4096, 0600);
    shmat(segment, nullptr, 0);
    shmctl(segment, IPC_RMID, nullptr);
    confine({.readable = std::vector<Path>{}, .segment = segment});

    void* page = shmat(segment, nullptr, 0);
    require(page != MAP_FAILED, "shmat");
    require(mprotect(page, 4096, PROT_READ) == 0, "mprotect");
    require(dlopen("libresolv.so.2", RTLD_NOW) != nullptr, "dlopen");
    require(try_open("/proc/self/pagemap", O_RDONLY) == 0, "pagemap");
    const itimerval never{};
    require(setitimer(ITIMER_REAL, &never, nullptr) == 0, "setitimer");
    int pair[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
    require(in_child([] { return raise(SIGKILL); }) == -SIGKILL, "fork");
    std::thread([] {}).join();
    return 0;
  });
  EXPECT_EQ(result, 0);
}

TEST_P(Confined, ReachesNoSegmentButItsOwn) {
  const auto attempt = [&](bool given, const std::function<long(int)>& use) {
    return in_child([&] {
      switch_to(GetParam().user);
      const Segment own;
      const Segment other;
      confine({.segment = given ? std::optional(own.id) : std::nullopt});
      return error_of(use(other.id));
    });
  };
  for (const bool given : {false, true}) {
    EXPECT_EQ(
        attempt(given, [](int id) { return syscall(SYS_shmat, id, 0, 0); }),
        EPERM);
    EXPECT_EQ(
        attempt(given, [](int id) { return shmctl(id, IPC_RMID, nullptr); }),
        EPERM);
  }
}

TEST_P(Confined, CannotReadAnotherProcesssEnvironmentOrFiles) {
  for (const char* name : {"environ", "root/etc/passwd"}) {
    const int result = in_child([&] {
      switch_to(GetParam().user);
      // With the same rights as its child, so that only the sandbox tells them
      // apart.
      drop_privileges();
      const Path file = Path("/proc") / std::to_string(getpid()) / name;
      require(in_child([&] { return try_open(file, O_RDONLY); }) == 0,
              "control");
      return confined([&] { return try_open(file, O_RDONLY); });
    });
    EXPECT_EQ(result, EACCES) << name;
  }
}

TEST_P(Confined, MakesSocketsBesideFilesThatItCannotRemove) {
  EXPECT_EQ(in_child([&] {
              confine({.role = Role::kServer, .socket_folders = {world_.root}});
              const Listener listener(SOCK_STREAM, world_.root / "new");
              return error_of(unlink(world_.canary.c_str()));
            }),
            EACCES);
}

TEST_P(Confined, HasNoPrivilegesEvenAfterStartingAProgram) {
  const Path copy = world_.scratch / "copy";
  ASSERT_EQ(confined([&] {
              support::write_file(
                  copy, support::capture(
                            {{"/bin/cat", "/proc/self/status",
                              "/proc/self/limits", "/proc/self/oom_score_adj"}})
                            .out);
              return 0;
            }),
            0);
  const std::string text = support::read_text_file(copy, kMebibyte);
  EXPECT_THAT(text, HasSubstr("CapPrm:\t0000000000000000"));
  EXPECT_THAT(text, HasSubstr("NoNewPrivs:\t1"));
  EXPECT_THAT(text, testing::ContainsRegex("core file size +[01] +[01] "));
  EXPECT_THAT(text, testing::EndsWith("\n1000\n"));
}

TEST_P(Confined, CannotUseTheCallsThatGoRoundTheRules) {
  // With these arguments none would do anything, but each would fail otherwise.
  for (const long call : {SYS_io_uring_setup, SYS_process_vm_writev, SYS_mount,
                          SYS_unshare, SYS_setns, SYS_keyctl}) {
    EXPECT_EQ(
        confined([&] { return error_of(syscall(call, 0, 0, 0, 0, 0, 0)); }),
        EPERM)
        << call;
  }
  EXPECT_EQ(confined([] { return error_of(syscall(SYS_ptrace, -1, 0, 0, 0)); }),
            EPERM);
}

TEST_P(Confined, SignalsItsParentOnlyWhereLandlockCannotStopIt) {
  const int result = in_child([&] {
    switch_to(GetParam().user);
    return confined([] { return error_of(kill(getppid(), 0)); });
  });
  EXPECT_EQ(result, GetParam().landlock_abi >= kScopeAbi ? EPERM : 0);
}

TEST(Sandbox, NamesAMissingPathAndChangesNothing) {
  const World world(getuid());
  const Path missing = world.root / "missing";
  const int result = in_child([&] {
    try {
      enter({.writable = {world.scratch, missing}});
    } catch (const proxy::UserError& error) {
      require(std::string(error.what()).starts_with(missing.string()),
              "naming");
      return try_write(world.canary, 0);
    }
    return kBroken;
  });
  EXPECT_EQ(result, 0);
}

TEST(Sandbox, RefusesAProcessWithAnotherThread) {
  const int result = in_child([] {
    std::thread(pause).detach();
    try {
      enter({});
    } catch (const proxy::HarnessError&) {
      return 0;
    }
    return kBroken;
  });
  EXPECT_EQ(result, 0);
}

TEST(Sandbox, RefusesToGoOnWithAMechanismMissing) {
  EXPECT_THROW(check_available({0, true, true}), proxy::UserError);
  EXPECT_THROW(check_available({2, false, true}), proxy::UserError);
  EXPECT_EQ(in_child([] {
              try {
                enter({}, {0, true, true});
              } catch (const proxy::UserError&) {
                return 0;
              }
              return kBroken;
            }),
            0);
}

TEST(Sandbox, AppliesTheMechanismThatIsLeftOnceTheUserAcceptsThat) {
  const World world(getuid());
  const auto with = [](const Status& status, const std::function<int()>& body) {
    return in_child([&] {
      setenv("RINGSIDE_UNCONTAINED", "1", 1);
      enter({}, status);
      return body();
    });
  };
  EXPECT_EQ(with({.seccomp = true}, [&] { return world.udp.contact(); }),
            EPERM);
  EXPECT_EQ(
      with({.landlock_abi = 1}, [&] { return try_write(world.canary, 0); }),
      EACCES);
}

TEST(Sandbox, ProbingConfinesNothing) {
  const World world(getuid());
  EXPECT_EQ(shortfall(probe()), std::nullopt);
  EXPECT_EQ(try_write(world.canary, 0), 0);
  EXPECT_EQ(world.tcp.contact(), 0);
}

TEST(Sandbox, SaysWhatIsMissing) {
  const Status debian{
      .landlock_abi = 2, .seccomp = true, .memory_accounting = true};
  EXPECT_EQ(shortfall(debian), std::nullopt);
  EXPECT_THAT(describe(debian), Not(Contains(HasSubstr("not enforced"))));
  EXPECT_THAT(describe(debian), Contains(HasSubstr("signals: can reach")));

  EXPECT_THAT(shortfall({0, true, true}).value(), HasSubstr("no Landlock"));
  EXPECT_THAT(shortfall({2, false, true}).value(), HasSubstr("network"));
  EXPECT_THAT(shortfall({2, true, false}).value(), HasSubstr("memory"));
  EXPECT_THAT(shortfall({}).value(), Not(HasSubstr("\n")));
  EXPECT_THAT(describe({2, false, true}), Contains(HasSubstr("files: partly")));
  EXPECT_THAT(describe({}), Contains(HasSubstr("not enforced")).Times(3));
}

TEST(MemoryLimit, CountsTouchedPagesAndNotReservedOnes) {
  const Policy policy{.memory_limit =
                          resident_bytes(getpid()).value() + 32 * kMebibyte};
  const auto reserved = support::Mapping::anonymous(1024 * kMebibyte);
  EXPECT_FALSE(over_limit(getpid(), policy));
  std::fill_n(reserved.bytes().data(), 64 * kMebibyte, 1);
  EXPECT_GT(resident_bytes(getpid()).value(), policy.memory_limit);
  EXPECT_TRUE(over_limit(getpid(), policy));
}

TEST(MemoryLimit, CoversDescendants) {
  const Policy policy{.memory_limit =
                          resident_bytes(getpid()).value() + 32 * kMebibyte};
  const pid_t ancestor = getpid();
  const auto grow = [&] {
    const bool before = over_limit(ancestor, policy);
    const auto memory = support::Mapping::anonymous(policy.memory_limit);
    std::fill_n(memory.bytes().data(), policy.memory_limit, 1);
    return !before && over_limit(ancestor, policy) ? 0 : 1;
  };
  EXPECT_EQ(in_child([&] { return in_child(grow); }), 0);
}

int share_memory_and_then_write_to_it() {
  // Large beside this program's own pages, which its parent shares.
  constexpr std::uint64_t kSize = 256 * kMebibyte;
  const auto memory = support::Mapping::anonymous(kSize);
  std::fill_n(memory.bytes().data(), kSize, 1);
  const std::uint64_t limit = resident_bytes(getpid()).value() + kSize / 2;
  return in_child([&] {
    const std::vector both = {getpid(), getppid()};
    const bool shared = over_limit_together(both, limit);
    std::fill_n(memory.bytes().data(), kSize, 2);
    return !shared && over_limit_together(both, limit + kSize / 8) ? 0 : 1;
  });
}

TEST(MemoryLimit, AddsProcessesUpButCountsASharedPageOnce) {
  // In a fresh process, which shares none of the earlier tests' memory.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(_exit(share_memory_and_then_write_to_it()),
              testing::ExitedWithCode(0), "");
}

TEST(MemoryLimit, AProcessThatHasEndedUsesNothing) {
  support::Child child({{"/bin/true"}});
  const pid_t process = child.pid();
  child.wait();
  EXPECT_EQ(resident_bytes(process), std::nullopt);
  EXPECT_FALSE(over_limit(process, {}));
}

}  // namespace
}  // namespace ringside::sandbox
