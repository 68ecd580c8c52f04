// Lua's operators, with their metamethods.
#ifndef LUAGPU_FRONT_OPERATORS_H
#define LUAGPU_FRONT_OPERATORS_H

#include "compiler/front/evaluator.h"

// arithmetic.c

typedef struct {
  Opcode op; // one of OP_ADD to OP_SHR, or OP_UNM or OP_BNOT with the operand twice
  Origin origins[2];
  // Lua's compiler turns `2 * x` into `x * 2` and `x - 1` into `x + -1`. A metamethod sees what was written.
  Opcode written_op;
  bool was_flipped;
  Value *written_constant; // or NULL
} Operation;

Value *arithmetic(Evaluator *ev, const Operation *operation, Value *a, Value *b);
Value *less_than(Evaluator *ev, Value *a, Value *b, bool or_equal);
Value *equals(Evaluator *ev, Value *a, Value *b);
IrValue *raw_equals(Evaluator *ev, const Value *a, const Value *b);
// The precision at which two plain numbers meet as floats.
Precision common_precision(const Evaluator *ev, const Value *a, const Value *b);
IrValue *float_part(Evaluator *ev, const Value *number, Precision precision);
// A number's integer value, which means something only where `*is_exact` holds.
IrValue *integer_part(Evaluator *ev, const Value *number, IrValue **is_exact);
IrValue *fits_integer(Evaluator *ev, IrValue *real);

// index.c

Value *index_value(Evaluator *ev, Value *object, Value *key, Origin origin);
void assign_index(Evaluator *ev, Value *object, Value *key, Value *value, Origin origin);
Value *length_of(Evaluator *ev, Value *object, Origin origin);
// Of a plain table and key.
Value *raw_get(Evaluator *ev, Value *table, Value *key);
void raw_set(Evaluator *ev, Value *table, Value *key, Value *value);
Value *raw_length(Evaluator *ev, Value *table);
Value *length_with_metatable(Evaluator *ev, Value *table);

typedef Value *IntegerReader(Evaluator *ev, const Value *object, IrValue *key);
// Nil where the key has no integer value.
Value *read_at_number(Evaluator *ev, const Value *object, const Value *key, IntegerReader *read);
// Faults and returns NULL if the key cannot be an integer.
IrValue *key_to_write_at(Evaluator *ev, const Value *key);

// An integer key, checked against `count` keys from `first`.
typedef struct {
  IrValue *offset, *is_inside;
  Value *missing;
} Slot;

Slot find_slot(Evaluator *ev, IrValue *key, IrValue *first, IrValue *count);
// What a table made in the function gives for an integer key that it lacks.
Value *own_missing(Evaluator *ev, IrValue *key, IrValue *length);
// Faults unless the slot is inside.
void require_slot(Evaluator *ev, Slot slot);

// metatable.c, for plain values

bool is_table(const Value *value);
// One made in the function.
bool is_own_table(const Value *value);
Value *metatable_of(Evaluator *ev, Value *value);
Value *metafield(Evaluator *ev, Value *value, const char *name);
// Calls the metamethod of the first of `candidates` arguments that has one; else `otherwise`.
Values call_metamethod(Evaluator *ev, const char *name, Values arguments, int candidates, Handler *otherwise,
                       const void *data);
// Of a table, by raw_get and raw_set; or of a string.
Value *index_with_metatable(Evaluator *ev, Value *object, Value *key);
void assign_with_metatable(Evaluator *ev, Value *table, Value *key, Value *value);

#endif
