/* The test backend's rings and disk. It is built as a shared library. */
#include <assert.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "tests/vhost/backend.h"

#define OWN_FRAME __attribute__((noinline))

enum {
  NEXT = 1,
  WRITE = 2,
  INDIRECT = 4,
  AVAILABLE = 1 << 7,
  USED = 1 << 15,
  WRAP = 1 << 15,
  MOST_BUFFERS = 64,
  SECTOR_SIZE = 512,
  FLUSH_SLOTS = 3,
};
enum {
  TYPE_READ = 0,
  TYPE_WRITE = 1,
  TYPE_FLUSH = 4,
  TYPE_ID = 8,
  TYPE_DISCARD = 11,
  TYPE_ODD = 0x5ca1ab1e,
};
enum { OK, IOERR, UNSUPP };

typedef struct __attribute__((packed)) Descriptor {
  uint64_t address;
  uint32_t length;
  /* A split ring has flags and a link; a packed one, an id and flags. */
  uint16_t third;
  uint16_t fourth;
} Descriptor;

typedef struct Request {
  struct Buffer {
    uint8_t* host;
    uint32_t length;
    bool writable;
  } buffers[MOST_BUFFERS];
  unsigned count;
} Request;

typedef struct __attribute__((packed)) Word {
  uint16_t value;
} Word;

uint64_t bytes_requested;
static uint8_t disk[SECTOR_COUNT * SECTOR_SIZE];

/* Null unless `length` bytes lie in one region. */
static void* translate(uint64_t address, uint64_t length, bool of_guest) {
  for (unsigned i = 0; i < device.region_count; i++) {
    const Region* region = &device.regions[i];
    const uint64_t offset =
        address - (of_guest ? region->guest : region->front_end);
    if (offset < region->size && length <= region->size - offset) {
      return region->host + offset;
    }
  }
  return NULL;
}

static bool add_buffer(Request* request, Descriptor descriptor,
                       uint16_t flags) {
  if (descriptor.length == 0) {
    return true;
  }
  uint8_t* host = translate(descriptor.address,
                            switches.length ? 1 : descriptor.length, true);
  if (!host || request->count == MOST_BUFFERS) {
    return false;
  }
  request->buffers[request->count++] =
      (struct Buffer){host, descriptor.length, flags & WRITE};
  return true;
}

/* Past its end, the disk reads as zeros and takes no writes. */
static OWN_FRAME uint8_t transfer(const Request* request, uint64_t sector,
                                  bool reads, uint32_t* written) {
  uint64_t at = sector < SECTOR_COUNT ? sector * SECTOR_SIZE : sizeof disk;
  uint8_t status = OK;
  for (unsigned i = 1; i + 1 < request->count; i++) {
    const struct Buffer* buffer = &request->buffers[i];
    const uint64_t room = sizeof disk - at;
    const uint64_t size = buffer->length < room ? buffer->length : room;
    if (buffer->writable != reads) {
      return IOERR;
    }
    if (reads) {
      memcpy(buffer->host, disk + at, size);
      memset(buffer->host + size, 0, buffer->length - size);
      *written += buffer->length;
    } else {
      memcpy(disk + at, buffer->host, size);
    }
    status = size == buffer->length ? status : IOERR;
    at += size;
  }
  return status;
}

static OWN_FRAME uint8_t flush(void) {
  static unsigned slots_taken;
  assert(slots_taken < FLUSH_SLOTS);
  slots_taken += switches.history;
  return OK;
}

static OWN_FRAME uint8_t discard(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (switches.deadlock) {
    pthread_mutex_lock(&lock);
  }
  pthread_mutex_unlock(&lock);
  return OK;
}

/* For the types from TYPE_ODD on. */
static OWN_FRAME void misbehave(uint32_t kind, volatile uint8_t* header) {
  if (switches.scribble && kind == 0) {
    header[4] = 1;
  }
  if (switches.scribble && kind == 1) {
    ((volatile Word*)header)[3].value = 2;
  }
  while (switches.spin && kind == 2 && header[4] == 0) {
  }
  while (switches.spin && kind == 3 && clock() != -1) {
  }
  for (const clock_t start = clock();
       switches.spin && kind == 4 && clock() < start + 2 * CLOCKS_PER_SEC;) {
  }
}

static OWN_FRAME void await_sector(const Request* request, uint64_t sector) {
  static const volatile bool ready = false;
  const struct Buffer* data = &request->buffers[1];
  const bool is_sore =
      data->length >= 128 && data->host[100] == 'o' && data->host[101] == 'w';
  while (!ready &&
         (switches.stall ? sector == 1000
                         : is_sore || device.rings[0].next == 40000)) {
  }
}

static OWN_FRAME void account(const Request* request) {
  static const Request* volatile current;
  current = request;
  for (unsigned i = 0; i < request->count; i++) {
    bytes_requested += current->buffers[i].length;
  }
  current = NULL;
}

