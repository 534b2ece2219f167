#include "harness/target/options.h"

namespace ringside::target {

std::optional<std::string> Options::setting(const std::string& flag) const {
  const auto found = settings.find(flag);
  return found == settings.end() || found->second.empty()
             ? std::nullopt
             : std::optional(found->second.back());
}

Options Options::with(const Build& more) const {
  Options options = *this;
  options.build.known_bugs |= more.known_bugs;
  options.build.planted_bugs |= more.planted_bugs;
  // Lines and branches are the same without sanitizers, which saves a flavour.
  options.build.sanitize |= more.sanitize && !profile;
  return options;
}

std::string Options::flavour(const std::string& architecture) const {
  return architecture + (build.known_bugs ? "+known-bugs" : "") +
         (build.planted_bugs ? "+planted-bugs" : "") +
         (build.sanitize ? "+sanitized" : "") + (profile ? "+profiled" : "");
}

std::vector<std::string> Options::arguments() const {
  std::vector<std::string> words = {target.starts_with('-') ? "./" + target
                                                            : target};
  const auto add_flag = [&](bool wanted, const char* flag) {
    if (wanted) {
      words.emplace_back(flag);
    }
  };
  add_flag(build.known_bugs, "--known-bugs");
  add_flag(build.planted_bugs, "--planted-bugs");
  add_flag(build.sanitize, "--sanitize");
  add_flag(profile, "--profile");
  if (board) {
    words.push_back("--board=" + *board);
  }
  for (const support::Path& path : allow) {
    words.push_back("--allow=" + path.string());
  }
  for (const auto& [flag, values] : settings) {
    add_flag(values.empty(), flag.c_str());
    for (const std::string& value : values) {
      words.insert(words.end(), {flag, value});
    }
  }
  for (const std::string& word : command) {
    words.insert(words.end(), {"--command-word", word});
  }
  return words;
}

}  // namespace ringside::target
