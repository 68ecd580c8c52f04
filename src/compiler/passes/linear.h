// Range checks whose indices are linear in a loop's counter, and the code that makes them before the loop.
#ifndef LUAGPU_LINEAR_H
#define LUAGPU_LINEAR_H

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

bool can_hoist(const Loop *loop, const IrValue *value);
// These two add code at the loop's builder. This gives whether the checks pass at every turn.
IrValue *checks_pass(Loop *loop, const IrValues *checks);
// Ends a loop whose last value is an IR_STRETCH where the indices that follow its counter have all come into
// range; or else where the first leaves it.
void shorten_stretch(Loop *loop, const IrValues *checks);

#endif
