#include "harness/sandbox/landlock.h"

#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "proxy/error.h"

namespace ringside::sandbox {
namespace {

using proxy::HarnessError;
using support::Fd;

// From linux/landlock.h in newer kernels. Debian 12's copy stops at ABI 2.
constexpr std::uint64_t kTruncate = 1 << 14;
constexpr std::uint64_t kDeviceIoctl = 1 << 15;
constexpr std::uint64_t kReachUnixSocket = 1 << 16;
constexpr std::uint64_t kBindAndConnectTcp = 0b11;
constexpr std::uint64_t kAbstractSocketsAndSignals = 0b11;

/// An older kernel accepts this whole struct if the fields it lacks are zero.
struct RulesetAttributes {
  std::uint64_t handled_access_fs = 0;
  std::uint64_t handled_access_net = 0;
  std::uint64_t scoped = 0;
};

constexpr std::uint64_t kRead =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;

/// Never granted: a device node in a writable folder would open up a disk.
constexpr std::uint64_t kMakeDevice =
    LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;

constexpr std::uint64_t kFirstWriteRights =
    LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
    LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
    LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM | kMakeDevice;

/// The kernel refuses any other right on what is not a folder.
constexpr std::uint64_t kFileRights =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate |
    kDeviceIoctl | kReachUnixSocket;

RulesetAttributes attributes_for(int abi, bool read_anything) {
  const auto since = [abi](int first, std::uint64_t bits) {
    return abi >= first ? bits : 0;
  };
  return {
      .handled_access_fs = kFirstWriteRights | (read_anything ? 0 : kRead) |
                           since(kReferAbi, LANDLOCK_ACCESS_FS_REFER) |
                           since(kTruncateAbi, kTruncate) |
                           since(kDeviceIoctlAbi, kDeviceIoctl) |
                           since(kUnixSocketAbi, kReachUnixSocket),
      .handled_access_net = since(kTcpAbi, kBindAndConnectTcp),
      .scoped = since(kScopeAbi, kAbstractSocketsAndSignals),
  };
}

void grant(const Fd& ruleset, const Fd& path, std::uint64_t rights) {
  struct stat status{};
  if (fstat(path.get(), &status) != 0) {
    throw HarnessError::from_errno("examining a granted path");
  }
  const landlock_path_beneath_attr rule{
      .allowed_access = S_ISDIR(status.st_mode) ? rights : rights & kFileRights,
      .parent_fd = path.get()};
  // EBADFD is a pipe or a memfd, named through /dev/fd. Those are never denied.
  if (syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH,
              &rule, 0) != 0 &&
      errno != EBADFD) {
    throw HarnessError::from_errno("adding a Landlock rule");
  }
}

Fd make_ruleset(const RulesetAttributes& attributes) {
  Fd ruleset(static_cast<int>(
      syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (!ruleset) {
    throw HarnessError::from_errno("making a Landlock ruleset");
  }
  return ruleset;
}

void restrict_self(const Fd& ruleset) {
  if (syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    throw HarnessError::from_errno("applying the Landlock ruleset");
  }
}

}  // namespace

int landlock_abi() {
  return std::max<int>(0, syscall(SYS_landlock_create_ruleset, nullptr, 0,
                                  LANDLOCK_CREATE_RULESET_VERSION));
}

void apply_landlock(int abi, const Grants& grants) {
  const RulesetAttributes attributes =
      attributes_for(abi, grants.read_anything);
  const Fd ruleset = make_ruleset(attributes);
  for (const Fd& path : grants.writable) {
    grant(ruleset, path, attributes.handled_access_fs & ~kMakeDevice);
  }
  for (const Fd& path : grants.socket_folders) {
    grant(ruleset, path,
          attributes.handled_access_fs &
              (LANDLOCK_ACCESS_FS_MAKE_SOCK | kReachUnixSocket));
  }
  for (const Fd& path : grants.readable) {
    grant(ruleset, path, kRead);
  }
  for (const Fd& path : grants.listable) {
    grant(ruleset, path, LANDLOCK_ACCESS_FS_READ_DIR);
  }
  restrict_self(ruleset);
}

void apply_landlock_but_for_files(int abi) {
  if (abi >= kTcpAbi) {
    RulesetAttributes attributes = attributes_for(abi, true);
    attributes.handled_access_fs = 0;
    restrict_self(make_ruleset(attributes));
  }
}

}  // namespace ringside::sandbox
