// Tables in the thread's memory, without their metatables. A constant string is the key of a member; any
// other is found at run time.
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/operators.h"

#include <string.h>

// What to do with a key once it is a member's, or one that the heap can compare by its bits.
typedef struct {
  const Value *table;
  Value *value;
} Access;

typedef Values Action(Evaluator *ev, const Access *access, Value *key);

// The members that have string keys, in the order of `next`.
Values stored_member_keys(Evaluator *ev, const Value *table) {
  StoredClass *class = stored_class(table);
  Values keys = {values_new(ev, class->members.count).items, 0};
  assume_version(ev, &class->member_version);
  for (int m = 0; m < class->members.count; m++) {
    Value *key = (Value *)class->members.items[m]->key;
    if (key->kind == VALUE_STRING) {
      int at = keys.count++;
      for (; at > 0 && key_precedes(key, keys.items[at - 1]); at--) {
        keys.items[at] = keys.items[at - 1];
      }
      keys.items[at] = key;
    }
  }
  return keys;
}

// Two keys of different kinds must never be equal.
static void require_distinct(Evaluator *ev, const Value *table, const Value *key) {
  const Contents *keys = &stored_class(table)->keys;
  for (int i = 0; key->kind > VALUE_STRING && !is_stored(key) && !is_object(key) && i < keys->kinds.count;
       i++) {
    const Value *other = keys->kinds.items[i].value;
    if (!same_class(other, key) && !is_stored(other) && strcmp(type_name(other), type_name(key)) == 0 &&
        !are_rows_apart(ev, other, key) &&
        (part_count(other) + part_count(key) > 0 || !ir_is_constant(raw_equals(ev, other, key), false))) {
      refuse(ev, job_format(ev->job, "a table whose keys are %ss from different places: use their indices",
                            type_name(key)));
    }
  }
}

static Values with_plain_key(Evaluator *ev, const Access *access, Value *key, Action *action) {
  IrBuilder *ir = &ev->ir;
  Edge *outcomes = NULL;
  if (key->kind == VALUE_FLOAT) {
    IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
    IrBlock *fractional = ir_branch(ir, is_exact);
    leave_to(ev, &outcomes, ir->block ? action(ev, access, integer_value(ev, integer)) : (Values){0});
    ir->block = fractional;
    Precision precision = ev->request->target.has_fp64 ? PRECISION_PLAIN : PRECISION_F32;
    key = value_new(ev, (Value){VALUE_FLOAT, precision, .parts = {float_part(ev, key, precision)},
                                .overflowed = key->overflowed});
  }
  Values names = key->kind == VALUE_STORED_STRING ? stored_member_keys(ev, access->table) : (Values){0};
  IrValue *index = names.count > 0 ? text_among(ev, key, names) : NULL;
  for (int i = 0; i < names.count && ir->block; i++) {
    IrBlock *other = ir_branch(ir, ir_binary(ir, IR_EQ, index, ir_integer(ir, i)));
    leave_to(ev, &outcomes, ir->block ? action(ev, access, names.items[i]) : (Values){0});
    ir->block = other;
  }
  if (ir->block) {
    require_distinct(ev, access->table, key);
    leave_to(ev, &outcomes, action(ev, access, key));
  }
  return merge(ev, outcomes, NULL);
}

// The address of a nil if the table lacks the key.
static IrValue *find(Evaluator *ev, const Value *table, const Value *key) {
  int tag = contents_tag(ev, &stored_class(table)->keys, key);
  IrValue *operands[] = {table->parts[0], ir_integer(&ev->ir, tag), bits_of(ev, key)};
  return tag == NIL_TAG ? ir_integer(&ev->ir, 0) : heap_operation(ev, IR_HEAP_FIND, IR_INT, 3, operands);
}

