ringside: 1
kind: pci
summary: QEMU's Realtek 8139C+ network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device rtl8139,netdev=net,romfile=
coverage:
  - hw/net/rtl8139.c
