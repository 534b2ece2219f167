ringside: 1
kind: pci
summary: QEMU's USB attached SCSI adapter, behind an xHCI controller
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -device qemu-xhci,p3=0
  -device usb-uas,port=1
  -device scsi-hd,drive=disk,scsi-id=0,lun=0
coverage:
  - hw/usb/dev-uas.c
  - hw/usb/desc.c
  - hw/usb/core.c
  - hw/usb/hcd-xhci.c
