ringside: 1
kind: pci
summary: QEMU's USB smart card reader, behind an xHCI controller
qemu: >-
  -device qemu-xhci,streams=on
  -device usb-ccid,port=1
coverage:
  - hw/usb/dev-smartcard-reader.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
