ringside: 1
kind: pci
summary: QEMU's Intel 82576 network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device igb,netdev=net,romfile=
coverage:
  - hw/net/igb_core.c
  - hw/net/igb.c
  - hw/net/e1000x_common.c
  - hw/net/net_?x_pkt.c
