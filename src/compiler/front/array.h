// Arrays inside a device function. Each takes plain values.
#ifndef LUAGPU_FRONT_ARRAY_H
#define LUAGPU_FRONT_ARRAY_H

#include "compiler/front/evaluator.h"

// Whether the functions below serve the value.
bool is_array(Evaluator *ev, const Value *value);
Value *array_index(Evaluator *ev, Value *array, Value *key);
void array_assign(Evaluator *ev, Value *array, Value *key, Value *value, Origin origin);
Value *array_length(Evaluator *ev, Value *array);

#endif
