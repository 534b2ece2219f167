summary: QEMU's virtio-rng-pci, with a rate limit

qemu: >-
  -object rng-builtin,id=entropy
  -device virtio-rng-pci,addr=4,packed=on,rng=entropy,max-bytes=1024,period=100

transports: [pci, legacy, mmio, legacy-mmio]
coverage: [hw/virtio/virtio-rng.c, backends/rng.c, backends/rng-builtin.c]

queue_size: 8
config_size: 0

# INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [28, 29, 32, 40]

# Virtio 1.3, section 5.4.6.
queues:
  - numbers: [0]
    requests:
      entropy:
        weight: 4
        buffers: [{writable: {lengths: [64, 1, 1024, 4096]}}]

events:
  wait: {clock: [100000000, 1000000], weight: 2}
  pause: {monitor: [stop, cont]}
