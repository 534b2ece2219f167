ringside: 1
kind: pci
summary: The SMSC 91C111 network chip, on a Versatile board
qemu: >-
  -machine versatilepb -m 16M
  -nic hubport,id=net,hubid=0,model=smc91c111
  -netdev hubport,id=sink,hubid=0
regions: [smc91c111]
coverage:
  - hw/net/smc91c111.c
