// A captured table that threads must see each other write is copied to an array and back.
#ifndef LUAGPU_FRONT_STAGED_H
#define LUAGPU_FRONT_STAGED_H

#include "compiler/front/arrays/array.h"

// The array that stands for a captured table, or NULL if it needs none.
Value *staged_table(Evaluator *ev, Capture *table);
// Whether the value is such an array, or a row of one.
bool is_staged(const Value *value);
// Nil; one that is there is refused.
Value *staged_field(Evaluator *ev, const Value *row, const Constant *name);
// Starts again with the table staged; or returns, if it is not a captured one that an array can stand for.
void stage_table(Evaluator *ev, const Value *table);
// Starts again if the array stands for a table of integers, and the value may be a float.
void widen_staged(Evaluator *ev, const ArrayInfo *array, const Value *value);
// The end of a pass.
void check_staging(Evaluator *ev);

#endif
