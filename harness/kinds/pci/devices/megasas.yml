ringside: 1
kind: pci
summary: QEMU's MegaRAID SAS 1078 adapter, with a disk and a CD-ROM drive
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -drive if=none,id=cd,driver=null-co,read-zeroes=on,size=64M,media=cdrom
  -device megasas
  -device scsi-hd,drive=disk,scsi-id=0
  -device scsi-cd,drive=cd,scsi-id=1
coverage:
  - hw/scsi/megasas.c
  - hw/scsi/scsi-bus.c
  - hw/scsi/scsi-disk.c
