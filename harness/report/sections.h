#pragma once

#include <vector>

#include "harness/report/html.h"
#include "harness/report/page.h"

// The frame of a page, and what goes under its larger headings.

namespace ringside::report {

std::string document(std::string_view title, std::string_view subtitle,
                     const Html& body);
Html summary(const std::vector<std::pair<std::string, std::string>>& facts);
Html section(std::string_view id, std::string_view heading, const Html& body);

/// A table's cell with a percentage and a bar.
Html ratio_cell(const Ratio& ratio);

Html findings_section(const std::vector<Finding>& findings);

/// The files with the most code reached come first.
Html files_section(const Page& page);

/// The functions with the most code missed come first.
Html gaps_section(const Page& page);

}  // namespace ringside::report
