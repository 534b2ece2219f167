#ifndef RINGSIDE_QUEUES_H
#define RINGSIDE_QUEUES_H

/* Call once every virtio device has had its first reset. */
void rs_skip_unused_queues(void);

#endif
