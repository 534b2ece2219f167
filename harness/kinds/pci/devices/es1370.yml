ringside: 1
kind: pci
summary: QEMU's Ensoniq AudioPCI sound card
qemu: >-
  -audiodev none,id=sound
  -device ES1370,audiodev=sound
coverage:
  - hw/audio/es1370.c
