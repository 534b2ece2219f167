ringside: 1
kind: pci
summary: QEMU's Intel AC'97 sound card
qemu: >-
  -audiodev none,id=sound
  -device AC97,audiodev=sound
coverage:
  - hw/audio/ac97.c
