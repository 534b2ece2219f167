#include <fmt/core.h>

#include <regex>

#include "proxy/text.h"
#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using std::filesystem::perms;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

std::string output_of(const Result& result) {
  if (result.code != 0) {
    throw std::runtime_error(result.out + result.err);
  }
  return result.out;
}

Words lines_of(const std::string& text) {
  const auto lines = proxy::split_lines(text);
  return {lines.begin(), lines.end()};
}

/// The Debian package, unpacked under a folder that anybody may read.
struct Package {
  Package() {
    permissions(root.path(), perms::others_read | perms::others_exec,
                std::filesystem::perm_options::add);
    file = proxy::trim(output_of(
        execute({kSource / "scripts/package", "--no-build", "-o", root.path()},
                {{"DPKG_DEB_COMPRESSOR_TYPE", "none"}})));
    output_of(execute({"dpkg-deb", "--extract", file, root.path()}));
  }

  support::TemporaryFolder root;
  Path prefix = root.path() / "usr";
  Path file;
};

const Package& package() {
  static const Package unpacked;
  return unpacked;
}

/// Commands run in the test's folder, as a user who has no privilege, no
/// checkout and no build cache.
class Installed : public SystemTest {
 protected:
  Installed() { permissions(path(""), perms::all); }

  [[nodiscard]] Result user(const Words& command) const {
    const Path cache = canonical(kBuild / "qemu/base").parent_path();
    return execute(
        Words{
            kSource / "tests/system/install/as-user", cache, kBuild, kSource,
            "--", "env", "-i", "-C", path(""), "HOME=" + path("").string(),
            fmt::format("PATH={}/bin:/usr/bin:/bin", prefix_.string()),
            fmt::format("PKG_CONFIG_PATH={}/lib/pkgconfig", prefix_.string())} +
        command);
  }

  [[nodiscard]] std::string shell(const std::string& script) const {
    return output_of(user({"bash", "-c", script, "bash", prefix_}));
  }

  [[nodiscard]] Json report(const Words& command) const {
    const Result result = user(Words{command[0], command[1], "--json"} +
                               Words(command.begin() + 2, command.end()));
    EXPECT_LE(result.code, 1) << result.err;
    return result.json();
  }

  [[nodiscard]] Json campaign(const Words& target, unsigned executions,
                              const std::string& program = "ringside") const {
    Json summary = report(Words{program, "fuzz", "-o", "out", "--seed", "1",
                                "--executions", std::to_string(executions)} +
                          target);
    EXPECT_GT(summary.at("corpus"), 1);
    return summary;
  }

  [[nodiscard]] Words completions(const std::string& line) const {
    return lines_of(shell(fmt::format(
        R"(. "$1"/share/bash-completion/completions/ringside
           COMP_WORDS=(ringside {}) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
           _ringside ringside "${{COMP_WORDS[-1]}}"
           printf '%s\n' "${{COMPREPLY[@]}}")",
        line)));
  }

  const Path prefix_ = package().prefix;
  const Path data_ = prefix_ / "share/ringside";
};

TEST_F(Installed, TheUserHasNoPrivilegeAndNoCheckout) {
  EXPECT_EQ(shell("id -u; grep CapEff /proc/self/status"),
            "65534\nCapEff:\t0000000000000000\n");
  EXPECT_NE(user({"ls", kRingside}).code, 0);
  EXPECT_NE(user({"ls", canonical(kBuild / "qemu/x86_64.so")}).code, 0);
}

TEST_F(Installed, ThePackageNamesWhatItNeeds) {
  const std::string depends =
      output_of(execute({"dpkg-deb", "--field", package().file, "Depends"}));
  for (const char* name :
       {"afl++", "llvm-", "seabios", "libpixman-1-0", "libyaml-cpp"}) {
    EXPECT_THAT(depends, HasSubstr(name));
  }
  EXPECT_THAT(read(prefix_ / "share/doc/ringside/copyright"), HasSubstr("GPL"));
  EXPECT_THAT(
      shell("ringside --version"),
      testing::MatchesRegex("ringside " RINGSIDE_VERSION
                            "\nQEMU 10\\.0\\.[0-9]+\nAFL\\+\\+ 4\\..+"));
  EXPECT_EQ(report({"ringside", "doctor"}).at("ok"), true);
}

TEST_F(Installed, FuzzesADeviceWithSanitizersAndMeasuresItsCoverage) {
  (void)campaign({"virtio-blk", "--sanitize"}, 500);
  const Json files =
      report({"ringside", "cov", "out", "--lcov", "lcov"}).at("files");
  EXPECT_GT(files.at("hw/block/virtio-blk.c").at("branches").at(0), 100);
  std::size_t sources = 0;
  for (const std::string& line : lines_of(read(path("lcov")))) {
    if (line.starts_with("SF:")) {
      ++sources;
      EXPECT_EQ(user({"test", "-s", line.substr(3)}).code, 0) << line;
    }
  }
  EXPECT_EQ(sources, files.size());
}

