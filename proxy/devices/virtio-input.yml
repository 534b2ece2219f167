summary: QEMU's virtio-keyboard-pci

qemu: >-
  -device virtio-keyboard-pci,addr=4,packed=on,serial=ringside

transports: [pci, mmio]
coverage: [hw/input/virtio-input.c, hw/input/virtio-input-hid.c]

queue_size: 64
config_size: 136

# INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [28, 29, 32, 40]

# Virtio 1.3, section 5.8.6.
queues:
  - numbers: [0]
    requests:
      event-buffer:
        weight: 4
        buffers: [{writable: {lengths: [8]}}]

  - numbers: [1]
    requests:
      status: [{readable: [type u16 0x11 0x11 1, code u16 0 1 2 3, value u32 1 0]}]

events:
  select: {config: 0, fields: [select u8 1 2 3 0x10 0x11 0x12 0]}
  subselect: {config: 1, fields: [subselect u8 1 0 0x11 0x14]}
  press:
    after: [event-buffer]
    values: [30, 42, 0xb7, 0]
    monitor:
      - >-
        input-send-event {"events": [{"type": "key", "data":
        {"down": true, "key": {"type": "number", "data": $}}}]}
  release:
    after: [press]
    values: [30, 42]
    monitor:
      - >-
        input-send-event {"events": [{"type": "key", "data":
        {"down": false, "key": {"type": "number", "data": $}}}]}
