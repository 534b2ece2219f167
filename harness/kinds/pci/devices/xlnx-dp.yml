ringside: 1
kind: pci
summary: The ZynqMP's DisplayPort, with its DMA engine
qemu: >-
  -machine xlnx-zcu102 -m 16M
regions: [xlnx.v-dp, xlnx.dpdma]
coverage:
  - hw/display/xlnx_dp.c
  - hw/dma/xlnx_dpdma.c
