/*
 * Event fds that live in memory, and a poll that never waits. Kicks and
 * notifiers are then restored with the machine and cost no system call.
 */
#include "qemu/osdep.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "qemu/timer.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"
#include "util/aio-posix.h"

DECLARE_REAL(read);
DECLARE_REAL(write);
DECLARE_REAL(close);
DECLARE_HOOK(qemu_signalfd);
DECLARE_HOOK(fdmon_epoll_setup);

/* Above the numbers that the kernel gives out. */
enum { FIRST_EVENT = 1 << 30, EVENT_COUNT = 2048 };

typedef struct Event {
  uint64_t count;
  bool open;
} Event;

static Event events[EVENT_COUNT];

static Event* event_for(int fd) {
  unsigned index = (unsigned)fd - FIRST_EVENT;
  return index < EVENT_COUNT && events[index].open ? &events[index] : NULL;
}

int WRAP(eventfd)(unsigned count, int flags G_GNUC_UNUSED) {
  for (int i = 0; i < EVENT_COUNT; i++) {
    if (!events[i].open) {
      events[i] = (Event){count, true};
      return FIRST_EVENT + i;
    }
  }
  errno = EMFILE;
  return -1;
}

int WRAP(qemu_signalfd)(const sigset_t* signals G_GNUC_UNUSED) {
  return WRAP(eventfd)(0, 0);
}

/* QEMU then keeps to poll. */
void WRAP(fdmon_epoll_setup)(AioContext* context) { context->epollfd = -1; }

ssize_t WRAP(read)(int fd, void* data, size_t size) {
  Event* event = event_for(fd);
  if (!event) {
    return REAL(read)(fd, data, size);
  }
  if (!event->count) {
    errno = EAGAIN;
    return -1;
  }
  memcpy(data, &event->count, sizeof event->count);
  event->count = 0;
  return sizeof event->count;
}

/* What _FORTIFY_SOURCE makes of it, with some compilers. */
ssize_t WRAP(__read_chk)(int fd, void* data, size_t size, size_t room) {
  assert(size <= room);
  return WRAP(read)(fd, data, size);
}

ssize_t WRAP(write)(int fd, const void* data, size_t size) {
  Event* event = event_for(fd);
  if (event) {
    event->count += ldq_he_p(data);
  } else if (fd == STDOUT_FILENO || fd == STDERR_FILENO) {
    rs_log(data, size);
  } else {
    return REAL(write)(fd, data, size);
  }
  return (ssize_t)size;
}

int WRAP(close)(int fd) {
  Event* event = event_for(fd);
  if (!event) {
    return REAL(close)(fd);
  }
  event->open = false;
  return 0;
}

gboolean WRAP(g_unix_set_fd_nonblocking)(gint fd G_GNUC_UNUSED,
                                         gboolean nonblocking G_GNUC_UNUSED,
                                         GError** error G_GNUC_UNUSED) {
  return TRUE;
}

/* The kernel's fds are never ready: nothing outside may steer a run. */
int WRAP(ppoll)(struct pollfd* fds, nfds_t count,
                const struct timespec* timeout,
                const sigset_t* signals G_GNUC_UNUSED) {
  rs_charge(8);
  int ready = 0;
  for (nfds_t i = 0; i < count; i++) {
    const Event* event = event_for(fds[i].fd);
    fds[i].revents = event && event->count ? fds[i].events & POLLIN : 0;
    ready += fds[i].revents != 0;
  }
  if (!ready) {
    if (!timeout) {
      rs_stop(LIBQEMU_STOP_DEADLOCK, "waits for an event that cannot come");
    }
    rs_clock_pass(timeout->tv_sec * NANOSECONDS_PER_SECOND + timeout->tv_nsec);
  }
  return ready;
}

int WRAP(poll)(struct pollfd* fds, nfds_t count, int milliseconds) {
  struct timespec timeout = {milliseconds / 1000,
                             milliseconds % 1000 * 1000000L};
  return WRAP(ppoll)(fds, count, milliseconds < 0 ? NULL : &timeout, NULL);
}
