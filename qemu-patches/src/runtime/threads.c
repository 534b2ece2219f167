/* QEMU on one thread. With no other to end it, any wait is a deadlock. */
#include "qemu/osdep.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "hw/core/cpu.h"
#include "qemu/rcu.h"
#include "qemu/thread.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"
#include "system/cpus.h"

DECLARE_REAL(syscall);
DECLARE_HOOK(qemu_thread_create);
DECLARE_HOOK(dummy_start_vcpu_thread);
DECLARE_HOOK(call_rcu1);
DECLARE_HOOK(drain_call_rcu);

void WRAP(qemu_thread_create)(QemuThread* thread G_GNUC_UNUSED,
                              const char* name,
                              void* (*start)(void*)G_GNUC_UNUSED,
                              void* argument G_GNUC_UNUSED,
                              int mode G_GNUC_UNUSED) {
  if (strcmp(name, "call_rcu") != 0) {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED,
            "QEMU wants a thread (%s), which a snapshot cannot hold", name);
  }
}

void WRAP(dummy_start_vcpu_thread)(CPUState* cpu) {
  qemu_thread_get_self(cpu->thread);
  cpu_thread_signal_created(cpu);
}

static struct rcu_head* rcu_first;
static struct rcu_head** rcu_end = &rcu_first;

void WRAP(call_rcu1)(struct rcu_head* node, RCUCBFunc* function) {
  node->func = function;
  node->next = NULL;
  *rcu_end = node;
  rcu_end = &node->next;
}

bool rs_run_rcu_callbacks(void) {
  bool any = rcu_first != NULL;
  while (rcu_first) {
    struct rcu_head* node = rcu_first;
    rcu_first = node->next;
    if (!rcu_first) {
      rcu_end = &rcu_first;
    }
    node->func(node);
  }
  return any;
}

void WRAP(drain_call_rcu)(void) { rs_run_rcu_callbacks(); }

/* With one thread, a lock is a count. glibc's own field holds it. */

int WRAP(pthread_mutex_trylock)(pthread_mutex_t* mutex) {
  if (mutex->__data.__count &&
      (mutex->__data.__kind & 3) != PTHREAD_MUTEX_RECURSIVE) {
    return EBUSY;
  }
  mutex->__data.__count++;
  return 0;
}

int WRAP(pthread_mutex_lock)(pthread_mutex_t* mutex) {
  if (WRAP(pthread_mutex_trylock)(mutex) != 0) {
    rs_stop(LIBQEMU_STOP_DEADLOCK, "takes a lock that it already holds");
  }
  return 0;
}

int WRAP(pthread_mutex_unlock)(pthread_mutex_t* mutex) {
  mutex->__data.__count -= mutex->__data.__count > 0;
  return 0;
}

int WRAP(pthread_cond_wait)(pthread_cond_t* condition G_GNUC_UNUSED,
                            pthread_mutex_t* mutex G_GNUC_UNUSED) {
  rs_stop(LIBQEMU_STOP_DEADLOCK, "waits for a signal that cannot come");
}

int WRAP(pthread_cond_timedwait)(pthread_cond_t* condition G_GNUC_UNUSED,
                                 pthread_mutex_t* mutex G_GNUC_UNUSED,
                                 const struct timespec* limit G_GNUC_UNUSED) {
  rs_charge(1);
  return ETIMEDOUT;
}

long WRAP(syscall)(long number, long a, long b, long c, long d, long e,
                   long f) {
  if (number != SYS_futex) {
    return REAL(syscall)(number, a, b, c, d, e, f);
  }
  if ((b & FUTEX_CMD_MASK) == FUTEX_WAIT && *(const int*)a == (int)c) {
    rs_stop(LIBQEMU_STOP_DEADLOCK, "waits for a wake-up that cannot come");
  }
  return 0;
}

/* GLib's thread-local values point into the heap, so they are restored too. */

static const void* key_values[64];
static unsigned key_count;

int WRAP(pthread_key_create)(pthread_key_t* key,
                             void (*destroy)(void*) G_GNUC_UNUSED) {
  if (key_count == ARRAY_SIZE(key_values)) {
    return EAGAIN;
  }
  *key = key_count++;
  return 0;
}

int WRAP(pthread_key_delete)(pthread_key_t key G_GNUC_UNUSED) { return 0; }

const void* WRAP(pthread_getspecific)(pthread_key_t key) {
  return key_values[key];
}

int WRAP(pthread_setspecific)(pthread_key_t key, const void* value) {
  key_values[key] = value;
  return 0;
}
