ringside: 1
kind: pci
summary: QEMU's EHCI controller, with a USB disk and a tablet
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -device usb-ehci
  -device usb-storage,port=1,drive=disk
  -device usb-tablet,port=2
coverage:
  - hw/usb/hcd-ehci.c
  - hw/usb/core.c
