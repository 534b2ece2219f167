#include "harness/findings/observed_failure.h"

#include "harness/support/hash.h"
#include "harness/support/json_file.h"
#include "harness/target/execution_json.h"

namespace ringside::findings {
namespace {

constexpr int kSightingFormat = 1;
constexpr const char* kFolder = "sightings";

support::Path file_for(const support::Path& campaign, proxy::ByteView input,
                       const char* extension) {
  return campaign / kFolder /
         (support::hash_text(support::hash(input)) + extension);
}

}  // namespace

void leave_observed(const support::Path& campaign, proxy::ByteView input,
                    const ObservedFailure& observed) {
  create_directories(campaign / kFolder);
  support::write_file(file_for(campaign, input, ".input"),
                      observed.history.bytes);
  support::write_file(file_for(campaign, input, ".json"),
                      support::json_text({{"format", kSightingFormat},
                                          {"execution", observed.execution}}));
}

std::optional<ObservedFailure> find_observed(const support::Path& campaign,
                                             proxy::ByteView input) {
  const support::Path record = file_for(campaign, input, ".json");
  if (!exists(record)) {
    return std::nullopt;
  }
  return support::read_unless_damaged(
      record, {1, kSightingFormat}, [&](const nlohmann::json& json) {
        return ObservedFailure{
            {support::read_file(file_for(campaign, input, ".input"),
                                proxy::kMaxInputFileSize)},
            json.at("execution")};
      });
}

void drop_observed(const support::Path& campaign, proxy::ByteView input) {
  remove(file_for(campaign, input, ".json"));
  remove(file_for(campaign, input, ".input"));
}

}  // namespace ringside::findings
