ringside: 1
kind: pci
summary: QEMU's UFS host controller, with one logical unit
qemu: >-
  -drive if=none,id=disk,driver=null-co,read-zeroes=on,size=16M
  -device ufs,mcq=on
  -device ufs-lu,drive=disk
coverage:
  - hw/ufs/ufs.c
  - hw/ufs/lu.c
