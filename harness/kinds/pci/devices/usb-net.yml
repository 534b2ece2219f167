ringside: 1
kind: pci
summary: QEMU's USB network adapter, behind an xHCI controller
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device qemu-xhci,streams=on
  -device usb-net,port=1,netdev=net
coverage:
  - hw/usb/dev-network.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
