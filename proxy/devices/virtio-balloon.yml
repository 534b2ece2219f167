summary: QEMU's virtio-balloon-pci, with statistics and free page reports

qemu: >-
  -device virtio-balloon-pci,addr=4,id=balloon,packed=on,deflate-on-oom=on,free-page-reporting=on

transports: [pci, legacy, mmio, legacy-mmio]
coverage: [hw/virtio/virtio-balloon.c]

queue_size: 128
config_size: 16

# STATS_VQ, DEFLATE_ON_OOM, PAGE_POISON, PAGE_REPORTING, INDIRECT_DESC,
# EVENT_IDX, VERSION_1, RING_RESET.
features: [1, 2, 4, 5, 28, 29, 32, 40]

# Virtio 1.3, section 5.5.6.
shared:
  - &page page u32 @page 0x1808 0x1809 0x1001 0xc0 0x2000 0xe0000 0xfffff
  - &statistic [tag u16 0 4 5 9 15 16, value u64 4096]

queues:
  - numbers: [0]
    requests:
      inflate:
        weight: 2
        buffers: [{readable: [*page, *page]}]

  - numbers: [1]
    requests:
      deflate:
        after: [inflate]
        buffers: [{readable: [*page, *page]}]

  - numbers: [2]
    requests:
      statistics: [{readable: [*statistic, *statistic]}]

  - numbers: [3]
    requests:
      report-free-pages: [{writable: {lengths: [4096, 8192, 512]}}]

events:
  actual: {config: 4, fields: [pages u32 1 0 0x2000]}
  poison: {config: 12, fields: [value u32 0xaa 0]}
  wait: {clock: [1000000000, 4000000000]}
  pause: {monitor: [stop, cont]}
  target:
    monitor: ['balloon {"value": $}', query-balloon]
    values: [16777216, 67108864]
  poll:
    monitor:
      - 'qom-set {"path": "balloon", "property": "guest-stats-polling-interval", "value": $}'
      - 'qom-get {"path": "balloon", "property": "guest-stats"}'
    values: [1, 2, 0]
