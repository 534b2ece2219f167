#include "harness/kinds/vhost/containment.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "harness/sandbox/system_paths.h"
#include "proxy/error.h"

namespace ringside::vhost {
namespace {

using support::Path;

constexpr std::string_view kSystemPrograms =
    "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
/// Public files that the C library and a shell's usual tools consult.
constexpr const char* kPublicFiles[] = {"/etc/alternatives", "/etc/passwd",
                                        "/etc/group", "/etc/nsswitch.conf"};

std::string users(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// Without the user's, another build than theirs might be fuzzed.
SearchPaths backends_paths() {
  const std::string own = users("PATH");
  return {own.empty() ? std::string(kSystemPrograms) : own,
          users("LD_LIBRARY_PATH")};
}

/// The system's tools come first: an interpreter in the user's home needs the
/// rest of its installation.
SearchPaths setups_paths() {
  SearchPaths paths = backends_paths();
  paths.programs = fmt::format("{}:{}", kSystemPrograms, paths.programs);
  return paths;
}

/// Without links, unless `path` does not exist.
Path real(const Path& path) {
  std::error_code error;
  const Path found = canonical(path, error);
  return error ? path : found;
}

std::vector<Path> granted(const std::vector<Path>& paths, const Path& folder) {
  std::vector<Path> all;
  for (const Path& path : paths) {
    std::error_code error;
    std::ignore = canonical(all.emplace_back(folder / path), error);
    if (error) {
      throw proxy::UserError(all.back(), "",
                             "cannot allow access: " + error.message());
    }
  }
  return all;
}

bool is_under(const Path& path, std::vector<Path> folders) {
  for (Path& folder : folders) {
    folder = real(folder);
  }
  return sandbox::is_within(real(path), folders);
}

bool is_systems(const Path& path) {
  return is_under(path, {std::begin(sandbox::kSystemPaths),
                         std::end(sandbox::kSystemPaths)});
}

/// Whether it holds far more than a user would mean to give a backend. A word
/// such as "." or "$DIR/" can come to name one by mistake.
bool is_broad(const Path& folder, const Path& current) {
  const Path place = real(folder);
  std::vector<Path> inside = {current, "/var/tmp", "/dev/shm"};
  inside.emplace_back(users("HOME"));
  if (const passwd* user = getpwuid(getuid())) {
    inside.emplace_back(user->pw_dir);
  }
  return place.parent_path() == place.root_path() ||
         place.parent_path() == "/home" ||
         std::ranges::any_of(inside, [&](const Path& path) {
           return sandbox::is_within(real(path), {place});
         });
}

std::uint64_t space_taken(const Path& file) {
  struct stat status{};
  stat(file.c_str(), &status);
  return static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE;
}

std::string listed(const std::vector<Path>& paths) {
  std::string text;
  for (const Path& path : paths) {
    text += (text.empty() ? "" : ", ") + path.lexically_normal().string();
  }
  return text;
}

}  // namespace

Containment::Containment(Settings settings, Path scratch)
    : settings_(std::move(settings)), scratch_(std::move(scratch)) {
  add_needs(needs_, settings_.spawn, settings_.folder, backends_paths());
  add_needs(needs_, settings_.setup, settings_.folder, setups_paths());
  socket_folders_ = {Path(settings_.socket).parent_path()};
  for (const Path& socket : needs_.sockets) {
    if (!is_systems(socket.parent_path())) {
      socket_folders_.push_back(socket.parent_path());
    }
  }
  plan_layout();
  if (settings_.type.name == "fs") {
    plan_shared_folders();
  }
}

void Containment::plan_shared_folders() {
  for (const Path& folder : needs_.shared) {
    if (!is_systems(folder)) {
      (is_broad(folder, settings_.folder) ? too_broad_ : layout_.copied_folders)
          .push_back(folder);
    }
  }
}

void Containment::plan_layout() {
  layout_ = {.writable = granted(settings_.allow, settings_.folder),
             .readable = granted(settings_.read, settings_.folder),
             .folders = socket_folders_,
             .capacity = settings_.memory_limit};
  layout_.readable.insert(layout_.readable.end(), needs_.code.begin(),
                          needs_.code.end());
  std::copy_if(std::begin(kPublicFiles), std::end(kPublicFiles),
               std::back_inserter(layout_.readable),
               [](const Path& path) { return exists(path); });
  layout_.folders.insert(layout_.folders.end(), {settings_.folder, scratch_});
  std::remove_copy_if(needs_.folders.begin(), needs_.folders.end(),
                      std::back_inserter(layout_.folders), is_systems);
  std::uint64_t room = layout_.capacity;
  for (const Path& file : needs_.data) {
    const std::uint64_t size = space_taken(file);
    if (is_under(file, layout_.writable)) {
      // The way to it may lead through links that are outside the grant.
      layout_.readable.push_back(file);
    } else if (size <= room) {
      room -= size;
      layout_.copied.push_back(file);
    } else {
      layout_.readable.push_back(file);
      too_large_.push_back(file);
    }
  }
}

void Containment::renew() {
  view_.reset();
  view_ = sandbox::View::make(layout_);
}

Program::Launch Containment::launch(const std::string& command,
                                    const SearchPaths& paths,
                                    sandbox::Role role) const {
  const std::string home = view_ ? "/tmp" : scratch_.string();
  Program::Launch launch{
      .arguments = {"/bin/sh", "-c", command},
      .environment = {{"PATH", paths.programs},
                      {"LANG", "C.UTF-8"},
                      {"HOME", home},
                      {"TMPDIR", home},
                      // Where DPDK looks for a place for its runtime folder.
                      {"RUNTIME_DIRECTORY", home},
                      {"XDG_RUNTIME_DIR", home}},
      .folder = settings_.folder,
      .view = view_.get(),
      // In a view, the mounts say what can be read and what can change.
      .policy = {.writable = {"/"},
                 .memory_limit = settings_.memory_limit,
                 .readable = std::vector<Path>(),
                 .role = role}};
  if (!paths.libraries.empty()) {
    launch.environment["LD_LIBRARY_PATH"] = paths.libraries;
  }
  if (!view_) {
    sandbox::Policy& policy = launch.policy;
    policy.writable = layout_.writable;
    policy.writable.push_back(scratch_);
    policy.readable = layout_.readable;
    policy.readable->insert(policy.readable->end(), layout_.copied.begin(),
                            layout_.copied.end());
    policy.readable->insert(policy.readable->end(),
                            layout_.copied_folders.begin(),
                            layout_.copied_folders.end());
    policy.socket_folders = socket_folders_;
  }
  return launch;
}

Program::Launch Containment::backend() const {
  Program::Launch server =
      launch(settings_.spawn, backends_paths(), sandbox::Role::kServer);
  if (const sandbox::View* nested = view_ ? view_->nested() : nullptr) {
    server.view = nested;
    server.policy.role = sandbox::Role::kNested;
  }
  return server;
}

Program::Launch Containment::setup() const {
  return launch(settings_.setup, setups_paths(), sandbox::Role::kClient);
}

support::Fd Containment::find_socket() const {
  return view_ ? view_->find(settings_.socket)
               : support::Fd(open(settings_.socket.c_str(),
                                  O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

bool Containment::is_users(const Path& socket) const {
  return !view_ || is_under(socket.parent_path(), layout_.writable);
}

std::string Containment::advice() const {
  std::string text =
      "It has only the files that its commands name, and no devices; --read "
      "PATH and --allow PATH give it more.";
  if (!too_large_.empty()) {
    text += fmt::format(
        "\nToo large to copy within --memory-limit, and so read-only: {}. "
        "Raise the limit, or --allow a copy that you can lose.",
        listed(too_large_));
  }
  if (!too_broad_.empty()) {
    text += fmt::format(
        "\nNot copied, since more than a share is in there: {}. Share a folder "
        "of its own.",
        listed(too_broad_));
  }
  if (!view_ || view_->nested() == nullptr) {
    text +=
        "\nWithout user namespaces it can neither sandbox itself nor connect "
        "to a socket, even its own. Turn its sandbox off, and configure it "
        "with --setup.";
  }
  if (!view_) {
    text +=
        "\nThis kernel allows you no private view (user and mount namespaces), "
        "so it can write only to --allow paths, and there for good. DPDK and "
        "SPDK may need --allow for their sockets' folder, /dev/hugepages, "
        "/dev/shm or /var/tmp.";
    if (!layout_.copied.empty()) {
      text += fmt::format(" These need --allow to be written: {}.",
                          listed(layout_.copied));
    }
  }
  return text;
}

}  // namespace ringside::vhost
