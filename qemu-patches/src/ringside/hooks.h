/* What the patches in hooks/ and shortcuts/ call. */
#ifndef RINGSIDE_HOOKS_H
#define RINGSIDE_HOOKS_H

/* The bits of an address from this one up are added to its index in the TLB. */
#define RS_TLB_SKEW 22

/* Generates the code that starts the block at `address`. */
void rs_begin_block(uint32_t address);
/* Whether a block must end before `address`. */
bool rs_ends_block(uint32_t address);

/* The NVIC's vectors that have been pending or active. */
#define RS_VECTORS 512
/* By vector: the next of those, counted back from RS_VECTORS. */
extern uint16_t rs_next_pended[RS_VECTORS];

/* The next of those after `vector`, or RS_VECTORS. */
static inline int rs_next_vector(int vector) {
  return RS_VECTORS - rs_next_pended[vector];
}

static inline void rs_note_pending(int vector) {
  for (int before = vector - 1; before >= 0 && rs_next_vector(before) > vector;
       before--) {
    rs_next_pended[before] = RS_VECTORS - vector;
  }
}

/* For the rare ways by which the core's own become so. */
static inline void rs_note_core_vectors(bool needed) {
  for (int vector = 1; needed && vector < 16; vector++) {
    rs_note_pending(vector);
  }
}

/* No virtqueue from this one up has changed since its first reset. */
extern int rs_queue_limit;
/* Returns its argument, a queue that is about to change. */
int rs_note_queue(uint64_t queue);

#endif
