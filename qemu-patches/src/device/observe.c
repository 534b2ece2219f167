/* Shows a debugger what passes between the devices and the guest. */
#include "qemu/osdep.h"

#include "device/observe.h"
#include "hw/pci/pci_device.h"
#include "libqemu_observer.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"

DECLARE_HOOK(pci_set_irq);

static RS_KEPT LibqemuObserver* observer;
static RS_KEPT void* observer_context;

LibqemuArea libqemu_observe(LibqemuObserver* callback, void* context) {
  observer = callback;
  observer_context = context;
  MemoryRegion* ram = current_machine->ram;
  return ram && memory_region_is_ram(ram)
             ? (LibqemuArea){.start = memory_region_get_ram_ptr(ram),
                             .size = memory_region_size(ram)}
             : (LibqemuArea){0};
}

void rs_see_mmio(const MemoryRegion* region, uint64_t offset, uint64_t value,
                 MemOp op, bool writes) {
  if (!observer) {
    return;
  }
  LibqemuSeen seen = {LIBQEMU_SEEN_MMIO, writes, offset,
                      memop_size(op),    value,  region->name ?: "unassigned"};
  for (; region; region = region->container) {
    seen.address += region->addr;
  }
  observer(observer_context, &seen);
}

void rs_see_dma(uint64_t address, uint64_t size, bool writes) {
  if (observer) {
    observer(observer_context,
             &(LibqemuSeen){LIBQEMU_SEEN_DMA, writes, address, size, 0, ""});
  }
}

void WRAP(pci_set_irq)(PCIDevice* device, int level) {
  if (observer && level) {
    observer(observer_context,
             &(LibqemuSeen){LIBQEMU_SEEN_LINE, true,
                            device->config[PCI_INTERRUPT_LINE], 1, 1, ""});
  }
  REAL(pci_set_irq)(device, level);
}
