// A replay runs this file too, all but `emit`, whose place the emulator takes.
// So outside `emit` and `drain`, neither the path taken nor the
// registers may depend on the transport, or an interrupt could not be placed.
#include "recorder.h"

#include <stddef.h>

/// Keeps a function whole and callable, for the emulator to stop at.
#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#endif

enum { START = 1, BUILD, CHANNEL, MEMORY = 7, CYCLE, DROPPED };
enum { VERSION = 1, HEADER_SIZE = 10, LONGEST_TAIL = 32 };
/// RFC 1055.
enum { END = 0xc0, ESCAPE = 0xdb, ESCAPED_END = 0xdc, ESCAPED_ESCAPE = 0xdd };
/// How often names and whole regions are sent again, for a collector that came
/// late or lost a frame.
enum { CYCLES_BETWEEN_REPEATS = 64 };

volatile uint32_t recorder_steps;

static struct {
  bool replaying;
  volatile bool asleep;
  bool send_all;
  uint8_t region_count;
  uint16_t sequence;
  uint16_t device;
  /// One more than the exception number of whoever is in a driver.
  volatile uint32_t reader;
  const RecorderSetup* setup;
  const RecorderRegion* regions;
  uint32_t period;
  uint32_t until_dump;
  uint32_t cycles;
  /// Progress is recorder_steps less this.
  uint32_t origin;
  uint32_t image_hash;
  uint32_t dropped;
  uint32_t head;
  uint32_t tail;
  uint32_t used;
  /// Of the frame that is being sent: bytes, checksum and last delimiter.
  uint32_t left;
  uint32_t crc;
  /// Up to two bytes for the transport, under a bit that marks their end.
  uint32_t ready;
} state;

static uint32_t lock(void) {
  uint32_t mask;
  __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(mask)::"memory");
  return mask;
}

/// Leaves nothing in the scratch registers that a replay would not.
#define SCRUB "movs r0, #0\n movs r1, #0\n movs r2, #0\n movs r3, #0\n"
#define SCRUBBED "r0", "r1", "r2", "r3", "cc", "memory"

__attribute__((always_inline)) static inline void unlock(uint32_t mask) {
  __asm__ volatile(SCRUB "msr primask, %0" ::"r"(mask) : SCRUBBED);
}

static uint32_t exception_number(void) {
  uint32_t number;
  __asm__ volatile("mrs %0, ipsr" : "=r"(number));
  return number;
}

static uint32_t mix(uint32_t hash, const uint32_t* words, size_t count) {
  while (count-- > 0) {
    hash = (hash ^ *words++) * 0x01000193;
    hash ^= hash >> 15;
  }
  return hash;
}

static void put(const void* data, size_t size) {
  uint8_t* const buffer = state.setup->buffer;
  const uint32_t end = state.setup->buffer_size;
  uint32_t head = state.head;
  for (const uint8_t* at = data; size > 0; --size) {
    buffer[head++] = *at++;
    head = head == end ? 0 : head;
  }
  state.head = head;
}

/// Buffers the whole frame after its length, or none of it. The checksum and
/// the escapes are left to the time of sending, when the firmware is idle.
static bool try_frame(uint32_t kind_and_id, const uint32_t* words, size_t count,
                      const void* tail, size_t tail_size) {
  const uint32_t size = 1 + HEADER_SIZE + 4 * count + tail_size;
  if (size > state.setup->buffer_size - state.used) {
    return false;
  }
  state.used += size;
  const uint32_t header[] = {(size - 1) << 24,
                             kind_and_id | (uint32_t)state.sequence++ << 16,
                             state.setup->microseconds(), state.device};
  put((const uint8_t*)header + 3, 1 + HEADER_SIZE);
  put(words, 4 * count);
  put(tail, tail_size);
  return true;
}

static void frame(uint32_t kind_and_id, const uint32_t* words, size_t count,
                  const void* tail, size_t tail_size) {
  if (state.dropped != 0 && try_frame(DROPPED, &state.dropped, 1, NULL, 0)) {
    state.dropped = 0;
  }
  if (state.dropped != 0 ||
      !try_frame(kind_and_id, words, count, tail, tail_size)) {
    state.dropped++;
  }
}

