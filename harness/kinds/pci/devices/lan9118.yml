ringside: 1
kind: pci
summary: The SMSC LAN9118 network chip, on a Versatile Express board
qemu: >-
  -machine vexpress-a9 -m 16M
  -nic hubport,id=net,hubid=0,model=lan9118
  -netdev hubport,id=sink,hubid=0
regions: [lan9118]
coverage:
  - hw/net/lan9118.c
  - hw/net/lan9118_phy.c
