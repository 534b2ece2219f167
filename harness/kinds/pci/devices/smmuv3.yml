ringside: 1
kind: pci
summary: Arm's SMMUv3 on the virt board, with a network card behind it
qemu: >-
  -machine virt,iommu=smmuv3
  -device e1000,romfile=
regions: [arm-smmuv3]
coverage:
  - hw/arm/smmuv3.c
  - hw/arm/smmu-common.c
  - hw/net/e1000.c
