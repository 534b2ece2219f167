#pragma once

#include <map>

#include "harness/native/place.h"
#include "harness/native/unwinder.h"

namespace ringside::native {

/// Breakpoints that show whether a program gets to where it once failed: into
/// the function of that name, in this build. A helper has many users, so the
/// function that called it must run too, if there still is one of its name.
///
/// They stay in the program's code, so it is of no further use.
class Tripwires {
 public:
  Tripwires(Unwinder& unwinder, const target::Execution& failure);

  /// In the process of a stopped thread. Call it again if it loads more files.
  void set(pid_t thread);
  /// At a SIGTRAP: whether it was ours. If so, the thread is ready to go on.
  bool take_trap(pid_t id);

  [[nodiscard]] bool tripped() const {
    return in_function_ && (in_caller_ || !has_caller_) && !lacks_sanitizer_;
  }

 private:
  struct Wire {
    std::uint8_t original = 0;
    bool in_function = false;
    bool in_caller = false;
  };

  void find_names(const std::vector<Binary*>& files);
  std::vector<Range> find_function(Binary& file) const;
  void lay(Binary& file, Address bias, const std::vector<Range>& ranges,
           bool Wire::* owner);

  Unwinder& unwinder_;
  Place place_;
  target::Backtrace backtrace_;
  /// The files that have been searched, and where each was loaded.
  std::map<Address, Binary*> searched_;
  std::map<Address, Wire> wires_;
  /// What only a sanitizer saw, only a sanitizer can see to be gone.
  bool lacks_sanitizer_;
  bool has_caller_ = false;
  bool in_function_ = false;
  bool in_caller_ = false;
};

}  // namespace ringside::native
