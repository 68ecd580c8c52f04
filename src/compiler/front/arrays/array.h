// Arrays inside a device function. Each takes plain values.
#ifndef LUAGPU_FRONT_ARRAY_H
#define LUAGPU_FRONT_ARRAY_H

#include "compiler/front/values/operators.h"

typedef struct ArrayInfo {
  Capture *capture; // NULL for shared or private memory
  IrValue *memory;
  Dtype dtype;
  int rank;
  IrValue *extents[MAX_RANK];
  struct Schema *schema; // see schema_of
  // Of the items of another array's lists: that array, and whether the function needs copies of them.
  struct ArrayInfo *outer;
  bool is_copied;
  bool is_made_in_loop; // of shared or private memory
} ArrayInfo;

// Whether the functions below serve the value.
bool is_array(Evaluator *ev, const Value *value);
Value *array_index(Evaluator *ev, Value *array, Value *key);
void array_assign(Evaluator *ev, Value *array, Value *key, Value *value, Origin origin);
Value *array_length(Evaluator *ev, Value *array);

// The slot's offset counts the rows, or at the last axis the elements, from the start of the array.
Slot array_slot(Evaluator *ev, const Value *row, IrValue *key);
// The element in the slot, or the slot's missing value. `access` is an ElementAccess.
Value *array_load(Evaluator *ev, ArrayInfo *array, Slot slot, int access);
// A copy of the element at an offset that is in range.
Value *array_copy(Evaluator *ev, ArrayInfo *array, IrValue *offset);
// Faults unless the slot is inside, and the array can hold the value.
void array_put(Evaluator *ev, ArrayInfo *array, Slot slot, Value *value);
// Of a plain array.
IrValue *array_memory(Evaluator *ev, ArrayInfo *array);
IrValue *written_memory(Evaluator *ev, ArrayInfo *array);
void array_store(Evaluator *ev, ArrayInfo *array, IrValue *offset, IrValue *element);

// reference.c: an array's records and lists, as tables. These ignore metamethods.

static inline bool is_reference(const Value *value) {
  return value->kind == VALUE_RECORD || value->kind == VALUE_LIST;
}

Value *reference_get(Evaluator *ev, Value *table, Value *key);
void reference_set(Evaluator *ev, Value *table, Value *key, Value *value);
Value *reference_length(Evaluator *ev, Value *table);
Values reference_next(Evaluator *ev, Value *table, Value *previous);
// Its constant keys; the others are those of a list.
Values reference_keys(Evaluator *ev, const Value *table, bool *has_others);
// That list, if it is a record that has one; else the table.
Value *reference_sequence(Evaluator *ev, Value *table);
Value *reference_metatable(Evaluator *ev, const Value *table);
void reference_set_metatable(Evaluator *ev, Value *table, Value *metatable);
// Of any value: where it is a reference, a table made in the function with the same fields and metatable.
Value *without_references(Evaluator *ev, Value *value);

// origin.c

// Whether two tables or two functions are the same record of an array, or copies of it.
IrValue *same_origin(Evaluator *ev, const Value *a, const Value *b);

// store.c

// The value as an array of `dtype` would hold it, with a fault if it cannot.
IrValue *to_element(Evaluator *ev, Value *value, Dtype dtype);
// The same for the field with this name.
IrValue *to_field(Evaluator *ev, Value *value, Dtype dtype, const char *name);
// The dtype of an array of such values, or DTYPE_NONE if no plain one serves.
Dtype natural_dtype(const Value *value);

#endif
