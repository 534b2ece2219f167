#ifndef RINGSIDE_COVERAGE_H
#define RINGSIDE_COVERAGE_H

#include <stddef.h>
#include <stdint.h>

/* The edges of one instrumented file. Each guard holds its place in the map. */
typedef struct RsEdges {
  const char* file;
  uint32_t* first;
  uint32_t* end;
} RsEdges;

/* Written by the build. It ends with a null file. */
extern const RsEdges rs_edges[];

size_t rs_select_coverage(const char* const* globs, size_t count);
const char* rs_file_of_edge(size_t counter);
const char* rs_device_file(size_t index);

#endif
