/*
 * The block driver "ringside-ram": a zeroed disk in the machine's own memory,
 * so that a restore takes back what was written to it.
 */
#include "qemu/osdep.h"

#include "block/block_int.h"
#include "device/backend.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/module.h"
#include "qobject/qdict.h"
#include "runtime/runtime.h"

typedef struct RamDisk {
  uint8_t* data;
  uint64_t size;
  RsBackend backend;
  int next_error;
  int64_t latency;
} RamDisk;

static void fail_next(RsBackend* backend, uint32_t error) {
  /* What a disk can say. Others have meanings within QEMU's block layer. */
  static const int kErrors[] = {EIO, ENOSPC, EINVAL, ENOMEM, EPERM, EROFS};
  int* next = &container_of(backend, RamDisk, backend)->next_error;
  *next = error ? EIO : 0;
  for (size_t i = 0; i < ARRAY_SIZE(kErrors); i++) {
    *next = error == (uint32_t)kErrors[i] ? kErrors[i] : *next;
  }
}

static void set_latency(RsBackend* backend, uint32_t milliseconds) {
  container_of(backend, RamDisk, backend)->latency =
      (int64_t)MIN(milliseconds, 1000) * SCALE_MS;
}

/* Each request starts with this, and fails with its result unless that is 0. */
static int coroutine_fn begin_request(BlockDriverState* bs) {
  RamDisk* disk = bs->opaque;
  int error = disk->next_error;
  disk->next_error = 0;
  if (disk->latency) {
    qemu_co_sleep_ns(QEMU_CLOCK_REALTIME, disk->latency);
  }
  return -error;
}

static int disk_open(BlockDriverState* bs, QDict* options,
                     int flags G_GNUC_UNUSED, Error** errp) {
  RamDisk* disk = bs->opaque;
  const char* size = qdict_get_try_str(options, "size");
  if (!size || qemu_strtosz(size, NULL, &disk->size) != 0 ||
      disk->size % BDRV_SECTOR_SIZE != 0) {
    error_setg(errp, "ringside-ram needs a size in whole sectors");
    return -EINVAL;
  }
  qdict_del(options, "size");
  disk->data = rs_allocate_pages(disk->size, RS_PAGE);
  if (!disk->data) {
    error_setg(errp, "ringside-ram: the disk is too large");
    return -ENOMEM;
  }
  disk->backend = (RsBackend){.fail = fail_next, .stall = set_latency};
  rs_add_backend(&disk->backend);
  bs->supported_write_flags = BDRV_REQ_FUA;
  bs->supported_zero_flags = BDRV_REQ_FUA | BDRV_REQ_MAY_UNMAP;
  return 0;
}

static void disk_close(BlockDriverState* bs) {
  rs_remove_backend(&((RamDisk*)bs->opaque)->backend);
}

static int64_t coroutine_fn disk_length(BlockDriverState* bs) {
  return (int64_t)((RamDisk*)bs->opaque)->size;
}

/* Copying counts as work, at about an edge for each cache line. */
static uint8_t* disk_bytes(BlockDriverState* bs, int64_t offset, int64_t size) {
  rs_charge(size / 64);
  return ((RamDisk*)bs->opaque)->data + offset;
}

static int coroutine_fn disk_read(BlockDriverState* bs, int64_t offset,
                                  int64_t size, QEMUIOVector* buffers,
                                  BdrvRequestFlags flags G_GNUC_UNUSED) {
  int result = begin_request(bs);
  if (result == 0) {
    qemu_iovec_from_buf(buffers, 0, disk_bytes(bs, offset, size), size);
  }
  return result;
}

static int coroutine_fn disk_write(BlockDriverState* bs, int64_t offset,
                                   int64_t size, QEMUIOVector* buffers,
                                   BdrvRequestFlags flags G_GNUC_UNUSED) {
  int result = begin_request(bs);
  if (result == 0) {
    qemu_iovec_to_buf(buffers, 0, disk_bytes(bs, offset, size), size);
  }
  return result;
}

static int coroutine_fn disk_discard(BlockDriverState* bs, int64_t offset,
                                     int64_t size) {
  int result = begin_request(bs);
  if (result == 0) {
    rs_zero(disk_bytes(bs, offset, size), size);
  }
  return result;
}

/* It keeps the pages that it started with, so it cannot outgrow them. */
static int coroutine_fn disk_truncate(BlockDriverState* bs, int64_t size,
                                      bool exact G_GNUC_UNUSED,
                                      PreallocMode mode G_GNUC_UNUSED,
                                      BdrvRequestFlags flags G_GNUC_UNUSED,
                                      Error** errp) {
  if ((uint64_t)size > ((RamDisk*)bs->opaque)->size) {
    error_setg(errp, "ringside-ram cannot grow");
    return -ENOSPC;
  }
  return 0;
}

static int coroutine_fn
disk_write_zeroes(BlockDriverState* bs, int64_t offset, int64_t size,
                  BdrvRequestFlags flags G_GNUC_UNUSED) {
  return disk_discard(bs, offset, size);
}

static BlockDriver ram_disk_driver = {
    .format_name = "ringside-ram",
    .protocol_name = "ringside-ram",
    .instance_size = sizeof(RamDisk),
    .bdrv_open = disk_open,
    .bdrv_close = disk_close,
    .bdrv_co_truncate = disk_truncate,
    .bdrv_co_flush_to_disk = begin_request,
    .bdrv_co_getlength = disk_length,
    .bdrv_co_preadv = disk_read,
    .bdrv_co_pwritev = disk_write,
    .bdrv_co_pwrite_zeroes = disk_write_zeroes,
    .bdrv_co_pdiscard = disk_discard,
};

static void register_ram_disk(void) { bdrv_register(&ram_disk_driver); }

block_init(register_ram_disk);
