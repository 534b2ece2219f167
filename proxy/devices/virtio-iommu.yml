summary: QEMU's virtio-iommu-pci, with the machine's own devices as endpoints

qemu: >-
  -device virtio-iommu-pci,addr=4,packed=on

transports: [pci]
coverage: [hw/virtio/virtio-iommu.c]

queue_size: 256
config_size: 40

# INPUT_RANGE, DOMAIN_RANGE, MAP_UNMAP, PROBE, MMIO, BYPASS_CONFIG,
# INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [0, 1, 2, 4, 5, 6, 28, 29, 32, 40]

# Virtio 1.3, section 5.13.6. An endpoint is a PCI address: this device is 0x20.
shared:
  - &domain domain u32 @domain 1 2 0
  - &endpoint endpoint u32 @endpoint 0x20 0x20 0xfa 0xfb 0 0x100
  - &range
    - start u64 @start 0 0 0x1000 0x1800000
    - end u64 @end 0x1ffffff 0xfff 0x1fff 0x1800fff 0xffffffffffffffff
  - &tail {writable: {lengths: [4]}}

queues:
  - numbers: [0]
    requests:
      attach:
        weight: 2
        buffers:
          - readable: [type u8 key 1, pad x3, *domain, *endpoint, flags u32 0 0 1, pad u32]
          - *tail
      detach:
        after: [attach]
        buffers: [{readable: [type u8 key 2, pad x3, *domain, *endpoint, pad u64]}, *tail]
      map:
        after: [attach]
        weight: 2
        buffers:
          - readable:
              [type u8 key 3, pad x3, *domain, *range, physical u64 0 0x1800000, flags u32 3 1 2 7]
          - *tail
      unmap:
        after: [map]
        buffers: [{readable: [type u8 key 4, pad x3, *domain, *range, pad u32]}, *tail]
      probe:
        - readable: {lengths: [72], fields: [type u8 key 5, pad x3, *endpoint]}
        - writable: {lengths: [512]}
        - *tail

  - numbers: [1]
    requests:
      fault-buffer: [{writable: {lengths: [24]}}]

events:
  bypass: {config: 36, fields: [on u8 0 1 2]}
