/*
 * A small vhost-user block backend with 1 MiB of disk in memory, for tests.
 *
 *     backend SOCKET [SWITCH...]
 *
 * Without switches it is sound. Like SPDK, it serves its rings on one thread
 * and answers messages on another.
 */
#include "tests/vhost/backend.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
  GET_FEATURES = 1,
  SET_FEATURES = 2,
  SET_MEM_TABLE = 5,
  SET_VRING_NUM = 8,
  SET_VRING_ADDR = 9,
  SET_VRING_BASE = 10,
  GET_VRING_BASE = 11,
  SET_VRING_KICK = 12,
  SET_VRING_CALL = 13,
  GET_PROTOCOL_FEATURES = 15,
  GET_QUEUE_NUM = 17,
  GET_CONFIG = 24,
  REPLY_FLAGS = 5,
};

/* The numbers are MQ, INDIRECT_DESC and VERSION_1. */
static uint64_t offered_features =
    1 << 12 | 1 << 28 | 1ULL << 32 | FEATURE_PROTOCOL | FEATURE_PACKED;
/* Unmapped space after each region, so that running over its end faults. */
static const size_t guard_size = 1ULL << 32;

typedef struct Message {
  uint32_t request;
  uint32_t flags;
  uint32_t size;
  union __attribute__((packed)) {
    uint64_t number;
    struct {
      uint32_t index;
      uint32_t value;
      uint64_t descriptors;
      uint64_t used;
      uint64_t available;
    };
    struct {
      uint64_t count;
      uint64_t regions[MOST_REGIONS][4];
    };
  };
  int fds[MOST_REGIONS];
  unsigned fd_count;
} Message;

Device device;
Switches switches;

/* A thread that serves rings. Only with --race is there one for each. */
typedef struct Server {
  /* Held while its rings are read, or the device is changed. */
  pthread_mutex_t lock;
  /* An epoll fd with its rings' kicks. */
  int wake_up;
} Server;

static Server servers[RING_COUNT];

static Server* server_of(const Ring* ring) {
  return &servers[switches.race ? ring - device.rings : 0];
}

static void lock_device(bool locked) {
  for (unsigned i = 0; i < RING_COUNT; i++) {
    (locked ? pthread_mutex_lock : pthread_mutex_unlock)(&servers[i].lock);
  }
}

static bool receive(int socket, Message* message) {
  char control[CMSG_SPACE(sizeof message->fds)];
  struct iovec part = {message, 3 * sizeof(uint32_t)};
  struct msghdr header = {NULL, 0, &part, 1, control, sizeof control, 0};
  memset(message, 0, sizeof *message);
  if (recvmsg(socket, &header, MSG_WAITALL) != (ssize_t)part.iov_len) {
    return false;
  }
  const struct cmsghdr* rights = CMSG_FIRSTHDR(&header);
  if (rights) {
    message->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(message->fds, CMSG_DATA(rights), message->fd_count * sizeof(int));
  }
  return message->size <= sizeof message->count + sizeof message->regions &&
         (message->size == 0 || recv(socket, &message->number, message->size,
                                     MSG_WAITALL) == message->size);
}

static void reply(int socket, Message* message, uint64_t number) {
  message->request += switches.wrong_reply;
  message->flags = REPLY_FLAGS;
  message->size = sizeof number;
  message->number = number;
  const size_t size = 3 * sizeof(uint32_t) + sizeof number;
  if (!switches.mute) {
    send(socket, message, switches.short_reply ? size - 3 : size, MSG_NOSIGNAL);
  }
}

static void stop_ring(Ring* ring) {
  if (ring->started) {
    epoll_ctl(server_of(ring)->wake_up, EPOLL_CTL_DEL, ring->kick, NULL);
    close(ring->kick);
  }
  ring->started = false;
}

static void unmap_memory(void) {
  for (unsigned i = 0; i < device.region_count; i++) {
    munmap(device.regions[i].host, device.regions[i].size + guard_size);
  }
  device.region_count = 0;
}

