/*
 * QEMU's thread pool, with no threads: a job runs in one bottom half and ends
 * in the next, so other work can come between, as it would with a worker.
 */
#include "qemu/osdep.h"

#include "block/thread-pool.h"
#include "qemu/coroutine.h"
#include "qemu/main-loop.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"

DECLARE_HOOK(thread_pool_submit_aio);
DECLARE_HOOK(thread_pool_submit_co);

typedef struct PoolJob {
  BlockAIOCB common;
  ThreadPoolFunc* work;
  void* argument;
  int result;
} PoolJob;

static const AIOCBInfo job_info = {.aiocb_size = sizeof(PoolJob)};

static void finish(void* opaque) {
  PoolJob* job = opaque;
  if (job->common.cb) {
    job->common.cb(job->common.opaque, job->result);
  }
  qemu_aio_unref(job);
}

static void start(void* opaque) {
  PoolJob* job = opaque;
  job->result = job->work(job->argument);
  aio_bh_schedule_oneshot(qemu_get_aio_context(), finish, job);
}

BlockAIOCB* WRAP(thread_pool_submit_aio)(ThreadPoolFunc* work, void* argument,
                                         BlockCompletionFunc* done,
                                         void* opaque) {
  PoolJob* job = qemu_aio_get(&job_info, NULL, done, opaque);
  job->work = work;
  job->argument = argument;
  aio_bh_schedule_oneshot(qemu_get_aio_context(), start, job);
  return &job->common;
}

typedef struct Waiter {
  Coroutine* coroutine;
  int result;
} Waiter;

static void wake(void* opaque, int result) {
  Waiter* waiter = opaque;
  waiter->result = result;
  aio_co_wake(waiter->coroutine);
}

int coroutine_fn WRAP(thread_pool_submit_co)(ThreadPoolFunc* work,
                                             void* argument) {
  Waiter waiter = {qemu_coroutine_self()};
  WRAP(thread_pool_submit_aio)(work, argument, wake, &waiter);
  qemu_coroutine_yield();
  return waiter.result;
}
