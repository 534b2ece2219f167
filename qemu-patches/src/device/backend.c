/* Sends an input's host steps to the backends, and to QEMU's monitor. */
#include "qemu/osdep.h"

#include "device/backend.h"

#include "device/own_commands.h"
#include "libqemu_backends.h"
#include "monitor/monitor-internal.h"
#include "qapi/error.h"
#include "qemu/coroutine.h"
#include "qemu/error-report.h"
#include "qobject/qdict.h"
#include "qobject/qjson.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"

static GSList* backends;

void rs_add_backend(RsBackend* backend) {
  backends = g_slist_append(backends, backend);
}

void rs_remove_backend(RsBackend* backend) {
  backends = g_slist_remove(backends, backend);
}

static RsBackend* backend_at(unsigned index) {
  static RsBackend none;
  return backends ? g_slist_nth_data(backends, index % g_slist_length(backends))
                  : &none;
}

static void act(RsBackend* backend, RsAction* action, uint32_t value) {
  if (action) {
    action(backend, value);
  }
}

static void receive(unsigned index, uint32_t flags, const uint8_t* data,
                    size_t size) {
  RsBackend* backend = backend_at(index);
  if (backend->receive) {
    backend->receive(backend, flags, data, size);
  }
}

static void set_link(unsigned index, uint32_t up) {
  act(backend_at(index), backend_at(index)->link, up);
}

static void stall(unsigned index, uint32_t value) {
  act(backend_at(index), backend_at(index)->stall, value);
}

static void fail(unsigned index, uint32_t error) {
  act(backend_at(index), backend_at(index)->fail, error);
}

typedef struct Call {
  const QmpCommand* command;
  QDict* arguments;
  bool done;
} Call;

static void run_call(void* opaque) {
  Call* call = opaque;
  QObject* reply = NULL;
  Error* error = NULL;
  call->command->fn(call->arguments, &reply, &error);
  if (error) {
    warn_report_err(error);
  }
  qobject_unref(reply);
  call->done = true;
  aio_wait_kick();
}

static void monitor(const char* name, const char* arguments) {
  if (rs_run_own_command(name)) {
    return;
  }
  Call call = {qmp_find_command(&qmp_commands, name),
               qobject_to(QDict, qobject_from_json(arguments, NULL))};
  if (!call.command || !call.arguments) {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED, "no such QMP command: %s %s", name,
            arguments);
  }
  if (call.command->options & QCO_COROUTINE) {
    qemu_coroutine_enter(qemu_coroutine_create(run_call, &call));
    AIO_WAIT_WHILE_UNLOCKED(NULL, !call.done);
  } else {
    run_call(&call);
  }
  qobject_unref(call.arguments);
}

const LibqemuBackends rs_backends = {receive, set_link, stall, fail, monitor};
