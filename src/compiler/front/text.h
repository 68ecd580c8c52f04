// Strings, for evaluator.h. Each takes plain values.
#ifndef LUAGPU_FRONT_TEXT_H
#define LUAGPU_FRONT_TEXT_H

// Different strings in the device's memory. String n, from 0, is bytes starts[n] up to starts[n + 1].
typedef struct {
  IrValue *bytes, *starts; // of u8 and i64
} Strings;

bool is_string(const Value *value);
// Refuses any other value.
const Constant *constant_string(Evaluator *ev, const Value *value);
Value *concatenate(Evaluator *ev, Value *a, Value *b, Origin a_origin, Origin b_origin);
Value *stored_string(Evaluator *ev, const Strings *strings, IrValue *number);
Value *text_length(Evaluator *ev, const Value *string);
// Leaves the builder in its block.
IrValue *text_equals(Evaluator *ev, const Value *a, const Value *b);
IrValue *text_precedes(Evaluator *ev, const Value *a, const Value *b, bool or_equal);

#endif
