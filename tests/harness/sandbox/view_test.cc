#include "harness/sandbox/view.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/harness/sandbox/fixture.h"

namespace ringside::sandbox {
namespace {

using support::Fd;
using support::Path;

int open_in_view(const Path& path, int flags) {
  return error_of(open(path.c_str(), flags, 0600));
}

std::string text_of(const Path& file) {
  return support::read_text_file(file, 100);
}

/// By user.
class InView : public testing::TestWithParam<uid_t> {
 protected:
  static int inside(const Layout& layout, const std::function<int()>& body) {
    return in_child([&] {
      switch_to(GetParam());
      const auto view = View::make(layout);
      require(view != nullptr, "making namespaces");
      view->join();
      enter({.writable = {"/"}, .role = Role::kClient});
      return body();
    });
  }

  World world_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Sandbox, InView,
                         testing::ValuesIn(getuid() == 0
                                               ? std::vector{getuid(), kNobody}
                                               : std::vector{getuid()}),
                         [](const auto& test) {
                           return "Uid" + std::to_string(test.param);
                         });

TEST_P(InView, WhatIsNotGivenIsNotThere) {
  const Layout layout{.folders = {world_.root}};
  EXPECT_EQ(
      inside(layout, [&] { return open_in_view(world_.canary, O_RDONLY); }),
      ENOENT);
  EXPECT_EQ(inside(layout, [&] { return world_.unix_stream.contact(); }),
            ENOENT);
  EXPECT_EQ(inside(layout, [&] { return world_.abstract.contact(); }),
            ECONNREFUSED);
  EXPECT_EQ(inside(layout, [&] { return world_.tcp.contact(); }), EPERM);
}

TEST_P(InView, ACopyIsChangedAndTheFileIsNot) {
  const std::string before = world_.fingerprint();
  const Path link = world_.scratch / "link";
  create_symlink("../canary", link);
  EXPECT_EQ(inside({.copied = {link}},
                   [&] {
                     std::ofstream(link, std::ios::app) << " too";
                     require(text_of(world_.canary) == "alive too", "reading");
                     return error_of(unlink(world_.canary.c_str()));
                   }),
            0);
  EXPECT_EQ(world_.fingerprint(), before);
}

TEST_P(InView, ALargeFileWithHolesIsCopiedIntoLittleRoom) {
  constexpr off_t kSize = off_t{8} << 30;
  const Fd disk(open(world_.allowed_file.c_str(), O_WRONLY));
  ASSERT_EQ(pwrite(disk.get(), "x", 1, kSize / 2), 1);
  ASSERT_EQ(ftruncate(disk.get(), kSize), 0);
  EXPECT_EQ(inside({.copied = {world_.allowed_file}},
                   [&] {
                     const Fd copy(open(world_.allowed_file.c_str(), O_RDONLY));
                     char byte = 0;
                     require(pread(copy.get(), &byte, 1, kSize / 2) == 1 &&
                                 lseek(copy.get(), 0, SEEK_END) == kSize,
                             "reading");
                     return int{byte};
                   }),
            'x');
}

TEST_P(InView, AReadableFolderCanHoldAWritableOneAndNewFiles) {
  const std::string before = world_.fingerprint();
  const Layout layout{.writable = {world_.allowed_folder},
                      .readable = {world_.root},
                      .folders = {world_.root}};
  const auto opening = [&](const Path& path, int flags) {
    return inside(layout, [&] { return open_in_view(path, flags); });
  };
  EXPECT_EQ(opening(world_.canary, O_RDONLY), 0);
  EXPECT_EQ(opening(world_.canary, O_WRONLY), EROFS);
  EXPECT_EQ(opening(world_.scratch / "new", O_CREAT), EROFS);
  EXPECT_EQ(opening(world_.root / "new", O_CREAT), 0);
  EXPECT_EQ(opening(world_.allowed_folder / "new", O_CREAT), 0);
  EXPECT_TRUE(exists(world_.allowed_folder / "new"));
  EXPECT_EQ(world_.fingerprint(), before);
}

TEST_P(InView, WhatIsWrittenIsLimited) {
  EXPECT_EQ(inside({.capacity = 1 << 20},
                   [] {
                     const Fd file(open("/tmp/big", O_WRONLY | O_CREAT, 0600));
                     return posix_fallocate(file.get(), 0, 2 << 20);
                   }),
            ENOSPC);
}

TEST_P(InView, NoLinkLeadsTheOwnerOut) {
  EXPECT_EQ(in_child([&] {
              switch_to(GetParam());
              const auto view = View::make({});
              in_child([&] {
                view->join();
                return symlink(world_.canary.c_str(), "/tmp/out") |
                       symlink("/dev/null", "/tmp/in");
              });
              return view->find("/tmp/in") && !view->find("/tmp/out") ? 0 : 1;
            }),
            0);
}

}  // namespace
}  // namespace ringside::sandbox
