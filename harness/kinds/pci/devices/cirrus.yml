ringside: 1
kind: pci
summary: QEMU's Cirrus CLGD 54xx display card
qemu: >-
  -device cirrus-vga,romfile=
coverage:
  - hw/display/cirrus_vga.c
