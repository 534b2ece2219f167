// Runs one input beside a compiled bug_descriptor.c of FirmReBugger's, and
// prints each bug whose condition it meets. For bench/rebugger.

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <unordered_map>

#include "harness/catalog/open.h"
#include "harness/kinds/firmware/firmware_target.h"

namespace {

using namespace ringside;

/// A descriptor's function, to be called before the instruction at `address`.
struct Condition {
  std::uint32_t address;
  void (*test)();
};

firmware::Core* core = nullptr;
std::unordered_multimap<std::uint32_t, void (*)()> conditions;

}  // namespace

// What descriptors expect of their host.
extern "C" {
#pragma GCC visibility push(default)
std::uint32_t reg_state[16];

std::uint32_t frb_mem_read(std::uint32_t address, std::size_t size) {
  return proxy::load_le(core->bytes_at(address, size));
}
void frb_report_reached(const char* /*bug*/) {}
void frb_report_detected_triggered(const char* bug) {
  fmt::print("triggered {}\n", bug);
}
#pragma GCC visibility pop
}

namespace {

bool test_conditions(void* /*context*/, std::uint32_t address,
                     unsigned /*exception*/) {
  for (auto [next, end] = conditions.equal_range(address); next != end;
       ++next) {
    for (unsigned i = 0; i < 15; ++i) {
      reg_state[i] = core->qemu().debugger->get_register(i);
    }
    reg_state[15] = address;
    next->second();
  }
  return false;
}

void ignore_access(void* /*context*/, std::uint32_t /*address*/,
                   unsigned /*size*/, std::uint32_t /*value*/) {}

}  // namespace

int main(int argc, char** argv) {
  void* descriptor = argc == 4 ? dlopen(argv[1], RTLD_LAZY) : nullptr;
  if (descriptor == nullptr) {
    std::fputs("usage: rebugger_probe DESCRIPTOR.so FINDING INPUT\n", stderr);
    return 2;
  }
  const Condition* list = nullptr;
  std::size_t count = 0;
  reinterpret_cast<void (*)(const Condition**, std::size_t*)>(
      dlsym(descriptor, "send_context_struct"))(&list, &count);
  for (const Condition& condition : std::span(list, count)) {
    conditions.emplace(condition.address & ~1U, condition.test);
  }

  const auto blueprint = catalog::open({argv[2]});
  const target::Input input = blueprint->load_input(argv[3]);
  const auto started = blueprint->start({input.model});
  auto& target = dynamic_cast<firmware::FirmwareTarget&>(*started);
  core = &target.core();
  proxy::Bytes map(target.map_size());
  target.set_map(map);
  // A check may end the run a few instructions before the condition's place.
  proxy::firmware::Streams streams = proxy::firmware::decode(input.bytes);
  streams.checks = proxy::firmware::Checks::kNone;
  target.reset();
  target.begin(encode(streams));
  const LibqemuWatcher watcher{nullptr, test_conditions, ignore_access,
                               ignore_access};
  core->qemu().debugger->attach(&watcher);
  target.engine().resume(target.plan(target::Patience::kBrief));
  std::fflush(stdout);
  _exit(0);
}
