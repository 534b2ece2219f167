ringside: 1
kind: pci
summary: QEMU's AdLib sound card
qemu: >-
  -audiodev none,id=sound
  -device adlib,audiodev=sound
coverage:
  - hw/audio/adlib.c
  - hw/audio/fmopl.c
