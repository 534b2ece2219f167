ringside: 1
kind: pci
summary: QEMU's display card without VGA
qemu: >-
  -device bochs-display,romfile=
coverage:
  - hw/display/bochs-display.c
