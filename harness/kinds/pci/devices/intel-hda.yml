ringside: 1
kind: pci
summary: QEMU's Intel HD Audio controller, with a codec
qemu: >-
  -audiodev none,id=sound
  -device intel-hda
  -device hda-duplex,audiodev=sound
coverage:
  - hw/audio/intel-hda.c
  - hw/audio/hda-codec.c
