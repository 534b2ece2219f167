ringside: 1
kind: pci
summary: QEMU's USB serial port, behind an xHCI controller
qemu: >-
  -chardev null,id=line
  -device qemu-xhci,streams=on
  -device usb-serial,port=1,chardev=line,always-plugged=on
coverage:
  - hw/usb/dev-serial.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
