summary: QEMU's virtio-net-pci, with offloads, RSS and coalescing

qemu: >-
  -device ringside-net,id=net,queues={queues}
  -device virtio-net-pci,addr=4,id=nic,netdev=net,packed=on,mq=on,rss=on,hash=on,guest_rsc_ext=on,host_mtu=1500,speed=1000,duplex=full
  -global virtio-net-pci.romfile=

transports: [pci, legacy, mmio, legacy-mmio]
coverage: [hw/net/virtio-net.c, hw/net/net_rx_pkt.c]

multiqueue: {first: 0, size: 2, usual: 1}
queue_size: 256
config_size: 24

# The checksum and segmentation offloads, MTU, MAC, MRG_RXBUF, STATUS, every
# control feature, MQ, INDIRECT_DESC, EVENT_IDX, VERSION_1, RING_RESET, the UDP
# offloads, HASH_REPORT, RSS, RSC_EXT, SPEED_DUPLEX.
features: [0, 1, 2, 3, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
           21, 22, 23, 28, 29, 32, 40, 54, 55, 56, 57, 60, 61, 63]

# Virtio 1.3, section 5.1.6.
shared:
  - &ack {writable: {lengths: [1]}}
  - &mac mac x6 @mac 525400123456 525400000001 ffffffffffff 01005e000001
  - &macs [*mac, source x6 525400000002]
  - &vlan vlan be16 1 0 4095
  - &ports [from be16 @from 1000 67, to be16 80]
  - &tcp
    - *ports
    - sequence be32 0 8 16 0x20000
    - ack be32 0 0 8 0x20000
    - flags be16 0x5010 0x5010 0x5010 0x5018 0x5002 0x5011 0x6010
    - [window be16 512 512 1024, checksum be16, urgent be16]
  - &ip4-start [version u8 0x45, service u8 0 0 0 1, length be16 48 48 40, id be16]
  - &ip4-end [checksum be16, source be32 0x0a000002, target be32 0x0a00000f]
  - &ip6-start [version be32 0x60000000, length be16 28 28 20]
  - &ip6-end [hops u8 64, source x16 fe80, target x16 fe81]
  - &hashes types u32 0x1ff 0x3f 0x09 0x40 0x180 0
  - &key [key-size u8 40 0 41, key x40 6d5a56da255b0ec2]

queues:
  - numbers: [0]
    requests:
      receive-buffer:
        weight: 4
        buffers: [{writable: {lengths: [1536, 1536, 128, 32]}}]

  - numbers: [1]
    requests:
      transmit:
        weight: 4
        buffers:
          - readable:
              lengths: [20, 20, 12, 10]
              fields:
                - [flags u8 0 1, segmentation u8 0 1 3 4 5 0x81, header u16 0 54]
                - [segment u16 0 8, start u16 0 34, offset u16 0 16, buffers u16]
          - readable:
              lengths: [64, 14, 1514]
              fields: [*macs, type be16 0x0800 0x86dd 0x0806]

  - numbers: [2]
    requests:
      filter:
        weight: 3
        buffers:
          - readable: [class u8 key 0, command u8 0 0 1 2 3 4 5, on u8 0 1]
          - *ack
      mac-table:
        - readable: [class u8 key 1, command u8 key 0, unicast u32 key 1, *mac]
        - readable: [multicast u32 1, mac x6 @mac 01005e000001 01005e000002]
        - *ack
      long-mac-table:
        - readable: [class u8 key 1, command u8 key 0, unicast u32 key 65]
        - readable: {lengths: [390]}
        - readable: {lengths: [394], fields: [multicast u32 65]}
        - *ack
      mac-address:
        - readable: [class u8 key 1, command u8 key 1, *mac]
        - *ack
      vlan:
        - readable: [class u8 key 2, command u8 0 1, vlan u16 1 0 4095 4096]
        - *ack
      announced:
        after: [announce]
        buffers:
          - readable: [class u8 key 3, command u8]
          - *ack
      queue-pairs:
        - readable: [class u8 key 4, command u8 key 0, pairs u16 1 2 0]
        - *ack
      rss:
        weight: 3
        buffers:
          - readable:
              - [class u8 key 4, command u8 key 1 2, *hashes, mask u16]
              - [default u16, table u16 0 1 2, pairs u16 1 2, *key]
          - *ack
      offloads:
        - readable:
            - [class u8 key 5, command u8]
            - offloads u64 0x2000000000000182 0x182 0 0x2000000000000082
        - *ack

events:
  tcp4:
    action: receive
    after: [receive-buffer]
    weight: 5
    fields:
      - [*macs, type be16 key 0x0800, *ip4-start, fragment be16 0x4000 0x4000 0]
      - [hops u8 64, protocol u8 key 6, *ip4-end, *tcp, payload x8]
  tcp6:
    action: receive
    after: [receive-buffer]
    weight: 4
    fields:
      [*macs, type be16 key 0x86dd, *ip6-start, next u8 key 6, *ip6-end, *tcp, payload x8]
  udp4:
    action: receive
    after: [receive-buffer]
    values: [0, 1]
    weight: 2
    fields:
      - [*macs, type be16 key 0x0800, *ip4-start, fragment be16 0 0x2000]
      - [hops u8 64, protocol u8 17 1, *ip4-end, *ports, length be16 28, payload x22]
  udp6:
    action: receive
    after: [receive-buffer]
    weight: 2
    fields:
      - [*macs, type be16 key 0x86dd, *ip6-start, next u8 17 0 43 60 58, *ip6-end]
      - [*ports, length be16 28, payload x22]
  frame:
    action: receive
    after: [receive-buffer]
    weight: 2
    lengths: [60, 14, 18, 1514]
    fields: [*macs, type be16 0x8100 0x0806 0x88a8, *vlan, inner be16 0x0800]
  link: {action: link, values: [0, 1], weight: 2}
  congestion: {action: stall, values: [1, 0], weight: 2}
  wait: {clock: [1000000, 1000000000], weight: 2}
  legacy-mac: {config: 0, fields: [mac u32 0x5452]}
  pause: {monitor: [stop, cont]}
  query-filter: {monitor: [query-rx-filter]}
  announce:
    monitor: ['announce-self {"initial": 1, "max": 2, "rounds": 1, "step": 1}']
