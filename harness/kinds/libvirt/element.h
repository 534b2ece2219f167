#pragma once

#include <cstdint>
#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "harness/kinds/libvirt/domain.h"

namespace ringside::libvirt {

/// An element of domain XML, which may be missing. A path is "attribute" or
/// "child/attribute". A bad value is a UserError with its line.
class Element {
 public:
  Element(pugi::xml_node node, std::string_view xml) : node_(node), xml_(xml) {}

  explicit operator bool() const { return !node_.empty(); }
  [[nodiscard]] std::string_view tag() const { return node_.name(); }
  [[nodiscard]] Element child(const char* path) const {
    return {node_.first_element_by_path(path), xml_};
  }
  [[nodiscard]] std::vector<Element> children() const;

  /// With an empty attribute's name, the element's own text.
  [[nodiscard]] std::string get(std::string_view path,
                                std::string_view otherwise = "") const;
  [[nodiscard]] std::optional<std::uint64_t> number(
      std::string_view path) const;
  /// on, off, yes or no.
  [[nodiscard]] std::optional<bool> flag(std::string_view path) const;

 private:
  [[nodiscard]] Element owner_of(std::string_view path) const;
  [[noreturn]] void refuse(std::string_view path, const char* expected) const;

  pugi::xml_node node_;
  std::string_view xml_;
};

/// The line that the byte at `offset` is on.
std::size_t line_at(std::string_view text, std::ptrdiff_t offset);

/// What a device's meaning depends on, besides its own element.
struct Machine {
  std::vector<Element> devices;
  std::uint64_t cpus = 1;
  /// Whether its devices sit on PCI Express, where virtio is modern only.
  bool is_express = true;
  bool is_s390 = false;
};

/// Each gives nothing for an element that is not of its sort. The devices that
/// they give have no name yet, or else the ending of one.
std::vector<Device> as_virtio(const Element& element, const Machine& machine);
std::optional<Device> as_pci(const Element& element, const Machine& machine);

}  // namespace ringside::libvirt
