#pragma once

#include <string>

namespace CLI {
class App;
}

namespace ringside::cli {

/// ringside(1), in roff, with every command and option that --help shows.
std::string manual(const CLI::App& program);

}  // namespace ringside::cli
