ringside: 1
kind: pci
summary: QEMU's VMware SVGA II display card
qemu: >-
  -device vmware-svga,romfile=
coverage:
  - hw/display/vmware_vga.c
