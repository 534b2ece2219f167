summary: QEMU's virtio-9p-pci, with its synthetic file system

qemu: >-
  -fsdev synth,id=files
  -device virtio-9p-pci,addr=4,packed=on,fsdev=files,mount_tag=ringside

transports: [pci, legacy, mmio, legacy-mmio]
coverage: [hw/9pfs/9p.c, hw/9pfs/virtio-9p-device.c, hw/9pfs/co*.c]

queue_size: 128
config_size: 10

# MOUNT_TAG, INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [0, 28, 29, 32, 40]

# 9P2000.L and 9P2000.u. The names are those of the synthetic file system.
shared:
  - &size size u32 total
  - &tag tag u16 @tag 1 2 3
  - &fid fid u32 @fid 1 0 2 3
  - &name [length u16 5, name x5 /WRITE /LOPEN /WALK0 /WALK1 /other /../..]
  - &mode [mode u32 0x1a4 0x41ed 0x80000000 0x2000000 0x1000000, group u32]
  - &span [offset u64 0 0 1 24 0x7fffffffffffffff, count u32 128 16 0 8192]
  - &lock [start u64, length u64 1, process u32 1, *name]
  - &reply {writable: {lengths: [256, 256, 4096, 11]}}
  - &walked [walk]

queues:
  - numbers: [0]
    requests:
      version:
        - readable:
            - [*size, type u8 key 100, tag u16 0xffff, limit u32 16384 4096 128]
            - [length u16 8, version x8 /9P2000.L /9P2000.L /9P2000.u]
        - *reply
      attach:
        after: [version]
        buffers:
          - readable:
              - [*size, type u8 key 104, *tag, root u32 0, auth u32 0xffffffff]
              - [user-length u16, tree-length u16, user u32]
          - *reply
      walk-up:
        after: *walked
        buffers:
          - readable:
              [*size, type u8 key 110, *tag, *fid, new u32 @fid 2 1, names u16 1, length u16 key 2, name x2 /..]
          - *reply
      walk:
        after: [attach]
        weight: 3
        buffers:
          - readable:
              [*size, type u8 key 110, *tag, from u32 0 0 0 1, *fid, names u16 1 1 2 0, *name, *name]
          - *reply
      open:
        after: *walked
        weight: 2
        buffers:
          - readable: [*size, type u8 key 12 112, *tag, *fid, flags u32 2 0 1 0x10000 0x202]
          - *reply
      read:
        after: [open]
        weight: 2
        buffers:
          - readable: [*size, type u8 key 116 40, *tag, *fid, *span]
          - writable: {lengths: [4096, 256]}
      write:
        after: [open]
        buffers:
          - readable: [*size, type u8 key 118, *tag, *fid, offset u64 0 8, count u32 16 0 64]
          - readable: {lengths: [16]}
          - *reply
      by-fid:
        after: *walked
        weight: 3
        buffers:
          - readable:
              [*size, type u8 key 24 8 22 50 102 120 122 124, *tag, *fid, mask u64 0x3fff 0]
          - *reply
      flush: [{readable: [*size, type u8 key 108, tag u16 4, *tag]}, *reply]
      create:
        after: *walked
        buffers:
          - readable: [*size, type u8 key 14, *tag, *fid, *name, flags u32 0x42, *mode]
          - *reply
      create-u:
        after: *walked
        buffers:
          - readable:
              - [*size, type u8 key 114, *tag, *fid, *name]
              - permissions u32 0x1a4 0x80000000 0x2000000 0x1000000 0x800000 0x200000 0x100000
              - [mode u8 1, length u16 5, extension x5 6320312032 /1]
          - *reply
      make:
        after: *walked
        buffers:
          - readable: [*size, type u8 key 72 18 76, *tag, *fid, *name, *mode, major u32, minor u32]
          - *reply
      symlink:
        after: *walked
        buffers:
          - readable: [*size, type u8 key 16, *tag, *fid, *name, *name, group u32]
          - *reply
      link:
        after: *walked
        buffers: [{readable: [*size, type u8 key 70 20, *tag, *fid, *fid, *name]}, *reply]
      rename-at:
        after: *walked
        buffers: [{readable: [*size, type u8 key 74, *tag, *fid, *name, *fid, *name]}, *reply]
      set-attributes:
        after: *walked
        buffers:
          - readable:
              [*size, type u8 key 26, *tag, *fid, valid u32 1 6 8 0x30 0x1b0 0x40, values x52]
          - *reply
      write-stat:
        after: *walked
        buffers:
          - readable:
              - [*size, type u8 key 126, *tag, *fid, outer u16 68, inner u16 66]
              - [kind x19 ffffffffffffffffffffffffffffffffffffff, mode u32 0xffffffff 0x1a4]
              - [times u64 0xffffffffffffffff 0, length u64 0xffffffffffffffff 0, *name]
              - [strings x8, owners x12 ffffffffffffffffffffffff 00]
          - *reply
      walk-attribute:
        after: *walked
        buffers:
          - readable:
              [*size, type u8 key 30, *tag, *fid, new u32 @fid 2 3, length u16 5 0, name x5 /user.]
          - *reply
      create-attribute:
        after: *walked
        buffers:
          - readable: [*size, type u8 key 32, *tag, *fid, *name, room u64 16 0 65537, flags u32 0 1 2]
          - *reply
      lock:
        after: [open]
        buffers: [{readable: [*size, type u8 key 52, *tag, *fid, kind u8 0 1 2, flags u32 0 1, *lock]}, *reply]
      get-lock:
        after: [open]
        buffers: [{readable: [*size, type u8 key 54, *tag, *fid, kind u8 0 1 2, *lock]}, *reply]
