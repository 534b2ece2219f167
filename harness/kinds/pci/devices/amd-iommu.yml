ringside: 1
kind: pci
summary: QEMU's AMD-Vi, with a network card behind it
qemu: >-
  -device amd-iommu
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device rtl8139,netdev=net,romfile=
coverage:
  - hw/i386/amd_iommu.c
  - hw/net/rtl8139.c
