ringside: 1
kind: pci
summary: QEMU's Intel VT-d, with a network card behind it
qemu: >-
  -device intel-iommu,device-iotlb=on,caching-mode=on
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device rtl8139,netdev=net,romfile=
coverage:
  - hw/i386/intel_iommu.c
  - hw/net/rtl8139.c
