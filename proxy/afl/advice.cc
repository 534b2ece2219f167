#include "proxy/afl/advice.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace ringside::proxy::afl {
namespace {

constexpr const char* kVariable = "RINGSIDE_ADVICE_FD";

}  // namespace

Advice* Advice::create() {
  const int fd = memfd_create(kVariable, 0);
  return ftruncate(fd, sizeof(Advice)) == 0 &&
                 setenv(kVariable, std::to_string(fd).c_str(), 1) == 0
             ? inherit()
             : nullptr;
}

Advice* Advice::inherit() {
  const char* fd = std::getenv(kVariable);
  void* memory = mmap(nullptr, sizeof(Advice), PROT_READ | PROT_WRITE,
                      MAP_SHARED, fd != nullptr ? std::atoi(fd) : -1, 0);
  return memory != MAP_FAILED ? static_cast<Advice*>(memory) : nullptr;
}

}  // namespace ringside::proxy::afl
