#include "harness/kinds/vhost/settings.h"

#include <fmt/core.h>

#include <climits>

#include "harness/prefix/budget.h"
#include "harness/sandbox/view.h"
#include "proxy/error.h"
#include "proxy/text.h"
#include "proxy/virtio/layout.h"

namespace ringside::vhost {
namespace {

using proxy::UserError;

using target::Setting;
using Type = Setting::Type;

constexpr Setting kDevice{"device"};
constexpr Setting kSocket{"socket",
                          Type::kText,
                          "--socket",
                          "PATH",
                          "A vhost-user backend's socket",
                          "send requests to the socket"};
constexpr Setting kSpawn{"spawn",
                         Type::kText,
                         "--spawn",
                         "CMD",
                         "Start, watch and restart the backend with this",
                         "run"};
constexpr Setting kSetup{"setup",
                         Type::kText,
                         "--setup",
                         "CMD",
                         "Run this after each start of the backend",
                         "run"};
/// This alone chooses what a relative command or socket means.
constexpr Setting kFolder{
    .key = "folder", .type = Type::kPath, .effect = "in", .fallback = "."};
constexpr Setting kAllow{.key = target::kAllow.key,
                         .type = Type::kPaths,
                         .effect = target::kAllow.effect,
                         .base = &kFolder};
constexpr Setting kRead{.key = "read",
                        .type = Type::kPaths,
                        .flag = "--read",
                        .value = "PATH",
                        .help = "Let the backend and --setup read this path",
                        .effect = "let it read",
                        .base = &kFolder};
constexpr Setting kMemoryLimit{"memory_limit", Type::kText, "--memory-limit",
                               "SIZE",
                               "For all the backend's processes (default: 2G)"};
constexpr Setting kQueues{.key = "queues",
                          .type = Type::kNumber,
                          .flag = "--queues",
                          .value = "N",
                          .help = "Use so many of the backend's virtqueues",
                          .least = 1,
                          .most = proxy::virtio::layout::kMostQueues};
constexpr Setting kCoverageShm{.key = "coverage_shm",
                               .type = Type::kNumber,
                               .flag = "--coverage-shm",
                               .value = "ID",
                               .help = "A running backend's __AFL_SHM_ID",
                               .effect = "overwrite the shared memory segment",
                               .most = INT_MAX};
constexpr Setting kControl{"control", Type::kSwitch, "--control", "",
                           "Fuzz vhost-user's control messages too"};
constexpr Setting kBreakpoints{
    "breakpoints", Type::kSwitch, "--breakpoints", "",
    "With --live, guide the search by a plain backend's blocks"};
constexpr Setting kViaQemu{"via_qemu", Type::kSwitch, "--via-qemu", "",
                           "Reach the backend through QEMU, as a guest would"};

constexpr Setting kLive{
    "live", Type::kSwitch, "--live", "",
    "Reach a spawned backend over a real socket, with no snapshot"};
constexpr Setting kSettings[] = {kDevice,  kSocket,      kSpawn,   kSetup,
                                 kFolder,  kAllow,       kRead,    kMemoryLimit,
                                 kQueues,  kCoverageShm, kControl, kBreakpoints,
                                 kViaQemu, kLive};

void check(const Settings& settings) {
  const bool spawned = !settings.spawn.empty();
  const std::pair<bool, const char*> faults[] = {
      {settings.socket.empty(),
       "a vhost-user target needs --socket PATH, the backend's socket"},
      {!spawned && !settings.setup.empty(), "--setup needs --spawn"},
      {!spawned && settings.socket.starts_with(kPrivateFolder),
       "{dir} needs --spawn"},
      {spawned && settings.coverage_shm,
       "--coverage-shm is for a backend that you start; --spawn needs none"},
      {!spawned && settings.breakpoints, "--breakpoints needs --spawn"},
      {!spawned && !settings.read.empty(), "--read needs --spawn"},
      {!spawned && settings.memory_limit != kDefaultMemoryLimit,
       "--memory-limit needs --spawn"},
      {settings.via_qemu && settings.type.qemu.empty(),
       "--via-qemu is for blk, scsi, net, vsock, rng and fs"},
  };
  for (const auto& [found, cause] : faults) {
    if (found) {
      throw UserError(cause);
    }
  }
}

}  // namespace

std::span<const Setting> declared_settings() { return kSettings; }

target::Values read_values(const target::Options& options,
                           const target::TargetFile* file) {
  target::Values values(kKind, kSettings, options, file);
  // A type has several names, and is saved under one.
  if (const auto type = proxy::vhost::find_device_type(
          file != nullptr ? values.text(kDevice) : options.target)) {
    values.set(kDevice, {name_of(*type)});
  }
  if (options.build.is_chosen()) {
    throw UserError(
        "--qemu, --sanitize and --known-bugs choose a build of QEMU; for a "
        "backend, "
        "give --spawn the build that you want");
  }
  if (values.is_on(kViaQemu)) {
    if (options.setting(kControl)) {
      throw UserError(
          "--control needs the direct route, since QEMU sends its own "
          "messages");
    }
    values.set(kControl, {});
  }
  return values;
}

Settings settings_of(const target::Values& values) {
  const target::YamlNode* device = values.find(kDevice);
  if (device == nullptr) {
    throw UserError("expected a device, such as 'device: vhost-user-blk'");
  }
  const auto type = proxy::vhost::find_device_type(device->scalar);
  if (!type) {
    device->fail(fmt::format("unknown device {}; 'ringside targets' lists them",
                             proxy::excerpt(device->scalar)));
  }
  Settings settings{.type = *type,
                    .socket = values.text(kSocket),
                    .spawn = values.text(kSpawn),
                    .setup = values.text(kSetup),
                    .folder = values.text(kFolder),
                    .allow = values.paths(kAllow),
                    .read = values.paths(kRead),
                    .queues = values.number(kQueues),
                    .coverage_shm = values.number(kCoverageShm),
                    .breakpoints = values.is_on(kBreakpoints),
                    .control = values.is_on(kControl),
                    .via_qemu = values.is_on(kViaQemu),
                    .live = values.is_on(kLive)};
  if (const target::YamlNode* limit = values.find(kMemoryLimit)) {
    settings.memory_limit =
        prefix::parse_memory_size(limit->scalar, "--memory-limit");
    if (settings.memory_limit < 1 << 20) {
      limit->fail("the memory limit must be at least 1M");
    }
  }
  check(settings);
  return settings;
}

bool is_hosted(const Settings& settings) {
  return !settings.spawn.empty() && !settings.live && !settings.via_qemu;
}

bool is_shared(const Settings& settings) {
  static const bool has_views = sandbox::views_available();
  return settings.socket.find(kPrivateFolder) == std::string::npos &&
         !(is_hosted(settings) && settings.allow.empty() && has_views);
}

void route_live(target::Options& options, target::Values& values) {
  options.set(kLive, "true");
  values.set(kLive, {"true"});
}

void route_through_qemu(target::Options& options, target::Values& values) {
  options.set(kViaQemu, "true");
  options.set(kControl, std::nullopt);
  values.set(kViaQemu, {"true"});
  values.set(kControl, {});
}

}  // namespace ringside::vhost
