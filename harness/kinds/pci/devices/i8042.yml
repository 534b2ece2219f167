ringside: 1
kind: pci
summary: QEMU's PS/2 controller, with a keyboard and a mouse
qemu: >-
  -machine q35,smbus=off,pit=off,hpet=off,vmport=off,smm=off,sata=off
regions: [i8042]
coverage:
  - hw/input/pckbd.c
  - hw/input/ps2.c
