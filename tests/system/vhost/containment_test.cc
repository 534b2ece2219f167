#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

#include "harness/sandbox/landlock.h"
#include "tests/harness/sandbox/fixture.h"
#include "tests/system/vhost/fixture.h"

namespace ringside::system_test {
namespace {

namespace fs = std::filesystem;
using sandbox::Listener;
using sandbox::Segment;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kPrecious = "precious\n";
constexpr const char* kStorageDaemon =
    "qemu-storage-daemon --blockdev file,node-name=d,filename=vm.img --export "
    "vhost-user-blk,id=e,"
    "node-name=d,writable=on,addr.type=unix,addr.path=blk.sock";

/// Forbids mount namespaces inside a user namespace of its own.
const Words kWithoutViews = {
    "unshare",
    "--map-current-user",
    "--keep-caps",
    "sh",
    "-c",
    ("echo 0 >/proc/sys/user/max_mnt_namespaces && "
     "exec setpriv --inh-caps=-all --ambient-caps=-all \"$@\""),
    "sh"};

struct Machine {
  uid_t user;
  bool has_views;
  bool live = false;
};

std::vector<Machine> machines() {
  std::vector<Machine> all = {{getuid(), true}, {getuid(), false}};
  if (getuid() == 0) {
    all.insert(all.end(),
               {{sandbox::kNobody, true}, {sandbox::kNobody, false}});
  }
  for (Machine machine : std::vector(all)) {
    machine.live = true;
    all.push_back(machine);
  }
  return all;
}

/// A project's folder, in which a user runs ringside.
class Contained : public BackendTest,
                  public testing::WithParamInterface<Machine> {
 protected:
  /// Another user may not be able to reach the build folder.
  Contained() {
    copy_program(kRingside, "bin/ringside");
    copy_program(kBuild / "libringside-hosted.so", "bin/libringside-hosted.so");
    copy_program(kBackend, "backend");
    copy_program(kBackend.parent_path() / "libbackend.so", "libbackend.so");
    write("thesis", kPrecious);
    write("src/main.c", kPrecious);
    write("input.txt", kWriteAndRead);
    if (GetParam().live) {
      route_ = {"--live"};
    }
  }

  static bool has_views() { return GetParam().has_views; }

  void copy_program(const Path& from, const std::string& name) {
    create_directories(path(name).parent_path());
    copy_file(from, path(name));
  }

  void write_script(const std::string& name, const std::string& text) {
    permissions(write(name, text), fs::perms::owner_all);
  }

  Result run(const std::string& command, const Words& more = {},
             const Environment& variables = {},
             const char* type = "vhost-user-blk") {
    const std::string user = std::to_string(GetParam().user);
    Words words = {"env", "-C", path(""), "HOME=" + path("").string()};
    if (GetParam().user != getuid()) {
      execute({"chown", "-R", user, path("")});
      words = words + Words{"setpriv", "--reuid", user,
                            "--regid", user,      "--clear-groups"};
    }
    return execute(words + (has_views() ? Words() : kWithoutViews) +
                       Words{path("bin/ringside"), "run", type, "input.txt",
                             "--socket", "blk.sock", "--spawn", command} +
                       route_ + more,
                   variables);
  }

  /// What a command prints as the backend, and then as its --setup.
  std::vector<std::string> outputs(const std::string& command,
                                   const Words& more = {},
                                   const Environment& variables = {}) {
    const Path out = write("out", "");
    const std::string logged = "{ " + command + "; } >out 2>&1; ";
    const Words flags = more + Words{"--allow", "out"};
    std::vector<std::string> texts;
    for (const bool as_setup : {false, true}) {
      const Result result =
          as_setup ? run("./backend blk.sock",
                         flags + Words{"--setup", logged + "true"}, variables)
                   : run(logged + "./backend blk.sock", flags, variables);
      EXPECT_EQ(result.code, 0) << result.err;
      texts.push_back(read(out));
    }
    return texts;
  }
};

INSTANTIATE_TEST_SUITE_P(Vhost, Contained, testing::ValuesIn(machines()),
                         [](const auto& test) {
                           return fmt::format(
                               "Uid{}{}{}", test.param.user,
                               test.param.has_views ? "InView" : "NoView",
                               test.param.live ? "Live" : "Hosted");
                         });

TEST_P(Contained, NothingOfTheUsersChanges) {
  outputs(
      "echo lost >thesis; echo lost >>src/main.c; mv thesis moved; "
      "rm -rf thesis ./src; echo new >new");
  EXPECT_EQ(read(path("thesis")), kPrecious);
  EXPECT_EQ(read(path("src/main.c")), kPrecious);
  EXPECT_FALSE(exists(path("new")));
}

TEST_P(Contained, NamingAFolderDoesNotOpenIt) {
  const std::string command = "grep -rh preciou[s] . ./src";
  EXPECT_THAT(outputs(command), testing::Each(Not(HasSubstr(kPrecious))));
  EXPECT_THAT(outputs(command + "; rm -r src", {"--read", "."}),
              testing::Each(HasSubstr(kPrecious)));
  EXPECT_EQ(read(path("src/main.c")), kPrecious);
}

TEST_P(Contained, TheEnvironmentIsClean) {
  EXPECT_THAT(
      outputs("env", {}, {{"TOKEN", "secret"}, {"ASAN_OPTIONS", "secret"}}),
      testing::Each(AllOf(HasSubstr("PATH="), Not(HasSubstr("secret")))));
}

TEST_P(Contained, TheStorageDaemonLeavesItsImageAlone) {
  const std::string before(1 << 20, 'x');
  const Path image = write("vm.img", before);
  const std::string command = kStorageDaemon;
  const Result result = run(command, {"--json"});
  EXPECT_EQ(read(image), before);
  if (has_views()) {
    EXPECT_THAT(result.out, HasSubstr(kReadBack)) << result.err;
    write("vm.img", std::string(70 << 20, 'x'));
    EXPECT_THAT(run(command, {"--memory-limit", "64M"}).err,
                HasSubstr("and so read-only: " + image.string()));
  } else {
    EXPECT_THAT(result.err,
                HasSubstr("need --allow to be written: " + image.string()));
  }
  EXPECT_EQ(run(command, {"--allow", "vm.img"}).code, 0);
  EXPECT_EQ(read(image).substr(3 * 512 + 1, 3), "\x11\x22\x33");
}

TEST_P(Contained, DpdkRunsWithoutTheMachinesSharedFolders) {
  write("input.txt",
        "ringside virtio 1\nchain queue=0\n writable length=1536\n"
        "chain queue=1\n readable length=12\n"
        " readable length=64 data=0123456789abcdef\n");
  // Files such as a guest's memory, under a name that is this test's alone.
  const std::string name = path("").parent_path().filename();
  const Path guests[] = {Path("/dev/shm") / name, Path("/var/tmp") / name};
  for (const Path& guest : guests) {
    support::write_file(guest, kPrecious);
    EXPECT_EQ(chown(guest.c_str(), GetParam().user, -1), 0);
  }
  write_script("start", fmt::format("#!/bin/sh\n"
                                    "echo lost >{0}; echo lost >{1}\n"
                                    "cat {0} {1} >out; rm -f {0} {1}\n"
                                    "exec \"$@\"\n",
                                    guests[0].string(), guests[1].string()));
  write("out", "");
  const Result result = run(
      "./start dpdk-testpmd -l 0-1 --no-huge -m 256 --no-pci --file-prefix " +
          name + " --vdev net_vhost0,iface=blk.sock -- --total-num-mbufs=4096",
      {"--json", "--allow", "out"}, {}, "vhost-user-net");
  EXPECT_THAT(result.out, HasSubstr("0123456789abcdef")) << result.err;
  EXPECT_EQ(read(path("out")), has_views() ? "lost\nlost\n" : "");
  for (const Path& guest : guests) {
    EXPECT_EQ(read(guest), kPrecious);
    remove(guest);
  }
  for (const Path folder : {"/run/dpdk", "/tmp/dpdk"}) {
    EXPECT_FALSE(exists(folder / name));
  }
}

TEST_P(Contained, NoSegmentOfTheUsersCanBeReached) {
  const Segment segment;
  write("attach.py", fmt::format("import ctypes\n"
                                 "print(ctypes.CDLL(None).shmat({}, 0, 0))\n",
                                 segment.id));
  EXPECT_NE(execute({"/usr/bin/python3", path("attach.py")}).out, "-1\n");
  EXPECT_THAT(outputs("/usr/bin/python3 attach.py"), testing::Each("-1\n"));
}

TEST_P(Contained, NeitherHasANetworkOrTheUsersSockets) {
  const support::TemporaryFolder elsewhere;
  const Path theirs = elsewhere.path() / "theirs";
  const Listener listener(SOCK_STREAM, theirs);
  permissions(elsewhere.path(), fs::perms::all);
  permissions(theirs, fs::perms::all);
  write("reach.py",
        fmt::format(
            "from socket import *\n"
            "for attempt in (socket, lambda: socket(AF_UNIX).connect('{}')):\n"
            "    try: attempt(); print('reached')\n"
            "    except OSError: print('denied')\n",
            theirs.string()));
  EXPECT_EQ(execute({"/usr/bin/python3", path("reach.py")}).out,
            "reached\nreached\n");
  const bool enforced =
      has_views() || sandbox::landlock_abi() >= sandbox::kUnixSocketAbi;
  // The hosting runtime would give it a socket that is not the kernel's.
  EXPECT_THAT(
      outputs("env -u LD_PRELOAD /usr/bin/python3 reach.py"),
      testing::ElementsAre("denied\ndenied\n", enforced ? "denied\ndenied\n"
                                                        : "denied\nreached\n"));
}

TEST_P(Contained, NoSocketThatItIsGivenLeadsToTheUsersListeners) {
  const Listener tcp(SOCK_STREAM);
  const support::Fd client = tcp.new_client();
  ASSERT_EQ(tcp.contact(client.get()), 0);
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ASSERT_EQ(
      getpeername(client.get(), reinterpret_cast<sockaddr*>(&address), &size),
      0);
  const support::TemporaryFolder elsewhere;
  const Path theirs = elsewhere.path() / "theirs";
  const Listener local(SOCK_STREAM, theirs);
  permissions(elsewhere.path(), fs::perms::all);
  permissions(theirs, fs::perms::all);
  write("reach.py",
        fmt::format(
            "from socket import *\n"
            "for kind, to in ((AF_INET, ('127.0.0.1', {})), (AF_UNIX, '{}')):\n"
            "    try: socket(kind).connect(to); print('reached')\n"
            "    except OSError: print('denied')\n",
            ntohs(address.sin_port), theirs.string()));
  EXPECT_EQ(execute({"/usr/bin/python3", path("reach.py")}).out,
            "reached\nreached\n");
  EXPECT_EQ(outputs("/usr/bin/python3 reach.py")[0], "denied\ndenied\n");
}

/// As SPDK: the socket comes only after an RPC, from a script whose modules are
/// beside it and in a package further off.
TEST_P(Contained, SetupReachesItsBackendAndItsOwnModules) {
  create_directory(path("sockets"));
  write("serve.py",
        "import socket, sys\n"
        "rpc = socket.socket(socket.AF_UNIX)\n"
        "rpc.bind(sys.argv[1])\n"
        "rpc.listen()\n"
        "assert rpc.accept()[0].recv(9) == b'go'\n");
  write_script("scripts/rpc.py",
               "#!/usr/bin/env python3\n"
               "import os, sys\n"
               "sys.path.append(os.path.dirname(__file__) + '/../python')\n"
               "import words\n"
               "from kit.rpc import client\n"
               "assert os.system('cat scripts/notes || cat scripts/other.py')\n"
               "client.send(sys.argv[1], words.GO)\n");
  write("scripts/words.py", "from letters import G\nGO = G + b'o'\n");
  write("scripts/letters.py", "G = b'g'\n");
  write("scripts/notes", kPrecious);
  write("scripts/other.py", kPrecious);
  write("python/kit/__init__.py", "");
  write("python/kit/rpc/client.py",
        "import socket\n"
        "def send(path, text):\n"
        "    rpc = socket.socket(socket.AF_UNIX)\n"
        "    rpc.connect(path)\n"
        "    rpc.send(text)\n");
  // The second time, it meets whatever the first has left.
  for (int time = 0; time < 2; ++time) {
    const Result result =
        run("/usr/bin/python3 serve.py sockets/rpc && ./backend blk.sock",
            {"--setup", "scripts/rpc.py sockets/rpc"});
    EXPECT_EQ(result.code, 0) << result.err;
  }
}

TEST_P(Contained, ABackendMayConnectToItsOwnSocket) {
  copy_program(kTerseBackend, "terse");
  const Result result = run("./terse blk.sock rpc");
  if (has_views()) {
    EXPECT_EQ(result.code, 0) << result.err;
  } else {
    EXPECT_THAT(result.err, HasSubstr("configure it with --setup"));
  }
}

TEST_P(Contained, ABackendMayShutItselfInACopyOfItsSharedFolder) {
  copy_program(kTerseBackend, "terse");
  write("share/note", "abc");
  // It appends to the file and reads it back.
  write("input.txt",
        "ringside virtio 1\nchain queue=1\n readable length=4 data=6a\n"
        " writable length=8\n");
  const auto serve = [&](const std::string& options) {
    return run("./terse blk.sock once --shared-dir " + options, {"--json"}, {},
               "vhost-user-fs");
  };
  if (!has_views()) {
    EXPECT_THAT(serve("share namespace").err,
                HasSubstr("Turn its sandbox off"));
    return;
  }
  for (const char* options : {"share namespace", "share chroot"}) {
    const Result result = serve(options);
    EXPECT_THAT(result.out, HasSubstr("61626321")) << result.err;
  }
  EXPECT_EQ(read(path("share/note")), "abc");

  // The first process of a PID namespace has the number 1 in its own signals.
  write("input.txt",
        "ringside virtio 1\nchain queue=1\n readable length=4 data=67\n");
  EXPECT_THAT(serve("share namespace").out, HasSubstr("SIGABRT in "));
}

TEST_P(Contained, AFolderThatHoldsMoreThanAShareIsNotCopied) {
  write("out", "");
  const auto found_with = [&](const std::string& option, const char* type) {
    const Result result =
        run(": " + option + "; grep -rh preciou[s] . >out; false",
            {"--allow", "out"}, {}, type);
    return read(path("out")) + result.err;
  };
  for (const char* option : {"--shared-dir .", "--shared-dir=src/.."}) {
    EXPECT_THAT(found_with(option, "vhost-user-fs"),
                AllOf(Not(HasSubstr(kPrecious)), HasSubstr("Not copied")));
  }
  EXPECT_THAT(found_with("--log-dir src", "vhost-user-fs"),
              Not(HasSubstr(kPrecious)));
  EXPECT_THAT(found_with("--shared-dir src", "vhost-user-blk"),
              Not(HasSubstr(kPrecious)));
  if (has_views()) {
    EXPECT_THAT(found_with("-o source=src", "vhost-user-fs"),
                HasSubstr(kPrecious));
  }
}

TEST_P(Contained, WhatIsAtTheSocketsPathStays) {
  write("blk.sock", kPrecious);
  expect_error(run("rm blk.sock; ./backend blk.sock"), 2, "no socket");
  EXPECT_EQ(read(path("blk.sock")), kPrecious);
  remove(path("blk.sock"));

  // One that does not listen yet refuses connections, as a dead one does.
  const support::Fd live(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX};
  path("blk.sock").native().copy(address.sun_path, sizeof address.sun_path - 1);
  const auto* name = reinterpret_cast<const sockaddr*>(&address);
  ASSERT_EQ(bind(live.get(), name, sizeof address), 0);
  EXPECT_EQ(run("./backend blk.sock").code, has_views() ? 0 : 3);
  ASSERT_EQ(listen(live.get(), 1), 0);
  const support::Fd client(::socket(AF_UNIX, SOCK_STREAM, 0));
  ASSERT_EQ(connect(client.get(), name, sizeof address), 0);
  pollfd called{live.get(), POLLIN, 0};
  EXPECT_EQ(poll(&called, 1, 0), 1);
}

TEST_P(Contained, MemoryIsLimitedFromTheStartForAllProcessesTogether) {
  // Each is under the limit, and one has left its parent and its group.
  write("hog.py",
        "import time\nheld = b'x' * (60 << 20)\nprint(flush=True)\n"
        "time.sleep(99)\n");
  const std::string hogs =
      "{ (setsid /usr/bin/python3 hog.py &); /usr/bin/python3 hog.py & } | "
      "head -n 2; ";
  const Result refused =
      run(hogs + "./backend blk.sock", {"--memory-limit", "100M"});
  EXPECT_EQ(refused.code, 3);
  EXPECT_THAT(
      refused.err,
      HasSubstr("the backend used more than 100 MiB of memory as it started"));
  EXPECT_EQ(run(hogs + "./backend blk.sock", {"--memory-limit", "200M"}).code,
            0);
  EXPECT_THAT(run("./backend blk.sock",
                  {"--memory-limit", "100M", "--setup", hogs + "sleep 9"})
                  .err,
              HasSubstr("--setup used more than 100 MiB"));
}

using VhostLimits = RoutedTest;
INSTANTIATE_TEST_SUITE_P(Vhost, VhostLimits, kHostedAndLive, name_of_route);

TEST_P(VhostLimits, PassingTheMemoryLimitInARunIsAFinding) {
  // Each line of the backend's log then takes 100 MiB, for a moment.
  const Path source = write("greedy.c", R"(
#include <stdlib.h>
#include <string.h>
size_t fwrite(const void* data, size_t size, size_t count, void* file) {
  free(memset(malloc(100 << 20), 1, 100 << 20));
  return count;
})");
  const Path library = path("greedy.so");
  ASSERT_EQ(execute({kClang, "-w", "-fno-builtin", "-shared", "-fPIC", source,
                     "-o", library})
                .code,
            0);
  const Words target = spawn(fmt::format(
      "LD_PRELOAD={} {} {}", library.string(), kBackend.string(), socket()));
  const Words limit = {"--memory-limit", "80M"};
  EXPECT_EQ(run_one(target + limit + Words{script(request(8))})["outcome"],
            "ok");
  const Words logged = {script("chain queue=0\n writable length=1\n")};
  EXPECT_NE(run_one(target + logged)["outcome"], "crash");
  const Json result = run_one(target + limit + logged);
  EXPECT_EQ(result["outcome"], "crash");
  EXPECT_EQ(result["title"], "used more than 80 MiB of memory");
}

using AttachedLimits = BackendTest;

TEST_F(AttachedLimits, AStaleCoverageIdIsRefusedAndItsSegmentKept) {
  const Segment unrelated;
  std::fill_n(unrelated.bytes, Segment::kSize, 7);
  start_by_hand({});
  const Result result = ringside(
      Words{"run"} + attached() +
      Words{"--coverage-shm", std::to_string(unrelated.id), script("")});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("has not attached this segment"));
  EXPECT_EQ(std::count(unrelated.bytes, unrelated.bytes + Segment::kSize, 7),
            Segment::kSize);
}

}  // namespace
}  // namespace ringside::system_test
