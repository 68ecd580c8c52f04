// What the device library's files share: explicit kernels, their memory, and what their threads do together.
#ifndef LUAGPU_FRONT_THREADS_H
#define LUAGPU_FRONT_THREADS_H

#include "compiler/front/evaluator.h"

// Each ends with a NULL name.
extern const Builtin position_library[], local_array_library[], atomic_library[], collective_library[],
    wide_library[];

// device_library.c

// The value as a constant, if it is a number that the call decides; else NULL. The routine then serves only
// calls that give the same.
Value *static_number(Evaluator *ev, Value *value);

// position.c

// Starts a kernel's main function. The thread's number takes the place of the element's.
void begin_thread(Evaluator *ev);
// From 0, with dimension 1 varying fastest.
IrValue *index_in_group(Evaluator *ev);
// Has the running functions evaluated in line, since what the builtin makes belongs to one place in the code.
void require_main_function(Evaluator *ev, const Builtin *builtin);
// Refuses unless the threads run in groups that the user chose.
void require_group(Evaluator *ev, const Builtin *builtin);

// staged.c: a captured table that threads must see each other write is copied to an array and back.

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