static bool map_memory(const Message* message) {
  unmap_memory();
  if (message->count != message->fd_count) {
    return false;
  }
  for (unsigned i = 0; i < message->fd_count; i++) {
    Region region = {message->regions[i][0], message->regions[i][1],
                     message->regions[i][2], NULL};
    const uint64_t offset = message->regions[i][3];
    struct stat file;
    if (fstat(message->fds[i], &file) != 0 || offset > (uint64_t)file.st_size ||
        region.size > file.st_size - offset) {
      return false;
    }
    region.host = mmap(NULL, region.size + guard_size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    device.regions[device.region_count++] = region;
    if (switches.interrupts) {
      /* A core file would have all of the guard. */
      madvise(region.host, region.size + guard_size, MADV_DONTDUMP);
    }
    if (mmap(region.host, region.size, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, message->fds[i],
             (off_t)offset) == MAP_FAILED) {
      return false;
    }
  }
  return true;
}

static __attribute__((noinline)) bool set_ring_size(const Message* message) {
  if ((message->index >= RING_COUNT && !switches.control) ||
      message->value - 1 >= LARGEST_RING) {
    return false;
  }
  device.rings[message->index].size = message->value;
  return true;
}

static bool change_ring(int socket, Message* message) {
  const uint32_t index = message->request >= SET_VRING_KICK
                             ? message->index & 0xff
                             : message->index;
  if (index >= RING_COUNT) {
    return false;
  }
  Ring* ring = &device.rings[index];
  if (message->request == SET_VRING_ADDR) {
    ring->descriptors = message->descriptors;
    ring->used = message->used;
    ring->available = message->available;
  } else if (message->request == SET_VRING_BASE) {
    ring->next = (uint16_t)message->value;
  } else if (message->request == GET_VRING_BASE) {
    stop_ring(ring);
    reply(socket, message, index | (uint64_t)ring->next << 32);
  } else if (message->request == SET_VRING_CALL) {
    if (ring->call) {
      close(ring->call);
    }
    ring->call = message->fd_count == 1 ? dup(message->fds[0]) : 0;
  } else if (message->fd_count == 1) {
    stop_ring(ring);
    ring->kick = dup(message->fds[0]);
    ring->started = true;
    epoll_ctl(server_of(ring)->wake_up, EPOLL_CTL_ADD, ring->kick,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
  }
  return true;
}

/* False to drop the connection. */
static bool obey(int socket, Message* message) {
  switch (message->request) {
    case GET_FEATURES:
      reply(socket, message, offered_features);
      return true;
    case GET_PROTOCOL_FEATURES:
      reply(socket, message, 1 | 1 << 9); /* MQ and CONFIG */
      return (offered_features & FEATURE_PROTOCOL) != 0;
    case GET_QUEUE_NUM:
      reply(socket, message, RING_COUNT);
      return true;
    case SET_FEATURES:
      device.features = message->number;
      return true;
    case SET_MEM_TABLE:
      return map_memory(message);
    case SET_VRING_NUM:
      return set_ring_size(message);
    case SET_VRING_ADDR:
    case SET_VRING_BASE:
    case GET_VRING_BASE:
    case SET_VRING_KICK:
      return change_ring(socket, message);
    case SET_VRING_CALL:
      return !switches.interrupts || change_ring(socket, message);
    case GET_CONFIG:
      /* The disk's size comes first, after the offset, the size and flags. */
      memcpy((char*)&message->number + 12, &(uint64_t){SECTOR_COUNT}, 8);
      message->flags = REPLY_FLAGS;
      send(socket, message, 3 * sizeof(uint32_t) + message->size, MSG_NOSIGNAL);
      return true;
    default:
      return true;
  }
}

static void converse(int socket) {
  Message message;
  for (bool well = true; well;) {
    well = receive(socket, &message);
    /* Only what changes the device waits for the other thread. */
    const bool locks = message.request != GET_FEATURES;
    if (locks) {
      lock_device(true);
    }
    well = well && obey(socket, &message);
    if (locks) {
      lock_device(false);
    }
    for (unsigned i = 0; i < message.fd_count; i++) {
      close(message.fds[i]);
    }
  }
  lock_device(true);
  for (unsigned i = 0; i < RING_COUNT; i++) {
    stop_ring(&device.rings[i]);
    device.rings[i] = (Ring){0};
  }
  unmap_memory();
  lock_device(false);
  close(socket);
}

static __attribute__((noinline)) void serve_rings(Server* server) {
  for (unsigned i = 0; i < RING_COUNT; i++) {
    Ring* ring = &device.rings[i];
    if (server_of(ring) == server && ring->started) {
      const uint16_t before = ring->next;
      serve_ring(ring);
      if (ring->call && ring->next != before) {
        eventfd_write(ring->call, 1);
      }
    }
  }
}

static __attribute__((noinline)) void take_turn(Server* server) {
  pthread_mutex_lock(&server->lock);
  serve_rings(server);
  pthread_mutex_unlock(&server->lock);
}

static void* run_server(void* opaque) {
  Server* server = opaque;
  for (struct epoll_event event;;) {
    if (switches.timed) {
      usleep(5000);
    } else if (!switches.busy) {
      epoll_wait(server->wake_up, &event, 1, switches.poll ? 0 : -1);
    }
    if (switches.poll) {
      sched_yield();
    }
    take_turn(server);
  }
}

static bool set_switch(const char* name) {
  const struct {
    const char* name;
    bool* on;
  } all[] = {
      {"--length", &switches.length},
      {"--cycle", &switches.cycle},
      {"--packed", &switches.packed},
      {"--control", &switches.control},
      {"--read-only", &switches.read_only},
      {"--history", &switches.history},
      {"--deadlock", &switches.deadlock},
      {"--scribble", &switches.scribble},
      {"--spin", &switches.spin},
      {"--stall", &switches.stall},
      {"--picky", &switches.picky},
      {"--interrupts", &switches.interrupts},
      {"--refetch", &switches.refetch},
      {"--race", &switches.race},
      {"--busy", &switches.busy},
      {"--timed", &switches.timed},
      {"--gate", &switches.gate},
      {"--exits", &switches.exits},
      {"--lingers", &switches.lingers},
      {"--poll", &switches.poll},
      {"--mute", &switches.mute},
      {"--short-reply", &switches.short_reply},
      {"--wrong-reply", &switches.wrong_reply},
      {"--fickle", &switches.fickle},
  };
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    if (strcmp(name, all[i].name) == 0) {
      *all[i].on = true;
      return true;
    }
  }
  return false;
}

static void leave(int number) {
  while (switches.lingers && number == SIGSEGV) {
    pause();
  }
  _exit(0);
}

int main(int argc, char** argv) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  for (int i = 2; i < argc; i++) {
    if (!set_switch(argv[i])) {
      fprintf(stderr, "unknown switch %s\n", argv[i]);
      return 2;
    }
  }
  if (switches.exits || switches.lingers) {
    signal(SIGSEGV, leave);
    signal(SIGTERM, leave);
  }
  snprintf(address.sun_path, sizeof address.sun_path, "%s",
           argc > 1 ? argv[1] : "");
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, sizeof address) != 0 ||
      listen(listener, 4) != 0) {
    perror(address.sun_path);
    return 2;
  }
  device.rings = calloc(RING_COUNT, sizeof(Ring));
  for (unsigned i = 0; i < (switches.race ? RING_COUNT : 1); i++) {
    servers[i].wake_up = epoll_create1(0);
    pthread_t thread;
    pthread_create(&thread, NULL, run_server, &servers[i]);
  }
  for (unsigned served = 0;; served++) {
    if (switches.fickle && served == 2) {
      offered_features &= ~FEATURE_PROTOCOL;
    }
    converse(accept(listener, NULL, NULL));
  }
}
