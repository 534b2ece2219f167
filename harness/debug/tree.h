#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/debug/timeline.h"

namespace ringside::debug {

/// Named branches, of which the debuggee is in one. Each method throws
/// UserError for a name that will not do.
class Tree {
 public:
  struct Branch {
    std::string parent;
    std::vector<std::string> children;
    /// Not kept up for the current branch.
    Timeline::Place place;
  };

  static constexpr const char* kRoot = "main";
  static constexpr std::size_t kMostBranches = 100'000;

  Tree(Debuggee& debuggee, Timeline& timeline);

  [[nodiscard]] const std::string& current() const { return current_; }
  [[nodiscard]] const std::map<std::string, Branch>& branches() const {
    return branches_;
  }
  [[nodiscard]] const Branch& at(const std::string& name) const;
  /// The first of PREFIX1, PREFIX2... that is free and has not been given.
  std::string fresh_name(const std::string& prefix);

  /// Makes a child of the current branch, as that is now.
  void fork(const std::string& name);
  void switch_to(const std::string& name);
  /// Its children pass to its parent. Dropping the current one switches there.
  void drop(const std::string& name);

  /// Calls `look` with the debuggee in another branch.
  void visit(const std::string& name, const std::function<void()>& look);

 private:
  Debuggee& debuggee_;
  Timeline& timeline_;
  std::map<std::string, Branch> branches_;
  std::string current_ = kRoot;
  std::map<std::string, unsigned> numbers_;
};

}  // namespace ringside::debug
