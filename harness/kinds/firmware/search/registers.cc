#include "harness/kinds/firmware/search/registers.h"

#include <utility>

namespace ringside::firmware {

using proxy::firmware::Role;
using proxy::firmware::Stream;

const AccessModel* Registers::find(std::uint32_t address,
                                   std::uint32_t site) const {
  const auto found = accesses_.find(Stream::key_of(address, site));
  return found != accesses_.end() ? &found->second : nullptr;
}

void Registers::learn(const Feed::Want& want, AccessModel access) {
  Use& use = uses_[want.address];
  if (access.writes_back()) {
    use.modified = true;
    use.controlled |= access.sets != 0;
    use.changed |= ~access.kept & ~0U >> (32 - 8 * want.size);
  }
  use.holds_constant |= access.holds_constant;
  use.holds_pointer |= access.holds_pointer;
  use.answered |= access.answers || (access.writes_back() && access.sets == 0);
  use.live |= access.answers_in_kind || access.reads_bytes();
  if (access.role == Role::kPolled || (access.waits && !access.writes_back())) {
    use.awaited |= access.mask;
  }
  if (access.reads_bytes()) {
    accesses_.try_emplace(Stream::key_of(want.address, Stream::kOthers),
                          access);
  }
  const std::uint32_t mask = access.mask;
  const bool is_data = access.role == Role::kData;
  accesses_[Stream::key_of(want.address, want.site)] = std::move(access);
  if (is_data && !reads_setting(want.address, want.site)) {
    if (const Stream* memory = memories_.note(want, mask)) {
      accesses_[memory->key()] = {.role = Role::kData, .mask = UINT8_MAX};
    }
  }
}

bool Registers::is_modified(std::uint32_t address) const {
  const auto use = uses_.find(address);
  return use != uses_.end() && use->second.modified;
}

bool Registers::reads_setting(std::uint32_t address, std::uint32_t site) const {
  const AccessModel* access = site % 2 == 0 ? find(address, site) : nullptr;
  // A handler's loop over its sources looks like a wait for an enable bit.
  if (access == nullptr ||
      (access->role == Role::kPolled &&
       (!access->paired || access->waits_for_change)) ||
      live_.contains(Stream::key_of(address, site))) {
    return false;
  }
  const Use& use = uses_.at(address);
  if (access->role == Role::kModified && use.changed != 0 && !use.live) {
    // Whatever else the register has, an invented bit would be written back.
    return true;
  }
  if (use.live || !use.controlled) {
    return !use.live && use.awaited == 0 &&
           (use.holds_pointer || (use.holds_constant && !use.answered));
  }
  if (access->writes_back()) {
    return true;
  }
  // A control register may have some bits of the hardware's too.
  const bool tests = access->role == Role::kStatus;
  if ((access->waits && (!access->paired || access->waits_for_change)) ||
      (tests && (access->mask & use.awaited) != 0 && !access->paired) ||
      (tests && use.awaited != 0 && !access->in_handler)) {
    return false;
  }
  return access->paired ||
         (!access->clears &&
          (access->mask == 0 || (access->mask & use.changed) != 0));
}

std::vector<std::size_t> Registers::freedoms(
    const proxy::firmware::Streams& input) const {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < input.streams.size(); ++i) {
    const Stream& stream = input.streams[i];
    // Mutation leaves the reset value alone.
    if ((stream.then != Stream::Then::kWritten || !stream.bytes.empty()) &&
        reads_setting(stream.address, stream.site)) {
      indices.push_back(i);
    }
  }
  return indices;
}

void Registers::review(const Written& written) {
  for (auto& [address, use] : uses_) {
    use.answered |= use.holds_constant && written.is_varied(address);
  }
}

bool Registers::make_faithful(proxy::firmware::Streams& input) const {
  const std::vector<std::size_t> free = freedoms(input);
  for (const std::size_t index : free) {
    read_back(input.streams[index]);
  }
  return !std::exchange(input.faithful, true) || !free.empty();
}

void Registers::read_back(Stream& stream) const {
  const auto reset = config_->reset_values.find(stream.address);
  stream = {.address = stream.address,
            .site = stream.site,
            .then = Stream::Then::kWritten,
            .value = reset != config_->reset_values.end() ? reset->second : 0};
}

}  // namespace ringside::firmware
