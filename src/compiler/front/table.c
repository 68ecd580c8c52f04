// Tables made in the function, without their metatables. With constant keys they cost nothing. A key
// known only at run time makes the loop around it unroll if it can; else a small table becomes a choice
// among its fields, and a sequence of numbers moves to the thread's own memory (stored_table.c).
#include "compiler/front/evaluator.h"

#include <string.h>

enum { MAX_CHOSEN_NUMBERS = 8 };

static Value *table_born_at(Evaluator *ev, Birthplace birthplace, int size) {
  StoredSite *site = find_stored_site(ev, birthplace);
  return site ? stored_table_new(ev, site, size)
              : allocate(ev, (Object){VALUE_TABLE, .birthplace = birthplace});
}

Value *table_new(Evaluator *ev, int size) {
  return table_born_at(ev, (Birthplace){ev->frame->proto->identity, ev->frame->pc}, size);
}

Value *table_new_for(Evaluator *ev, uint64_t maker) {
  return table_born_at(ev, (Birthplace){maker, -1}, 0);
}

static bool is_constant_key(const Value *key) {
  return key->kind == VALUE_STRING || (key->kind <= VALUE_FLOAT && key->parts[0]->op == IR_CONSTANT);
}

static bool is_scalar(const Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (alternative(value, i)->kind > VALUE_FLOAT) {
      return false;
    }
  }
  return true;
}

static bool could_be_stored(Fields fields) {
  for (int f = 0; f < fields.count; f++) {
    const Value *key = fields.items[f].key;
    if (key->kind != VALUE_INTEGER || key->parts[0]->constant.integer < 0 ||
        !is_scalar(fields.items[f].value)) {
      return false;
    }
  }
  return true;
}

// What to do with a key once it is a constant; with NULL, a key that the table does not have.
typedef struct {
  Value *table, *value;
} Access;

typedef Value *Action(Evaluator *ev, const Access *access, const Value *key);

