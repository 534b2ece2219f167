/* What each inert backend offers to the table in libqemu_backends.h. */
#ifndef RINGSIDE_BACKEND_H
#define RINGSIDE_BACKEND_H

typedef struct RsBackend RsBackend;
typedef void RsAction(RsBackend* backend, uint32_t value);

/* Any of these may be null. */
struct RsBackend {
  void (*receive)(RsBackend* backend, uint32_t flags, const uint8_t* data,
                  size_t size);
  RsAction* link;
  RsAction* stall;
  RsAction* fail;
};

void rs_add_backend(RsBackend* backend);
void rs_remove_backend(RsBackend* backend);

#endif
