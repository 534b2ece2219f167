#include "harness/kinds/firmware/firmware_blueprint.h"

#include <fmt/core.h>

#include "harness/kinds/firmware/block_coverage.h"
#include "harness/kinds/firmware/debug/fed_firmware.h"
#include "harness/kinds/firmware/firmware_target.h"
#include "harness/support/note.h"
#include "proxy/error.h"
#include "proxy/firmware/messages.h"
#include "proxy/firmware/script.h"
#include "proxy/formats.h"
#include "proxy/text.h"

namespace ringside::firmware {
namespace {

using proxy::UserError;
using proxy::firmware::input_of_messages;
using proxy::firmware::kModelTextKey;
using support::Path;
using target::Input;

std::string model_name(std::uint64_t id) {
  return fmt::format("model-{:016x}.json", id);
}

std::string model_in_text(const Path& file) {
  const auto text =
      proxy::decode_text(support::read_file(file, proxy::kMaxInputFileSize));
  for (const std::string_view line :
       proxy::split_lines(text ? std::string_view(*text) : "")) {
    if (proxy::trim(line).starts_with(kModelTextKey)) {
      return std::string(proxy::trim(line).substr(kModelTextKey.size())) + '\n';
    }
  }
  return "";
}

/// Looks in the file's folder and those above it.
std::string model_near(const Path& file, std::uint64_t id) {
  for (Path folder = absolute(file); folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const Path& candidate :
         {folder / model_name(id), folder / "model.json"}) {
      if (std::error_code ignored;
          file_size(candidate, ignored) <= proxy::kMaxInputFileSize) {
        std::string text =
            proxy::decode_text(
                support::read_file(candidate, proxy::kMaxInputFileSize))
                .value_or("");
        if (id_of(text) == id) {
          return text;
        }
      }
    }
  }
  return "";
}

}  // namespace

target::Options without_build(target::Options options) {
  options.build = {};
  options.profile = false;
  return options;
}

FirmwareBlueprint::FirmwareBlueprint(const target::Options& options, Path file,
                                     firmware_config::Firmware firmware)
    : Blueprint(
          without_build(options),
          firmware.config.board ? proxy::kSerialFormat : proxy::kFirmwareFormat,
          {kFlavour}),
      file_(std::move(file)),
      firmware_(std::move(firmware)) {
  notes_ = firmware_.warnings;
  if (const auto mismatch = firmware_.dump && !options.vetted
                                ? find_mismatch(chip_dump::Scene(firmware_))
                                : std::nullopt) {
    if (mismatch->is_certain) {
      throw UserError(firmware_.sources.dump.value().dump, "", mismatch->text);
    }
    notes_.push_back(mismatch->text);
  }
  if (const auto name = options.setting(kLayer)) {
    layer_ = layer_named(*name);
  }
  if (options.build.is_chosen()) {
    notes_.emplace_back(
        "--qemu, --sanitize and --known-bugs choose a build of QEMU's devices, "
        "and "
        "change nothing for firmware");
  }
}

std::string FirmwareBlueprint::name() const {
  return firmware_.sources.images.back().path.stem();
}

std::unique_ptr<target::Target> FirmwareBlueprint::start(
    const target::Purpose& purpose) const {
  return proxy::parsing(file_, [&] {
    return std::make_unique<FirmwareTarget>(firmware_, purpose.model,
                                            flavour());
  });
}

std::unique_ptr<debug::Debuggee> FirmwareBlueprint::start_debuggee(
    const Input& input) const {
  return proxy::parsing(file_, [&] {
    return std::make_unique<debug::FedFirmware>(
        std::make_unique<FirmwareTarget>(
            firmware_, input.model, flavour(),
            FirmwareTarget::IfNoBoot::kStayAtReset),
        input.bytes);
  });
}

void FirmwareBlueprint::save(const Path& folder) const {
  save_portable(firmware_, folder);
}

coverage::Summary FirmwareBlueprint::read_coverage(const Path& file) const {
  return read_blocks(file, firmware_.image);
}

std::vector<Input> FirmwareBlueprint::learned_inputs(
    const std::string& model) const {
  if (model.empty()) {
    return {};
  }
  const Model learned = parse_model(model);
  if (firmware_.config.function) {
    return {adopt({encode(input_of_messages({proxy::Bytes(1)}))}, model)};
  }
  if (firmware_.dump) {
    proxy::firmware::Streams quiet{.plain = false};
    quiet.at(proxy::firmware::Stream::kSchedule);
    return {adopt({encode(quiet)}, model)};
  }
  std::vector<Input> inputs = {adopt({encode(learned.start)}, model)};
  if (!learned.config.snapshot_at && !learned.boot.streams.empty()) {
    // Start-up has other ways through it than the one to the snapshot.
    proxy::firmware::Streams whole{.plain = false, .from_reset = true};
    whole.at(proxy::firmware::Stream::kSchedule);
    inputs.push_back(adopt({encode(whole)}, model));
  }
  return inputs;
}

