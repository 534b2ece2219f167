summary: QEMU's virtio-scsi-pci, with a 1 MiB disk and a CD in memory

qemu: >-
  -drive if=none,id=disk,driver=ringside-ram,size=1048576,discard=unmap
  -drive if=none,id=disc,driver=ringside-ram,size=131072,media=cdrom
  -device virtio-scsi-pci,addr=4,id=hba,num_queues={queues},packed=on
  -device scsi-hd,scsi-id=0,drive=disk,serial=ringside,wwn=1,port_wwn=2,port_index=1,rotation_rate=1
  -device scsi-cd,scsi-id=1,drive=disc,id=cd

transports: [pci, legacy, mmio, legacy-mmio]
coverage:
  - hw/scsi/virtio-scsi.c
  - hw/scsi/virtio-scsi-dataplane.c
  - hw/scsi/scsi-bus.c
  - hw/scsi/scsi-disk.c
  - hw/scsi/emulation.c

multiqueue: {first: 2, size: 1, usual: 1}
queue_size: 256
config_size: 36

# HOTPLUG, CHANGE, INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [1, 2, 28, 29, 32, 40]

# Virtio 1.3, section 5.6.6. The commands are those of SPC-4, SBC-3 and MMC-6.
shared:
  - &lun lun x8 @lun 01 01 01 0101 0101 01004001 0102412c 01c1 0103
  - &tag tag u64 @tag 1 2 3
  - &head [*lun, *tag, attribute u8, priority u8, crn u8]
  - &command [51]
  - &reply {writable: {lengths: [108]}}
  - &in {writable: {lengths: [4096, 512, 256, 36, 8]}}
  - &sectors {readable: {lengths: [512, 512, 1024, 4096]}}
  - &block block be32 0 1 16 63 2047 2048
  - &count count be16 1 1 2 8 0
  - &room room be16 256 36 8 0 4096
  - &ready [test-unit-ready]

queues:
  - numbers: [0]
    requests:
      task-management:
        weight: 8
        buffers:
          - readable: [type u32 key 0, subtype u32 0 1 2 3 4 5 6 7, *lun, *tag]
          - writable: {lengths: [1]}
      notification:
        - readable: [type u32 key 1 2, *lun, events u32 16 0 126]
        - writable: {lengths: [5]}

  - numbers: [1]
    requests:
      event-buffer:
        weight: 2
        buffers: [{writable: {lengths: [16]}}]

  - numbers: [2]
    requests:
      test-unit-ready:
        - readable: {lengths: *command, fields: [*head, op u8 key 0]}
        - *reply
      no-data:
        after: *ready
        weight: 2
        buffers:
          - readable:
              lengths: *command
              fields:
                - *head
                - op u8 key 0x35 0x01 0x0b 0x16 0x17 0x1b 0x1e 0x2b 0x56 0x57 0x91 0xbb
                - flags u8 0 1 3
                - block be16 0 1
                - action u8 0 1 2 3 0x10
          - *reply
      request-sense:
        - readable:
            lengths: *command
            fields: [*head, op u8 key 3, descriptor u8 0 1, pad x2, room u8 252 18 0]
        - *reply
        - *in
      inquiry:
        - readable:
            lengths: *command
            fields:
              [*head, op u8 key 0x12, vital u8 1 0, page u8 0 0x80 0x83 0xb0 0xb1 0xb2, *room]
        - *reply
        - *in
      mode-sense:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields:
                - *head
                - op u8 key 0x1a 0x5a
                - flags u8 0 8
                - page u8 0x3f 0 1 4 5 8 0x0e 0x2a 0x30 0x7f 0xbf 0xff
                - subpage u8
                - short-room u8 255 4
                - pad x2
                - *room
          - *reply
          - *in
      set-block-size:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x15, flags u8 0x10, pad x2, length u8 key 12]
          - readable:
              [header x3, descriptors u8 8, blocks be32 0 2048, size be32 512 1024 4096]
          - *reply
      mode-select:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x15, flags u8 0x10, pad x2, length u8 24 4]
          - readable:
              - [header x3, descriptors u8 0 8, page u8 8 1 4 0x3f, size u8 18 10 0]
              - [flags u8 4 0, rest x17]
          - *reply
      read-6:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 8, high u8, block be16 0 1 2047, count u8 1 2 0]
          - *reply
          - *in
      read:
        after: *ready
        weight: 4
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x28, flags u8 0 8 0x20, *block, group u8, *count]
          - *reply
          - *in
      write:
        after: *ready
        weight: 3
        buffers:
          - readable:
              lengths: *command
              fields:
                [*head, op u8 key 0x2a 0x2e 0x2f, flags u8 0 8 2, *block, group u8, *count]
          - *sectors
          - *reply
      read-16:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x88, flags u8, high be32, *block, count be32 1 8 0]
          - *reply
          - *in
      write-16:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields:
                - *head
                - [op u8 key 0x8a 0x8e 0x8f 0x93, flags u8 0 8, high be32, *block]
                - count be32 1 8 0
          - *sectors
          - *reply
      write-same:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x41, flags u8 0 8, *block, group u8, *count]
          - readable: {lengths: [512], fields: [pattern u8 1 0]}
          - *reply
      unmap:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x42, anchor u8 0 0 1, pad x5, length be16 24 8]
          - readable:
              [length be16 22, list be16 16, pad x4, high be32, *block, count be32 8 0 4096, pad x4]
          - *reply
      format-unit:
        after: *ready
        buffers:
          - readable: {lengths: *command, fields: [*head, op u8 key 4, flags u8 0x10 0x30 0]}
          - readable: {lengths: [4, 8]}
          - *reply
      report:
        after: *ready
        weight: 3
        buffers:
          - readable:
              lengths: *command
              fields:
                - *head
                - op u8 key 0x25 0x43 0x46 0x4a 0x51 0xad 0xbd 0xa3 0x5e
                - flags u8 0 1 2
                - format u8 0 1 2
                - pad u8
                - class u8 0 0x10
                - pad u8
                - track u8 0 1 0xaa
                - *room
          - *reply
          - *in
      report-luns:
        - readable:
            lengths: *command
            fields: [*head, op u8 key 0xa0, pad u8, select u8 0 1 2 3, pad x3, room be32 256 16 8]
        - *reply
        - *in
      read-capacity-16:
        after: *ready
        buffers:
          - readable:
              lengths: *command
              fields: [*head, op u8 key 0x9e, action u8 0x10 0x12, pad x8, room be32 32]
          - *reply
          - *in

events:
  sense-size: {config: 20, fields: [size u32 96 0 18 252 65536]}
  cdb-size: {config: 24, fields: [size u32 32 0 6 16 255 256]}
  io-error: {action: fail, indexes: [0, 1], values: [5, 28, 22, 12], weight: 2}
  slow-disk: {action: stall, values: [1, 1, 0], weight: 4}
  wait: {clock: [1000000, 2000000000]}
  pause: {monitor: [stop, cont]}
  resize:
    monitor: ['block_resize {"device": "disk", "size": $}']
    values: [524288, 1048576]
  plug:
    monitor:
      - 'device_add {"driver": "scsi-cd", "id": "extra", "scsi-id": 2, "lun": $}'
    values: [300, 0]
  unplug: {monitor: ['device_del {"id": "extra"}'], after: [plug]}
  open-tray: {monitor: ['blockdev-open-tray {"id": "cd"}']}
  close-tray: {monitor: ['blockdev-close-tray {"id": "cd"}'], after: [open-tray]}
