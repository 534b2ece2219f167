/* How many of a virtio device's queues a reset has to visit. */
#include "qemu/osdep.h"

#include "device/queues.h"
#include "hw/virtio/virtio.h"
#include "ringside/hooks.h"

int rs_queue_limit = VIRTIO_QUEUE_MAX;
static int noted;

int rs_note_queue(uint64_t queue) {
  noted = MAX(noted, (int)queue + 1);
  rs_queue_limit = MAX(rs_queue_limit, noted);
  return (int)queue;
}

void rs_skip_unused_queues(void) { rs_queue_limit = noted; }
