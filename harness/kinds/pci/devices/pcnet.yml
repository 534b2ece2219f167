ringside: 1
kind: pci
summary: QEMU's AMD PCnet network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device pcnet,netdev=net,romfile=
coverage:
  - hw/net/pcnet.c
  - hw/net/pcnet-pci.c
