ringside: 1
kind: pci
summary: QEMU's floppy controller, with two drives
# It waits for its disks, and other events run meanwhile only if they take time.
qemu: >-
  -drive if=none,id=a,driver=null-aio,read-zeroes=on,size=1440K
  -drive if=none,id=b,driver=null-aio,read-zeroes=on,size=720K
  -device isa-fdc
  -device floppy,unit=0,drive=a
  -device floppy,unit=1,drive=b
regions: [isa-fdc, i8257]
coverage:
  - hw/block/fdc.c
  - hw/dma/i8257.c
