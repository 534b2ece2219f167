ringside: 1
kind: pci
summary: QEMU's USB disk, behind an xHCI controller
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -device qemu-xhci,streams=on
  -device usb-storage,port=1,drive=disk
coverage:
  - hw/usb/dev-storage.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
