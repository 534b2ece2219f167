ringside: 1
kind: pci
summary: QEMU's Gravis UltraSound
qemu: >-
  -audiodev none,id=sound
  -device gus,audiodev=sound
regions: [gus, i8257]
coverage:
  - hw/audio/gus*.c
  - hw/dma/i8257.c
