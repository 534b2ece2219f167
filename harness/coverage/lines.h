#pragma once

#include <map>
#include <string>

#include "harness/coverage/summary.h"

namespace ringside::coverage {

/// What ran of one source file.
struct SourceFile {
  struct Function {
    unsigned line = 0;
    bool ran = false;
  };

  /// Whole, so that a viewer finds it from any folder.
  std::string path;
  std::map<unsigned, bool> lines;
  std::map<std::string, Function> functions;  ///< By name.

  /// Once for each piece of the function's code. It is at the least `line`.
  void add_function(const std::string& name, unsigned line, bool ran);
};

/// Adds it to `lcov`, and to `files` as `name`.
void add_file(const std::string& name, SourceFile file, Summary& summary);

}  // namespace ringside::coverage
