ringside: 1
kind: pci
summary: QEMU's Intel 82550 network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device i82550,netdev=net,romfile=
coverage:
  - hw/net/eepro100.c
