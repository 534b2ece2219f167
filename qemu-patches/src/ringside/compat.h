// clang-format off
/*
 * All that differs between the versions of QEMU that devices run on, from 10.0.
 *
 * It asks what a tree has, and not for its version, so that a branch or any
 * commit between two releases works too. For each line below, the build defines
 * the name if the file has the text.
 *
 * probe RS_CONST_CLASS_DATA include/qom/object.h (*class_init)(ObjectClass *klass, const
 * probe RS_CONST_SPACE_RW include/system/memory.h address_space_rw(const
 * probe RS_CONST_SPACE_READ include/system/memory.h address_space_read_full(const
 * probe RS_CONST_SPACE_MAP include/system/memory.h address_space_map(const
 * probe RS_CONST_SPACE_CACHE include/system/memory_cached.h const AddressSpace *as
 * probe RS_PHYSICAL_RW system/physmem.c void cpu_physical_memory_rw(
 * probe RS_PHYSICAL_OF_CPU system/physmem.c void cpu_physical_memory_read(
 * probe RS_CHR_OPEN include/chardev/char.h (*chr_open)
 * probe RS_CHR_SET_MSGFDS include/chardev/char.h (*chr_set_msgfds)
 * probe RS_SAVE_ERRORS migration/savevm.h qemu_save_device_state(QEMUFile *f, Error
 * probe RS_LOAD_ERRORS migration/savevm.h qemu_load_device_state(QEMUFile *f, Error
 * probe RS_STATE_IS_BARE migration/savevm.h qemu_savevm_send_header(
 */
// clang-format on
#ifndef RINGSIDE_COMPAT_H
#define RINGSIDE_COMPAT_H

#include "chardev/char.h"

#if __has_include("qemu/aio.h")
#include "qemu/aio.h"
#else
#include "block/aio.h"
#endif

#if __has_include("qemu/aio-wait.h")
#include "qemu/aio-wait.h"
#else
#include "block/aio-wait.h"
#endif

#if __has_include("system/memory.h")
#include "system/address-spaces.h"
#include "system/ioport.h"
#include "system/memory.h"
#include "system/ramblock.h"
#else
#include "exec/address-spaces.h"
#include "exec/ioport.h"
#include "exec/memory.h"
#include "exec/ramblock.h"
#endif

#if __has_include("system/memory_cached.h")
#include "system/memory_cached.h"
#endif

#if __has_include("system/physmem.h")
#include "system/physmem.h"
#endif

#if __has_include("hw/core/boards.h")
#include "hw/core/boards.h"
#include "hw/core/irq.h"
#include "hw/core/qdev-properties.h"
#else
#include "hw/boards.h"
#include "hw/irq.h"
#include "hw/qdev-properties.h"
#endif

#if __has_include("accel/dummy-cpus.h")
#include "accel/dummy-cpus.h"
#endif

#ifdef RS_CONST_CLASS_DATA
typedef const void RsClassData;
#else
typedef void RsClassData;
#endif

/* As address_space_rw, _read_full, _map and _cache_init take it. */
#ifdef RS_CONST_SPACE_RW
typedef const AddressSpace RsSpaceToCopy;
#else
typedef AddressSpace RsSpaceToCopy;
#endif
#ifdef RS_CONST_SPACE_READ
typedef const AddressSpace RsSpaceToRead;
#else
typedef AddressSpace RsSpaceToRead;
#endif
#ifdef RS_CONST_SPACE_MAP
typedef const AddressSpace RsSpaceToMap;
#else
typedef AddressSpace RsSpaceToMap;
#endif
#ifdef RS_CONST_SPACE_CACHE
typedef const AddressSpace RsSpaceToCache;
#else
typedef AddressSpace RsSpaceToCache;
#endif

/*
 * Wraps what devices with no address space of their own do DMA through, so that
 * it first calls before(address, size, writes).
 */
#ifdef RS_PHYSICAL_RW
#define RS_WRAP_PHYSICAL_DMA(before)                                         \
  DECLARE_HOOK(cpu_physical_memory_rw);                                      \
  void WRAP(cpu_physical_memory_rw)(hwaddr address, void* data, hwaddr size, \
                                    bool writes) {                           \
    before(address, size, writes);                                           \
    REAL(cpu_physical_memory_rw)(address, data, size, writes);               \
  }
#else
#define RS_WRAP_PAIR(read, write, before)                           \
  DECLARE_HOOK(read);                                               \
  DECLARE_HOOK(write);                                              \
  void WRAP(read)(hwaddr address, void* data, hwaddr size) {        \
    before(address, size, false);                                   \
    REAL(read)(address, data, size);                                \
  }                                                                 \
  void WRAP(write)(hwaddr address, const void* data, hwaddr size) { \
    before(address, size, true);                                    \
    REAL(write)(address, data, size);                               \
  }
#ifdef RS_PHYSICAL_OF_CPU
#define RS_WRAP_PHYSICAL_DMA(before) \
  RS_WRAP_PAIR(cpu_physical_memory_read, cpu_physical_memory_write, before)
#else
#define RS_WRAP_PHYSICAL_DMA(before) \
  RS_WRAP_PAIR(physical_memory_read, physical_memory_write, before)
#endif
#endif

/*
 * Defines name(ChardevClass*), after which such a device starts out open, once
 * open(Chardev*) has run.
 */
#ifdef RS_CHR_OPEN
#define RS_DEFINE_SET_OPEN(name, open)                          \
  static bool name##_run(Chardev* chardev,                      \
                         ChardevBackend* options G_GNUC_UNUSED, \
                         Error** errp G_GNUC_UNUSED) {          \
    open(chardev);                                              \
    qemu_chr_be_event(chardev, CHR_EVENT_OPENED);               \
    return true;                                                \
  }                                                             \
  static void name(ChardevClass* class) { class->chr_open = name##_run; }
#else
#define RS_DEFINE_SET_OPEN(name, start)                                       \
  static void name##_run(Chardev* chardev,                                    \
                         ChardevBackend* options G_GNUC_UNUSED, bool* opened, \
                         Error** errp G_GNUC_UNUSED) {                        \
    start(chardev);                                                           \
    *opened = true;                                                           \
  }                                                                           \
  static void name(ChardevClass* class) { class->open = name##_run; }
#endif

#ifdef RS_SAVE_ERRORS
#define RS_SAVE_DEVICES(file) qemu_save_device_state(file, &(Error*){NULL})
#else
#define RS_SAVE_DEVICES qemu_save_device_state
#endif
#ifdef RS_LOAD_ERRORS
#define RS_LOAD_DEVICES(file) qemu_load_device_state(file, &(Error*){NULL})
#else
#define RS_LOAD_DEVICES qemu_load_device_state
#endif
/* What the first writes, and the second does not expect. */
#ifdef RS_STATE_IS_BARE
#define RS_STATE_HEADER_SIZE 0
#else
#define RS_STATE_HEADER_SIZE 8
#endif

#ifndef RS_CHR_SET_MSGFDS
#define chr_set_msgfds set_msgfds
#endif

#endif
