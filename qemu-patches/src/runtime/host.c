/* Sends QEMU's output, and every way in which it ends, to the host. */
#include "qemu/osdep.h"

#include "runtime/runtime.h"

/* QEMU's constructors run at load, before there is a host. */
static uint8_t early_map[1];
static LibqemuMeter early_meter = {.map = early_map, .budget = INT64_MAX};

const LibqemuHost* rs_host;
LibqemuMeter* rs_meter = &early_meter;
FILE* WRAP(stdout);
FILE* WRAP(stderr);

void rs_log(const char* text, size_t size) {
  if (rs_host) {
    rs_host->log(rs_host->context, text, size);
  }
}

static ssize_t write_log(void* cookie G_GNUC_UNUSED, const char* text,
                         size_t size) {
  rs_log(text, size);
  return (ssize_t)size;
}

static void __attribute__((constructor(101))) open_log(void) {
  FILE* log =
      fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_log});
  setvbuf(log, NULL, _IONBF, 0);
  WRAP(stdout) = log;
  WRAP(stderr) = log;
}

int WRAP(vprintf)(const char* format, va_list arguments) {
  return vfprintf(WRAP(stdout), format, arguments);
}

int WRAP(printf)(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int size = vfprintf(WRAP(stdout), format, arguments);
  va_end(arguments);
  return size;
}

/* What _FORTIFY_SOURCE makes of those two, with some compilers. */

int WRAP(__vprintf_chk)(int flag G_GNUC_UNUSED, const char* format,
                        va_list arguments) {
  return vfprintf(WRAP(stdout), format, arguments);
}

int WRAP(__printf_chk)(int flag G_GNUC_UNUSED, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int size = vfprintf(WRAP(stdout), format, arguments);
  va_end(arguments);
  return size;
}

int WRAP(puts)(const char* text) { return fprintf(WRAP(stdout), "%s\n", text); }

int WRAP(putchar)(int character) { return fputc(character, WRAP(stdout)); }

void rs_attach(const LibqemuHost* host) {
  rs_host = host;
  rs_meter = host->meter;
}

void rs_stop(LibqemuStop why, const char* format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (rs_host) {
    rs_host->stop(rs_host->context, why, message);
  }
  dprintf(STDERR_FILENO, "libqemu: %s\n", message);
  __builtin_trap();
}

static G_NORETURN void fail_assertion(const char* file, int line,
                                      const char* function, const char* text) {
  fprintf(WRAP(stderr), "%s:%d: %s: Assertion `%s' failed.\n", file, line,
          function, text);
  rs_stop(LIBQEMU_STOP_ASSERTION, "%s", text);
}

G_NORETURN void WRAP(__assert_fail)(const char* text, const char* file,
                                    unsigned line, const char* function) {
  fail_assertion(file, (int)line, function, text);
}

G_NORETURN void WRAP(g_assertion_message_expr)(const char* domain G_GNUC_UNUSED,
                                               const char* file, int line,
                                               const char* function,
                                               const char* text) {
  fail_assertion(file, line, function, text ? text : "not reached");
}

G_NORETURN void WRAP(abort)(void) { rs_stop(LIBQEMU_STOP_ABORT, "abort"); }

G_NORETURN void WRAP(exit)(int status) {
  rs_stop(LIBQEMU_STOP_EXIT, "exit(%d)", status);
}

G_NORETURN void WRAP(_exit)(int status) { WRAP(exit)(status); }

/* The process, and its signals, belong to the host. */

int WRAP(atexit)(void (*handler)(void) G_GNUC_UNUSED) { return 0; }

int WRAP(sigaction)(int number G_GNUC_UNUSED,
                    const struct sigaction* action G_GNUC_UNUSED,
                    struct sigaction* old) {
  if (old) {
    *old = (struct sigaction){0};
  }
  return 0;
}

int WRAP(pthread_sigmask)(int how G_GNUC_UNUSED,
                          const sigset_t* set G_GNUC_UNUSED, sigset_t* old) {
  if (old) {
    sigemptyset(old);
  }
  return 0;
}

int WRAP(pthread_kill)(pthread_t thread G_GNUC_UNUSED,
                       int number G_GNUC_UNUSED) {
  return 0;
}