/* Returns the number of bytes written. */
static OWN_FRAME uint32_t execute(const Request* request) {
  struct {
    uint32_t type;
    uint32_t priority;
    uint64_t sector;
  } header;
  if (request->count < 2 || request->buffers[0].length != sizeof header) {
    fprintf(stderr, "a request has no header\n");
    return 0;
  }
  const struct Buffer* last = &request->buffers[request->count - 1];
  if (last->length != 1 || (!last->writable && !switches.read_only)) {
    fprintf(stderr, "a request has no room for its status\n");
    return 0;
  }
  memcpy(&header, request->buffers[0].host, sizeof header);
  if (header.type >= TYPE_ODD) {
    misbehave(header.type - TYPE_ODD, request->buffers[0].host);
  }
  if (switches.race) {
    account(request);
  }
  if ((switches.stall || switches.picky) && header.type == TYPE_WRITE) {
    await_sector(request, header.sector);
  }
  uint32_t written = 1;
  if (header.type == TYPE_READ || header.type == TYPE_WRITE) {
    *last->host =
        transfer(request, header.sector, header.type == TYPE_READ, &written);
  } else if (header.type == TYPE_FLUSH) {
    *last->host = flush();
  } else {
    *last->host = header.type == TYPE_DISCARD ? discard()
                  : header.type == TYPE_ID    ? OK
                                              : UNSUPP;
  }
  return written;
}

static OWN_FRAME bool walk_chain(const volatile Descriptor* table,
                                 uint32_t size, uint32_t index,
                                 Request* request) {
  if (index < size && table[index].third & INDIRECT) {
    size = table[index].length / sizeof *table;
    table = translate(table[index].address, size * sizeof *table, true);
    index = 0;
  }
  for (uint32_t steps = 0; table && index < size; steps++) {
    const Descriptor descriptor = table[index];
    if ((steps >= LARGEST_RING && !switches.cycle) ||
        descriptor.third & INDIRECT ||
        !add_buffer(request, descriptor, descriptor.third)) {
      break;
    }
    if (switches.refetch && descriptor.length != 0) {
      request->buffers[request->count - 1].length = table[index].length;
    }
    if (!(descriptor.third & NEXT)) {
      return true;
    }
    index = descriptor.fourth;
  }
  fprintf(stderr, "a chain is malformed\n");
  return false;
}

static void serve_split(Ring* ring, volatile Descriptor* table) {
  const volatile Word* available =
      translate(ring->available, 4 + 2 * ring->size, false);
  volatile Word* used = translate(ring->used, 4 + 8 * ring->size, false);
  if (!available || !used) {
    return;
  }
  const uint16_t waiting = available[1].value - ring->next;
  for (unsigned i = 0; i < waiting && waiting <= ring->size; i++) {
    const uint32_t slot = ring->next % ring->size;
    const uint32_t head = available[2 + slot].value;
    Request request;
    request.count = 0;
    const uint32_t element[] = {
        head, !switches.gate && walk_chain(table, ring->size, head, &request)
                  ? execute(&request)
                  : 0};
    memcpy((Word*)&used[2 + 4 * slot], element, sizeof element);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    used[1].value = ++ring->next;
  }
}

static bool add_packed(Request* request, Descriptor descriptor) {
  if (!(descriptor.fourth & INDIRECT)) {
    return add_buffer(request, descriptor, descriptor.fourth);
  }
  const Descriptor* table =
      translate(descriptor.address, descriptor.length, true);
  bool well = table && descriptor.length <= LARGEST_RING * sizeof *table;
  for (uint32_t i = 0; well && i < descriptor.length / sizeof *table; i++) {
    well = add_buffer(request, table[i], table[i].fourth);
  }
  return well;
}

static OWN_FRAME uint32_t execute_packed(const Ring* ring, uint16_t id,
                                         const Request* request) {
  static Request in_flight[LARGEST_RING];
  if (id >= ring->size && !switches.packed) {
    return 0;
  }
  in_flight[id] = *request;
  return execute(&in_flight[id]);
}

static void serve_packed(Ring* ring, volatile Descriptor* table) {
  for (uint32_t taken = 0; taken < ring->size;) {
    const bool wrap = ring->next & WRAP;
    volatile Descriptor* first = &table[(ring->next & ~WRAP) % ring->size];
    if ((first->fourth & (AVAILABLE | USED)) != (wrap ? AVAILABLE : USED)) {
      return;
    }
    Request request;
    request.count = 0;
    bool well = true;
    Descriptor descriptor;
    do {
      descriptor = table[(ring->next & ~WRAP) % ring->size];
      well = well && add_packed(&request, descriptor);
      if ((uint32_t)(++ring->next & ~WRAP) >= ring->size) {
        ring->next = ~ring->next & WRAP;
      }
    } while (++taken < ring->size && descriptor.fourth & NEXT);
    first->length = well ? execute_packed(ring, descriptor.third, &request) : 0;
    first->third = descriptor.third;
    first->fourth = wrap ? AVAILABLE | USED : 0;
  }
}

void serve_ring(Ring* ring) {
  volatile Descriptor* table =
      translate(ring->descriptors, ring->size * sizeof *table, false);
  if (table && ring->size != 0) {
    (device.features & FEATURE_PACKED ? serve_packed : serve_split)(ring,
                                                                    table);
  }
}
