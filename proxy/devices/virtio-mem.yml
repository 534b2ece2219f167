summary: QEMU's virtio-mem-pci, with four blocks of 2 MiB

qemu: >-
  -m 32M,maxmem=64M
  -object memory-backend-ram,id=blocks,size=8M
  -device virtio-mem-pci,addr=4,id=mem,packed=on,memdev=blocks,memaddr=0x100000000,block-size=2M,requested-size=6M,dynamic-memslots=on

transports: [pci]
coverage: [hw/virtio/virtio-mem.c]

queue_size: 128
config_size: 56

# UNPLUGGED_INACCESSIBLE, PERSISTENT_SUSPEND, INDIRECT_DESC, EVENT_IDX,
# VERSION_1, RING_RESET.
features: [1, 2, 28, 29, 32, 40]

# Virtio 1.3, section 5.15.6.
shared:
  - &range
    - pad x6
    - address u64 @address 0x100000000 0x100200000 0x100600000 0x100800000 0
    - [blocks u16 @blocks 1 1 2 4 0, pad x6]
  - &reply {writable: {lengths: [10]}}

queues:
  - numbers: [0]
    requests:
      plug:
        weight: 2
        buffers: [{readable: [type u16 key 0, *range]}, *reply]
      unplug:
        after: [plug]
        buffers: [{readable: [type u16 key 1, *range]}, *reply]
      unplug-all:
        after: [plug]
        buffers: [{readable: [type u16 key 2, pad x22]}, *reply]
      state:
        weight: 2
        buffers: [{readable: [type u16 key 3, *range]}, *reply]

events:
  request-size:
    monitor:
      - 'qom-set {"path": "mem", "property": "requested-size", "value": $}'
      - query-memory-devices
    values: [8388608, 2097152, 0]
