ringside: 1
kind: pci
summary: The Raspberry Pi's USB controller, with a USB disk
qemu: >-
  -machine raspi0
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -device usb-storage,port=1,drive=disk
regions: [dwc2-usb]
coverage:
  - hw/usb/hcd-dwc2.c
  - hw/usb/core.c
