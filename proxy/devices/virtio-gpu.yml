summary: QEMU's virtio-gpu-pci in 2D, with two outputs

qemu: >-
  -device virtio-gpu-pci,addr=4,packed=on,max_outputs=2,edid=on,max_hostmem=1M

transports: [pci, mmio]
coverage: [hw/display/virtio-gpu.c, hw/display/virtio-gpu-base.c]

queue_size: 64
config_size: 16

# EDID, INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [1, 28, 29, 32, 40]

# Virtio 1.3, section 5.7.6.
shared:
  - &head [flags u32 0 0 1, fence u64, context u32, ring u32]
  - &resource resource u32 @resource 1 2 3 0
  - &size [width u32 @width 64 64 32 16 0, height u32 @height 64 64 16 1 0]
  - &rectangle [x u32 0 0 0 16, y u32 0 0 0 16, *size]
  - &scanout scanout u32 @scanout 0 1 2
  - &format format u32 1 2 3 4 67 68 121 134
  - &entry
    - address u64 0x1808000 0x1808000 0x1fffff0 0xe0000000 0x1000000000
    - [length u32 16384 4096 64 0, pad u32]
  - &position [*scanout, x u32 0 10, y u32 0 10, pad u32]
  - &reply {writable: {lengths: [24]}}

queues:
  - numbers: [0]
    requests:
      display-info:
        - readable: [type u32 key 0x100, *head]
        - writable: {lengths: [408]}
      create:
        weight: 2
        buffers:
          - readable: [type u32 key 0x101, *head, resource u32 @resource 1 2 3, *format, *size]
          - *reply
      unref:
        after: [create]
        buffers: [{readable: [type u32 key 0x102, *head, *resource, pad u32]}, *reply]
      set-scanout:
        after: [attach-backing]
        weight: 3
        buffers:
          - readable: [type u32 key 0x103, *head, *rectangle, *scanout, *resource]
          - *reply
      flush:
        after: [set-scanout]
        weight: 2
        buffers:
          - readable: [type u32 key 0x104, *head, *rectangle, *resource, pad u32]
          - *reply
      transfer:
        after: [attach-backing]
        weight: 2
        buffers:
          - readable:
              [type u32 key 0x105, *head, *rectangle, offset u64 0 256, *resource, pad u32]
          - *reply
      attach-backing:
        after: [create]
        weight: 2
        buffers:
          - readable: [type u32 key 0x106, *head, *resource, entries u32 1 2 2 0]
          - readable: [*entry, *entry]
          - *reply
      detach-backing:
        after: [attach-backing]
        buffers: [{readable: [type u32 key 0x107, *head, *resource, pad u32]}, *reply]
      capabilities:
        - readable: [type u32 key 0x108 0x109 0x10b 0x200, *head, index u32, version u32]
        - writable: {lengths: [40]}
      edid:
        - readable: [type u32 key 0x10a, *head, *scanout, pad u32]
        - writable: {lengths: [1056]}
      create-blob:
        - readable:
            - [type u32 key 0x10c, *head, *resource, memory u32 1 2, use u32 2 1]
            - [entries u32 1 0, blob u64, size u64 16384 4096, *entry]
        - *reply
      set-scanout-blob:
        after: [create-blob]
        buffers:
          - readable:
              - [type u32 key 0x10d, *head, *rectangle, *scanout, *resource, *size]
              - [*format, pad u32, stride u32 256 64, strides x12, offset u32, offsets x12]
          - *reply

  - numbers: [1]
    requests:
      update-cursor:
        after: [create]
        buffers:
          - readable: [type u32 key 0x300, *head, *position, *resource, hot x8, pad u32]
      move-cursor:
        - readable: [type u32 key 0x301, *head, *position, *resource, hot x8, pad u32]

events:
  clear-events: {config: 4, fields: [events u32 1 0]}
