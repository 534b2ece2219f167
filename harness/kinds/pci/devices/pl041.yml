ringside: 1
kind: pci
summary: Arm's PL041 audio interface, on a Versatile board
qemu: >-
  -machine versatilepb -m 16M
regions: [pl041]
coverage:
  - hw/audio/pl041.c
  - hw/audio/lm4549.c
