ringside: 1
kind: pci
summary: QEMU's OHCI controller, with a USB disk, a keyboard and a speaker
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -audiodev none,id=sound
  -device pci-ohci
  -device usb-storage,port=1,drive=disk
  -device usb-kbd,port=2
  -device usb-audio,port=3,audiodev=sound
coverage:
  - hw/usb/hcd-ohci.c
  - hw/usb/core.c
