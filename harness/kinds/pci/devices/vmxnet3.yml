ringside: 1
kind: pci
summary: QEMU's VMware paravirtual network card
qemu: >-
  -netdev hubport,id=net,hubid=0
  -netdev hubport,id=sink,hubid=0
  -device vmxnet3,netdev=net,romfile=
coverage:
  - hw/net/vmxnet3.c
  - hw/net/net_?x_pkt.c
