ringside: 1
kind: pci
summary: QEMU's USB hub, with a keyboard, behind an xHCI controller
qemu: >-
  -device qemu-xhci,streams=on
  -device usb-hub,port=1,port-power=on
  -device usb-kbd,port=1.1
coverage:
  - hw/usb/dev-hub.c
  - hw/usb/dev-hid.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
