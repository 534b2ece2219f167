/* A Cortex-M machine with no board: the CPU, and the host's memory map. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/address-spaces.h"
#include "exec/memory-internal.h"
#include "firmware/firmware.h"
#include "hw/arm/armv7m.h"
#include "hw/arm/boot.h"
#include "hw/boards.h"
#include "hw/qdev-clock.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/cutils.h"

/*
 * SysTick counts this much a block. A 1 ms tick at 72 MHz then comes every
 * 2,250 blocks: often enough to get through delays, and no storm.
 */
enum { CYCLES_A_BLOCK = 32 };
#define PRIVATE_BUS 0xe0000000U
#define SYSTEM_CONTROL_SPACE 0xe000e000U

typedef struct Region {
  MemoryRegion memory;
  uint32_t start;
} Region;

static uint64_t read_peripheral(void* opaque, hwaddr offset, unsigned size) {
  const Region* region = opaque;
  return rs_setup->read(rs_setup->context, region->start + offset, size);
}

static void write_peripheral(void* opaque, hwaddr offset, uint64_t value,
                             unsigned size) {
  const Region* region = opaque;
  rs_setup->write(rs_setup->context, region->start + offset, size, value);
}

static const MemoryRegionOps peripheral_ops = {
    .read = read_peripheral,
    .write = write_peripheral,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid.unaligned = true,
};

bool rs_generic;
static ARMv7MState* generic_core;

bool rs_is_peripheral(const MemoryRegion* region) {
  return region->ops == &peripheral_ops;
}

MemoryRegion* rs_core_registers(MemoryRegion* region) {
  return region == &generic_core->systickmem
             ? &generic_core->systick[M_REG_NS].iomem
         : region == &generic_core->nvic.sysregmem ? region
                                                   : NULL;
}

void rs_note_system_write(const MemoryRegion* region, uint64_t offset,
                          uint32_t value) {
  if (generic_core && region == &generic_core->nvic.sysregmem &&
      rs_setup->system_write) {
    rs_setup->system_write(rs_setup->context, SYSTEM_CONTROL_SPACE + offset,
                           value);
  }
}

static bool find_register(const MemoryRegion* region, uint64_t offset, MemOp op,
                          uint32_t* address) {
  if (rs_is_peripheral(region)) {
    *address = ((const Region*)region->opaque)->start + offset;
    return memop_size(op) <= 4;
  }
  *address = offset;
  return region->ops == &unassigned_mem_ops && !region->ram_block &&
         memop_size(op) <= 4 && rs_setup->is_added(rs_setup->context, offset);
}

static uint64_t in_order(uint64_t value, MemOp op) {
  int bits = (int)memop_size(op) * 8;
  uint64_t bytes = extract64(value, 0, bits);
  return op & MO_BSWAP ? bswap64(bytes) >> (64 - bits) : bytes;
}

bool rs_read_peripheral(const MemoryRegion* region, uint64_t offset,
                        uint64_t* value, MemOp op) {
  uint32_t address;
  if (!find_register(region, offset, op, &address)) {
    return false;
  }
  *value =
      in_order(rs_setup->read(rs_setup->context, address, memop_size(op)), op);
  return true;
}

bool rs_write_peripheral(const MemoryRegion* region, uint64_t offset,
                         uint64_t value, MemOp op) {
  uint32_t address;
  rs_note_system_write(region, offset, in_order(value, op));
  if (!find_register(region, offset, op, &address)) {
    return false;
  }
  rs_setup->write(rs_setup->context, address, memop_size(op),
                  in_order(value, op));
  return true;
}

static MemTxResult write_flash(void* opaque, hwaddr offset, uint64_t value,
                               unsigned size,
                               MemTxAttrs attributes G_GNUC_UNUSED) {
  Region* region = opaque;
  if (!rs_setup->flash_write(rs_setup->context, region->start + offset, size,
                             value)) {
    return MEMTX_ERROR;
  }
  stn_le_p((uint8_t*)memory_region_get_ram_ptr(&region->memory) + offset,
           (int)size, value);
  memory_region_flush_rom_device(&region->memory, offset, size);
  return MEMTX_OK;
}

static const MemoryRegionOps flash_ops = {
    .write_with_attrs = write_flash,
    .endianness = DEVICE_LITTLE_ENDIAN,
};

