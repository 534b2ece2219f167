ringside: 1
kind: pci
summary: The chipset of QEMU's q35 machine
qemu: >-
  -machine q35,sata=off,vmport=off
regions: ['pci:0.0', 'pci:1f.0', 'pci:1f.3', hpet, ioapic]
coverage:
  - hw/isa/lpc_ich9.c
  - hw/acpi/ich9*.c
  - hw/pci-host/q35.c
  - hw/i2c/*smbus*.c
  - hw/intc/ioapic.c
  - hw/timer/hpet.c
