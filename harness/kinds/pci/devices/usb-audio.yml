ringside: 1
kind: pci
summary: QEMU's USB speaker, behind an xHCI controller
qemu: >-
  -audiodev none,id=sound
  -device qemu-xhci,streams=on
  -device usb-audio,port=1,audiodev=sound,multi=on
coverage:
  - hw/usb/dev-audio.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
