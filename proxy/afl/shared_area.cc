#include "proxy/afl/shared_area.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace ringside::proxy::afl {

void* create_area(const char* name, std::size_t size) {
  const int fd = memfd_create(name, 0);
  if (fd < 0 || ftruncate(fd, static_cast<off_t>(size)) != 0) {
    return nullptr;
  }
  setenv(name, std::to_string(fd).c_str(), 1);
  return inherit_area(name, size);
}

void* inherit_area(const char* name, std::size_t size) {
  const char* number = std::getenv(name);
  const int fd = number != nullptr ? std::atoi(number) : -1;
  struct stat status{};
  if (fstat(fd, &status) != 0 || status.st_size != static_cast<off_t>(size)) {
    return nullptr;
  }
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

}  // namespace ringside::proxy::afl
