#include "harness/debug/hex_view.h"

#include <fmt/core.h>

#include "proxy/text.h"

namespace ringside::debug {
namespace {

/// A larger area is shown a part at a time.
constexpr std::uint64_t kLargestView = std::uint64_t{64} << 20;

proxy::Bytes bytes_in(const nlohmann::json& text) {
  return proxy::parse_hex_bytes(text.get<std::string>())
      .value_or(proxy::Bytes());
}

}  // namespace

void HexView::open(std::uint64_t address) {
  client_.ask(fmt::format("x {} 1", address));
  const Answer maps = client_.ask("maps");
  name_.clear();
  start_ = address;
  size_ = 1;
  for (const auto& area : maps.data.at("areas")) {
    const std::uint64_t offset = address - address_in(area.at("start"));
    if (const std::uint64_t size = area.at("size"); offset < size) {
      name_ = area.at("name");
      start_ = address - offset % kLargestView;
      size_ =
          std::min(kLargestView, size - offset / kLargestView * kLargestView);
    }
  }
  unfolded_.insert(address - (address - start_) % kPage);
  const std::set<std::uint64_t> used =
      client_.ask(fmt::format("used-pages {} {}", start_, size_))
          .data.at("used");
  pages_.clear();
  rows_.clear();
  for (std::uint64_t page = 0; page < size_; page += kPage) {
    const std::uint64_t end = std::min(page + kPage, size_);
    if (used.contains(page / kPage) || unfolded_.contains(start_ + page)) {
      for (std::uint64_t at = page; at < end; at += kRowBytes) {
        rows_.push_back({start_ + at, std::min(kRowBytes, end - at)});
      }
    } else if (!rows_.empty() && rows_.back().folded) {
      rows_.back().size += end - page;
    } else {
      rows_.push_back({start_ + page, end - page, true});
    }
  }
}

std::size_t HexView::row_of(std::uint64_t address) const {
  return std::partition_point(
             rows_.begin() + 1, rows_.end(),
             [&](const Row& row) { return row.address <= address; }) -
         rows_.begin() - 1;
}

HexView::Byte HexView::at(std::uint64_t address) {
  const std::uint64_t page = (address - start_) / kPage * kPage;
  std::vector<Byte>& bytes = pages_[page];
  if (bytes.empty()) {
    const Answer window =
        client_.ask(fmt::format("window {} {}", start_ + page, size_ - page));
    const proxy::Bytes now = bytes_in(window.data.at("now"));
    const proxy::Bytes before = bytes_in(window.data.at("before"));
    for (std::size_t i = 0; i < now.size(); ++i) {
      bytes.push_back({now[i], i < before.size() && before[i] != now[i]});
    }
  }
  return bytes.at(address - start_ - page);
}

}  // namespace ringside::debug
