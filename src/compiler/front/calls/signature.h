// What a routine takes and gives.
#ifndef LUAGPU_SIGNATURE_H
#define LUAGPU_SIGNATURE_H

#include "compiler/front/evaluator.h"

// Adds the main function's parameters, and returns the arguments of the user's function.
Values make_inputs(Evaluator *ev, Routine *routine);
void return_results(Evaluator *ev, Routine *routine, Values results);
// Drops the columns of inputs that the simplified main function does not read, and finds those that it
// returns as they are.
void drop_unread_columns(IrModule *module, Routine *routine);

#endif