static void describe(void) {
  const RecorderSetup* setup = state.setup;
  const uint32_t build[] = {
      (uintptr_t)setup->image_start,
      (uintptr_t)setup->image_end - (uintptr_t)setup->image_start,
      state.image_hash};
  frame(BUILD, build, 3, NULL, 0);
  for (uint32_t i = 0; i < setup->channel_count; ++i) {
    const RecorderChannel* channel = &setup->channels[i];
    const uint32_t words[] = {channel->kind, channel->least, channel->most};
    size_t length = 0;
    while (length < LONGEST_TAIL && channel->name[length] != '\0') {
      ++length;
    }
    frame(CHANNEL | channel->number << 8, words, 3, channel->name, length);
  }
}

static void dump(const RecorderRegion* region) {
  const volatile uint8_t* now = region->start;
  for (uint32_t at = 0; at < region->size;) {
    // A run takes in unchanged bytes, which cost less than another frame.
    uint32_t end = at;
    for (uint32_t i = at; i < region->size && i < at + LONGEST_TAIL; ++i) {
      const uint8_t byte = now[i];
      if (state.send_all || region->shadow[i] != byte) {
        region->shadow[i] = byte;
        end = i + 1;
      } else if (end == at) {
        break;
      }
    }
    const uint32_t address = (uintptr_t)(now + at);
    if (end > at) {
      frame(MEMORY, &address, 1, region->shadow + at, end - at);
    }
    at = end > at ? end : at + 1;
  }
}

static uint32_t emit(uint32_t kind, uint32_t id, uint32_t value, uint32_t more);

/// A label in `record`, for a debugger's breakpoint.
extern const char recorder_after_event[];

/// How the emulator finds its way about an image that has no symbols.
static const struct {
  char magic[8];
  uint32_t version;
  uint32_t (*emit)(uint32_t, uint32_t, uint32_t, uint32_t);
  volatile uint32_t* steps;
  const char* after_event;
} kLandmark = {"RsRecord", VERSION, emit, &recorder_steps,
               recorder_after_event};

OPAQUE static uint32_t emit(uint32_t kind, uint32_t id, uint32_t value,
                            uint32_t more) {
  uint32_t words[] = {value, recorder_steps - state.origin, more};
  if (kind == START) {
    const RecorderSetup* setup = state.setup;
    state.device = setup->device();
    state.image_hash =
        mix(0, setup->image_start, setup->image_end - setup->image_start);
    frame(START | id << 8, NULL, 0, NULL, 0);
    describe();
  } else {
    if (kind == CYCLE) {
      words[0] = ++state.cycles;
      if (state.cycles % CYCLES_BETWEEN_REPEATS == 0) {
        describe();
        state.send_all = true;
      }
      for (uint32_t i = 0; i < id; ++i) {
        dump(&state.regions[i]);
      }
      state.send_all &= id == 0;
    }
    frame(kind | id << 8, words,
          kind == RECORDER_INTERRUPT && value != 0 ? 3 : 1, NULL, 0);
  }
  // An output is a step of progress, and an input starts the count again.
  state.origin = kind == RECORDER_RESULT || kind == CYCLE ? state.origin - 1
                                                          : recorder_steps;
  return value;
}

OPAQUE static uint32_t record(uint32_t kind, uint32_t id, uint32_t value,
                              uint32_t more) {
  const uint32_t mask = lock();
  if (state.reader == exception_number() + 1) {
    state.reader = 0;
  }
  value = emit(kind, id, value, more);
  __asm__ volatile(".global recorder_after_event\n recorder_after_event:" ::
                       : "memory");
  unlock(mask);
  return value;
}

void recorder_start(const RecorderSetup* setup) {
  state.setup = setup;
  state.replaying =
      record(START, VERSION, (uintptr_t)setup, (uintptr_t)&kLandmark) == 0;
}

