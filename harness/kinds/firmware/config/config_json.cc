#include "harness/kinds/firmware/config/config_json.h"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/regions.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using nlohmann::json;
using ResetValues = std::map<std::uint32_t, std::uint32_t>;

template <typename T, typename Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// Each struct's fields are listed once, for writing and for reading.

void fields(Is<Range> auto& range, auto&& field) {
  field("start", range.start);
  field("size", range.size);
}

void fields(Is<Region> auto& region, auto&& field) {
  field("name", region.name);
  field("kind", region.kind);
  field("range", region.range);
  field("writable", region.writable);
  field("executable", region.executable);
  field("alias_of", region.alias_of);
}

void fields(Is<Hook> auto& hook, auto&& field) {
  field("name", hook.name);
  field("address", hook.address);
  field("action", hook.action);
  field("value", hook.value);
}

void fields(Is<RegisterRule> auto& rule, auto&& field) {
  field("address", rule.address);
  field("pc", rule.pc);
  field("kind", rule.kind);
  field("values", rule.values);
  field("captured", rule.captured);
}

void fields(Is<InterruptRules::Trigger> auto& trigger, auto&& field) {
  field("address", trigger.address);
  field("exception", trigger.exception);
}

void fields(Is<InterruptRules> auto& rules, auto&& field) {
  field("interval", rules.interval);
  field("round_robin", rules.round_robin);
  field("only", rules.only);
  field("never", rules.never);
  field("triggers", rules.triggers);
}

void fields(Is<Limits> auto& limits, auto&& field) {
  field("blocks", limits.blocks);
  field("interrupts", limits.interrupts);
  field("boot_blocks", limits.boot_blocks);
}

void fields(Is<Chip> auto& chip, auto&& field) {
  field("stand_ins", chip.stand_ins);
  field("flash_keys", chip.flash_keys);
  field("erase_register", chip.erase_register);
  field("page_size", chip.page_size);
  field("factory_words", chip.factory_words);
  field("bit_band", chip.bit_band);
}

void fields(Is<Signature::Argument> auto& argument, auto&& field) {
  field("kind", argument.kind);
  field("number", argument.number);
}

void fields(Is<Signature> auto& signature, auto&& field) {
  field("text", signature.text);
  field("address", signature.address);
  field("arguments", signature.arguments);
}

void fields(Is<Ring> auto& ring, auto&& field) {
  field("address", ring.address);
  field("next", ring.next);
  ring_numbers(ring, field);
}

void fields(Is<Config> auto& config, auto&& field) {
  field("board", config.board);
  field("core", config.core);
  field("regions", config.regions);
  field("vector_table", config.vector_table);
  field("entry", config.entry);
  field("initial_sp", config.initial_sp);
  field("stack_limit", config.stack_limit);
  field("snapshot_at", config.snapshot_at);
  field("hooks", config.hooks);
  field("registers", config.registers);
  field("untrusted", config.untrusted);
  field("reset_values", config.reset_values);
  field("console", config.console);
  field("interrupts", config.interrupts);
  field("limits", config.limits);
}

/// These are left out where they have Config's default. So a model that names
/// none of them keeps its text, and with it the id that inputs know it by.
void optional_fields(Is<Config> auto& config, auto&& field) {
  const Config usual;
  field("dma", config.dma, usual.dma);
  field("dma_sizes", config.dma_sizes, usual.dma_sizes);
  field("ring", config.ring, usual.ring);
  field("function", config.function, usual.function);
  field("inject", config.inject, usual.inject);
  field("priority_bits", config.priority_bits, usual.priority_bits);
  field("mpu_regions", config.mpu_regions, usual.mpu_regions);
  field("chip", config.chip, usual.chip);
  field("semihosting", config.semihosting, usual.semihosting);
  field("same_value_stores", config.same_value_stores, usual.same_value_stores);
  field("only_expected_interrupts", config.only_expected_interrupts,
        usual.only_expected_interrupts);
}

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept List = requires(T value) { value.emplace_back(); };

template <typename T>
json write(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_integral_v<T> || Is<T, std::string>) {
    return value;
  } else if constexpr (Is<T, proxy::Bytes>) {
    return proxy::to_hex(value);
  } else if constexpr (Optional<T>) {
    return value ? write(*value) : json();
  } else if constexpr (List<T>) {
    json list = json::array();
    for (const auto& item : value) {
      list.push_back(write(item));
    }
    return list;
  } else if constexpr (Is<T, ResetValues>) {
    json object = json::object();
    for (const auto& [address, word] : value) {
      object[fmt::format("{:#010x}", address)] = word;
    }
    return object;
  } else {
    json object = json::object();
    fields(value, [&](const char* key, const auto& member) {
      object[key] = write(member);
    });
    if constexpr (Is<T, Config>) {
      optional_fields(
          value, [&](const char* key, const auto& member, const auto& usual) {
            if (member != usual) {
              object[key] = write(member);
            }
          });
    }
    return object;
  }
}

void require(bool holds, const std::string& place, const std::string& cause) {
  if (!holds) {
    throw proxy::UserError("", place, cause);
  }
}

std::string read_text(const json& from, const std::string& place) {
  require(from.is_string(), place, "expected a string");
  return from.get<std::string>();
}

