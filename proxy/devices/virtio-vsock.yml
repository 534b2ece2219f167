summary: QEMU's vhost-user-vsock-pci, with a vhost-user backend of ours

qemu: >-
  -chardev ringside-vsock,id=peer
  -device vhost-user-vsock-pci,addr=4,packed=on,chardev=peer

transports: [pci, mmio]
coverage:
  - hw/virtio/vhost-vsock-common.c
  - hw/virtio/vhost-user-vsock.c
  - hw/virtio/vhost-user.c
  - hw/virtio/vhost.c

queue_size: 128
config_size: 8

# STREAM, SEQPACKET, INDIRECT_DESC, EVENT_IDX, VERSION_1.
features: [0, 1, 28, 29, 32]

# Virtio 1.3, section 5.10.6. The guest is 3, and the host 2.
shared:
  - &route
    - [source u64 3 3 3 4, target u64 2 2 2 3 0]
    - [source-port u32 @source 1024 1025, target-port u32 @target 1234 1235]
    - [length u32 total-44, type u16 @type 1 1 2]
  - &credit [room u32 65536 16 0, forwarded u32 0 0 16]

queues:
  - numbers: [0]
    requests:
      receive-buffer:
        weight: 3
        buffers: [{writable: {lengths: [44]}}, {writable: {lengths: [4096, 16]}}]

  - numbers: [1]
    requests:
      connect:
        after: [receive-buffer]
        buffers: [{readable: [*route, op u16 key 1, flags u32, *credit]}]
      accept: [{readable: [*route, op u16 key 2, flags u32, *credit]}]
      reset:
        after: [connect]
        buffers: [{readable: [*route, op u16 key 3, flags u32, *credit]}]
      shutdown:
        after: [connect]
        buffers: [{readable: [*route, op u16 key 4, flags u32 3 1 2 0, *credit]}]
      send:
        after: [connect]
        weight: 3
        buffers:
          - readable: [*route, op u16 key 5, flags u32 0 1 3, *credit]
          - readable: {lengths: [16, 1, 4096]}
      credit:
        after: [connect]
        buffers: [{readable: [*route, op u16 key 6 7, flags u32, *credit]}]

  - numbers: [2]
    requests:
      event-buffer: [{writable: {lengths: [4]}}]

events:
  packet:
    action: receive
    after: [receive-buffer]
    weight: 2
    lengths: [44, 60]
    fields: [source u64 2, target u64 3, ports x8, length u32, type u16 1, op u16 1 2 3 5]
  connection: {action: link, values: [0, 1]}
  congestion: {action: stall, values: [1, 0]}
  refusal: {action: fail, values: [1]}
  pause: {monitor: [stop, cont]}
