#include "harness/dump/open.h"

#include <elf.h>

#include <algorithm>
#include <map>

#include "harness/dump/kdump.h"
#include "proxy/codec.h"
#include "proxy/error.h"
#include "proxy/reader.h"
#include "proxy/text.h"

namespace ringside::dump {
namespace {

/// Smaller mappings are taken for a process's own.
constexpr std::uint64_t kSmallestGuest = 16 << 20;

struct MappedFile {
  std::string name;
  std::uint64_t offset = 0;
};

/// By the start of the mapping, from NT_FILE: a count, a unit, three numbers
/// for each mapping, and then their names.
std::map<std::uint64_t, MappedFile> mapped_files(const ElfCore& core) {
  std::map<std::uint64_t, MappedFile> files;
  const ElfCore::Note* note = core.note(NT_FILE);
  if (note == nullptr) {
    return files;
  }
  constexpr std::size_t kWord = 8;
  proxy::ByteReader reader(note->contents);
  const std::uint64_t count =
      std::min<std::uint64_t>(reader.integer(kWord), note->contents.size());
  const std::uint64_t unit = reader.integer(kWord);
  proxy::ByteReader table(reader.take(count * 3 * kWord));
  for (std::string_view names = proxy::as_text(reader.rest());
       !table.done() && !names.empty();) {
    const std::uint64_t start = table.integer(kWord);
    table.take(kWord);
    const std::string_view name = names.substr(0, names.find('\0'));
    files[start] = {std::string(name), table.integer(kWord) * unit};
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
  return files;
}

/// A backend maps a guest's one file in pieces, which are put together again.
std::vector<std::vector<Segment>> blocks_of_process(const ElfCore& core) {
  const auto files = mapped_files(core);
  std::map<std::string, std::size_t> numbers;
  std::vector<std::vector<Segment>> blocks;
  for (const ElfCore::Load& load : core.loads) {
    Segment segment = load.segment;
    const auto file = files.find(segment.memory.start);
    if (load.executable || segment.stored == 0) {
      continue;
    }
    const bool named = file != files.end();
    segment.memory.start = named ? file->second.offset : 0;
    const std::size_t number =
        named ? numbers.emplace(file->second.name, blocks.size()).first->second
              : blocks.size();
    blocks.resize(std::max(blocks.size(), number + 1));
    blocks[number].push_back(segment);
  }
  return blocks;
}

std::string program_of(const ElfCore& core) {
  // Of pr_fname, in a 64-bit process's NT_PRPSINFO.
  constexpr std::size_t kOffset = 40;
  constexpr std::size_t kLength = 16;
  const ElfCore::Note* note = core.note(NT_PRPSINFO);
  if (note == nullptr || note->contents.size() < kOffset + kLength) {
    return "a process";
  }
  const auto name = proxy::as_text(note->contents).substr(kOffset, kLength);
  return proxy::excerpt(name.substr(0, name.find('\0')));
}

void read_elf(GuestDump& dump) {
  ElfCore core(*dump.file);
  dump.is_cut = core.is_cut;
  dump.is_32_bit_arm = core.machine == EM_ARM;
  // gdb writes a process's notes last, so a file that is cut has none.
  const bool has_physical_addresses =
      core.loads.size() == 1 ||
      std::ranges::any_of(core.loads, &ElfCore::Load::physical);
  if (core.note(NT_AUXV) == nullptr && has_physical_addresses) {
    std::vector<Segment> segments;
    for (const ElfCore::Load& load : core.loads) {
      segments.push_back(load.segment);
      segments.back().memory.start = load.physical;
    }
    dump.form = "an ELF dump of a guest";
    dump.blocks.push_back(
        {std::make_unique<FileMemory>(dump.file, segments), {{}}});
    return;
  }
  dump.form = "a core file of " + program_of(core);
  for (const std::vector<Segment>& segments : blocks_of_process(core)) {
    auto memory = std::make_unique<FileMemory>(dump.file, segments);
    if (memory->size() >= kSmallestGuest) {
      const std::uint64_t end = memory->regions().back().end();
      dump.blocks.push_back({std::move(memory), layouts_for(end)});
    }
  }
  dump.process = std::move(core);
}

}  // namespace

GuestDump::GuestDump(const support::Path& path)
    : file(std::make_shared<File>(path)) {
  if (is_kdump(*file)) {
    form = "a kdump-compressed dump of a guest";
    blocks.push_back({open_kdump(file, is_cut), {{}}});
  } else if (is_elf_core(*file)) {
    read_elf(*this);
  } else if (file->size() == 0) {
    throw proxy::UserError("the file is empty");
  } else {
    form = "raw memory";
    is_raw = true;
    const Segment whole{{0, file->size()}, 0, file->size()};
    blocks.push_back({std::make_unique<FileMemory>(file, std::vector{whole}),
                      layouts_for(file->size())});
  }
}

bool is_guest_dump(const support::Path& path) {
  std::error_code error;
  if (!is_regular_file(path, error)) {
    return false;
  }
  const File file(path);
  return is_kdump(file) || is_elf_core(file) ||
         file.size() > proxy::kMaxInputFileSize;
}

}  // namespace ringside::dump
