summary: QEMU's virtio-blk-pci, with two queues and a 1 MiB disk in memory

# Added to a q35 machine with 32 MiB of RAM. The device goes in slot 4.
qemu: >-
  -drive if=none,id=disk,driver=ringside-ram,size=1048576,discard=unmap
  -device virtio-blk-pci,addr=4,drive=disk,num-queues={queues},packed=on,serial=ringside

transports: [pci, legacy, mmio, legacy-mmio]
coverage: [hw/block/virtio-blk.c]

multiqueue: {first: 0, size: 1, usual: 2}
queue_size: 256
config_size: 96

# SEG_MAX, GEOMETRY, BLK_SIZE, FLUSH, TOPOLOGY, CONFIG_WCE, MQ, DISCARD,
# WRITE_ZEROES, INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [2, 4, 6, 9, 10, 11, 12, 13, 14, 28, 29, 32, 40]

statuses: {0: OK, 1: IOERR, 2: UNSUPP, 3: ZONE_INVALID_CMD}

# Virtio 1.3, section 5.2.6.
shared:
  - &priority priority u32 0
  - &sector sector u64 0 1 2 8 16 2040 2047 2048
  - &unused sector u64 0
  - &sectors [512, 512, 1024, 4096]
  - &status {writable: {lengths: [1]}}
  - &segment
    readable: [*sector, sectors u32 1 1 8 0 2048, unmap u32 0 0 1]

queues:
  - numbers: [0]
    requests:
      read:
        weight: 4
        buffers:
          - readable: [type u32 key 0, *priority, *sector]
          - writable: {lengths: *sectors}
          - *status
      write:
        weight: 4
        buffers:
          - readable: [type u32 key 1, *priority, *sector]
          - readable: {lengths: *sectors}
          - *status
      scsi:
        - readable: [type u32 key 2 3, *priority, *unused]
        - readable: {lengths: [6, 10, 16]}
        - writable: {lengths: [96]}
        - writable: {lengths: [16]}
        - *status
      flush:
        - readable: [type u32 key 4 5, *priority, *unused]
        - *status
      get-id:
        - readable: [type u32 key 8, *priority, *unused]
        - writable: {lengths: [20, 4]}
        - *status
      get-lifetime:
        - readable: [type u32 key 10, *priority, *unused]
        - writable: {lengths: [6]}
        - *status
      discard:
        - readable: [type u32 key 11, *priority, *unused]
        - *segment
        - *status
      write-zeroes:
        - readable: [type u32 key 13, *priority, *unused]
        - *segment
        - *status
      secure-erase:
        - readable: [type u32 key 14, *priority, *unused]
        - *segment
        - *status
      zone-append:
        - readable: [type u32 key 15, *priority, *sector]
        - readable: {lengths: *sectors}
        - writable: {lengths: [9]}
      zone-report:
        - readable: [type u32 key 16, *priority, *sector]
        - writable: {lengths: [128, 320]}
        - *status
      zone-open:
        - readable: [type u32 key 18, *priority, *sector]
        - *status
      zone-close:
        - readable: [type u32 key 20, *priority, *sector]
        - *status
      zone-finish:
        - readable: [type u32 key 22, *priority, *sector]
        - *status
      zone-reset:
        - readable: [type u32 key 24, *priority, *sector]
        - *status
      zone-reset-all:
        - readable: [type u32 key 26, *priority, *unused]
        - *status

events:
  write-cache: {config: 32, fields: [on u8 0 1]}
  io-error: {action: fail, values: [5, 28, 22], weight: 3}
  slow-disk: {action: stall, values: [1, 0]}
  wait: {clock: [1000000, 2000000000]}
  pause: {monitor: [stop, cont], weight: 2}
  resize:
    monitor: ['block_resize {"device": "disk", "size": $}']
    values: [524288, 1048576, 0]
