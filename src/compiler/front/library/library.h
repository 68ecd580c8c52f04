// Builtins: the functions of Lua's library and of `gpu` that the evaluator knows.
#ifndef LUAGPU_FRONT_LIBRARY_H
#define LUAGPU_FRONT_LIBRARY_H

#include "compiler/front/evaluator.h"

// Each ends with a NULL name.
extern const Builtin base_library[], object_library[], text_library[], math_library[], device_library[],
    array_library[], attempt_library[];

// builtins.c

const Builtin *builtin_at(int index);
// Faults, as Lua's argument checks do, and returns NULL unless argument `index` is a number.
Value *number_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
// Faults and returns NULL unless there is an argument `index`.
Value *any_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
IrValue *integer_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
IrValue *optional_integer(Evaluator *ev, const Builtin *builtin, Values arguments, int index,
                          IrValue *otherwise);
// Faults, and returns the empty string, unless argument `index` is a string or a number.
Value *string_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
// False where the value is a result that was not returned.
IrValue *is_given(Evaluator *ev, Value *value);
const char *bad_argument(Evaluator *ev, const Builtin *builtin, int index, const char *why);

// attempt.c

// Ends the block where an outlined function has aborted.
void abort_after_call(Evaluator *ev);

// device_library.c

// The value as a constant, if it is a number that the call decides; else NULL. The routine then serves only
// calls that give the same.
Value *static_number(Evaluator *ev, Value *value);

// text_library.c

// From 0, of a position that may count from the end. It is not negative, but may be past the end.
IrValue *starting_offset(IrBuilder *ir, IrValue *position, IrValue *length);

// object_library.c

// A field of lua/gpu/standard.lua, and a call of one.
Value *standard_value(Evaluator *ev, const char *name);
Values call_standard(Evaluator *ev, const char *name, Values arguments);
Handler written_in_lua;

#endif