void recorder_watch(const RecorderRegion* regions, uint8_t count,
                    uint32_t period) {
  const uint32_t mask = lock();
  state.regions = regions;
  state.region_count = count;
  state.period = state.until_dump = period;
  state.send_all = true;
  unlock(mask);
}

int32_t recorder_read(uint8_t sensor, int32_t (*driver)(void)) {
  const uint32_t outer = state.reader;
  state.reader = exception_number() + 1;
  const uint32_t value =
      record(RECORDER_SENSOR, sensor, state.replaying ? 0 : driver(), 0);
  state.reader = outer;
  return (int32_t)value;
}

void recorder_result(uint8_t result, int32_t value) {
  record(RECORDER_RESULT, result, value, 0);
}

void recorder_end_cycle(void) {
  const uint32_t mask = lock();
  const bool due = state.period != 0 && --state.until_dump == 0;
  if (due) {
    state.until_dump = state.period;
  }
  record(CYCLE, due ? state.region_count : 0, (uintptr_t)state.regions, 0);
  unlock(mask);
}

void recorder_enter(const uint32_t* pushed) {
  enum { R4 = 1, EXC_RETURN = 5, PUSHED = 6, PC = 6, XPSR = 7 };
  const uint32_t* stacked = pushed + PUSHED;
  if ((pushed[EXC_RETURN] & 4) != 0) {
    __asm__ volatile("mrs %0, psp" : "=r"(stacked));
  }
  uint32_t pc = stacked[PC];
  uint32_t registers = 0;
  if (state.asleep) {
    state.asleep = false;
    pc = 0;
  } else if (state.reader == (stacked[XPSR] & 0x1ff) + 1) {
    // A replay skips the driver, and this is where that comes out.
    pc = (uintptr_t)record & ~1U;
  } else {
    registers = mix(mix(0, stacked, 4), pushed + R4, 4) | 1;
  }
  record(RECORDER_INTERRUPT, exception_number(), pc, registers);
  unlock(0);
}

static uint32_t take(void) {
  const uint8_t byte = state.setup->buffer[state.tail++];
  state.tail = state.tail == state.setup->buffer_size ? 0 : state.tail;
  state.used--;
  return byte;
}

static uint32_t next_to_send(void) {
  // CRC-32 as in zlib, four bits at a time.
  static const uint32_t kTable[] = {
      0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
      0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
      0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
  if (state.left == 0) {
    state.left = take() + sizeof state.crc + 1;
    state.crc = ~0U;
    return 1 << 8 | END;
  }
  if (--state.left == 0) {
    return 1 << 8 | END;
  }
  uint32_t byte = ~state.crc & 0xff;
  if (state.left > sizeof state.crc) {
    byte = take();
    uint32_t crc = state.crc ^ byte;
    crc = crc >> 4 ^ kTable[crc & 15];
    state.crc = crc >> 4 ^ kTable[crc & 15];
  } else {
    state.crc >>= 8;
  }
  return byte == END      ? 1 << 16 | ESCAPED_END << 8 | ESCAPE
         : byte == ESCAPE ? 1 << 16 | ESCAPED_ESCAPE << 8 | ESCAPE
                          : 1 << 8 | byte;
}

/// Whether it found nothing left to send.
OPAQUE static bool drain(uint32_t most) {
  for (; most > 0; --most) {
    if (state.ready <= 1) {
      if (state.left == 0 && state.used == 0) {
        return true;
      }
      state.ready = next_to_send();
    }
    if (!state.setup->send((uint8_t)state.ready)) {
      break;
    }
    state.ready >>= 8;
  }
  return false;
}

void recorder_flush(void) {
  const uint32_t mask = lock();
  drain(UINT32_MAX);
  unlock(mask);
}

void recorder_sleep(void) {
  state.asleep = true;
  do {
    if (drain(1)) {
      __asm__ volatile("wfi");
    }
    __asm__ volatile(SCRUB "cpsie i\n isb\n cpsid i" ::: SCRUBBED);
  } while (state.asleep);
}
