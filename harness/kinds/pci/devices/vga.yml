ringside: 1
kind: pci
summary: QEMU's standard VGA card
qemu: >-
  -device VGA,romfile=
coverage:
  - hw/display/vga.c
  - hw/display/vga-pci.c
