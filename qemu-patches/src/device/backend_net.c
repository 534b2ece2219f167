/*
 * "-device ringside-net,id=NAME,queues=N": a netdev that leads nowhere. Like a
 * tap, it takes virtio headers, which is what unlocks a NIC's offloads.
 */
#include "qemu/osdep.h"

#include "device/backend.h"
#include "net/net.h"
#include "qapi/error.h"
#include "qapi/qapi-commands-net.h"
#include "qemu/iov.h"
#include "ringside/compat.h"
#include "standard-headers/linux/virtio_net.h"

typedef struct Queue {
  NetClientState client;
  RsBackend backend;
  size_t header_size;
  bool stalled;
  bool waiting; /* For the NIC to take a packet. A tap then reads no more. */
} Queue;

typedef struct Holder {
  DeviceState parent;
  uint32_t queues;
} Holder;

static ssize_t transmit(NetClientState* client, const struct iovec* packet,
                        int count) {
  return ((Queue*)client)->stalled ? 0 : (ssize_t)iov_size(packet, count);
}

static void taken(NetClientState* client, ssize_t size G_GNUC_UNUSED) {
  ((Queue*)client)->waiting = false;
}

/* Only frames and headers that a kernel would pass on. */
static void receive(RsBackend* backend, uint32_t flags, const uint8_t* data,
                    size_t size) {
  enum { LONGEST_FRAME = 65535, SHORTEST_FRAME = 14 };
  Queue* queue = container_of(backend, Queue, backend);
  if (queue->waiting || size < SHORTEST_FRAME || size > LONGEST_FRAME) {
    return;
  }
  /* A tap reads into a buffer with room to spare. */
  g_autofree uint8_t* packet = g_malloc(NET_BUFSIZE);
  memset(packet, 0, queue->header_size);
  packet[0] =
      flags & (VIRTIO_NET_HDR_F_NEEDS_CSUM | VIRTIO_NET_HDR_F_DATA_VALID);
  memcpy(packet + queue->header_size, data, size);
  queue->waiting =
      qemu_send_packet_async(&queue->client, packet,
                             (int)(queue->header_size + size), taken) == 0;
}

static void set_link(RsBackend* backend, uint32_t up) {
  qmp_set_link(container_of(backend, Queue, backend)->client.name, up, NULL);
}

static void stall(RsBackend* backend, uint32_t stalled) {
  Queue* queue = container_of(backend, Queue, backend);
  queue->stalled = stalled;
  if (!stalled) {
    qemu_flush_queued_packets(&queue->client);
  }
}

static bool yes(NetClientState* client G_GNUC_UNUSED) { return true; }

static bool takes_header(NetClientState* client G_GNUC_UNUSED,
                         int size G_GNUC_UNUSED) {
  return true;
}

static void set_header_size(NetClientState* client, int size) {
  ((Queue*)client)->header_size = size;
}

static NetClientInfo queue_info = {
    .type = NET_CLIENT_DRIVER_SOCKET,
    .size = sizeof(Queue),
    .receive_iov = transmit,
    .has_ufo = yes,
    .has_uso = yes,
    .has_vnet_hdr = yes,
    .has_vnet_hdr_len = takes_header,
    .set_vnet_hdr_len = set_header_size,
};

static void realize(DeviceState* device, Error** errp) {
  uint32_t count = ((Holder*)device)->queues;
  if (!device->id || count > MAX_QUEUE_NUM) {
    error_setg(errp, "ringside-net needs an id, and at most %d queues",
               MAX_QUEUE_NUM);
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    Queue* queue =
        (Queue*)qemu_new_net_client(&queue_info, NULL, "ringside", device->id);
    queue->header_size = sizeof(struct virtio_net_hdr);
    queue->backend = (RsBackend){receive, set_link, stall};
    rs_add_backend(&queue->backend);
  }
}

static const Property properties[] = {
    DEFINE_PROP_UINT32("queues", Holder, queues, 1),
};

static void init_class(ObjectClass* class, RsClassData* data G_GNUC_UNUSED) {
  DEVICE_CLASS(class)->realize = realize;
  device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo types[] = {{
    .name = "ringside-net",
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(Holder),
    .class_init = init_class,
}};

DEFINE_TYPES(types)
