#include "harness/cli/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include "harness/catalog/kinds.h"
#include "proxy/error.h"

namespace ringside::cli {

using support::Path;

void check_output(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return;
  }
  // Root may write to anything, and a rename asks only the folder.
  const bool is_protected =
      (status.st_mode & S_IWUSR) == 0 || access(file.c_str(), W_OK) != 0;
  std::string what = is_protected ? "write-protected" : "";
  for (const target::Kind& kind : catalog::kinds()) {
    if (kind.is_irreplaceable != nullptr && kind.is_irreplaceable(file)) {
      what = "a " + kind.name;
    }
  }
  what = support::has_read(file) ? "an input of this command" : what;
  if (!what.empty()) {
    throw proxy::UserError(
        file, "",
        "this is " + what + ", so it is not replaced; give another name");
  }
}

void write_output(const Path& file, std::string_view contents) {
  check_output(file);
  support::write_file(file, contents);
}

}  // namespace ringside::cli
