ringside: 1
kind: pci
summary: QEMU's Sound Blaster 16
qemu: >-
  -audiodev none,id=sound
  -device sb16,audiodev=sound
regions: [sb16, i8257]
coverage:
  - hw/audio/sb16.c
  - hw/dma/i8257.c
