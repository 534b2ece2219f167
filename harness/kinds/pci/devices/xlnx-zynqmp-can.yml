ringside: 1
kind: pci
summary: The ZynqMP's two CAN controllers, on one bus
qemu: >-
  -machine xlnx-zcu102,canbus0=can,canbus1=can -m 16M
  -object can-bus,id=can
regions: [xlnx.zynqmp-can]
coverage:
  - hw/net/can/xlnx-zynqmp-can.c
