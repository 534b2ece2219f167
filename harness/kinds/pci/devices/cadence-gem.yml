ringside: 1
kind: pci
summary: The ZynqMP's first Ethernet controller
qemu: >-
  -machine xlnx-zcu102 -m 16M
  -nic hubport,id=net,hubid=0,model=cadence_gem
  -netdev hubport,id=sink,hubid=0
regions: ['0xff0b0000']
coverage:
  - hw/net/cadence_gem.c
