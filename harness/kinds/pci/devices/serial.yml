ringside: 1
kind: pci
summary: QEMU's 16550A serial port
qemu: >-
  -chardev null,id=line
  -device isa-serial,chardev=line
coverage:
  - hw/char/serial.c
