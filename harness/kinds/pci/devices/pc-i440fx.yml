ringside: 1
kind: pci
summary: The chipset of QEMU's pc machine
qemu: >-
  -machine pc,hpet=off,vmport=off
regions: ['pci:0.0', 'pci:1.0', 'pci:1.3', isa-i8259, isa-pit, mc146818rtc, fw_cfg_io]
coverage:
  - hw/isa/piix.c
  - hw/acpi/piix4.c
  - hw/pci-host/i440fx.c
  - hw/intc/i8259.c
  - hw/timer/i8254.c
  - hw/rtc/mc146818rtc.c
  - hw/nvram/fw_cfg.c
