#include "harness/kinds/vhost/afl_edges.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include <Zydis/Zydis.h>
#include "harness/coverage/lines.h"
#include "harness/kinds/process/tracee.h"
#include "harness/native/elf_file.h"
#include "harness/qemu/diagnosis.h"
#include "harness/support/fd.h"
#include "harness/symbols/symbolizer.h"

namespace ringside::vhost {
namespace {

using Section = native::ElfFile::Section;

/// A file with guards, as a process has loaded it.
struct Module {
  std::string path;
  Section guards;
  Section text;
  /// Each guard's place in the map.
  std::vector<std::uint32_t> places;
};

void visit_modules(pid_t process, const auto& visit) {
  const support::Fd memory(
      open(fmt::format("/proc/{}/mem", process).c_str(), O_RDONLY | O_CLOEXEC));
  std::string last;
  for (const process::Region& region : process::regions_of(process)) {
    if (region.offset != 0 || region.shared || !region.name.starts_with('/') ||
        region.name.starts_with("/dev/") ||
        std::exchange(last, region.name) == region.name) {
      continue;
    }
    const native::ElfFile elf(region.name);
    GElf_Ehdr header{};
    Module module{region.name, elf.section("__sancov_guards"),
                  elf.section(".text")};
    if (gelf_getehdr(elf.get(), &header) == nullptr ||
        module.guards.header.sh_size == 0) {
      continue;
    }
    module.places.resize(module.guards.header.sh_size / sizeof(std::uint32_t));
    const std::uint64_t bias = header.e_type == ET_DYN ? region.start : 0;
    if (pread(memory.get(), module.places.data(),
              std::span(module.places).size_bytes(),
              static_cast<off_t>(bias + module.guards.header.sh_addr)) > 0) {
      visit(module);
    }
  }
}

/// The instruction that reads each guard, or takes its address, by its index.
std::map<std::size_t, std::uint64_t> find_readers(const Module& module) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  const proxy::ByteView code = module.text.bytes;
  std::map<std::size_t, std::uint64_t> readers;
  ZydisDecodedInstruction one;
  for (std::size_t at = 0; at < code.size(); at += one.length) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
            &decoder, nullptr, &code[at], code.size() - at, &one))) {
      one.length = 1;
    } else if (one.raw.disp.size != 0 &&
               (one.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
      const std::uint64_t address = module.text.header.sh_addr + at;
      const std::uint64_t offset = address + one.length + one.raw.disp.value -
                                   module.guards.header.sh_addr;
      if (offset < module.guards.header.sh_size) {
        readers.emplace(offset / sizeof(std::uint32_t), address);
      }
    }
  }
  return readers;
}

void count(coverage::Ratio& ratio, bool hit) {
  ratio.hit += hit ? 1 : 0;
  ++ratio.total;
}

/// The counting code itself may have no line; the code that follows has.
target::Frame place_of(const symbols::Symbolizer& symbols,
                       std::uint64_t address) {
  constexpr std::uint64_t kReach = 64;
  for (std::uint64_t at = address; at < address + kReach; at += 4) {
    const target::Backtrace frames = symbols.frames_at(at);
    if (!frames.empty() && frames.front().line != 0) {
      return frames.front();
    }
  }
  const target::Backtrace frames = symbols.frames_at(address);
  return frames.empty() ? target::Frame() : frames.front();
}

}  // namespace

std::size_t count_afl_edges(pid_t process) {
  std::size_t size = 0;
  visit_modules(process, [&](const Module& module) {
    for (const std::size_t place : module.places) {
      size = std::max(size, place + 1);
    }
  });
  return size;
}

std::vector<EdgesOfFile> locate_afl_edges(pid_t process) {
  std::vector<EdgesOfFile> files;
  visit_modules(process, [&](const Module& module) {
    auto& edges = files.emplace_back(EdgesOfFile{module.path}).edges;
    const GElf_Shdr& text = module.text.header;
    for (const auto& [guard, address] : find_readers(module)) {
      edges.push_back(
          {static_cast<std::uint32_t>(address - text.sh_addr + text.sh_offset),
           module.places.at(guard)});
    }
    std::ranges::sort(edges);
  });
  return files;
}

void write_afl_edges(pid_t process, const std::vector<bool>& reached,
                     const support::Path& file) {
  std::string text;
  visit_modules(process, [&](const Module& module) {
    for (const auto& [guard, address] : find_readers(module)) {
      const std::size_t place = module.places.at(guard);
      text +=
          fmt::format("{:x} {:d} {}\n", address,
                      place < reached.size() && reached[place], module.path);
    }
  });
  support::write_file(file, text);
}

coverage::Summary read_afl_edges(const support::Path& file) {
  struct Source {
    coverage::Ratio edges;
    coverage::SourceFile file;
    std::map<std::string, coverage::Ratio> functions;
  };
  std::map<std::string, Source> sources;
  std::map<std::string, symbols::Symbolizer> modules;
  std::ifstream list(file);
  std::uint64_t address = 0;
  bool hit = false;
  for (std::string path;
       std::getline(list >> std::hex >> address >> hit >> std::ws, path);) {
    const symbols::Symbolizer& symbols =
        modules.try_emplace(path, path).first->second;
    const target::Frame place = place_of(symbols, address);
    const std::string in_qemu = qemu::path_in_source(place.file);
    Source& source =
        sources[!in_qemu.empty() ? in_qemu
                : !place.file.empty()
                    ? support::Path(place.file).lexically_normal().string()
                    : path];
    count(source.edges, hit);
    count(source.functions[place.function], hit);
    if (place.line != 0) {
      source.file.lines[place.line] |= hit;
      source.file.add_function(place.function, place.line, hit);
    }
    if (source.file.path.empty()) {
      source.file.path = place.file.empty() ? path : symbols.whole_path(place);
    }
  }
  coverage::Summary summary{.function_unit = "edges"};
  for (const auto& [name, source] : sources) {
    if (source.edges.hit != 0) {
      coverage::add_file(name, source.file, summary);
      summary.files.back().branches = source.edges;
      for (const auto& [function, edges] : source.functions) {
        summary.functions.push_back({function, name, edges});
      }
    }
  }
  return summary;
}

}  // namespace ringside::vhost