std::vector<proxy::Bytes> FirmwareBlueprint::packets_in(
    const Path& file, std::size_t most) const {
  if (firmware_.config.board) {
    throw UserError(file, "",
                    "a board takes bytes for its serial port, and no capture");
  }
  return read_capture(file, has_call() ? layer_ : layer_.value_or(Layer::kLink),
                      most);
}

std::vector<Input> FirmwareBlueprint::seeds_in(const Path& file) const {
  constexpr std::size_t kMostPackets = 1024;
  // Enough for a short exchange.
  constexpr std::size_t kPacketsASeed = 4;
  if (!is_capture(file)) {
    return {};
  }
  const std::vector<proxy::Bytes> packets = packets_in(file, kMostPackets);
  if (packets.size() == kMostPackets) {
    support::note(fmt::format("{}: the first {} messages are taken as seeds",
                              file.string(), kMostPackets));
  }
  std::vector<Input> seeds;
  for (auto next = packets.begin(); next != packets.end();) {
    const auto first = next;
    std::ranges::advance(next, kPacketsASeed, packets.end());
    seeds.push_back({encode(input_of_messages({first, next}))});
  }
  return seeds;
}

Input FirmwareBlueprint::read_input(const Path& file) const {
  const auto holding = [&](const std::vector<proxy::Bytes>& messages) {
    return Input{proxy::parsing(file, [&] {
      return proxy::within_limit(encode(input_of_messages(messages)));
    })};
  };
  if (is_capture(file)) {
    // More than this cannot fit.
    return holding(packets_in(file, proxy::kMaxInputSize / 2));
  }
  Input input = Blueprint::load_input(file);
  if (!has_call() ||
      proxy::as_text(input.bytes).starts_with(proxy::firmware::kMagic)) {
    return input;
  }
  if (input.bytes.size() > proxy::firmware::kMaxMessage) {
    throw UserError(file, "",
                    fmt::format("the limit of a message is {} bytes",
                                proxy::firmware::kMaxMessage));
  }
  return holding({input.bytes});
}

target::Export FirmwareBlueprint::export_input(const std::string& format,
                                               const Input& input) const {
  if (format != "pcap") {
    throw UserError("firmware's inputs are exported only with --format pcap");
  }
  const auto messages = messages_in(proxy::firmware::decode(input.bytes));
  if (messages.empty()) {
    throw UserError(
        "this input has no messages, only values of registers; 'ringside show' "
        "prints those");
  }
  const bool is_called =
      has_call() ||
      (!input.model.empty() && parse_model(input.model).config.function);
  return {write_capture(
      messages, layer_.value_or(is_called ? Layer::kPayload : Layer::kLink))};
}

Input FirmwareBlueprint::load_input(const Path& file) const {
  if (std::error_code ignored;
      firmware_.sources.dump &&
      equivalent(file, firmware_.sources.dump->dump, ignored)) {
    return {};
  }
  Input input = read_input(file);
  const std::uint64_t id =
      firmware_.config.board ? 0 : proxy::firmware::decode(input.bytes).model;
  if (id == 0) {
    // One that names none takes the model that its campaign or finding has.
    const Path own = file_.parent_path() / "model.json";
    if (file_.filename() == "target.yml" && exists(own) &&
        !firmware_.config.board) {
      input.model = support::read_text_file(own, proxy::kMaxInputFileSize);
    }
    return input;
  }
  if (is_regular_file(file)) {
    input.model = model_in_text(file);
    if (!input.model.empty() && id_of(input.model) != id) {
      throw UserError(file, "",
                      "its model-text is not the model that it names; models "
                      "cannot be edited");
    }
  }
  // Failing these, the worker makes the model anew, and checks that it is the
  // same.
  for (const Path& place : {file, file_}) {
    input.model = input.model.empty() ? model_near(place, id) : input.model;
  }
  return input;
}

void FirmwareBlueprint::save_input(const Input& input, const Path& file) const {
  Blueprint::save_input(input, file);
  if (!input.model.empty() && is_regular_file(file)) {
    support::write_file(file.parent_path() / model_name(id_of(input.model)),
                        input.model);
  }
}

std::string FirmwareBlueprint::show(const Input& input) const {
  return input.model.empty()
             ? Blueprint::show(input)
             : fmt::format("{}{}{}", Blueprint::show(adopt(input, input.model)),
                           kModelTextKey, input.model);
}

Input FirmwareBlueprint::adopt(Input input, const std::string& model) const {
  if (model.empty()) {
    return input;
  }
  proxy::firmware::Streams streams = proxy::firmware::decode(input.bytes);
  streams.model = id_of(model);
  return {encode(streams), model};
}

}  // namespace ringside::firmware