TEST_F(Installed, ExplainsAKnownBugWithItsBacktrace) {
  const Words search = {"virtio-blk", "--known-bugs", "--until-finding",
                        "--no-sanitizer-pass"};
  const Path input =
      campaign(search, 1'000'000).at("findings").at(0).at("input");
  EXPECT_THAT(user({"ringside", "run", input.parent_path()}).out,
              testing::ContainsRegex("hw/[a-z/-]+\\.c:[0-9]+"));
}

TEST_F(Installed, FuzzesASampleImage) {
  (void)campaign({data_ / "samples/serial_parser.elf"}, 2000);
  EXPECT_GT(report({"ringside", "cov", "out"}).at("blocks"), 30);
}

TEST_F(Installed, FuzzesAProgram) {
  permissions(write("seed", "<a b='c'>d</a>"), perms::all);
  EXPECT_GT(campaign({"process", "-i", "seed", "--", "xmllint", "@@"}, 500)
                .at("edges"),
            100);
}

TEST_F(Installed, HostsABackend) {
  for (const char* name : {"backend", "libbackend.so"}) {
    copy_file(kBuild / "tests/vhost" / name, path(name));
  }
  // The live route would say why the backend is not hosted.
  EXPECT_EQ(campaign({"vhost-user-blk", "--socket", "{dir}/s", "--spawn",
                      "./backend {dir}/s"},
                     2000)
                .at("note"),
            "");
}

TEST_F(Installed, SaysHowToGetWhatItLacks) {
  expect_error(user({"ringside", "fuzz", "virtio-blk", "--planted-bugs"}), 3,
               "'scripts/build --flavour x86_64+planted-bugs' in a checkout");
  expect_error(
      user({"ringside", "fuzz", "pci", "--qemu-args", "-device rocker"}), 2,
      "'scripts/build --device rocker' in a checkout");
}

TEST_F(Installed, TheManPageHasEveryCommandAndOption) {
  const Result page = user({"env", "MANWIDTH=1000", "man", "--warnings", "-l",
                            prefix_ / "share/man/man1/ringside.1.gz"});
  EXPECT_EQ(page.err, "");
  const Words commands = completions("''");
  EXPECT_THAT(commands, IsSupersetOf({"fuzz", "debug", "doctor"}));
  const std::regex flag("--[a-z-]+");
  for (const std::string& command : commands) {
    EXPECT_THAT(page.out, HasSubstr("ringside " + command));
    const std::string help = ringside({command, "--help"}).out;
    for (std::sregex_iterator found(help.begin(), help.end(), flag), end;
         found != end; ++found) {
      EXPECT_NE(page.out.find(found->str()), page.out.npos) << found->str();
    }
  }
  EXPECT_THAT(page.out, Not(HasSubstr("--planted-bugs")));
}

TEST_F(Installed, BashCompletesCommandsOptionsTargetsAndFiles) {
  write("virtio-notes", "");
  EXPECT_THAT(completions("mini"), ElementsAre("minimize"));
  EXPECT_THAT(completions("''"), Not(Contains("worker")));
  EXPECT_THAT(completions("fuzz --until"), ElementsAre("--until-finding"));
  EXPECT_THAT(completions("fuzz --time 1m --json virtio-n"),
              ElementsAre("virtio-notes", "virtio-net"));
  EXPECT_THAT(completions("run virtio-blk virtio-n"),
              ElementsAre("virtio-notes"));
  EXPECT_THAT(completions("export --format ''"),
              ElementsAre("qtest", "report", "c", "dump", "pcap"));
  EXPECT_THAT(completions("export --format = q"), ElementsAre("qtest"));
}

TEST_F(Installed, TheExampleBuildsAndItsCampaignFindsBothBugs) {
  const Path example = data_ / "examples/stack_machine.cc";
  EXPECT_LT(lines_of(read(example)).size(), 100);
  // With every public header, so that none needs one that is not installed.
  (void)shell(R"(g++ -std=c++20 "$1"/share/ringside/examples/stack_machine.cc \
      $(find "$1"/include/ringside -type f -printf '-include %P ') \
      -o machine $(pkg-config --cflags --libs ringside))");
  const Json findings =
      campaign({"stack-machine"}, 200'000, "./machine").at("findings");
  ASSERT_THAT(each(findings, "title"), testing::UnorderedElementsAre(
                                           "division by zero", "endless loop"));
  for (const Json& finding : findings) {
    const Path input = finding.at("input");
    EXPECT_LE(read(input).size(), 8) << read(input);
    EXPECT_EQ(report({"./machine", "run", input.parent_path()}).at("outcome"),
              finding.at("kind"));
  }
  EXPECT_EQ(report({"./machine", "cov", "out"}).at("blocks"), 5);
  expect_error(user({"ringside", "cov", "out"}), 2, "the program that made it");
}

}  // namespace
}  // namespace ringside::system_test
