ringside: 1
kind: pci
summary: QEMU's DEC 21143 network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device tulip,netdev=net
coverage:
  - hw/net/tulip.c
