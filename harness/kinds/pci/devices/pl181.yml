ringside: 1
kind: pci
summary: Arm's PL181 card interface with an SD card, on a Versatile board
qemu: >-
  -machine versatilepb -m 16M
  -drive if=sd,driver=null-co,read-zeroes=on,size=16M
regions: ['0x10005000']
coverage:
  - hw/sd/pl181.c
  - hw/sd/sd.c
