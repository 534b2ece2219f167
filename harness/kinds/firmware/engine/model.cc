#include "harness/kinds/firmware/engine/model.h"

#include <algorithm>

#include "harness/kinds/firmware/config/config_json.h"
#include "harness/support/hash.h"
#include "harness/support/json_file.h"

namespace ringside::firmware {
namespace {

/// In format 1, the inputs are plain, and there are no lessons or notes.
constexpr int kFormat = 2;

proxy::firmware::Streams streams_in(const nlohmann::json& hex) {
  const auto bytes = proxy::parse_hex_bytes(hex.get<std::string>());
  if (!bytes) {
    throw proxy::UserError("the model's inputs are not in hex");
  }
  return proxy::firmware::decode(*bytes);
}

nlohmann::json json_of(const std::vector<Lesson>& lessons) {
  auto list = nlohmann::json::array();
  for (const Lesson& lesson : lessons) {
    list.push_back({Lesson::kNames[static_cast<std::size_t>(lesson.kind)],
                    lesson.value, lesson.words});
  }
  return list;
}

Lesson lesson_in(const nlohmann::json& json) {
  const auto* name =
      std::ranges::find(Lesson::kNames, json.at(0).get<std::string>());
  if (name == std::end(Lesson::kNames)) {
    throw proxy::UserError("the model has a lesson of no known kind");
  }
  return {static_cast<Lesson::Kind>(name - Lesson::kNames), json.at(1),
          json.at(2)};
}

Model model_in(const nlohmann::json& json) {
  Model model{json.at("image"),
              firmware_config::config_from_json(json.at("config")),
              streams_in(json.at("boot")), streams_in(json.at("start"))};
  if (json.at("format") == 1) {
    return model;
  }
  model.dump_digest = json.value("dump", std::uint64_t{0});
  model.boot.plain = model.start.plain = json.at("plain");
  for (const nlohmann::json& lesson : json.at("lessons")) {
    model.lessons.push_back(lesson_in(lesson));
  }
  for (const nlohmann::json& note : json.at("notes")) {
    model.notes.push_back(proxy::printable(note.get<std::string>()));
  }
  return model;
}

}  // namespace

std::string format_model(const Model& model) {
  nlohmann::json json = {
      {"format", kFormat},
      {"image", model.image_digest},
      {"config", config_to_json(model.config)},
      {"lessons", json_of(model.lessons)},
      {"notes", model.notes},
      {"plain", model.boot.plain},
      {"boot", proxy::to_hex(encode_for_model(model.boot))},
      {"start", proxy::to_hex(encode_for_model(model.start))}};
  if (model.dump_digest != 0) {
    json["dump"] = model.dump_digest;
  }
  return support::json_text(json);
}

Model parse_model(const std::string& text) {
  return support::parse_versioned(text, {1, kFormat}, model_in);
}

std::uint64_t id_of(const std::string& text) {
  return support::hash(proxy::as_bytes(proxy::trim(text))) | 1;
}

}  // namespace ringside::firmware
