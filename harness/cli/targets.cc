#include "harness/catalog/kinds.h"
#include "harness/cli/common.h"
#include "harness/support/json_file.h"

namespace ringside::cli {

int targets(const Arguments& arguments) {
  auto list = nlohmann::json::array();
  std::string text;
  for (const target::Kind& kind : catalog::kinds()) {
    if (kind.built_ins == nullptr) {
      continue;
    }
    for (const auto& [name, summary, is_device] : kind.built_ins()) {
      list.push_back({{"name", name},
                      {"kind", kind.name},
                      {"summary", summary},
                      {"is_device", is_device}});
      text += fmt::format("{:<17} {}\n", name, summary);
    }
  }
  print(arguments.json ? support::json_text(list) : text);
  return kNothingFound;
}

}  // namespace ringside::cli
