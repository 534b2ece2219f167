#include "harness/kinds/firmware/config/foreign/fuzzware_rules.h"

#include <algorithm>
#include <set>

#include "harness/kinds/firmware/config/names.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using Rule = RegisterRule;

constexpr std::uint32_t kAnyPc = 0xffffffff;

constexpr std::string_view kModes[] = {"fixed", "round_robin", "fuzzed"};
enum Mode : std::size_t { kFixed, kRoundRobin, kFuzzed };

bool says_fuzzed(const YamlNode& node) {
  return node.text() == "fuzzed" || node.text() == "fuzz";
}

/// `fuzzed` comes before `irq`, and that before `fuzz_mode`.
Mode mode_of(const YamlNode& trigger) {
  if (const YamlNode* fuzzed = trigger.find("fuzzed")) {
    return fuzzed->boolean() ? kFuzzed : kFixed;
  }
  if (const YamlNode* irq = trigger.find("irq");
      irq != nullptr && irq->word() != 0) {
    return kFixed;
  }
  const YamlNode* named = trigger.find("fuzz_mode");
  const std::string name =
      named != nullptr ? proxy::to_lower(named->text()) : "round_robin";
  if (name.find("round") != std::string::npos ||
      name.find("robin") != std::string::npos) {
    return kRoundRobin;
  }
  return says_fuzzed(*named) ? kFuzzed
                             : static_cast<Mode>(named->one_of(kModes));
}

/// A model may give any number as a symbol.
std::uint32_t value_of(const YamlNode& node, const Addresses& names) {
  return node.text().starts_with('-') ? node.word() : names.address(node);
}

InterruptRules read_triggers(const YamlNode& root, const Addresses& names,
                             Unhonoured& unhonoured) {
  InterruptRules rules;
  std::optional<std::uint32_t> interval;
  std::set<std::size_t> open_modes;
  std::set<std::uint16_t> fixed;
  const YamlNode* timed_and_fixed = nullptr;
  for (const auto& [name, node] : root.entries_of("interrupt_triggers")) {
    const std::string key = "interrupt_triggers." + name.text();
    unhonoured.all_but(
        node, "interrupt_triggers.*.",
        {"addr", "address", "every_nth_tick", "fuzz_mode", "fuzzed", "irq"});
    const Mode mode = mode_of(node);
    std::optional<std::uint16_t> exception;
    if (mode == kFixed) {
      exception = node.at("irq").number(kNmi, kLastException);
      fixed.insert(*exception);
    } else if (open_modes.insert(mode).second && open_modes.size() > 1) {
      unhonoured.add(name, key + ".fuzz_mode", "the input chooses everywhere");
    }
    if (const YamlNode* at =
            node.find(node.find("address") != nullptr ? "address" : "addr")) {
      rules.triggers.push_back({names.code(*at), exception});
      continue;
    }
    const YamlNode& tick = node.at("every_nth_tick");
    timed_and_fixed = exception ? &node.at("irq") : timed_and_fixed;
    const bool fuzzed = says_fuzzed(tick);
    const std::uint32_t ticks =
        fuzzed ? InterruptRules().interval : tick.number(1, UINT32_MAX);
    if (fuzzed || interval.value_or(ticks) != ticks) {
      unhonoured.add(tick, key + ".every_nth_tick",
                     "there is one fixed interval");
    }
    interval = std::min(interval.value_or(ticks), ticks);
  }
  rules.interval = interval.value_or(0);
  rules.round_robin = !open_modes.contains(kFuzzed);
  if (open_modes.empty()) {
    rules.only.assign(fixed.begin(), fixed.end());
  } else if (timed_and_fixed != nullptr) {
    unhonoured.add(*timed_and_fixed, "interrupt_triggers.*.irq",
                   "other triggers allow every interrupt");
  }
  return rules;
}

/// Empty for a kind of model that has no rule here.
std::optional<Rule> model(const YamlNode& kind, const YamlNode& node,
                          const Addresses& names, Unhonoured& unhonoured) {
  const std::string prefix = "mmio_models." + kind.text() + ".*.";
  if (kind.text() == "constant") {
    unhonoured.all_but(node, prefix, {"addr", "pc", "val"});
    return Rule{.kind = Rule::Kind::kFixed,
                .values = {value_of(node.at("val"), names)}};
  }
  if (kind.text() == "passthrough") {
    unhonoured.all_but(node, prefix, {"addr", "pc", "init_val"});
    const YamlNode* first = node.find("init_val");
    return Rule{.kind = Rule::Kind::kPassthrough,
                .values = {first != nullptr ? value_of(*first, names) : 0}};
  }
  if (kind.text() == "bitextract") {
    unhonoured.all_but(node, prefix,
                       {"addr", "pc", "size", "left_shift", "mask"});
    const YamlNode* mask = node.find("mask");
    const YamlNode* shift = node.find("left_shift");
    const std::uint32_t bits =
        mask != nullptr
            ? mask->word()
            : UINT32_MAX >>
                  (32 - 8 * node.at("size").number(1, 4))
                      << (shift != nullptr ? shift->number(0, 31) : 0);
    return Rule{.kind = Rule::Kind::kBits, .values = {bits}};
  }
  if (kind.text() == "set") {
    unhonoured.all_but(node, prefix, {"addr", "pc", "vals"});
    Rule rule{.kind = Rule::Kind::kOneOf};
    for (const YamlNode& value : node.at("vals").items()) {
      rule.values.push_back(value.word());
    }
    if (rule.values.empty()) {
      node.fail("'vals' needs at least one value");
    }
    return rule;
  }
  if (kind.text() != "unmodeled") {
    unhonoured.add(kind, "mmio_models." + kind.text());
  }
  return std::nullopt;
}

}  // namespace

InterruptRules read_interrupts(const YamlNode& root, const Addresses& names,
                               Unhonoured& unhonoured) {
  InterruptRules rules = read_triggers(root, names, unhonoured);
  if (const YamlNode* nvic = root.find("nvic")) {
    unhonoured.all_but(*nvic, "nvic.", {"disabled_irqs"});
    if (const YamlNode* disabled = nvic->find("disabled_irqs")) {
      for (const YamlNode& irq : disabled->items()) {
        rules.never.push_back(irq.number(0, kLastException - kFirstIrq) +
                              kFirstIrq);
      }
    }
  }
  return rules;
}

std::vector<Rule> read_models(const YamlNode& root, const Addresses& names,
                              Unhonoured& unhonoured) {
  std::vector<Rule> rules;
  std::set<std::pair<std::uint32_t, std::optional<std::uint32_t>>> ruled;
  for (const auto& [kind, models] : root.entries_of("mmio_models")) {
    for (const auto& [name, node] : models.entries()) {
      std::optional<Rule> rule = model(kind, node, names, unhonoured);
      if (!rule) {
        continue;
      }
      rule->address = value_of(node.at("addr"), names);
      if (const YamlNode* pc = node.find("pc");
          pc != nullptr && value_of(*pc, names) != kAnyPc) {
        rule->pc = value_of(*pc, names) & ~1U;
      }
      if (ruled.emplace(rule->address, rule->pc).second) {
        rules.push_back(std::move(*rule));
      } else {
        unhonoured.add(name, "mmio_models." + kind.text() + "." + name.text(),
                       "an earlier model covers the same read");
      }
    }
  }
  return rules;
}

}  // namespace ringside::firmware_config
