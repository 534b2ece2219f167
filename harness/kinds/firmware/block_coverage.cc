#include "harness/kinds/firmware/block_coverage.h"

#include <fstream>
#include <map>
#include <set>

#include "harness/coverage/lines.h"
#include "harness/symbols/symbolizer.h"

namespace ringside::firmware {
namespace {

/// The addresses of the halfwords that ran.
using Ran = std::set<std::uint64_t>;
/// By whole path.
using Sources = std::map<std::string, coverage::SourceFile>;

std::uint64_t bytes_run(const Ran& ran, std::uint64_t start,
                        std::uint64_t end) {
  return 2 * std::distance(ran.lower_bound(start), ran.lower_bound(end));
}

void add_sources(const symbols::Symbolizer& symbolizer,
                 const image::Image& image, const Ran& ran, Sources& sources) {
  symbolizer.visit_lines([&](std::uint64_t start, std::uint64_t end,
                             const std::string& path, unsigned line) {
    // The linker leaves the lines of code that it discarded near address 0.
    if (image.symbols.locate(start)) {
      sources[path].lines[line] |= bytes_run(ran, start, end) != 0;
    }
  });
  symbolizer.visit_functions([&](std::uint64_t start, std::uint64_t end,
                                 const target::Frame& function) {
    if (const auto source = sources.find(function.file);
        source != sources.end()) {
      // An assembler gives a Thumb function an odd address.
      source->second.add_function(function.function, function.line,
                                  bytes_run(ran, start & ~1ULL, end) != 0);
    }
  });
}

}  // namespace

coverage::Summary read_blocks(const support::Path& file,
                              const image::Image& image) {
  coverage::Summary summary{.function_unit = "bytes",
                            .blocks = std::vector<std::uint32_t>()};
  coverage::Module& module =
      summary.module.emplace(coverage::Module{.path = "firmware"});
  Ran ran;
  std::ifstream list(file);
  for (std::uint32_t address = 0, size = 0;
       list >> std::hex >> address >> size;) {
    summary.blocks->push_back(address);
    module.blocks.push_back({address, size});
    for (std::uint64_t offset = 0; offset < size; offset += 2) {
      ran.insert(address + offset);
    }
  }
  const std::vector<image::Symbol> functions = image.symbols.functions();
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const image::Symbol& function = functions[i];
    // A symbol with no size reaches to the next.
    const std::uint64_t size =
        function.size != 0
            ? function.size
            : std::min<std::uint64_t>(
                  image.bytes_from(function.address).size(),
                  i + 1 < functions.size()
                      ? functions[i + 1].address - function.address
                      : UINT32_MAX);
    summary.functions.push_back(
        {function.name,
         "firmware",
         {std::min(size,
                   bytes_run(ran, function.address, function.address + size)),
          size}});
  }
  Sources sources;
  for (const support::Path& elf : image.elf_files) {
    const symbols::Symbolizer symbolizer(elf);
    // The last is the application, where the first is its bootloader.
    module.path = elf;
    module.base = symbolizer.lowest_address();
    add_sources(symbolizer, image, ran, sources);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      if (const auto frames = symbolizer.source_at(functions[i].address);
          !frames.empty() && !frames.back().file.empty()) {
        summary.functions[i].file = symbolizer.whole_path(frames.back());
      }
    }
  }
  for (auto& [path, source] : sources) {
    source.path = path;
    coverage::add_file(path, std::move(source), summary);
  }
  return summary;
}

}  // namespace ringside::firmware
