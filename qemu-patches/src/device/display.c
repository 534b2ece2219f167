/* Keeps display surfaces, and pixman's records of them, inside the snapshot. */
#include "qemu/osdep.h"

#include <malloc.h>
#include <pixman.h>

#include "qapi/error.h"
#include "qemu/memfd.h"
#include "runtime/runtime.h"
#include "ui/qemu-pixman.h"

/* Each reset of a display makes a new "not active" picture of this size. Nobody
 * sees them, so they share their pixels. */
enum { BLANK_SIZE = 640 * 480 * 4 };
static void* blank;

/* A memfd serves a viewer in another process, and there is none. */
void* WRAP(qemu_memfd_alloc)(const char* name, size_t size,
                             unsigned seals G_GNUC_UNUSED, int* fd,
                             Error** error) {
  *fd = -1;
  if (size == BLANK_SIZE && strcmp(name, "displaysurface") == 0) {
    blank = blank ? blank : g_malloc0(size);
    return blank;
  }
  void* start = g_try_malloc0(size);
  if (!start) {
    error_setg(error, "failed to allocate shared memory");
  }
  return start;
}

void WRAP(qemu_memfd_free)(void* start, size_t size G_GNUC_UNUSED,
                           int fd G_GNUC_UNUSED) {
  if (start != blank) {
    g_free(start);
  }
}

/*
 * pixman allocates from libc, so an image freed in a run would stay freed after
 * a restore, and Debian's static pixman cannot go in a library. Its record of
 * a new image owns nothing and does not point into itself, so it can be moved
 * to our heap, behind a header that takes over its life cycle.
 */
typedef struct Image {
  size_t references;
  pixman_image_destroy_func_t destroy;
  void* destroy_data;
  void* own_pixels;
  char record[];
} Image;

DECLARE_REAL(pixman_blt);
DECLARE_REAL(pixman_fill);
DECLARE_REAL(pixman_image_create_bits);
DECLARE_REAL(pixman_image_create_solid_fill);
DECLARE_REAL(pixman_image_unref);
DECLARE_HOOK(qemu_memfd_alloc);
DECLARE_HOOK(qemu_memfd_free);
DECLARE_HOOK(qemu_pixman_glyph_from_vgafont);
DECLARE_HOOK(qemu_pixman_glyph_render);

static Image* header_of(pixman_image_t* record) { return (Image*)record - 1; }

static pixman_image_t* move_to_heap(pixman_image_t* record, void* own_pixels) {
  if (!record) {
    g_free(own_pixels);
    return NULL;
  }
  /* The same in every process, unlike what libc happens to have given. */
  enum { RECORD_SIZE = 512 };
  size_t size = malloc_usable_size(record);
  if (size > RECORD_SIZE) {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED, "pixman's images take %zu bytes", size);
  }
  Image* image = g_malloc0(sizeof(Image) + RECORD_SIZE);
  *image = (Image){.references = 1, .own_pixels = own_pixels};
  memcpy(image->record, record, size);
  REAL(pixman_image_unref)(record);
  return (pixman_image_t*)image->record;
}

pixman_image_t* WRAP(pixman_image_create_bits)(pixman_format_code_t format,
                                               int width, int height,
                                               uint32_t* pixels, int stride) {
  void* own_pixels = NULL;
  if (!pixels && width && height) {
    int64_t bits = (int64_t)width * PIXMAN_FORMAT_BPP(format);
    if (width < 0 || height < 0 || bits > INT_MAX - 31) {
      return NULL;
    }
    stride = (int)ROUND_UP(bits, 32) / 8;
    pixels = own_pixels = g_try_malloc0_n(height, stride);
    if (!pixels) {
      return NULL;
    }
  }
  return move_to_heap(
      REAL(pixman_image_create_bits)(format, width, height, pixels, stride),
      own_pixels);
}

pixman_image_t* WRAP(pixman_image_create_solid_fill)(
    const pixman_color_t* color) {
  return move_to_heap(REAL(pixman_image_create_solid_fill)(color), NULL);
}

void WRAP(pixman_image_set_destroy_function)(
    pixman_image_t* record, pixman_image_destroy_func_t destroy, void* data) {
  header_of(record)->destroy = destroy;
  header_of(record)->destroy_data = data;
}

pixman_image_t* WRAP(pixman_image_ref)(pixman_image_t* record) {
  header_of(record)->references++;
  return record;
}

pixman_bool_t WRAP(pixman_image_unref)(pixman_image_t* record) {
  Image* image = header_of(record);
  if (--image->references > 0) {
    return false;
  }
  if (image->destroy) {
    image->destroy(record, image->destroy_data);
  }
  g_free(image->own_pixels);
  g_free(image);
  return true;
}

/* pixman has no edges, and one call may move a gigabyte. */
static void charge_for_pixels(int width, int height) {
  enum { PIXELS_AN_EDGE = 16 };
  rs_charge((int64_t)MAX(width, 0) * MAX(height, 0) / PIXELS_AN_EDGE);
}

pixman_bool_t WRAP(pixman_blt)(uint32_t* from, uint32_t* to, int from_stride,
                               int to_stride, int from_depth, int to_depth,
                               int from_x, int from_y, int to_x, int to_y,
                               int width, int height) {
  charge_for_pixels(width, height);
  return REAL(pixman_blt)(from, to, from_stride, to_stride, from_depth,
                          to_depth, from_x, from_y, to_x, to_y, width, height);
}

pixman_bool_t WRAP(pixman_fill)(uint32_t* to, int stride, int depth, int x,
                                int y, int width, int height, uint32_t colour) {
  charge_for_pixels(width, height);
  return REAL(pixman_fill)(to, stride, depth, x, y, width, height, colour);
}

/* Text that QEMU draws has no reader either. */

pixman_image_t* WRAP(qemu_pixman_glyph_from_vgafont)(
    int height G_GNUC_UNUSED, const uint8_t* font G_GNUC_UNUSED,
    unsigned character G_GNUC_UNUSED) {
  return NULL;
}

void WRAP(qemu_pixman_glyph_render)(pixman_image_t* glyph G_GNUC_UNUSED,
                                    pixman_image_t* surface G_GNUC_UNUSED,
                                    pixman_color_t* colour G_GNUC_UNUSED,
                                    pixman_color_t* background G_GNUC_UNUSED,
                                    int x G_GNUC_UNUSED, int y G_GNUC_UNUSED,
                                    int width G_GNUC_UNUSED,
                                    int height G_GNUC_UNUSED) {}
