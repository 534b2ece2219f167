#include "proxy/virtio/device.h"

#include <algorithm>
#include <mutex>

#include "proxy/embedded_file.h"
#include "proxy/virtio/device_file.h"

namespace ringside::proxy::virtio {
namespace {

constexpr EmbeddedFile kDeviceFiles[] = {
#include "proxy/devices/device_files.inc"
};

const Request* first_of(const Device& device, auto fits) {
  for (const auto* list : {&device.requests, &device.events}) {
    const auto found = std::find_if(list->begin(), list->end(), fits);
    if (found != list->end()) {
      return &*found;
    }
  }
  return nullptr;
}

}  // namespace

const Request* Device::request_of(const Step& step) const {
  return first_of(*this, [&](auto& r) { return r.matches(step, queues); });
}

const Request* Device::find_request(std::string_view wanted) const {
  return first_of(*this, [&](auto& r) { return r.name == wanted; });
}

Device Device::guest_only(unsigned most_queues) const {
  Device copy = *this;
  copy.queues = std::min(queues, most_queues);
  for (Request& request : copy.requests) {
    std::erase_if(request.places, [&](unsigned q) { return q >= copy.queues; });
  }
  std::erase_if(copy.requests, [](auto& r) { return r.places.empty(); });
  std::erase_if(copy.events,
                [](auto& r) { return r.kind == Request::Kind::kHost; });
  copy.monitor.clear();
  return copy;
}

const std::vector<Device>& built_in_devices() {
  static const std::vector<Device> devices = [] {
    std::vector<Device> all;
    for (const EmbeddedFile& file : kDeviceFiles) {
      all.push_back(*find_device(file.name));
    }
    return all;
  }();
  return devices;
}

const Device* find_device(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, Device, std::less<>> parsed;
  const std::scoped_lock lock(mutex);
  if (const auto found = parsed.find(name); found != parsed.end()) {
    return &found->second;
  }
  for (const EmbeddedFile& file : kDeviceFiles) {
    if (file.name == name.substr(0, name.find(','))) {
      return &parsed.emplace(name, parse_device(name, file.text)).first->second;
    }
  }
  return nullptr;
}

}  // namespace ringside::proxy::virtio
