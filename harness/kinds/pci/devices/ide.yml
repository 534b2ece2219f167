ringside: 1
kind: pci
summary: QEMU's PIIX3 IDE controller, with a disk and a CD-ROM drive
qemu: >-
  -machine pc,i8042=off,pit=off,hpet=off,vmport=off,smm=off
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M,discard=unmap
  -drive if=none,id=cd,driver=null-co,read-zeroes=on,size=64M,media=cdrom
  -device ide-hd,bus=ide.0,drive=disk
  -device ide-cd,bus=ide.1,drive=cd
regions: ['port:0x1f0', 'port:0x3f6', 'port:0x170', 'port:0x376']
coverage:
  - hw/ide/core.c
  - hw/ide/atapi.c
  - hw/ide/pci.c
  - hw/ide/piix.c
