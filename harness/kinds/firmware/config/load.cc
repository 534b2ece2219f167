#include "harness/kinds/firmware/config/load.h"

#include <algorithm>

#include "harness/kinds/firmware/config/infer.h"
#include "harness/kinds/firmware/config/readers.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

Firmware read_bare_image(const support::Path& path,
                         const std::optional<std::string>& board,
                         std::size_t rank) {
  Firmware firmware;
  firmware.config.board = board;
  firmware.sources.images = {{path}};
  firmware.image = image::load_images(firmware.sources.images, rank);
  if (firmware.sources.images[0].placement.address) {
    firmware.reasons.keys["image"] = kWhyLoadAddress;
  }
  infer_machine(firmware, {});
  add_default_failures(firmware);
  return firmware;
}

/// As a bug report is. YAML starts with a key, a comment or punctuation.
bool is_prose(const target::TargetFile& file) {
  const std::string_view text = proxy::trim(*file.text);
  const std::string_view line = text.substr(0, text.find('\n'));
  return file.path.extension() != ".yml" && file.path.extension() != ".yaml" &&
         line.find(' ') < line.find(':') &&
         std::isalpha(static_cast<unsigned char>(line[0])) != 0;
}

Firmware read_any(const target::TargetFile& file,
                  const std::optional<std::string>& board, std::size_t rank) {
  const support::Path& path = file.path;
  const proxy::Bytes contents = support::read_file(path, image::kMaxFileBytes);
  if (contents.empty() || image::recognise(contents)) {
    return read_bare_image(path, board, rank);
  }
  if (!file.document && file.text && is_prose(file)) {
    throw proxy::UserError(
        path, "",
        "found no qtest commands, and this text is neither a "
        "firmware image nor a target file");
  }
  if (!file.document) {
    // This names the place at which it is not YAML.
    target::read_yaml(path).fail(
        "this text is neither a firmware image (Intel HEX or S-records) nor a "
        "target file");
  }
  const YamlNode& root = *file.document;
  if (is_hoedur_config(root)) {
    return read_hoedur_config(root, board);
  }
  return is_fuzzware_config(root) ? read_fuzzware_config(root, board)
                                  : read_target_file(file, board, rank);
}

}  // namespace

Firmware load_firmware(const support::Path& image_or_target_file,
                       const std::optional<std::string>& board) {
  return load_firmware(target::TargetFile::read(image_or_target_file), board);
}

Firmware load_firmware(const target::TargetFile& file,
                       const std::optional<std::string>& board,
                       std::size_t rank) {
  Firmware firmware =
      proxy::parsing(file.path, [&] { return read_any(file, board, rank); });
  for (image::ImageFile& each : firmware.sources.images) {
    each.path = std::filesystem::absolute(each.path);
  }
  // The order in which a file lists them must not change the Config.
  std::vector<Hook>& hooks = firmware.config.hooks;
  std::sort(hooks.begin(), hooks.end(),
            [](const Hook& a, const Hook& b) { return a.address < b.address; });
  return firmware;
}

}  // namespace ringside::firmware_config
