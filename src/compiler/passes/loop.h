// Counted loops: finding them, and making them ready to be copied.
#ifndef LUAGPU_LOOP_H
#define LUAGPU_LOOP_H

#include "compiler/ir/ir.h"

// One without a counter never repeats.
typedef struct {
  IrBuilder builder;
  IrBlock *header, *entry;
  IrBlocks blocks;
  bool *contains; // by block id, for the blocks that were there when the loop was found
  int known_blocks, size;
  IrValue *counter, *first, *last;
  bool votes;
} Loop;

static inline bool loop_contains(const Loop *loop, const IrBlock *block) {
  return block && block->id < loop->known_blocks && loop->contains[block->id];
}

// Fills in a loop that has its builder and header. False unless it has one entry, and a counter.
bool find_counted_loop(Loop *loop);
bool has_scope(const IrBlock *block, IrScope least);
// Whether it holds no loop, and no thread waits for another there.
bool is_innermost_and_apart(const Loop *loop);

static inline bool can_be_carried(const IrValue *value) {
  return value->type != IR_MEMORY && value->op != IR_LOAD_PACK;
}

// Has later code take the loop's values from variables, which its exits set. Returns its blocks and those
// exits.
IrBlocks make_copyable(Loop *loop);

#endif
