// For the program that hosts a sanitized libqemu, which has a heap of its own.
// AddressSanitizer's would serve only our code, which it does not check, and
// would take a tenth of each execution's time. These are all the forms that may
// be paired with each other; arrays and aligned blocks stay with the sanitizer.

#include <cstddef>
#include <new>

extern "C" void* libc_malloc(std::size_t size) asm("__libc_malloc");
extern "C" void libc_free(void* block) asm("__libc_free");

void* operator new(std::size_t size) {
  void* block = libc_malloc(size);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return libc_malloc(size);
}

void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept {
  libc_free(block);
}
void operator delete(void* block) noexcept { libc_free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept {
  libc_free(block);
}