static Values read_key(Evaluator *ev, const Access *access, Value *key) {
  const Value *table = access->table;
  if (key->kind == VALUE_STRING) {
    return one_value(ev, member_get(ev, table, key));
  }
  Value *nil = nil_value(ev);
  if (key->kind == VALUE_INTEGER) {
    nil = own_missing(ev, key->parts[0], table_part(ev, table, TABLE_BORDER));
  }
  IrValue *address = find(ev, table, key);
  return one_value(ev, address->op == IR_CONSTANT
                           ? nil
                           : decode(ev, &stored_class(table)->elements, cell_load(ev, address), nil));
}

Value *stored_table_get(Evaluator *ev, const Value *table, Value *key) {
  return value_at(ev, with_plain_key(ev, &(Access){table}, settled(current_heap(ev), key), read_key), 0);
}

// Replacing an element of the sequence changes none of the table's counts.
static Values write_key(Evaluator *ev, const Access *access, Value *key) {
  IrBuilder *ir = &ev->ir;
  const Value *table = access->table;
  if (key->kind == VALUE_STRING) {
    member_set(ev, table, key, access->value);
    return (Values){0};
  }
  Cell name = encode(ev, &stored_class(table)->keys, key);
  Cell cell = encode(ev, &stored_class(table)->elements, access->value);
  IrValue *replaces = ir_boolean(ir, false);
  if (key->kind == VALUE_INTEGER && !is_nil(access->value)) {
    IrValue *is_inside =
        ir_binary(ir, IR_BELOW, ir_offset(ir, name.bits, -1), table_part(ev, table, TABLE_BORDER));
    replaces = ir_binary(ir, IR_AND, is_inside, ir_binary(ir, IR_LT, ir_integer(ir, NIL_TAG), cell.tag));
  }
  Edge *outcomes = NULL;
  IrBlock *otherwise = ir_branch(ir, replaces);
  cell_store(ev, ir_binary(ir, IR_ADD, table_part(ev, table, TABLE_START), name.bits), cell);
  leave_to(ev, &outcomes, (Values){0});
  ir->block = otherwise;
  IrValue *operands[] = {table->parts[0], name.tag, name.bits, cell.tag, cell.bits};
  require_memory(ev, heap_operation(ev, IR_HEAP_PUT, IR_BOOL, 5, operands));
  leave_to(ev, &outcomes, (Values){0});
  return merge(ev, outcomes, NULL);
}

void stored_table_set(Evaluator *ev, const Value *table, Value *key, Value *value) {
  key = store_objects(ev, key);
  stored_class(table)->starts_at_zero |=
      key->kind == VALUE_INTEGER && !is_nil(value) && counts_from_zero(ev, key->parts[0]);
  with_plain_key(ev, &(Access){table, store_objects(ev, value)}, key, write_key);
}

Value *stored_table_length(Evaluator *ev, const Value *table) {
  IrValue *border = table_part(ev, table, TABLE_BORDER);
  fault(ev, ir_binary(&ev->ir, IR_EQ, border, table_part(ev, table, TABLE_POSITIVES)), HOLE_MESSAGE);
  return integer_value(ev, border);
}

static bool has_elements(Evaluator *ev, const Value *table) {
  Contents *elements = &stored_class(table)->elements;
  assume_version(ev, &elements->version);
  return elements->kinds.count > 0;
}

Values stored_table_keys(Evaluator *ev, const Value *table) {
  return has_elements(ev, table) ? (Values){NULL, -1} : stored_member_keys(ev, table);
}

// The key and the value at an address that heap_next gave.
static Values element_at(Evaluator *ev, const Value *table, IrValue *address) {
  IrBuilder *ir = &ev->ir;
  IrValue *index = ir_binary(ir, IR_SUB, address, table_part(ev, table, TABLE_START));
  IrValue *is_listed = ir_binary(ir, IR_LT, index, table_part(ev, table, TABLE_ROOM));
  Cell key = cell_load(ev, ir_offset(ir, address, -1));
  key.tag = ir_ternary(ir, IR_SELECT, is_listed, ir_integer(ir, INTEGER_TAG), key.tag);
  key.bits = ir_ternary(ir, IR_SELECT, is_listed, index, key.bits);
  Values pair = values_new(ev, 2);
  pair.items[0] = decode(ev, &stored_class(table)->keys, key, NULL);
  pair.items[1] = decode(ev, &stored_class(table)->elements, cell_load(ev, address), NULL);
  return pair;
}

