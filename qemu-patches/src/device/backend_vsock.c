/*
 * "-chardev ringside-vsock": a vhost-user vsock backend at the other end of a
 * character device. It lives in QEMU's process, so a snapshot holds both sides
 * of the protocol. It discards what the guest sends, and the input says what
 * the guest receives.
 */
#include "qemu/osdep.h"

#include <sys/eventfd.h>

#include "chardev/char.h"
#include "device/backend.h"
#include "device/vhost_ring.h"
#include "hw/virtio/vhost-user.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "ringside/compat.h"
#include "standard-headers/linux/virtio_config.h"
#include "standard-headers/linux/virtio_vsock.h"

/* QEMU's docs/interop/vhost-user.rst, "Front-end message types". */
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
  GET_CONFIG = 24,
  SET_STATUS = 39,
  GET_STATUS = 40,
};
enum { VERSION = 1, REPLY = 4, NEED_REPLY = 8, PROTOCOL_FEATURES = 30 };
enum { RECEIVE, TRANSMIT, QUEUES, GUEST_ID = 3 };

static const uint64_t features =
    BIT(VIRTIO_VSOCK_F_SEQPACKET) | BIT(VIRTIO_F_NOTIFY_ON_EMPTY) |
    BIT(VIRTIO_RING_F_INDIRECT_DESC) | BIT(VIRTIO_RING_F_EVENT_IDX) |
    BIT(PROTOCOL_FEATURES) | BIT(VIRTIO_F_VERSION_1) |
    BIT(VIRTIO_F_RING_PACKED) | BIT(VIRTIO_F_IN_ORDER) |
    BIT(VIRTIO_F_RING_RESET);
static const uint64_t protocol_features = BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK) |
                                          BIT(VHOST_USER_PROTOCOL_F_CONFIG) |
                                          BIT(VHOST_USER_PROTOCOL_F_STATUS);

typedef struct QEMU_PACKED Message {
  uint32_t request;
  uint32_t flags;
  uint32_t size;
  union {
    uint64_t number;
    struct {
      uint32_t index;
      uint32_t value;
      uint64_t descriptors;
      uint64_t used;
      uint64_t available;
    } ring;
    struct QEMU_PACKED {
      uint32_t header[3];
      uint64_t guest_id;
    } config;
    RsMemoryTable memory;
  };
} Message;

typedef struct Queue {
  RsRing ring;
  /* Event fds. A queue runs while it has the first. */
  int kick;
  int call;
} Queue;

typedef struct Peer {
  Chardev parent;
  RsBackend backend;
  RsMemoryTable memory;
  Queue queues[QUEUES];
  uint64_t status;
  /* The fd that comes with the next message. */
  int fd;
  Message reply;
  size_t reply_sent;
  size_t reply_size;
  bool stalled;
  bool refuses;
} Peer;

static void notify(const Queue* queue) {
  const uint64_t one = 1;
  if (queue->call >= 0 && write(queue->call, &one, sizeof one) < 0) {
    error_report("ringside-vsock: QEMU has closed a call fd that is in use");
  }
}

static void transmit(void* opaque) {
  Peer* peer = opaque;
  Queue* queue = &peer->queues[TRANSMIT];
  uint64_t kicks = 0;
  if (queue->kick < 0 ||
      (read(queue->kick, &kicks, sizeof kicks) >= 0 && peer->stalled)) {
    return;
  }
  uint32_t count = 0;
  while (count < queue->ring.size && rs_ring_complete(&queue->ring, NULL, 0)) {
    count++;
  }
  if (count) {
    notify(queue);
  }
}

static void set_kick(Peer* peer, Queue* queue, int fd) {
  if (queue == &peer->queues[TRANSMIT] && queue->kick >= 0) {
    qemu_set_fd_handler(queue->kick, NULL, NULL, NULL);
  }
  queue->kick = fd;
  if (queue == &peer->queues[TRANSMIT] && fd >= 0) {
    qemu_set_fd_handler(fd, transmit, NULL, peer);
  }
}

/* QEMU tells a backend only of RAM that has an fd. Nothing maps this one. */
static void share_ram(void) {
  RAMBlock* ram = current_machine->ram->ram_block;
  if (ram->fd < 0) {
    ram->fd = eventfd(0, 0);
  }
}

static bool answer(Message* message, uint64_t number) {
  message->number = number;
  message->size = sizeof number;
  return true;
}

