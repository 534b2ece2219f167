#include "harness/campaign/baseline.h"

#include "harness/support/json_file.h"

namespace ringside::campaign {
namespace {

constexpr int kBaselineFormat = 1;

support::Path file_of(const Folder& folder) {
  return folder.path() / "ci.json";
}

}  // namespace

std::optional<Baseline> Baseline::read(const Folder& folder) {
  if (!exists(file_of(folder))) {
    return std::nullopt;
  }
  return support::read_unless_damaged(file_of(folder), {1, kBaselineFormat},
                                      [](const nlohmann::json& json) {
                                        return Baseline{json.at("known"),
                                                        json.at("fixed"),
                                                        json.at("returned")};
                                      })
      .value_or(Baseline());
}

void Baseline::save(const Folder& folder) const {
  support::write_file(file_of(folder),
                      support::json_text({{"format", kBaselineFormat},
                                          {"known", known},
                                          {"fixed", fixed},
                                          {"returned", returned}},
                                         2));
  support::sync(file_of(folder));
}

}  // namespace ringside::campaign
