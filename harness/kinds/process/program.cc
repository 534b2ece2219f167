#include "harness/kinds/process/program.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "harness/native/elf_file.h"
#include "proxy/error.h"

namespace ringside::process {
namespace {

using native::ElfFile;
using support::Path;

/// Public files that the C library and common ones consult.
constexpr const char* kPublicFiles[] = {
    "/etc/passwd", "/etc/group",           "/etc/nsswitch.conf", "/etc/hosts",
    "/etc/xml",    "/etc/ssl/openssl.cnf", "/etc/services",      "/etc/fonts",
    "/etc/magic",  "/etc/locale.alias",    "/etc/mime.types"};

/// `list` has colons between folders.
void add_folders(std::string_view list, const Path& origin,
                 std::vector<Path>& paths) {
  while (!list.empty()) {
    std::string folder(list.substr(0, list.find(':')));
    list.remove_prefix(std::min(folder.size() + 1, list.size()));
    for (const std::string_view mark : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(mark)) {
        folder.replace(0, mark.size(), origin);
      }
    }
    paths.emplace_back(folder);
  }
}

void add_run_paths(const Path& file, std::vector<Path>& paths) {
  const ElfFile elf(file);
  const ElfFile::Section dynamic = elf.section(".dynamic");
  for (std::size_t at = 0; at + sizeof(Elf64_Dyn) <= dynamic.bytes.size();
       at += sizeof(Elf64_Dyn)) {
    const std::uint64_t tag = proxy::load_le(dynamic.bytes.subspan(at, 8));
    const char* list =
        tag == DT_RUNPATH || tag == DT_RPATH
            ? elf_strptr(elf.get(), dynamic.header.sh_link,
                         proxy::load_le(dynamic.bytes.subspan(at + 8, 8)))
            : nullptr;
    add_folders(list != nullptr ? list : "", file.parent_path(), paths);
  }
}

/// Whether a prefix may hold a person's own files among its programs'.
bool is_in_a_home(const Path& prefix) {
  std::vector<Path> homes = {"/home", "/root", "/var/home"};
  const passwd* user = getpwuid(getuid());
  for (const char* home : {static_cast<const char*>(std::getenv("HOME")),
                           user != nullptr ? user->pw_dir : "/"}) {
    if (std::error_code ignored; home != nullptr && Path(home).has_filename()) {
      homes.push_back(weakly_canonical(Path(home), ignored));
    }
  }
  const auto holds_it = [&](const Path& home) {
    return std::mismatch(home.begin(), home.end(), prefix.begin(), prefix.end())
               .first == home.end();
  };
  return std::ranges::any_of(homes, holds_it) ||
         std::ranges::any_of(prefix, [](const Path& part) {
           return part.native().starts_with('.');
         });
}

/// "python" of "python3.11", and "guile" of "guile-2.2".
std::string without_version(const Path& path) {
  const std::string name = path.filename();
  return name.substr(0, name.find_last_not_of("0123456789.-") + 1);
}

/// For a program in `prefix`/bin. In a home it gets only folders of its own
/// name, since it can find libraries there only by its RUNPATH anyway.
void add_prefix(const Path& prefix, const Path& program,
                std::vector<Path>& paths) {
  for (const Path& folder : {prefix / "lib", prefix / "share"}) {
    if (!is_in_a_home(prefix)) {
      paths.push_back(folder);
    } else if (const std::string name = without_version(program);
               !name.empty()) {
      paths.insert(paths.end(), {folder / program.filename(), folder / name});
    }
  }
}

}  // namespace

std::vector<Path> files_of(const Program& program) {
  std::error_code ignored;
  const Path real = weakly_canonical(program.path, ignored);
  std::vector<Path> paths = program.readable;
  paths.insert(paths.end(), std::begin(kPublicFiles), std::end(kPublicFiles));
  paths.insert(paths.end(), {program.path, "/etc" / program.path.filename(),
                             "/etc" / real.filename()});
  if (const Path folder = real.parent_path(); folder.filename() == "bin") {
    add_prefix(folder.parent_path(), real, paths);
  }
  add_run_paths(real, paths);
  for (const std::string& setting : program.environment) {
    if (setting.starts_with("LD_LIBRARY_PATH=") ||
        setting.starts_with("LD_PRELOAD=")) {
      add_folders(setting.substr(setting.find('=') + 1), "", paths);
    }
  }
  // Files only: an argument such as "/" or "." is often no path at all.
  for (const std::string& word : program.arguments) {
    for (const std::string& name : {word, word.substr(word.find('=') + 1)}) {
      if (is_regular_file(program.folder / name, ignored)) {
        paths.emplace_back(name);
      }
    }
  }
  std::vector<Path> present;
  for (const Path& path : paths) {
    if (!path.empty() && exists(program.folder / path, ignored)) {
      present.push_back((program.folder / path).lexically_normal());
    }
  }
  return present;
}

void check_executable(const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) {
    throw proxy::UserError(
        path, "", exists(path, ignored) ? "not a program" : "no such program");
  }
  if (access(path.c_str(), X_OK | R_OK) != 0) {
    throw proxy::UserError(
        path, "", std::string("cannot be executed: ") + std::strerror(errno));
  }
  const ElfFile elf(path);
  if (GElf_Ehdr header; gelf_getehdr(elf.get(), &header) != nullptr &&
                        (header.e_machine != EM_X86_64 ||
                         gelf_getclass(elf.get()) != ELFCLASS64)) {
    throw proxy::UserError(path, "", "not an x86-64 program");
  }
}

bool has_afl_instrumentation(const Path& path) {
  const ElfFile elf(path);
  const auto holds = [&](const char* section, std::string_view word) {
    return proxy::as_text(elf.section(section).bytes).find(word) !=
           std::string_view::npos;
  };
  return holds(".rodata", "__AFL_SHM_ID") || holds(".text", "__AFL_SHM_ID");
}

}  // namespace ringside::process