/* True if the request has a reply of its own, which is then in `message`. */
static bool serve(Peer* peer, Message* message) {
  Queue* queue = &peer->queues[message->ring.index % QUEUES];
  RsRing* ring = &queue->ring;
  switch (message->request) {
    case GET_FEATURES:
      share_ram();
      return answer(message, features);
    case GET_PROTOCOL_FEATURES:
      return answer(message, protocol_features);
    case GET_STATUS:
      return answer(message, peer->status);
    case GET_CONFIG:
      message->config.guest_id = GUEST_ID;
      return true;
    case GET_VRING_BASE:
      set_kick(peer, queue, -1);
      message->ring.value = ring->next * (ring->packed ? 0x10001U : 1);
      return true;
    case SET_FEATURES:
      for (int i = 0; i < QUEUES; i++) {
        peer->queues[i].ring.packed =
            message->number & BIT(VIRTIO_F_RING_PACKED);
      }
      return false;
    case SET_STATUS:
      peer->status = message->number;
      return false;
    case SET_MEM_TABLE:
      peer->memory = message->memory;
      return false;
    case SET_VRING_NUM:
      ring->size = message->ring.value;
      return false;
    case SET_VRING_BASE:
      ring->next = message->ring.value;
      return false;
    case SET_VRING_ADDR:
      ring->descriptors = message->ring.descriptors;
      ring->used = message->ring.used;
      ring->available = message->ring.available;
      return false;
    case SET_VRING_KICK:
      set_kick(peer, queue, peer->fd);
      return false;
    case SET_VRING_CALL:
      queue->call = peer->fd;
      return false;
    default:
      return false;
  }
}

/* QEMU writes each message whole. */
static int take(Chardev* chardev, const uint8_t* data, int size) {
  Peer* peer = (Peer*)chardev;
  if (!chardev->be_open) {
    errno = EPIPE;
    return -1;
  }
  Message message = {0};
  memcpy(&message, data, MIN((size_t)size, sizeof message));
  if (serve(peer, &message) ||
      (message.flags & NEED_REPLY && answer(&message, peer->refuses))) {
    peer->refuses &= !(message.flags & NEED_REPLY);
    message.flags = VERSION | REPLY;
    peer->reply = message;
    peer->reply_sent = 0;
    peer->reply_size = offsetof(Message, number) + message.size;
  }
  return size;
}

static int give(Chardev* chardev, const uint8_t* into, int size) {
  Peer* peer = (Peer*)chardev;
  size_t count = MIN((size_t)size, peer->reply_size - peer->reply_sent);
  memcpy((uint8_t*)into, (uint8_t*)&peer->reply + peer->reply_sent, count);
  peer->reply_sent += count;
  return (int)count;
}

static int take_fds(Chardev* chardev, int* fds, int count) {
  ((Peer*)chardev)->fd = count > 0 ? fds[0] : -1;
  return 0;
}

static void receive(RsBackend* backend, uint32_t flags G_GNUC_UNUSED,
                    const uint8_t* data, size_t size) {
  Queue* queue = &container_of(backend, Peer, backend)->queues[RECEIVE];
  if (queue->kick >= 0 && rs_ring_complete(&queue->ring, data, size)) {
    notify(queue);
  }
}

static void forget_queues(Peer* peer) {
  for (int i = 0; i < QUEUES; i++) {
    peer->queues[i] = (Queue){{&peer->memory}, -1, -1};
  }
}

static void set_link(RsBackend* backend, uint32_t up) {
  Peer* peer = container_of(backend, Peer, backend);
  if (!up != !peer->parent.be_open) {
    set_kick(peer, &peer->queues[TRANSMIT], -1);
    forget_queues(peer);
    qemu_chr_be_event(&peer->parent, up ? CHR_EVENT_OPENED : CHR_EVENT_CLOSED);
  }
}

static void stall(RsBackend* backend, uint32_t stalled) {
  Peer* peer = container_of(backend, Peer, backend);
  peer->stalled = stalled;
  if (!stalled) {
    transmit(peer);
  }
}

static void fail(RsBackend* backend, uint32_t error) {
  container_of(backend, Peer, backend)->refuses = error;
}

static void open_peer(Chardev* chardev) {
  Peer* peer = (Peer*)chardev;
  peer->backend = (RsBackend){receive, set_link, stall, fail};
  forget_queues(peer);
  rs_add_backend(&peer->backend);
}

RS_DEFINE_SET_OPEN(set_open, open_peer)

static void init_class(ObjectClass* class, RsClassData* data G_GNUC_UNUSED) {
  set_open(CHARDEV_CLASS(class));
  CHARDEV_CLASS(class)->chr_write = take;
  CHARDEV_CLASS(class)->chr_sync_read = give;
  CHARDEV_CLASS(class)->chr_set_msgfds = take_fds;
}

static const TypeInfo types[] = {{
    .name = "chardev-ringside-vsock",
    .parent = TYPE_CHARDEV,
    .instance_size = sizeof(Peer),
    .class_init = init_class,
}};

DEFINE_TYPES(types)
