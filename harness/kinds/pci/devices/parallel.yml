ringside: 1
kind: pci
summary: QEMU's parallel port
qemu: >-
  -chardev null,id=printer
  -device isa-parallel,chardev=printer
coverage:
  - hw/char/parallel.c
