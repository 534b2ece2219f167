/* "-chardev ringside-char": like a socket whose other end is the input. */
#include "qemu/osdep.h"

#include "chardev/char.h"
#include "device/backend.h"
#include "ringside/compat.h"

typedef struct Line {
  Chardev parent;
  RsBackend backend;
  bool stalled;
} Line;

/* What the guest has no room for is lost. */
static void receive(RsBackend* backend, uint32_t flags G_GNUC_UNUSED,
                    const uint8_t* data, size_t size) {
  Chardev* chardev = &container_of(backend, Line, backend)->parent;
  int room = chardev->be_open ? qemu_chr_be_can_write(chardev) : 0;
  if (room > 0 && size > 0) {
    qemu_chr_be_write(chardev, data, (int)MIN(size, (size_t)room));
  }
}

static void set_link(RsBackend* backend, uint32_t up) {
  Chardev* chardev = &container_of(backend, Line, backend)->parent;
  if (!up != !chardev->be_open) {
    qemu_chr_be_event(chardev, up ? CHR_EVENT_OPENED : CHR_EVENT_CLOSED);
  }
}

static void stall(RsBackend* backend, uint32_t stalled) {
  container_of(backend, Line, backend)->stalled = stalled;
}

static int take(Chardev* chardev, const uint8_t* data G_GNUC_UNUSED, int size) {
  return ((Line*)chardev)->stalled ? size / 2 : size;
}

static void open_line(Chardev* chardev) {
  Line* line = (Line*)chardev;
  line->backend = (RsBackend){receive, set_link, stall};
  rs_add_backend(&line->backend);
}

RS_DEFINE_SET_OPEN(set_open, open_line)

static void init_class(ObjectClass* class, RsClassData* data G_GNUC_UNUSED) {
  set_open(CHARDEV_CLASS(class));
  CHARDEV_CLASS(class)->chr_write = take;
}

static const TypeInfo types[] = {{
    .name = "chardev-ringside-char",
    .parent = TYPE_CHARDEV,
    .instance_size = sizeof(Line),
    .class_init = init_class,
}};

DEFINE_TYPES(types)
