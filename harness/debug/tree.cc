#include "harness/debug/tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using proxy::UserError;

constexpr std::size_t kLongestName = 64;

bool is_name(const std::string& name) {
  return !name.empty() && name.size() <= kLongestName && name != "when" &&
         std::all_of(name.begin(), name.end(), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
         });
}

}  // namespace

Tree::Tree(Debuggee& debuggee, Timeline& timeline)
    : debuggee_(debuggee), timeline_(timeline), branches_{{kRoot, {}}} {}

const Tree::Branch& Tree::at(const std::string& name) const {
  const auto found = branches_.find(name);
  if (found == branches_.end()) {
    throw UserError(fmt::format("there is no branch {}; 'tree' lists them",
                                proxy::excerpt(name)));
  }
  return found->second;
}

std::string Tree::fresh_name(const std::string& prefix) {
  std::string name;
  do {
    name = prefix + std::to_string(++numbers_[prefix]);
  } while (branches_.contains(name));
  return name;
}

void Tree::fork(const std::string& name) {
  if (!is_name(name)) {
    throw UserError(fmt::format(
        "{}: a branch's name has up to {} letters, digits, '-', '_' and '.'",
        proxy::excerpt(name), kLongestName));
  }
  if (branches_.contains(name)) {
    throw UserError(fmt::format("there is a branch '{}' already", name));
  }
  if (branches_.size() == kMostBranches) {
    throw UserError(fmt::format("the limit is {} branches", kMostBranches));
  }
  if (const auto obstacle = debuggee_.obstacle()) {
    throw UserError("it cannot be checkpointed exactly here: " + *obstacle);
  }
  branches_[name] = {current_, {}, timeline_.save()};
  branches_[current_].children.push_back(name);
}

void Tree::switch_to(const std::string& name) {
  const Branch& next = at(name);
  if (name == current_) {
    return;
  }
  const Timeline::Place left = branches_[current_].place = timeline_.save();
  // A branch that was forked just now is where the debuggee is already.
  if (next.place.past != left.past || !next.place.future.empty() ||
      !left.future.empty() || debuggee_.obstacle()) {
    timeline_.load(next.place);
  }
  current_ = name;
}

void Tree::drop(const std::string& name) {
  const Branch dropped = at(name);
  if (dropped.parent.empty()) {
    throw UserError("the root cannot be dropped");
  }
  if (name == current_) {
    switch_to(dropped.parent);
  }
  std::vector<std::string>& siblings = branches_[dropped.parent].children;
  siblings.insert(
      siblings.erase(std::find(siblings.begin(), siblings.end(), name)),
      dropped.children.begin(), dropped.children.end());
  for (const std::string& child : dropped.children) {
    branches_[child].parent = dropped.parent;
  }
  branches_.erase(name);
}

void Tree::visit(const std::string& name, const std::function<void()>& look) {
  const std::string home = current_;
  if (const auto obstacle = debuggee_.obstacle(); obstacle && name != home) {
    throw UserError("it could not come back to this branch: " + *obstacle);
  }
  switch_to(name);
  try {
    look();
  } catch (const UserError&) {
    switch_to(home);
    throw;
  }
  switch_to(home);
}

}  // namespace ringside::debug
