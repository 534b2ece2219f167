ringside: 1
kind: pci
summary: QEMU's ATI Rage 128 display card
qemu: >-
  -device ati-vga,romfile=
coverage:
  - hw/display/ati.c
  - hw/display/ati_2d.c
