ringside: 1
kind: pci
summary: QEMU's UHCI controller, with a USB disk and a keyboard
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -device piix3-usb-uhci
  -device usb-storage,port=1,drive=disk
  -device usb-kbd,port=2
coverage:
  - hw/usb/hcd-uhci.c
  - hw/usb/core.c
