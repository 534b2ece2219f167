ringside: 1
kind: pci
summary: QEMU's Crystal CS4231A sound card
qemu: >-
  -audiodev none,id=sound
  -device cs4231a,audiodev=sound
regions: [cs4231a, i8257]
coverage:
  - hw/audio/cs4231a.c
  - hw/dma/i8257.c
