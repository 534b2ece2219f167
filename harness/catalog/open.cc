#include "harness/catalog/open.h"
#include <fmt/core.h>
#include <algorithm>
#include "harness/catalog/kinds.h"
#include "harness/catalog/links.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::catalog {
namespace {

using proxy::UserError;
using target::Blueprint;
using target::Kind;
using target::Options;
using target::Setting;

const Setting* find_flag(const Kind& kind, const std::string& key) {
  const auto found = std::ranges::find(kind.settings, key, &Setting::key);
  return found != kind.settings.end() && !found->flag.empty() ? &*found
                                                              : nullptr;
}

std::unique_ptr<Blueprint> checked(std::unique_ptr<Blueprint> opened,
                                   const Kind& kind, const Options& options) {
  for (const auto& [key, values] : options.settings) {
    for (const Kind& other : kinds()) {
      if (const Setting* setting = find_flag(other, key);
          setting != nullptr && find_flag(kind, key) == nullptr) {
        throw UserError(fmt::format(
            "{} is a {} target, which takes no {}: that is for {} targets",
            options.target, kind.name, setting->flag, other.name));
      }
    }
  }
  opened->set_kind(kind.name);
  return opened;
}

target::TargetFile find_file(const support::Path& path) {
  std::error_code ignored;
  if (!exists(path, ignored)) {
    throw UserError(
        fmt::format("unknown target '{}': not a file, and not one that "
                    "'ringside targets' lists",
                    path.string()));
  }
  if (!is_directory(path) && !is_regular_file(path)) {
    throw UserError(
        path, "",
        "a target must be a regular file, since a worker reads it again");
  }
  return target::TargetFile::read(path);
}

std::unique_ptr<Blueprint> open_file(const Options& options,
                                     const target::TargetFile& file) {
  if (const target::YamlNode* name = file.kind()) {
    std::vector<std::string_view> names;
    std::ranges::transform(kinds(), std::back_inserter(names), &Kind::name);
    if (const Kind& kind = kinds()[name->one_of(names)];
        kind.open_document != nullptr) {
      return checked(kind.open_document(options, file), kind, options);
    }
  }
  for (const Kind& kind : kinds()) {
    if (auto found = kind.open_file ? kind.open_file(options, file) : nullptr) {
      return checked(std::move(found), kind, options);
    }
  }
  throw UserError("this is no kind of target");
}

}  // namespace

const Kind* kind_of_report(const support::Path& file) {
  std::error_code error;
  if (file_size(file, error) > proxy::kMaxInputFileSize || error) {
    return nullptr;
  }
  const auto text =
      proxy::decode_text(support::read_file(file, proxy::kMaxInputFileSize));
  const auto found = std::ranges::find_if(kinds(), [&](const Kind& kind) {
    return text && kind.is_report != nullptr && kind.is_report(*text);
  });
  return found != kinds().end() ? &*found : nullptr;
}

std::vector<Options> parts_of(const support::Path& file,
                              const Options& options) {
  const Kind* kind = kind_of_report(file);
  return kind != nullptr && kind->parts_of_report != nullptr
             ? kind->parts_of_report(
                   options,
                   support::read_text_file(file, proxy::kMaxInputFileSize))
             : std::vector{options};
}

bool takes_the_place_of(const support::Path& file, std::string_view name) {
  // The name comes first, so that other targets' inputs are not read for this.
  return std::ranges::any_of(kinds(), [&](const Kind& kind) {
    return kind.is_report != nullptr && has_built_in(kind, name) &&
           kind_of_report(file) == &kind;
  });
}

std::unique_ptr<Blueprint> open(const Options& options) {
  for (const Kind& kind : kinds()) {
    if (auto found = kind.open_name ? kind.open_name(options) : nullptr) {
      return checked(std::move(found), kind, options);
    }
  }
  if (!options.vetted) {
    refuse_links(options.target);
  }
  const target::TargetFile file = find_file(options.target);
  return proxy::parsing(file.path, [&] { return open_file(options, file); });
}

}  // namespace ringside::catalog
