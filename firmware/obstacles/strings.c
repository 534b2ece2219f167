// Two passwords that arrive a byte at a time, and that are no words in the
// image. One is compared as it comes, and one as a line.

#include "obstacles/obstacle.h"

static const char* volatile knock = "7-{knock 4 knock}-3#%";
static const char* volatile password = "9 o+p=e/n 5e5ame 1!";

static NOINLINE bool same(const char* a, const char* b) {
  while (*a != '\0' && *a == *b) {
    a++;
    b++;
  }
  return *a == *b;
}

static NOINLINE void await(const char* pattern) {
  for (size_t matched = 0; pattern[matched] != '\0';) {
    matched = read_byte() == pattern[matched] ? matched + 1 : 0;
  }
}

int main(void) {
  await(knock);
  for (;;) {
    static char line[32];
    read_line(line, sizeof line);
    if (same(line, password)) {
      goal();
    }
  }
}
