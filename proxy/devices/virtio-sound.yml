summary: QEMU's virtio-sound-pci, with a silent output and input

qemu: >-
  -audiodev none,id=silence
  -device virtio-sound-pci,addr=4,packed=on,audiodev=silence,streams=2,jacks=1,chmaps=1

transports: [pci, mmio]
coverage: [hw/audio/virtio-snd.c]

queue_size: 64
config_size: 12

# INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [28, 29, 32, 40]

# Virtio 1.3, section 5.14.6. Stream 0 plays, and stream 1 records.
shared:
  - &stream stream u32 @stream 0 1 1 2
  - &status {writable: {lengths: [4]}}
  - &period [2048, 256, 64, 4096]

queues:
  - numbers: [0]
    requests:
      info:
        - readable: [code u32 key 0x100 1 0x200, first u32 0 1 2, count u32 2 1 0, size u32 32 0]
        - *status
        - writable: {lengths: [64, 32]}
      remap-jack:
        - readable: [code u32 key 2, jack u32, association u32, sequence u32]
        - *status
      set-parameters:
        weight: 2
        buffers:
          - readable:
              - [code u32 key 0x101, *stream, buffer u32 8192 512, period u32 2048 256 64 0]
              - [features u32, channels u8 2 1 8 0, format u8 5 3 4 6 17 18 19]
              - [rate u8 7 0 1 2 3 4 5 6 8 9 10 11 12 13, pad u8]
          - *status
      prepare:
        after: [set-parameters]
        buffers: [{readable: [code u32 key 0x102, *stream]}, *status]
      release: [{readable: [code u32 key 0x103, *stream]}, *status]
      start:
        weight: 2
        buffers: [{readable: [code u32 key 0x104, *stream]}, *status]
      stop:
        after: [start]
        buffers: [{readable: [code u32 key 0x105, *stream]}, *status]

  - numbers: [1]
    requests:
      event-buffer: [{writable: {lengths: [8]}}]

  - numbers: [2]
    requests:
      play:
        after: [start]
        weight: 2
        buffers:
          - readable: [*stream]
          - readable: {lengths: *period}
          - writable: {lengths: [8]}

  - numbers: [3]
    requests:
      record:
        after: [start]
        weight: 2
        buffers:
          - readable: [stream u32 @stream 1 0]
          - writable: {lengths: *period}
          - writable: {lengths: [8]}

events:
  wait: {clock: [20000000, 10000000, 100000000], after: [start], weight: 4}
