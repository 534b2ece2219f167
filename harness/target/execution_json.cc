#include "harness/target/execution_json.h"

#include <nlohmann/json.hpp>

#include <cstdio>
#include "harness/support/hash.h"
#include "proxy/text.h"

namespace ringside::target {

NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::kOk, "ok"},
                                       {Verdict::kRejected, "rejected"},
                                       {Verdict::kCrash, "crash"},
                                       {Verdict::kHang, "hang"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ChainReport, step, queue, head,
                                                descriptors, flaw, fate, used,
                                                status)

void to_json(nlohmann::json& json, const Execution& execution) {
  json = {{"outcome", execution.verdict},
          {"title", execution.title},
          {"coverage_hash", support::hash_text(execution.coverage_hash)},
          {"output", execution.output},
          {"backtrace", execution.backtrace},
          {"chains", execution.chains},
          {"details", execution.details},
          {"from_sanitizer", execution.from_sanitizer},
          {"doubt", execution.doubt},
          {"doubt_is_final", execution.doubt_is_final},
          {"place", execution.place}};
}

void from_json(const nlohmann::json& json, Execution& execution) {
  json.at("outcome").get_to(execution.verdict);
  json.at("title").get_to(execution.title);
  execution.coverage_hash =
      proxy::parse_hex_number(json.at("coverage_hash").get<std::string>())
          .value_or(0);
  json.at("output").get_to(execution.output);
  json.at("backtrace").get_to(execution.backtrace);
  json.at("chains").get_to(execution.chains);
  // Ringside 0.1.0 stored a chain's reply only in words.
  for (ChainReport& chain : execution.chains) {
    char status[64] = "";
    if (chain.used == 0 &&
        std::sscanf(chain.fate.c_str(),
                    "completed, used length %u, status %63[A-Z_]", &chain.used,
                    status) == 2) {
      chain.status = status;
    }
  }
  json.at("details").get_to(execution.details);
  json.at("from_sanitizer").get_to(execution.from_sanitizer);
  execution.doubt = json.value("doubt", "");
  execution.doubt_is_final = json.value("doubt_is_final", false);
  execution.place = json.value("place", "");
}

}  // namespace ringside::target
