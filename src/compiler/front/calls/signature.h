// What a routine takes and gives.
#ifndef LUAGPU_SIGNATURE_H
#define LUAGPU_SIGNATURE_H

#include "compiler/front/evaluator.h"

// signature.c

// Adds the main function's parameters, and returns the arguments of the user's function.
Values make_inputs(Evaluator *ev, Routine *routine);
void return_results(Evaluator *ev, Routine *routine, Values results);
// Drops the columns of inputs that the simplified main function does not read, and finds those that it
// returns as they are.
void drop_unread_columns(IrModule *module, Routine *routine);

// store.c

// The value as an array of `dtype` would hold it, with a fault if it cannot.
IrValue *to_element(Evaluator *ev, Value *value, Dtype dtype);
// The same for the field with this name.
IrValue *to_field(Evaluator *ev, Value *value, Dtype dtype, const char *name);
// The dtype of an array of such values, or DTYPE_NONE if no plain one serves.
Dtype natural_dtype(const Value *value);

#endif
