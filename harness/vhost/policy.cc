#include "harness/vhost/policy.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "harness/support/process.h"
#include "proxy/text.h"

namespace ringside::vhost {
namespace {

using support::Path;

/// Where DPDK and SPDK keep locks, sockets and shared memory without being
/// told to.
constexpr const char* kDpdkFolders[] = {"/dev/hugepages", "/dev/shm",
                                        "/var/tmp"};

/// Every word that may be a path, as in "driver=file,filename=disk.img".
std::vector<std::string> words_in(std::string command) {
  std::replace_if(
      command.begin(), command.end(),
      [](char c) {
        return std::string_view(",=:;&|<>(){}").find(c) !=
               std::string_view::npos;
      },
      '\n');
  // A path with spaces is in quotes.
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : command) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (c == '\n' || (c == ' ' && quote == 0)) {
      words.emplace_back();
    } else if (c != '"') {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

std::vector<Path> libraries_of(const Path& program) {
  const std::string listing = support::capture({{"ldd", program}}).out;
  std::vector<Path> libraries;
  for (const std::string_view line : proxy::split_lines(listing)) {
    const std::size_t start = line.find('/');
    if (start != line.npos) {
      libraries.emplace_back(line.substr(start, line.rfind(" (") - start));
    }
  }
  std::erase_if(libraries, [](const Path& path) { return !exists(path); });
  return libraries;
}

bool uses_dpdk(const Path& program) {
  return support::capture({{"grep", "-qF", "rte_eal", program}}).status == 0;
}

Path dpdk_runtime_folder() {
  const char* own = std::getenv("XDG_RUNTIME_DIR");
  const char* parent = getuid() == 0 ? "/run" : own != nullptr ? own : "/tmp";
  return Path(parent) / "dpdk";
}

/// True if it uses DPDK.
bool add_program(sandbox::Policy& policy, const Path& program) {
  bool dpdk = uses_dpdk(program);
  policy.readable->push_back(program);
  for (const Path& library : libraries_of(program)) {
    policy.readable->push_back(library);
    dpdk |= library.filename().string().starts_with("librte_eal");
  }
  return dpdk;
}

}  // namespace

sandbox::Policy backend_policy(const Settings& settings) {
  sandbox::Policy policy{.readable = std::vector<Path>(),
                         .role = sandbox::Role::kServer};
  std::error_code ignored;
  for (const Path& path : settings.allow) {
    policy.writable.push_back(settings.folder / path);
  }
  policy.socket_folders = {Path(settings.socket).parent_path()};
  bool dpdk = false;
  bool libraries_follow = false;
  for (const std::string& word : words_in(settings.spawn)) {
    const bool bare = word.find('/') == word.npos;
    const Path path = settings.folder / word;
    const auto installed = bare ? support::find_program(word) : std::nullopt;
    if (installed && is_regular_file(*installed, ignored)) {
      dpdk |= add_program(policy, *installed);
    }
    libraries_follow = word == "LD_LIBRARY_PATH" ||
                       (libraries_follow && is_directory(path, ignored));
    if (is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) {
      dpdk |= add_program(policy, path);
    } else if (is_socket(path, ignored) || !exists(path, ignored)) {
      // Perhaps a further socket, such as one for RPC.
      if (!bare && is_directory(path.parent_path(), ignored)) {
        policy.socket_folders.push_back(path.parent_path());
      }
    } else if (libraries_follow) {
      policy.readable->push_back(path);
    } else if (!bare || !is_directory(path, ignored) || word == ".") {
      policy.writable.push_back(path);
    }
  }
  // A backend that is set up by RPC learns of its disks that way.
  for (const std::string& word : words_in(settings.setup)) {
    const Path path = settings.folder / word;
    if ((is_regular_file(path, ignored) || is_block_file(path, ignored)) &&
        access(path.c_str(), X_OK) != 0) {
      policy.writable.push_back(path);
    }
  }
  if (dpdk) {
    // SPDK keeps a lock file beside its RPC socket.
    std::vector<Path> folders = policy.socket_folders;
    folders.insert(folders.end(), std::begin(kDpdkFolders),
                   std::end(kDpdkFolders));
    create_directory(folders.emplace_back(dpdk_runtime_folder()), ignored);
    std::copy_if(folders.begin(), folders.end(),
                 std::back_inserter(policy.writable),
                 [&](const Path& folder) { return exists(folder, ignored); });
  }
  return policy;
}

}  // namespace ringside::vhost
