#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/kinds/process/tracee.h"

namespace ringside::process {

/// The streams that glibc's stdio has open in a program.
class StdioStreams {
 public:
  /// Looks for the library among the program's regions.
  void locate(const std::vector<native::Region>& regions);

  /// False for a static program, or one with another C library.
  [[nodiscard]] bool located() const { return list_ != 0; }

  /// Whether a stream's own buffer starts at `address`.
  [[nodiscard]] bool buffer_at(const Tracee& task, Address address) const;

 private:
  std::string library_;
  /// Of the head of the list: in the library, and in the program.
  std::optional<Address> offset_;
  Address list_ = 0;
};

}  // namespace ringside::process
