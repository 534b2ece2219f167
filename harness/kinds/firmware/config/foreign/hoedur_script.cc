#include "harness/kinds/firmware/config/foreign/hoedur_script.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

/// The code that Hoedur's constants stand for, in hex.
constexpr std::pair<std::string_view, std::string_view> kConstants[] = {
    {"arm::NOP", "00bf"},
    {"arm::WFI", "30bf"},
    {"arm::WFI_RETURN", "30bf7047"},
    {"arm::RETURN", "7047"},
    {"arm::RETURN_0", "4ff000007047"},
    {"arm::RETURN_1", "4ff001007047"},
};

constexpr std::string_view kPatchers[] = {
    "common::patch_function(", "common::patch_address(", "common::patch("};

/// The length of the comment or string that `text` starts with, or else 1.
std::size_t token_size(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return at == std::string_view::npos ? text.size() : at + end.size();
  };
  return text.starts_with("//")   ? through("\n", 2)
         : text.starts_with("/*") ? through("*/", 2)
         : text.starts_with('"')  ? through("\"", 1)
                                  : 1;
}

/// Each ends with ';' or '{', or is "}". They have no spaces or comments.
std::vector<std::string> statements_in(std::string_view text) {
  std::vector<std::string> statements(1);
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_size(text));
    text.remove_prefix(token.size());
    if (token == "}") {
      statements.emplace_back();
    }
    if (std::isspace(static_cast<unsigned char>(token[0])) == 0 &&
        (token[0] != '/' || token.size() == 1)) {
      statements.back() += token;
    }
    if (token == ";" || token == "{" || token == "}") {
      statements.emplace_back();
    }
  }
  std::erase(statements, "");
  return statements;
}

/// What lies between `start` and `end`, if `text` has both.
std::optional<std::string_view> between(std::string_view text,
                                        std::string_view start,
                                        std::string_view end) {
  if (text.size() < start.size() + end.size() || !text.starts_with(start) ||
      !text.ends_with(end)) {
    return std::nullopt;
  }
  return text.substr(start.size(), text.size() - start.size() - end.size());
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  return proxy::parse_number(digits);
}

/// A constant, or a list such as "[0x70,0x47]".
std::optional<proxy::Bytes> code_in(std::string_view text) {
  for (const auto& [name, code] : kConstants) {
    if (name == text) {
      return proxy::parse_hex_bytes(code);
    }
  }
  const auto list = between(text, "[", "]");
  if (!list) {
    return std::nullopt;
  }
  proxy::Bytes code;
  for (std::size_t at = 0, end = 0; at < list->size(); at = end + 1) {
    end = std::min(list->find(',', at), list->size());
    const auto byte = number_in(list->substr(at, end - at));
    if (!byte || *byte > UINT8_MAX) {
      return std::nullopt;
    }
    code.push_back(*byte);
  }
  return code;
}

/// `statement` has lost its "?;".
std::optional<HoedurScript::Patch> patch_in(std::string_view statement) {
  for (const std::string_view patcher : kPatchers) {
    const std::string_view arguments =
        between(statement, patcher, ")").value_or("");
    const std::size_t comma = arguments.find(',');
    if (comma == std::string_view::npos) {
      continue;
    }
    const auto symbol = between(arguments.substr(0, comma), "\"", "\"");
    const auto address = number_in(arguments.substr(0, comma));
    if (auto code = code_in(arguments.substr(comma + 1));
        code && (address || (symbol && !symbol->empty()))) {
      return {{address ? std::to_string(*address) : std::string(*symbol),
               std::move(*code)}};
    }
  }
  return std::nullopt;
}

std::string_view without_end(std::string_view statement) {
  return statement.substr(0, statement.find_last_not_of("?;") + 1);
}

}  // namespace

HoedurScript parse_hoedur_script(std::string_view text) {
  const std::vector<std::string> statements = statements_in(text);
  // The statements that open a block which always runs at start-up.
  std::set<std::string> openings = {"pubfnmain(api){", "api.on_init(||{"};
  for (const std::string& statement : statements) {
    if (const auto name =
            between(without_end(statement), "api.on_init(", ")")) {
      openings.insert("fn" + std::string(*name) + "(){");
      openings.insert("pubfn" + std::string(*name) + "(){");
    }
  }
  HoedurScript script;
  std::size_t other_blocks = 0;
  for (const std::string& statement : statements) {
    const std::string_view body = without_end(statement);
    if (statement == "}") {
      other_blocks -= std::min<std::size_t>(other_blocks, 1);
    } else if (other_blocks != 0) {
      other_blocks += statement.ends_with('{') ? 1 : 0;
    } else if (auto patch = patch_in(body)) {
      script.patches.push_back(std::move(*patch));
    } else if (!openings.contains(statement) && body != ")" && !body.empty() &&
               body != "Ok(())" && !between(body, "api.on_init(", ")")) {
      script.unknown = script.unknown.value_or(statement);
      other_blocks += statement.ends_with('{') ? 1 : 0;
    }
  }
  return script;
}

}  // namespace ringside::firmware_config
