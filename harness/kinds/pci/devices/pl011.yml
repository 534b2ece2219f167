ringside: 1
kind: pci
summary: Arm's PL011 serial port, on the virt board
qemu: >-
  -machine virt
  -chardev null,id=line
  -serial chardev:line
regions: [pl011]
coverage:
  - hw/char/pl011.c
