// How a function runs for several neighbouring elements at once, one in each lane of a CPU's vectors.
//
// Its first parameter is one more in each next lane. It has no effect but the stores at its end, so it may
// give up at any point by aborting; its caller then takes those elements one by one. That is how faults stay
// exact.
#ifndef LUAGPU_LOCKSTEP_H
#define LUAGPU_LOCKSTEP_H

#include "compiler/ir/ir.h"

// How a value differs from lane to lane. A consecutive one is one more in each lane than in the one before.
typedef enum { SPREAD_UNSEEN, SPREAD_UNIFORM, SPREAD_CONSECUTIVE, SPREAD_VARYING } Spread;

// A block's place among the others.
typedef struct {
  bool gives_up; // no way leads from it to the return; it has none of the rest
  // The header of the innermost loop that holds it, or NULL. For a header, `outer` is the next such loop.
  const IrBlock *loop, *outer;
  // Its nearest dominator that lies in no loop without it. Blocks run in a preorder of this tree.
  const IrBlock *parent;
  IrBlocks children;
  // Blocks with the same leader are run by the same lanes, all together. The entry leads all the lanes.
  const IrBlock *leader;
  bool is_merge;  // lanes that have parted come to it, so its parameters vary
  bool is_ragged; // it heads a loop that lanes may leave at different turns
} Route;

typedef struct {
  IrModule *module;
  const IrFunction *function;
  Route *routes;   // by the order of blocks
  Spread *spreads; // by value
} Lockstep;

// Of an analysed function.
Lockstep *analyse_lockstep(IrModule *module, const IrFunction *function);

static inline Route *route_of(const Lockstep *lockstep, const IrBlock *block) {
  return &lockstep->routes[block->order];
}

static inline bool has_all_lanes(const Lockstep *lockstep, const IrBlock *block) {
  return route_of(lockstep, block)->leader->order == 0;
}

// The innermost ragged loop that holds `block` but not `user`, which may be NULL.
const IrBlock *ragged_loop(const Lockstep *lockstep, const IrBlock *block, const IrBlock *user);
// As a block sees it: after a ragged loop, each lane has the value of its own last turn.
Spread spread_in(const Lockstep *lockstep, const IrValue *value, const IrBlock *user);
// Whether a load or a store is of a variable that each element has for itself.
bool is_own_variable(const Lockstep *lockstep, const IrValue *access);

#endif