// Elements come first, then members. Returns the next key and value if it is an element's, else the number
// of the member to look from.
static Values next_element(Evaluator *ev, const Access *access, Value *previous) {
  IrBuilder *ir = &ev->ir;
  const Value *table = access->table;
  Values names = stored_member_keys(ev, table);
  int from = 0;
  while (previous->kind == VALUE_STRING && from < names.count && !key_precedes(previous, names.items[from])) {
    from++;
  }
  Edge *outcomes = NULL;
  if (previous->kind != VALUE_STRING && has_elements(ev, table)) {
    IrValue *zero = ir_integer(ir, 0), *after = is_nil(previous) ? zero : find(ev, table, previous);
    if (!is_nil(previous)) {
      fault(ev, ir_binary(ir, IR_LT, zero, after), "invalid key to 'next'");
    }
    IrValue *address = heap_operation(ev, IR_HEAP_NEXT, IR_INT, 2, (IrValue *[]){table->parts[0], after});
    IrBlock *no_more = ir_branch(ir, ir_binary(ir, IR_LT, zero, address));
    Values pair = element_at(ev, table, address);
    leave_to(ev, &outcomes, (Values){(Value *[]){integer_constant(ev, -1), pair.items[0], pair.items[1]}, 3});
    ir->block = no_more;
  }
  leave_to(ev, &outcomes, one_value(ev, integer_constant(ev, from)));
  return merge(ev, outcomes, NULL);
}

static Value *without_absent(Evaluator *ev, Value *value) {
  for (int i = 0; value->kind == VALUE_UNION && i < value->count; i++) {
    if (alternative(value, i)->kind == VALUE_ABSENT) {
      narrow(ev, (Values){&value, 1}, value->parts[0], ~((TagSet)1 << value->alternatives[i].tag));
    }
  }
  return value;
}

Values stored_table_next(Evaluator *ev, const Value *table, Value *previous) {
  IrBuilder *ir = &ev->ir;
  Values found = with_plain_key(ev, &(Access){table}, settled(current_heap(ev), previous), next_element);
  if (!ir->block) {
    return found;
  }
  IrValue *from = found.items[0]->parts[0];
  Edge *outcomes = NULL;
  if (found.count > 1) {
    IrBlock *no_element = ir_branch(ir, ir_binary(ir, IR_LT, from, ir_integer(ir, 0)));
    Value *pair[] = {without_absent(ev, found.items[1]), without_absent(ev, found.items[2])};
    leave_to(ev, &outcomes, (Values){pair, 2});
    ir->block = no_element;
  }
  Values names = stored_member_keys(ev, table);
  for (int i = 0; i < names.count && ir->block; i++) {
    Value *pair[] = {names.items[i], member_get(ev, table, names.items[i])};
    Value *is_absent = equals(ev, pair[1], nil_value(ev));
    IrValue *is_later = ir_binary(ir, IR_LE, from, ir_integer(ir, i));
    IrBlock *other =
        is_nil(pair[1])
            ? ir->block
            : ir_branch(ir, ir_binary(ir, IR_AND, is_later, ir_unary(ir, IR_NOT, truth_of(ev, is_absent))));
    if (other != ir->block) {
      narrow_by_truth(ev, (Values){pair, 2}, is_absent, false);
      leave_to(ev, &outcomes, (Values){pair, 2});
    }
    ir->block = other;
  }
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return merge(ev, outcomes, NULL);
}
