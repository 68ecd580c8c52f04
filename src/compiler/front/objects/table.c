// Tables made in the function, without their metatables. With constant keys they cost nothing. A key
// known only at run time makes the loop around it unroll if it can; else a key with few values, or a read of
// a small table, is a choice among fields, and anything else moves the table to the thread's memory
// (stored.h).
#include "compiler/front/calls/call.h"
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"
#include "compiler/front/values/operators.h"
#include "compiler/passes/passes.h"

#include <string.h>

enum { MAX_CHOSEN_NUMBERS = 8, MAX_NUMBERED_FIELDS = 256 };

Value *table_new(Evaluator *ev) {
  return allocate(ev, (Object){VALUE_TABLE});
}

Value *table_new_for(Evaluator *ev, uint64_t maker) {
  return allocate(ev, (Object){VALUE_TABLE, .birthplace = maker});
}

static bool is_constant_key(const Value *key) {
  return key->kind == VALUE_STRING || (key->kind <= VALUE_FLOAT && key->parts[0]->op == IR_CONSTANT);
}

int count_numbered(Fields fields) {
  int count = 0;
  for (int f = 0; f < fields.count; f++) {
    count += is_number(fields.items[f].key);
  }
  return count;
}

// Tries each of the table's keys of the same type in turn.
static Value *choose_field(Evaluator *ev, Fields fields, Value *key, Value *otherwise) {
  Edge *outcomes = NULL;
  for (int f = 0; f < fields.count && ev->ir.block; f++) {
    Value *known = (Value *)fields.items[f].key;
    if (!is_nil(known) && strcmp(type_name(known), type_name(key)) == 0) {
      IrBlock *other = ir_branch(&ev->ir, raw_equals(ev, key, known));
      leave_to(ev, &outcomes, one_value(ev, fields.items[f].value));
      ev->ir.block = other;
    }
  }
  leave_to(ev, &outcomes, one_value(ev, otherwise));
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

static bool has_few_values(const Value *key, Range *range) {
  *range = key->kind == VALUE_INTEGER ? evident_range(key->parts[0]) : FULL_RANGE;
  return range->low <= range->high && (uint64_t)range->high - (uint64_t)range->low < MAX_CHOSEN_NUMBERS;
}

// Reads, or writes a value, at each integer that the key may be.
static Value *try_each_key(Evaluator *ev, Value *table, const Value *key, Range range, Value *value) {
  Edge *outcomes = NULL;
  for (int64_t i = 0; i <= range.high - range.low; i++) {
    Value *constant = integer_constant(ev, range.low + i);
    IrValue *is_this = ir_binary(&ev->ir, IR_EQ, key->parts[0], constant->parts[0]);
    IrBlock *other = range.low + i < range.high ? ir_branch(&ev->ir, is_this) : NULL;
    if (value) {
      field_set(ev, table, constant, value);
    }
    leave_to(ev, &outcomes, one_value(ev, value ? nil_value(ev) : field_get(ev, table, constant)));
    ev->ir.block = other;
  }
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

// A float with an integer value is that integer.
static Value *normal_key(Evaluator *ev, Value *key) {
  if (key->kind == VALUE_MESSAGE) {
    refuse(ev, "a string built at run time as a key: use a number, such as x * 1000 + y, or nested tables");
  }
  if (key->kind != VALUE_FLOAT || !is_constant_key(key)) {
    return key;
  }
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  return ir_is_constant(is_exact, true)
             ? integer_value(ev, integer)
             : float_value(ev, PRECISION_PLAIN, ir_to_float(&ev->ir, IR_F64, key->parts[0]));
}

Value *table_get(Evaluator *ev, Value *table, Value *given) {
  if (is_nil(given) || !ev->ir.block) {
    return given->kind == VALUE_MISSING ? given : nil_value(ev);
  }
  Value *key = normal_key(ev, given), *otherwise = nil_value(ev);
  table = settled(current_heap(ev), table);
  if (is_stored(table)) {
    return stored_table_get(ev, table, key);
  }
  if (is_constant_key(key)) {
    return field_get(ev, table, key);
  }
  Fields fields = fields_of(ev, table);
  ev->constants_wanted++;
  Range range;
  if (has_few_values(key, &range)) {
    return try_each_key(ev, table, key, range, NULL);
  }
  if (is_number(key) && count_numbered(fields) > MAX_CHOSEN_NUMBERS) {
    return stored_table_get(ev, store_objects(ev, table), key);
  }
  if (key->kind == VALUE_INTEGER) {
    int count = 0;
    while (field_index(&fields, integer_constant(ev, count + 1)) >= 0) {
      count++;
    }
    otherwise = own_missing(ev, key->parts[0], ir_integer(&ev->ir, count));
  }
  return choose_field(ev, fields, key, otherwise);
}

static Values tell_watcher(Evaluator *ev, Values operands, const void *write) {
  if (!is_nil(operands.items[0])) {
    call_value(ev, operands.items[0], *(const Values *)write, NO_ORIGIN);
  }
  return (Values){0};
}

Values table_keys(Evaluator *ev, const Value *table) {
  table = settled(current_heap(ev), table);
  if (table->kind != VALUE_TABLE) {
    return is_stored(table) ? stored_table_keys(ev, table) : (Values){NULL, -1};
  }
  Fields fields = fields_of(ev, table);
  Values keys = values_new(ev, fields.count);
  keys.count = 0;
  for (int f = 0; f < fields.count; f++) {
    if (!is_nil(fields.items[f].key)) {
      keys.items[keys.count++] = (Value *)fields.items[f].key;
    }
  }
  return keys;
}

void table_set(Evaluator *ev, Value *table, Value *given, Value *value) {
  if (is_nil(given)) {
    fault_about(ev, given, "table index is nil");
    return;
  }
  Value *watcher = field_get(ev, table, &WATCHER_KEY);
  if (!is_nil(watcher)) {
    dispatch(ev, (Values){&watcher, 1}, tell_watcher, &(Values){(Value *[]){given, value}, 2});
  }
  Value *key = normal_key(ev, given);
  if (key->kind == VALUE_FLOAT) {
    fault(ev, ir_binary(&ev->ir, IR_EQ, key->parts[0], key->parts[0]), "table index is NaN");
  }
  table = settled(current_heap(ev), table);
  if (is_object(table) && is_constant_key(key) &&
      count_numbered(fields_of(ev, table)) <= MAX_NUMBERED_FIELDS) {
    field_set(ev, table, key, value);
    return;
  }
  ev->constants_wanted += is_object(table);
  Range range;
  if (is_object(table) && !is_constant_key(key) && has_few_values(key, &range)) {
    try_each_key(ev, table, key, range, value);
    return;
  }
  table = store_objects(ev, table);
  if (is_stored(table)) {
    stored_table_set(ev, table, key, value);
  }
}

static IrValue *is_present(Evaluator *ev, Value *value) {
  return ir_unary(&ev->ir, IR_NOT, truth_of(ev, equals(ev, value, nil_value(ev))));
}

// With a hole Lua's answer depends on how the table was built, so it is a fault instead.
Value *table_length(Evaluator *ev, Value *table) {
  table = settled(current_heap(ev), table);
  if (is_stored(table)) {
    return stored_table_length(ev, table);
  }
  IrBuilder *ir = &ev->ir;
  Fields fields = fields_of(ev, table);
  IrValue *zero = ir_integer(ir, 0), *count = zero, *highest = zero;
  for (int f = 0; f < fields.count; f++) {
    const Value *key = fields.items[f].key;
    if (key->kind == VALUE_INTEGER && key->parts[0]->constant.integer > 0) {
      IrValue *present = is_present(ev, fields.items[f].value);
      count = ir_binary(ir, IR_ADD, count, ir_ternary(ir, IR_SELECT, present, ir_integer(ir, 1), zero));
      IrValue *is_higher = ir_binary(ir, IR_AND, present, ir_binary(ir, IR_LT, highest, key->parts[0]));
      highest = ir_ternary(ir, IR_SELECT, is_higher, key->parts[0], highest);
    }
  }
  fault(ev, ir_binary(ir, IR_EQ, count, highest), HOLE_MESSAGE);
  return integer_value(ev, count);
}

// Keys have an order of their own, so that it outlasts the clearing of a field, the merging of paths and a
// move to memory.
static int key_rank(const Value *key) {
  return key->kind == VALUE_INTEGER ? 0 : (int)key->kind;
}

bool key_precedes(const Value *a, const Value *b) {
  if (a->kind != b->kind) {
    return key_rank(a) < key_rank(b);
  }
  if (a->kind != VALUE_STRING) {
    return (uint64_t)a->parts[0]->constant.integer < (uint64_t)b->parts[0]->constant.integer;
  }
  const Constant *x = a->identity, *y = b->identity;
  return x->length != y->length ? x->length < y->length : memcmp(x->text, y->text, x->length) < 0;
}

// The field with the least key after `key`, which may be NULL; or NULL.
static const Field *field_after(Fields fields, const Value *key) {
  const Field *next = NULL;
  for (const Field *field = fields.items; field && field < fields.items + fields.count; field++) {
    if (!is_nil(field->key) && (!key || key_precedes(key, field->key)) &&
        (!next || key_precedes(field->key, next->key))) {
      next = field;
    }
  }
  return next;
}

Values table_next(Evaluator *ev, Value *table, Value *previous) {
  Value *key = is_nil(previous) ? NULL : normal_key(ev, previous);
  table = settled(current_heap(ev), table);
  ev->constants_wanted += is_object(table);
  if (key && !is_constant_key(key) &&
      (key->kind != VALUE_INTEGER || count_numbered(fields_of(ev, table)) > MAX_CHOSEN_NUMBERS)) {
    table = store_objects(ev, table);
  }
  if (is_stored(table)) {
    return stored_table_next(ev, table, key ? key : previous);
  }
  Fields fields = fields_of(ev, table);
  Edge *outcomes = NULL;
  const Value *start = key && is_constant_key(key) ? key : NULL;
  for (const Field *field = field_after(fields, start); field && ev->ir.block;
       field = field_after(fields, field->key)) {
    Value *pair[] = {(Value *)field->key, field->value}, *is_absent = equals(ev, field->value, nil_value(ev));
    IrValue *is_next = ir_unary(&ev->ir, IR_NOT, truth_of(ev, is_absent));
    if (key && !start && field->key->kind == VALUE_INTEGER) {
      is_next = ir_binary(&ev->ir, IR_AND, is_next,
                          ir_binary(&ev->ir, IR_BELOW, key->parts[0], field->key->parts[0]));
    }
    IrBlock *later = ir_branch(&ev->ir, is_next);
    narrow_by_truth(ev, (Values){pair, 2}, is_absent, false);
    leave_to(ev, &outcomes, (Values){pair, 2});
    ev->ir.block = later;
    spend_effort(ev, fields.count / 16);
  }
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return merge(ev, outcomes, NULL);
}
