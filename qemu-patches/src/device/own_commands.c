/*
 * What the host does to a machine with the help of a main loop, a second QEMU
 * or a failing disk. libqemu has none of those.
 */
#include "qemu/osdep.h"

#include "device/own_commands.h"

#include "block/block_int.h"
#include "io/channel-buffer.h"
#include "migration/global_state.h"
#include "migration/migration.h"
#include "migration/qemu-file.h"
#include "migration/savevm.h"
#include "qapi/error.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"
#include "system/runstate.h"

static void reset(void) {
  qemu_system_reset(SHUTDOWN_CAUSE_HOST_QMP_SYSTEM_RESET);
}

/* The devices' state is saved, and loaded after a reset. RAM stays in place. */
static void migrate(void) {
  if (migration_is_blocked(NULL)) {
    return;
  }
  global_state_store();
  vm_stop(RUN_STATE_PAUSED);
  QIOChannelBuffer* state = qio_channel_buffer_new(RS_PAGE);
  QEMUFile* out = qemu_file_new_output(QIO_CHANNEL(state));
  QEMUFile* in = qemu_file_new_input(QIO_CHANNEL(state));
  bool is_saved = RS_SAVE_DEVICES(out) == 0 && qemu_fflush(out) == 0;
  if (is_saved) {
    state->offset = RS_STATE_HEADER_SIZE;
    qemu_system_reset(SHUTDOWN_CAUSE_SNAPSHOT_LOAD);
    if (RS_LOAD_DEVICES(in) < 0) {
      rs_stop(LIBQEMU_STOP_EXIT, "cannot load the state that it has saved");
    }
  }
  qemu_fclose(out);
  qemu_fclose(in);
  object_unref(OBJECT(state));
  vm_start();
}

static bool next_request_fails;
static BlockDriver sound_disk;

static bool take_failure(void) {
  bool fails = next_request_fails;
  next_request_fails = false;
  return fails;
}

/* With one thread, the block graph needs no lock. */
static int coroutine_fn TSA_NO_TSA read_or_fail(BlockDriverState* bs,
                                                int64_t offset, int64_t size,
                                                QEMUIOVector* buffers,
                                                BdrvRequestFlags flags) {
  return take_failure()
             ? -EIO
             : sound_disk.bdrv_co_preadv(bs, offset, size, buffers, flags);
}

static int coroutine_fn TSA_NO_TSA write_or_fail(BlockDriverState* bs,
                                                 int64_t offset, int64_t size,
                                                 QEMUIOVector* buffers,
                                                 BdrvRequestFlags flags) {
  return take_failure()
             ? -EIO
             : sound_disk.bdrv_co_pwritev(bs, offset, size, buffers, flags);
}

/* The next read or write of any null-co disk. */
static void TSA_NO_TSA fail_next_request(void) {
  BlockDriver* disk = bdrv_find_format("null-co");
  if (disk->bdrv_co_preadv != read_or_fail) {
    sound_disk = *disk;
    disk->bdrv_co_preadv = read_or_fail;
    disk->bdrv_co_pwritev = write_or_fail;
  }
  next_request_fails = true;
}

bool rs_run_own_command(const char* name) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kCommands[] = {{"system_reset", reset},
                   {"ringside-migrate", migrate},
                   {"ringside-fail", fail_next_request}};
  for (size_t i = 0; i < ARRAY_SIZE(kCommands); i++) {
    if (strcmp(name, kCommands[i].name) == 0) {
      kCommands[i].run();
      return true;
    }
  }
  return false;
}
