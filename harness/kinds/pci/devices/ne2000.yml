ringside: 1
kind: pci
summary: QEMU's NE2000 network card, on PCI
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device ne2k_pci,netdev=net,romfile=
coverage:
  - hw/net/ne2000.c
  - hw/net/ne2000-pci.c