static void add_region(ARMv7MState* core, const LibqemuRegion* wanted) {
  Region* region = g_new0(Region, 1);
  MemoryRegion* memory = &region->memory;
  g_autofree char* name = g_strdup_printf("region@%x", wanted->start);
  region->start = wanted->start;
  switch (wanted->kind) {
    case LIBQEMU_FLASH:
    case LIBQEMU_READ_ONLY_RAM:
      memory_region_init_rom_device(memory, NULL, &flash_ops, region, name,
                                    wanted->size, &error_fatal);
      break;
    case LIBQEMU_WRITABLE_FLASH:
    case LIBQEMU_RAM:
      memory_region_init_ram(memory, NULL, name, wanted->size, &error_fatal);
      break;
    case LIBQEMU_PERIPHERAL:
      memory_region_init_io(memory, NULL, &peripheral_ops, region, name,
                            wanted->size);
      break;
    case LIBQEMU_ALIAS:
      memory_region_init_alias(memory, NULL, name, get_system_memory(),
                               wanted->alias_of, wanted->size);
      break;
  }
  if (wanted->kind == LIBQEMU_FLASH || wanted->kind == LIBQEMU_WRITABLE_FLASH) {
    memset(memory_region_get_ram_ptr(memory), 0xff, wanted->size);
  }
  /* The core's own view hides the private bus, and holds no alias's target. */
  bool in_core =
      wanted->kind == LIBQEMU_ALIAS ||
      (wanted->kind == LIBQEMU_PERIPHERAL && wanted->start >= PRIVATE_BUS);
  memory_region_add_subregion_overlap(
      in_core ? &core->container : get_system_memory(), wanted->start, memory,
      in_core ? -1 : 0);
}

static Clock* make_clock(MachineState* machine, const char* name,
                         unsigned divider) {
  Clock* clock = clock_new(OBJECT(machine), name);
  clock_set(clock,
            CLOCK_PERIOD_FROM_NS((uint64_t)rs_setup->nanoseconds_a_block) *
                divider / CYCLES_A_BLOCK);
  return clock;
}

static void init_machine(MachineState* machine) {
  rs_generic = true;
  const char* name = rs_setup->core;
  bool baseline = strstart(name, "cortex-m0", NULL);
  g_autofree char* cpu_type = g_strconcat(name, ARM_CPU_TYPE_SUFFIX, NULL);
  DeviceState* device = qdev_new(TYPE_ARMV7M);
  ARMv7MState* core = ARMV7M(device);
  object_property_add_child(OBJECT(machine), "core", OBJECT(device));
  qdev_prop_set_string(device, "cpu-type", cpu_type);
  qdev_prop_set_uint32(device, "num-irq", baseline ? 32 : 240);
  qdev_prop_set_bit(device, "enable-bitband",
                    !rs_setup->no_bit_band && (g_str_equal(name, "cortex-m3") ||
                                               g_str_equal(name, "cortex-m4")));
  if (rs_setup->mpu_regions != 0) {
    qdev_prop_set_uint32(device, "mpu-ns-regions", rs_setup->mpu_regions);
    qdev_prop_set_uint32(device, "mpu-s-regions", rs_setup->mpu_regions);
  }
  qdev_connect_clock_in(device, "cpuclk", make_clock(machine, "cpuclk", 1));
  qdev_connect_clock_in(device, "refclk", make_clock(machine, "refclk", 8));
  object_property_set_link(OBJECT(device), "memory",
                           OBJECT(get_system_memory()), &error_fatal);
  sysbus_realize_and_unref(SYS_BUS_DEVICE(device), &error_fatal);
  /* Not by its property, which refuses the two bits of an M0+ or an M23. */
  if (rs_setup->priority_bits != 0) {
    core->nvic.num_prio_bits = rs_setup->priority_bits;
  }
  generic_core = core;
  rs_intercept_ticks(&core->systick[core->cpu->env.v7m.secure]);
  for (size_t i = 0; i < rs_setup->region_count; i++) {
    add_region(core, &rs_setup->regions[i]);
  }
  armv7m_load_kernel(core->cpu, NULL, 0, 0);
}

static void init_machine_class(MachineClass* machine) {
  machine->desc = "Any Cortex-M firmware";
  machine->init = init_machine;
}

// NOLINTNEXTLINE(misc-unused-parameters): in QEMU's macro.
DEFINE_MACHINE(LIBQEMU_GENERIC_MACHINE, init_machine_class)

/*
 * QEMU's M0 has VTOR already. Its MPU code asks for version 7, so this core
 * also accepts the Thumb-2 instructions that a real one would fault on.
 */
static void init_m0plus(Object* object) {
  ARMCPU* cpu = ARM_CPU(object);
  set_feature(&cpu->env, ARM_FEATURE_V7);
  set_feature(&cpu->env, ARM_FEATURE_THUMB2);
  cpu->midr = 0x410cc601;
  cpu->pmsav7_dregion = 8;
}

/*
 * QEMU has no ARMv8-M baseline. This is its M33 with no FPU and no DSP
 * instructions, which likewise accepts more than a real M23.
 */
static void init_m23(Object* object) {
  ARMCPU* cpu = ARM_CPU(object);
  unset_feature(&cpu->env, ARM_FEATURE_THUMB_DSP);
  cpu->midr = 0x411cd200;
  cpu->isar.mvfr0 = cpu->isar.mvfr1 = cpu->isar.mvfr2 = 0;
}

static const TypeInfo core_types[] = {
    {
        .name = ARM_CPU_TYPE_NAME("cortex-m0plus"),
        .parent = ARM_CPU_TYPE_NAME("cortex-m0"),
        .instance_init = init_m0plus,
    },
    {
        .name = ARM_CPU_TYPE_NAME("cortex-m23"),
        .parent = ARM_CPU_TYPE_NAME("cortex-m33"),
        .instance_init = init_m23,
    },
};

DEFINE_TYPES(core_types)
