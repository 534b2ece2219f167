summary: QEMU's virtio-crypto-pci, with the built-in ciphers

qemu: >-
  -object cryptodev-backend-builtin,id=ciphers
  -device virtio-crypto-pci,addr=4,packed=on,cryptodev=ciphers

transports: [pci, mmio]
coverage: [hw/virtio/virtio-crypto.c, backends/cryptodev*.c]

queue_size: 256
config_size: 56

# INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET.
features: [28, 29, 32, 40]

# Virtio 1.3, section 5.9.7. The device numbers sessions from 0.
shared:
  - &session session u64 @session 0 0 1 2
  - &control [algorithm u32, flag u32, queue u32]
  - &data [algorithm u32, *session, flag u32, pad u32]
  - &cipher [cipher u32 3 2 4 13 5 7 8 9 1, key-size u32 16 16 16 32 24 0, op u32 1 2, pad u32]
  - &key {readable: {lengths: [64], fields: [key x16 000102030405060708090a0b0c0d0e0f]}}
  - &created {writable: {lengths: [16]}}
  - &sizes [iv u32 16 16 0, source u32 32, result u32 32]
  - &status {writable: {lengths: [1]}}

queues:
  - numbers: [0]
    requests:
      cipher:
        after: [create-cipher]
        weight: 3
        buffers:
          - readable: [op u32 key 0 1, *data, *sizes, pad x28, type u32 key 1 0, pad u32]
          - &source {readable: {lengths: [96]}}
          - &result {writable: {lengths: [64]}}
          - *status
      chained:
        after: [create-cipher]
        buffers:
          - readable:
              - [op u32 key 0 1, *data, *sizes, cipher-start u32, cipher-size u32 32]
              - [hash-start u32, hash-size u32 32, extra u32 0 16, digest u32 0 20, pad u32]
              - [type u32 key 2, pad u32]
          - *source
          - *result
          - *status
      asymmetric:
        after: [create-cipher]
        buffers:
          - readable:
              [op u32 key 0x400 0x401 0x402 0x403, *data, source u32 32 0, result u32 32 0, pad x40]
          - *source
          - *result
          - *status
      digest:
        - readable: [op u32 key 0x100 0x200 0x300 0x301, *data, *sizes, pad x36]
        - *source
        - *result
        - *status

  - numbers: [1]
    requests:
      create-cipher:
        weight: 2
        buffers:
          - readable: [op u32 key 2, *control, *cipher, pad x32, type u32 key 1 0, pad u32]
          - *key
          - *created
      create-chain:
        - readable:
            - [op u32 key 2, *control, order u32 1 2, mode u32 2 1 3, *cipher]
            - [hash u32 2, digest u32 20, mac-key u32 16 0 513, pad u32, extra u32, pad u32]
            - [type u32 key 2, pad u32]
        - *key
        - *created
      create-asymmetric:
        - readable:
            - [op u32 key 0x404, *control, kind u32 1 3, key-type u32 1 2, key-size u32 16 0]
            - [padding u32 0 1, hash u32 0 4 5 6 8, pad x36]
        - *key
        - *created
      create-digest:
        - readable: [op u32 key 0x102 0x202 0x302, *control, hash u32 2, digest u32 20, pad x48]
        - *created
      destroy:
        after: [create-cipher]
        buffers:
          - readable: [op u32 key 3 0x103 0x203 0x303 0x405, *control, *session, pad x48]
          - *status

events:
  wait: {clock: [1000000000]}
  throttle:
    monitor: ['qom-set {"path": "ciphers", "property": "throttle-ops", "value": $}']
    values: [1, 0]
