summary: QEMU's virtio-serial-pci, with a console and a port

qemu: >-
  -chardev ringside-char,id=console
  -chardev ringside-char,id=port
  -device virtio-serial-pci,addr=4,packed=on,max_ports=3
  -device virtconsole,chardev=console,nr=0
  -device virtserialport,chardev=port,nr=1,name=ringside

transports: [pci, legacy, mmio, legacy-mmio]
coverage: [hw/char/virtio-serial-bus.c, hw/char/virtio-console.c]

queue_size: 128
config_size: 12

# MULTIPORT, EMERG_WRITE, INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [1, 2, 28, 29, 32, 40]

# Virtio 1.3, section 5.3.6.
shared:
  - &port port u32 @port 1 0 2 3

queues:
  - numbers: [4, 0, 6]
    requests:
      receive-buffer: [{writable: {lengths: [64, 1, 4096]}}]

  - numbers: [5, 1, 7]
    requests:
      transmit:
        after: [open]
        weight: 3
        buffers:
          - readable: {lengths: [16, 1, 4096], fields: [text x5 /hello]}

  - numbers: [2]
    requests:
      control-buffer:
        weight: 2
        buffers: [{writable: {lengths: [64, 8]}}]

  - numbers: [3]
    requests:
      device-ready:
        after: [control-buffer]
        buffers: [{readable: [*port, event u16 key 0, value u16 1 0]}]
      port-ready:
        after: [control-buffer]
        buffers: [{readable: [*port, event u16 key 3, value u16 1 0]}]
      open: [{readable: [*port, event u16 key 6, value u16 1 1 0]}]

events:
  input:
    action: receive
    after: [open, receive-buffer]
    indexes: [1, 0]
    weight: 3
    lengths: [5, 1, 200]
    fields: [text x5 /hello]
  connection: {action: link, indexes: [1, 0], values: [0, 1], weight: 2}
  congestion: {action: stall, indexes: [1, 0], values: [1, 0]}
  emergency-write: {config: 8, fields: [character u32 0x21 0]}
  pause: {monitor: [stop, cont]}
  plug:
    monitor: ['device_add {"driver": "virtserialport", "id": "extra", "nr": $}']
    values: [2, 1]
  unplug: {monitor: ['device_del {"id": "extra"}'], after: [plug]}
