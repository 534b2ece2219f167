/* The table that libqemu.h describes. */
#include "qemu/osdep.h"

#include "runtime/runtime.h"
#include "system/system.h"

/* Each architecture's library has one of these. */
extern const LibqemuDevice rs_device __attribute__((weak));
extern const struct LibqemuFirmware rs_firmware __attribute__((weak));
extern const struct LibqemuBackends rs_backends __attribute__((weak));

static void boot(int argc, char** argv) {
  qemu_init(argc, argv);
  rs_machine_started();
}

/* GLib's slab allocator would hide blocks from the sanitizer. */
static void __attribute__((constructor(101))) turn_off_slabs(void) {
  setenv("G_SLICE", "always-malloc", true);
}

#ifdef RINGSIDE_PROFILED
void __llvm_profile_set_filename(const char* path);
int __llvm_profile_write_file(void);

static bool write_profile(const char* path) {
  __llvm_profile_set_filename(path);
  return __llvm_profile_write_file() == 0;
}
#endif

const Libqemu libqemu = {
    .abi = LIBQEMU_ABI,
    .qemu_version = QEMU_VERSION,
    .attach = rs_attach,
    .boot = boot,
    .seal = rs_heap_seal,
    .areas = rs_list_areas,
#ifdef RINGSIDE_SANITIZED
    .find_block = rs_heap_find_block,
#endif
#ifdef RINGSIDE_PROFILED
    .write_profile = write_profile,
#endif
    .device = &rs_device,
    .firmware = &rs_firmware,
    .backends = &rs_backends,
};
