// A tree of commands, whose names are compared only by their hashes.

#include "obstacles/obstacle.h"

typedef struct Command {
  const char* name;
  const char* help;
  const struct Command* below;
  void (*handler)(void);
} Command;

static void show(void) { LINK_SETTING = 1; }
static void erase(void) { goal(); }

static const Command kKeys[] = {{"list", "Lists the keys", NULL, show},
                                {"revoke-all", "Erases them", NULL, erase},
                                {0}};
static const Command kPairing[] = {{"begin", "Starts to pair", NULL, show},
                                   {"long_term", "The keys", kKeys, NULL},
                                   {0}};
static const Command kRadio[] = {{"scan", "Looks for peers", NULL, show},
                                 {"pairing", "Its peers", kPairing, NULL},
                                 {0}};
static const Command kTop[] = {{"uptime", "Says how long", NULL, show},
                               {"radio", "The radio", kRadio, show},
                               {0}};

static NOINLINE uint32_t hash_of_word(const char* text) {
  uint32_t hash = 0;
  for (; *text > ' '; text++) {
    hash = (hash ^ (uint8_t)*text) * 0x01000193;
  }
  return hash;
}

/// Nothing runs before the whole path has been followed.
static NOINLINE void run(const char* line) {
  uint32_t path = 0;
  for (unsigned shift = 0; *line != '\0'; shift++) {
    path += hash_of_word(line) << shift % 8;
    while (*line > ' ') {
      line++;
    }
    line += *line != '\0';
  }
  const Command* tables[4] = {kTop};
  uint32_t sums[5] = {0};
  for (int depth = 0; depth >= 0;) {
    const Command* command = tables[depth]++;
    if (command->name == NULL) {
      depth--;
      continue;
    }
    sums[depth + 1] = sums[depth] + (hash_of_word(command->name) << depth);
    if (command->below != NULL) {
      tables[++depth] = command->below;
    } else if (sums[depth + 1] == path) {
      command->handler();
    }
  }
}

int main(void) {
  for (;;) {
    char line[48];
    read_line(line, sizeof line);
    run(line);
  }
}
