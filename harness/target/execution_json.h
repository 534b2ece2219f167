#pragma once

#include <nlohmann/json.hpp>

#include "harness/target/execution.h"

namespace ringside::target {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, address, function, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescriptorReport, index, in_indirect_table,
                                   address, length, flags, next)

/// Findings store this form, so its keys are part of their format.
void to_json(nlohmann::json& json, const Execution& execution);
void from_json(const nlohmann::json& json, Execution& execution);

}  // namespace ringside::target
