#include "harness/target/options.h"

#include "harness/support/qemu_builds.h"

namespace ringside::target {

std::string Build::qemu_name() const {
  return qemu == support::kDefaultQemu ? "" : qemu;
}

std::optional<std::string> Options::setting(const Setting& wanted) const {
  const auto found = settings.find(std::string(wanted.key));
  return found == settings.end() ? std::nullopt
                                 : std::optional(found->second.back());
}

void Options::set(const Setting& setting,
                  const std::optional<std::string>& value) {
  settings.erase(std::string(setting.key));
  if (value) {
    settings[std::string(setting.key)] = {*value};
  }
}

std::map<std::string, std::vector<std::string>> Options::all_settings() const {
  auto all = settings;
  all[std::string(kAllow.key)].assign(allow.begin(), allow.end());
  for (const auto& [setting, is_on] :
       {std::pair(kKnownBugs, build.known_bugs),
        std::pair(kPlantedBugs, build.planted_bugs),
        std::pair(kSanitize, build.sanitize)}) {
    all[std::string(setting.key)].assign(is_on ? 1 : 0, "true");
  }
  all[std::string(kQemuBuild.key)].assign(build.qemu.empty() ? 0 : 1,
                                          build.qemu);
  return all;
}

std::string Options::flavour(const std::string& plain,
                             std::string_view more_traits) const {
  const std::string name = build.qemu_name();
  return plain + (build.known_bugs ? "+known-bugs" : "") +
         (build.planted_bugs ? "+planted-bugs" : "") +
         (build.sanitize ? "+sanitized" : "") + (profile ? "+profiled" : "") +
         std::string(more_traits) + (name.empty() ? "" : "@" + name);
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
  add_flag(build.overrides_file, "--only-these-flags");
  add_flag(profile, "--profile");
  if (!build.qemu.empty()) {
    words.push_back("--qemu=" + build.qemu);
  }
  for (const support::Path& path : allow) {
    words.push_back("--allow=" + path.string());
  }
  for (const auto& [key, values] : settings) {
    for (const std::string& value : values) {
      words.insert(words.end(), {"--set", (key + '=').append(value)});
    }
  }
  return words;
}

}  // namespace ringside::target
