// Prints by semihosting, and asks in vain for a file of the host's.

#include "boot/serve.h"

enum { OPEN = 1, WRITE_STRING = 4 };

static int call_debugger(int operation, const void* argument) {
  register int r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

int main(void) {
  static const char name[] = "/dev/null";
  const uintptr_t request[] = {(uintptr_t)name, 0, sizeof name - 1};
  call_debugger(WRITE_STRING, call_debugger(OPEN, request) == -1
                                  ? "the debugger opened no file\n"
                                  : "the debugger opened a file\n");
  serve();
}
