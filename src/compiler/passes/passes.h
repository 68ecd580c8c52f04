// What the vendors' compilers cannot do for themselves. Each pass takes analysed functions, except
// simplify, which leaves them so.
#ifndef LUAGPU_PASSES_H
#define LUAGPU_PASSES_H

#include "compiler/ir/ir.h"

// Folds constants, shares equal values, and drops what nobody can see: unused tags above all.
void simplify(IrModule *module);
// Finds each integer's range, and settles the comparisons and divisions that the ranges decide.
void analyse_ranges(IrModule *module);
Range range_hull(Range a, Range b);
// What the last few operations on an integer show, with no analysis: `x % 3 + 1` is from 1 to 3.
Range evident_range(IrValue *value);
// Gives counted inner loops a copy without range checks, taken when both ends of the count pass them.
// With `may_vote`, loops that have barriers too.
void hoist_checks(IrModule *module, bool may_vote);
// Makes a function in lockstep give up unless its lanes are in one row and their consecutive indices in
// range.
void keep_abreast(IrModule *module, IrFunction *function);
// Gives a replacement to each load that repeats an earlier one, in a block of the main function.
void share_loads(IrModule *module, const IrBlock *block);
// Puts the loads first, each once, in what hoist_checks has copied for a band of rows. Returns whether there
// is any, and simplify must then follow.
bool load_early(IrModule *module);
// On a GPU, makes small inner loops load several turns' elements at once. Returns whether there is any, and
// simplify must then follow.
bool load_ahead(IrModule *module, bool *any_is_ragged);
// Turns float work that is the same for every element into arguments that the host computes.
void hoist_formulas(IrModule *module);
// Turns each cycle of calls into a loop over a stack. A `depth` of 0 leaves the limit to it. Returns the
// most levels that there can be. The functions are left for ir_drop_uncalled and simplify.
int unwind_recursion(IrModule *module, int depth);

// How many roots a thread can have at once.
typedef struct {
  bool uses_heap;
  int fixed, per_level;
} RootCount;

// `memory` is the heap's cells, tags and roots.
RootCount keep_roots(IrModule *module, IrValue *const memory[3]);
// Sees that no thread of a kernel waits for one that faults or goes another way. Only the emitter may follow.
void keep_together(IrModule *module, bool is_aliased, int caller_argument);
// The option `fast`: contraction and approximate mathematics.
void relax_arithmetic(IrModule *module);

#endif