// Tries each of the table's keys of the same kind in turn.
static Value *choose_key(Evaluator *ev, const Access *access, const Value *key, Action *action) {
  Fields fields = fields_of(ev, access->table);
  Edge *outcomes = NULL;
  for (int f = 0; f < fields.count && ev->ir.block; f++) {
    Value *known = (Value *)fields.items[f].key;
    if (known->kind == key->kind || (is_number(known) && is_number(key))) {
      IrBlock *other = ir_branch(&ev->ir, truth_of(ev, equals(ev, (Value *)key, known)));
      leave_to(ev, &outcomes, one_value(ev, action(ev, access, known)));
      ev->ir.block = other;
    }
  }
  leave_to(ev, &outcomes, one_value(ev, action(ev, access, NULL)));
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

// A float with an integer value is that integer.
static const Value *normal_key(Evaluator *ev, const Value *key) {
  if (key->kind > VALUE_STRING) {
    refuse(ev, job_format(ev->job, "a %s%s as a key: use a number or a constant string", type_name(key),
                          key->kind == VALUE_MESSAGE ? " built at run time" : ""));
  }
  if (key->kind != VALUE_FLOAT || !is_constant_key(key)) {
    return key;
  }
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  return ir_is_constant(is_exact, true)
             ? integer_value(ev, integer)
             : float_value(ev, PRECISION_PLAIN, ir_to_float(&ev->ir, IR_F64, key->parts[0]));
}

static Value *read_field(Evaluator *ev, const Access *access, const Value *key) {
  return key ? field_get(ev, access->table, key) : access->value;
}

Value *table_get(Evaluator *ev, Value *table, Value *given) {
  if (table->kind == VALUE_STORED_TABLE) {
    return is_number(given) ? read_at_number(ev, table, given, stored_table_get) : nil_value(ev);
  }
  if (is_nil(given)) {
    return given->kind == VALUE_MISSING ? given : nil_value(ev);
  }
  const Value *key = normal_key(ev, given);
  if (is_constant_key(key)) {
    return field_get(ev, table, key);
  }
  Fields fields = fields_of(ev, table);
  ev->constants_wanted++;
  if (fields.count > MAX_CHOSEN_NUMBERS && is_number(key) && could_be_stored(fields)) {
    obstruct(ev, NULL, table->identity);
    return nil_value(ev);
  }
  Access access = {table, nil_value(ev)};
  if (key->kind == VALUE_INTEGER) {
    int count = 0;
    while (field_index(&fields, integer_constant(ev, count + 1)) >= 0) {
      count++;
    }
    access.value = find_slot(ev, key->parts[0], ir_integer(&ev->ir, 1), ir_integer(&ev->ir, count)).missing;
  }
  return choose_key(ev, &access, key, read_field);
}

static Value *write_field(Evaluator *ev, const Access *access, const Value *key) {
  if (key) {
    field_set(ev, access->table, key, access->value);
  } else {
    fault(ev, NULL, "a table that holds more than numbers cannot gain a key that is known only at run time");
  }
  return nil_value(ev);
}

static Values tell_watcher(Evaluator *ev, Values operands, const void *write) {
  if (!is_nil(operands.items[0])) {
    call_value(ev, operands.items[0], *(const Values *)write, NO_ORIGIN);
  }
  return (Values){0};
}

Values table_keys(Evaluator *ev, const Value *table) {
  if (table->kind != VALUE_TABLE) {
    return (Values){NULL, -1};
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
  if (table->kind == VALUE_STORED_TABLE) {
    IrValue *integer = key_to_write_at(ev, given);
    if (integer) {
      stored_table_set(ev, table, integer, value);
    }
    return;
  }
  Value *watcher = field_get(ev, table, &WATCHER_KEY);
  if (!is_nil(watcher)) {
    dispatch(ev, (Values){&watcher, 1}, tell_watcher, &(Values){(Value *[]){given, value}, 2});
  }
  const Value *key = normal_key(ev, given);
  if (key->kind == VALUE_FLOAT) {
    fault(ev, ir_binary(&ev->ir, IR_EQ, key->parts[0], key->parts[0]), "table index is NaN");
  }
  if (is_constant_key(key)) {
    field_set(ev, table, key, value);
    return;
  }
  if (key->kind == VALUE_BOOLEAN) {
    Edge *outcomes = NULL;
    IrBlock *when_false = ir_branch(&ev->ir, key->parts[0]), *sides[] = {when_false, ev->ir.block};
    for (int truth = 0; truth < 2; truth++) {
      ev->ir.block = sides[truth];
      field_set(ev, table, boolean_value(ev, ir_boolean(&ev->ir, truth)), value);
      leave_to(ev, &outcomes, (Values){0});
    }
    merge(ev, outcomes, NULL);
    return;
  }
  Fields fields = fields_of(ev, table);
  bool has_numbers = false;
  for (int f = 0; f < fields.count; f++) {
    has_numbers |= is_number(fields.items[f].key);
  }
  ev->constants_wanted++;
  if (could_be_stored(fields) && is_scalar(value)) {
    obstruct(ev, NULL, table->identity);
  } else if (!has_numbers) {
    obstruct(ev,
             "a table that grows at run time and holds more than numbers and booleans: keep each of its "
             "fields in a sequence of its own",
             NULL);
  } else {
    choose_key(ev, &(Access){table, value}, key, write_field);
  }
}

static IrValue *is_present(Evaluator *ev, Value *value) {
  return ir_unary(&ev->ir, IR_NOT, truth_of(ev, equals(ev, value, nil_value(ev))));
}

// With a hole Lua's answer depends on how the table was built, so it is a fault instead.
Value *table_length(Evaluator *ev, Value *table) {
  if (table->kind == VALUE_STORED_TABLE) {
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

// Keys are in an order of their own, so that it outlasts the clearing of a field and the merging of paths:
// integers first, as Lua gives a sequence.
static int key_rank(const Value *key) {
  return key->kind == VALUE_INTEGER ? 0 : (int)key->kind;
}

static bool key_precedes(const Value *a, const Value *b) {
  if (a->kind != b->kind) {
    return key_rank(a) < key_rank(b);
  }
  if (a->kind != VALUE_STRING) {
    return a->parts[0]->constant.integer < b->parts[0]->constant.integer;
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
  if (table->kind == VALUE_STORED_TABLE) {
    return stored_table_next(ev, table, previous);
  }
  const Value *key = is_nil(previous) ? NULL : normal_key(ev, previous);
  Fields fields = fields_of(ev, table);
  Edge *outcomes = NULL;
  ev->constants_wanted++;
  if (key && !is_constant_key(key) && key->kind != VALUE_INTEGER) {
    obstruct(ev, "'next' from a key that is known only at run time", NULL);
  }
  const Value *start = key && is_constant_key(key) ? key : NULL;
  for (const Field *field = field_after(fields, start); field && ev->ir.block;
       field = field_after(fields, field->key)) {
    Value *pair[] = {(Value *)field->key, field->value}, *is_absent = equals(ev, field->value, nil_value(ev));
    IrValue *is_next = ir_unary(&ev->ir, IR_NOT, truth_of(ev, is_absent));
    if (key && !start && field->key->kind == VALUE_INTEGER) {
      is_next =
          ir_binary(&ev->ir, IR_AND, is_next, ir_binary(&ev->ir, IR_LT, key->parts[0], field->key->parts[0]));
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
