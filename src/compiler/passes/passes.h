// What the vendors' compilers cannot do for themselves. Each pass takes analysed functions, except
// simplify, which leaves them so.
#ifndef LUAGPU_PASSES_H
#define LUAGPU_PASSES_H

#include "compiler/ir/ir.h"

// Folds constants, shares equal values, and drops what nobody can see: unused tags above all.
void simplify(IrModule *module);
// Finds each integer's range, and settles the comparisons and divisions that the ranges decide.
void analyse_ranges(IrModule *module);
// Gives counted inner loops a copy without range checks, taken when both ends of the count pass them.
void hoist_checks(IrModule *module);
// Turns float work that is the same for every element into arguments that the host computes.
void hoist_formulas(IrModule *module);
// Turns each function's calls of itself, which go at most `depth` deep, into a loop.
void unwind_recursion(IrModule *module, int depth);
// The option `fast`: contraction and approximate mathematics.
void relax_arithmetic(IrModule *module);

#endif
