/*
 * Lets an input play the far end of QEMU's own inert backends: the hub port
 * with the id "net", or else the null character device with the id "line".
 */
#include "qemu/osdep.h"

#include "device/backend.h"
#include "device/far_ends.h"
#include "net/net.h"
#include "qapi/qapi-commands-net.h"
#include "ringside/compat.h"

static NetClientState* port;
static Chardev* line;

static void receive_frame(RsBackend* backend G_GNUC_UNUSED,
                          uint32_t flags G_GNUC_UNUSED, const uint8_t* data,
                          size_t size) {
  enum { SHORTEST_FRAME = 14 };
  if (size >= SHORTEST_FRAME) {
    /* A real backend reads into a buffer with room to spare. */
    static uint8_t frame[NET_BUFSIZE];
    size = MIN(size, sizeof frame);
    memcpy(frame, data, size);
    qemu_send_packet(port, frame, (int)size);
  }
}

static void set_link(RsBackend* backend G_GNUC_UNUSED, uint32_t up) {
  qmp_set_link(port->name, up, NULL);
}

/* What the guest has no room for is lost. */
static void receive_bytes(RsBackend* backend G_GNUC_UNUSED,
                          uint32_t flags G_GNUC_UNUSED, const uint8_t* data,
                          size_t size) {
  int room = qemu_chr_be_can_write(line);
  if (room > 0 && size > 0) {
    qemu_chr_be_write(line, data, (int)MIN(size, (size_t)room));
  }
}

void rs_adopt_far_ends(void) {
  static RsBackend network = {receive_frame, set_link};
  static RsBackend serial = {receive_bytes};
  port = qemu_find_netdev("net");
  line = qemu_chr_find("line");
  if (port && port->info->type == NET_CLIENT_DRIVER_HUBPORT) {
    rs_add_backend(&network);
  } else if (line && object_dynamic_cast(OBJECT(line), TYPE_CHARDEV_NULL)) {
    rs_add_backend(&serial);
  }
}
