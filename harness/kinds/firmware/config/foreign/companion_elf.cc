#include "harness/kinds/firmware/config/foreign/companion_elf.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using support::Path;

constexpr std::string_view kEndings[] = {".elf", ".axf", ".out", ".ELF"};
/// Of those whose names have nothing to do with the binary's. Each is read.
constexpr std::size_t kMostStrangers = 16;

image::Image read_elf(const Path& path) {
  std::vector<image::ImageFile> files = {{path}};
  image::Image elf = image::load_images(files);
  if (elf.elf_files.empty()) {
    throw proxy::UserError(path, "", "this is not an ELF file");
  }
  return elf;
}

/// The first address at which `elf` has a byte that `loaded` does not.
std::optional<std::uint32_t> first_difference(const image::Image& elf,
                                              const image::Image& loaded) {
  for (const image::Segment& segment : elf.segments) {
    const auto at =
        std::ranges::mismatch(segment.bytes, loaded.bytes_from(segment.address))
            .in1;
    if (at != segment.bytes.end()) {
      return segment.address + (at - segment.bytes.begin());
    }
  }
  return std::nullopt;
}

std::string difference_text(const Path& elf, std::uint32_t address) {
  return fmt::format("{} differs at {:#010x} from what is loaded",
                     proxy::excerpt(elf.filename().string()), address);
}

/// Whether an ELF file in use describes the place where `elf` starts.
bool is_described(const image::Image& loaded, const image::Image& elf) {
  return std::ranges::any_of(loaded.sections, [&](const image::Section& one) {
    return one.stored_at &&
           Range{*one.stored_at, one.size}.contains(elf.segments[0].address);
  });
}

void adopt(Firmware& firmware, const image::Image& elf) {
  Sources& sources = firmware.sources;
  image::Image& image = firmware.image;
  // The config's own list has neither sizes nor types, so it gives way.
  std::erase_if(sources.symbols, [&](const image::NamedValue& named) {
    return std::ranges::any_of(
        elf.symbols.named(named.name), [&](const image::Symbol& symbol) {
          return (symbol.address | 1) == (named.value | 1);
        });
  });
  // The last image gives the target its name.
  sources.images.insert(sources.images.begin() + std::ssize(image.elf_files),
                        {elf.elf_files[0]});
  image::Image merged = image::load_images(sources.images);
  image.symbols = std::move(merged.symbols);
  image.elf_files = std::move(merged.elf_files);
  image.sections = std::move(merged.sections);
  add_symbols(image, sources.symbols);
}

void try_to_adopt(Firmware& firmware, const Path& path, bool is_namesake) {
  std::string problem;
  try {
    const image::Image elf = read_elf(path);
    if (const auto address = first_difference(elf, firmware.image)) {
      problem = difference_text(path, *address);
    } else if (!elf.symbols.all().empty() &&
               !is_described(firmware.image, elf)) {
      adopt(firmware, elf);
    }
  } catch (const proxy::UserError& error) {
    problem = proxy::printable(error.what());
  }
  if (is_namesake && !problem.empty()) {
    firmware.warnings.push_back(problem +
                                ", so its names and lines are not used");
  }
}

/// A folder that cannot be listed has none.
std::vector<Path> elf_files_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end;
       !error && each != end; each.increment(error)) {
    if (std::error_code ignored;
        std::ranges::count(kEndings, each->path().extension().string()) != 0 &&
        each->is_regular_file(ignored)) {
      files.push_back(each->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void add_named_elf(Firmware& firmware, const Path& elf) {
  const image::Image named = read_elf(elf);
  const auto address = first_difference(named, firmware.image);
  if (!address) {
    if (!is_described(firmware.image, named)) {
      adopt(firmware, named);
    }
    return;
  }
  firmware.warnings.push_back(difference_text(elf, *address) +
                              ", so only its symbols are used");
  for (const image::Symbol& symbol : named.symbols.all()) {
    const bool is_function = symbol.kind == image::Symbol::Kind::kFunction;
    firmware.sources.symbols.push_back(
        {symbol.name, symbol.address | (is_function ? 1U : 0U)});
  }
  add_symbols(firmware.image, firmware.sources.symbols);
}

void add_elf_beside(Firmware& firmware, const Path& folder) {
  const auto plain = [](const Path& path) {
    return (std::filesystem::absolute(path) / "").lexically_normal();
  };
  std::set<Path> folders = {plain(folder)};
  std::set<Path> stems;
  for (const image::ImageFile& file : firmware.sources.images) {
    folders.insert(plain(std::filesystem::absolute(file.path).parent_path()));
    stems.insert(file.path.stem());
  }
  std::vector<Path> strangers;
  for (const Path& each : folders) {
    for (const Path& file : elf_files_in(each)) {
      if (stems.contains(file.stem())) {
        try_to_adopt(firmware, file, true);
      } else if (strangers.size() < kMostStrangers) {
        strangers.push_back(file);
      }
    }
  }
  for (const Path& file : strangers) {
    try_to_adopt(firmware, file, false);
  }
}

}  // namespace ringside::firmware_config
