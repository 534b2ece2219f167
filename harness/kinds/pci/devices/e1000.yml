ringside: 1
kind: pci
summary: QEMU's Intel 82540EM network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device e1000,netdev=net,romfile=
coverage:
  - hw/net/e1000.c
  - hw/net/e1000x_common.c
