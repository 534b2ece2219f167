/* What the patches in hooks/ and shortcuts/ call. */
#ifndef RINGSIDE_HOOKS_H
#define RINGSIDE_HOOKS_H

/* The bits of an address from this one up are added to its index in the TLB. */
#define RS_TLB_SKEW 22

/* Generates the code that starts the block at `address`. */
void rs_begin_block(uint32_t address);
/* Whether a block must end before `address`. */
bool rs_ends_block(uint32_t address);

/* The NVIC's vectors that have been pending, and the core's own. */
#define RS_VECTORS 512
extern uint64_t rs_pended[RS_VECTORS / 64];

static inline void rs_note_pending(int vector) {
  rs_pended[vector / 64] |= (uint64_t)1 << vector % 64;
}

/* The next of those after `vector`, or RS_VECTORS. */
static inline int rs_next_vector(int vector) {
  for (vector++; vector < RS_VECTORS; vector = (vector | 63) + 1) {
    uint64_t rest = rs_pended[vector / 64] >> vector % 64;
    if (rest) {
      return vector + __builtin_ctzll(rest);
    }
  }
  return RS_VECTORS;
}

/* No virtqueue from this one up has changed since its first reset. */
extern int rs_queue_limit;
/* Returns its argument, a queue that is about to change. */
int rs_note_queue(uint64_t queue);

#endif