template <typename T>
void read(const json& from, const std::string& place, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const std::string name = read_text(from, place);
    require(from_name<T>(name).has_value(), place,
            "unknown value " + proxy::excerpt(name));
    value = *from_name<T>(name);
  } else if constexpr (Is<T, bool>) {
    require(from.is_boolean(), place, "expected true or false");
    value = from.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    constexpr std::uint64_t kMost = std::numeric_limits<T>::max();
    require((from.is_number_unsigned() ||
             (from.is_number_integer() && from.get<std::int64_t>() >= 0)) &&
                from.get<std::uint64_t>() <= kMost,
            place, fmt::format("expected a number from 0 to {}", kMost));
    value = from.get<std::uint64_t>();
  } else if constexpr (Is<T, std::string>) {
    value = read_text(from, place);
    require(value == proxy::printable(value), place, "expected printable text");
  } else if constexpr (Is<T, proxy::Bytes>) {
    const auto bytes = proxy::parse_hex_bytes(read_text(from, place));
    require(bytes.has_value(), place, "expected pairs of hex digits");
    value = *bytes;
  } else if constexpr (Optional<T>) {
    if (!from.is_null()) {
      read(from, place, value.emplace(typename T::value_type()));
    }
  } else if constexpr (List<T>) {
    require(from.is_array(), place, "expected a list");
    value.resize(from.size());
    for (std::size_t i = 0; i < value.size(); ++i) {
      read(from[i], fmt::format("{}[{}]", place, i), value[i]);
    }
  } else if constexpr (Is<T, ResetValues>) {
    require(from.is_object(), place, "expected an object");
    for (auto item = from.begin(); item != from.end(); ++item) {
      const auto address = proxy::parse_number(item.key());
      require(address && *address <= UINT32_MAX, place,
              proxy::excerpt(item.key()) + " is no address");
      read(item.value(), place + "." + item.key(), value[*address]);
    }
  } else {
    require(from.is_object(), place, "expected an object");
    std::size_t known = 0;
    fields(value, [&](const char* key, auto& member) {
      require(from.contains(key), place, fmt::format("'{}' is missing", key));
      read(from[key], place + "." + key, member);
      ++known;
    });
    if constexpr (Is<T, Config>) {
      optional_fields(value, [&](const char* key, auto& member, const auto&) {
        if (from.contains(key)) {
          read(from[key], place + "." + key, member);
          ++known;
        }
      });
    }
    require(known == from.size(), place,
            "it has fields that this Ringside does not know");
  }
}

void check_rule(const RegisterRule& rule, const std::string& place) {
  const std::size_t count = rule.values.size();
  const bool captured = rule.kind == RegisterRule::Kind::kCaptured;
  require(rule.kind == RegisterRule::Kind::kOneOf ? count > 0
                                                  : count == (captured ? 0 : 1),
          place,
          fmt::format("a rule of kind '{}' cannot have {} values",
                      name_of(rule.kind), count));
}

void check_chip(const Config& config) {
  require(config.priority_bits == 0 ||
              (config.priority_bits >= kFewestPriorityBits &&
               config.priority_bits <= kMostPriorityBits),
          "config.priority_bits", "no NVIC has that many");
  require(config.mpu_regions <= kMostMpuRegions, "config.mpu_regions",
          "no MPU has that many");
  require(config.chip.page_size <= kMiB &&
              (config.chip.erase_register == 0 || config.chip.page_size != 0),
          "config.chip.page_size", "no flash has such pages");
}

void check_messages(const Config& config) {
  using enum Signature::Argument::Kind;
  if (config.ring) {
    const std::string problem(config.ring->problem());
    require(problem.empty(), "config.ring", problem);
  }
  for (const char* name : {kCallStack, kCallInput}) {
    require(!config.function ||
                std::ranges::count(config.regions, name, &Region::name) == 1,
            "config.function", fmt::format("it needs the region {}", name));
  }
  require(!config.inject || (config.inject->arguments.size() <= 4 &&
                             config.inject->count(kBuffer) == 1 &&
                             config.inject->count(kLength) == 1),
          "config.inject", "it needs a buffer and a length, in registers");
}

void check(const Config& config) {
  check_chip(config);
  check_messages(config);
  for (std::size_t i = 0; i < config.regions.size(); ++i) {
    const auto problem = region_problem(config.regions, i);
    require(!problem, fmt::format("config.regions[{}]", i),
            problem.value_or(""));
  }
  for (std::size_t i = 0; i < config.registers.size(); ++i) {
    check_rule(config.registers[i], fmt::format("config.registers[{}]", i));
  }
  for (const Range& range : config.untrusted) {
    require(range.size <= kAddressSpace - range.start, "config.untrusted",
            "a range passes the end of the address space");
  }
  const auto check_code = [](std::uint32_t address, const char* place) {
    require(address % 2 == 0, place, fmt::format("{:#010x} is odd", address));
  };
  check_code(config.entry, "config.entry");
  for (const Hook& hook : config.hooks) {
    check_code(hook.address, "config.hooks");
  }
  const InterruptRules& rules = config.interrupts;
  std::vector<std::uint16_t> exceptions = rules.only;
  exceptions.insert(exceptions.end(), rules.never.begin(), rules.never.end());
  for (const InterruptRules::Trigger& trigger : rules.triggers) {
    exceptions.push_back(trigger.exception.value_or(kFirstIrq));
  }
  for (const std::uint16_t number : exceptions) {
    require(number >= kNmi && number <= kLastException, "config.interrupts",
            fmt::format("there is no exception {}", number));
  }
}

}  // namespace

json config_to_json(const Config& config) { return write(config); }

Config config_from_json(const nlohmann::json& json) {
  Config config;
  read(json, "config", config);
  check(config);
  return config;
}

}  // namespace ringside::firmware_config
