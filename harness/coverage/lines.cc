#include "harness/coverage/lines.h"

#include <fmt/core.h>

namespace ringside::coverage {

void add_file(const std::string& name, const std::map<unsigned, bool>& lines,
              Summary& summary) {
  Ratio covered{0, lines.size()};
  summary.lcov += fmt::format("SF:{}\n", name.substr(0, name.find('\n')));
  for (const auto& [number, hit] : lines) {
    covered.hit += hit ? 1 : 0;
    summary.lcov += fmt::format("DA:{},{}\n", number, hit ? 1 : 0);
  }
  summary.lcov +=
      fmt::format("LF:{}\nLH:{}\nend_of_record\n", covered.total, covered.hit);
  summary.files.push_back({name, covered});
}

}  // namespace ringside::coverage
