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

/*
 * Cases that share their code have one edge, as the registers behind an index
 * often do. So each also has a counter, if its file is covered. `cases` are in
 * order.
 */
void rs_count_case(uint32_t site, uint64_t value, const uint64_t* cases,
                   size_t count);

#endif
