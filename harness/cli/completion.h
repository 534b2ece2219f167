#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace ringside::cli {

/// What the last of `words`, which follow the program's name, may become: a
/// line each. An empty line stands for the names of files.
std::string complete(const CLI::App& program,
                     const std::vector<std::string>& words);

}  // namespace ringside::cli
