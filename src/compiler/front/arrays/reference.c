// The records and lists of an array, as tables. Each is known by where it is, and its fields are loaded and
// stored when they are used, so every way to one sees the same.
//
// That fails where the function puts another record in the place of one that it still uses. So records that
// it replaces are read as copies, unless it also writes their fields; then a reference carries the count of
// replacements, and using an outdated one is a fault.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/values/merge.h"

enum { STAMP_SHIFT = 40 }; // an index takes the bits below

static IrValue *current_stamp(Evaluator *ev, const Schema *record) {
  IrBuilder *ir = &ev->ir;
  IrValue *count = ir_load(ir, record->replacements, ir_integer(ir, 0), NULL);
  return ir_binary(ir, IR_SHL, count, ir_integer(ir, STAMP_SHIFT));
}

static void begin_counts(Evaluator *ev, Schema *schema) {
  if (schema->is_replaced && schema->is_changed && !schema->replacements) {
    Argument counter = {FROM_NOWHERE, .type = IR_MEMORY, .dtype = DTYPE_I64, .is_written = true,
                        .private_count = 1};
    schema->replacements = add_argument(ev, counter);
  }
  if (schema->replacements) {
    ir_store(&ev->ir, schema->replacements, ir_integer(&ev->ir, 0), ir_integer(&ev->ir, 0));
  }
  for (int i = 0; i < schema->members.count; i++) {
    begin_counts(ev, schema->members.items[i].schema);
  }
}

void begin_references(Evaluator *ev) {
  for (int i = 0; i < ev->captures.count; i++) {
    const Value *value = ev->captures.items[i]->value;
    const ArrayInfo *array = value && value->kind == VALUE_ARRAY ? value->identity : NULL;
    if (array && array->schema && array->capture == ev->captures.items[i]) {
      begin_counts(ev, array->schema);
    }
  }
}

Value *record_reference(Evaluator *ev, const Schema *record, IrValue *index, ElementAccess access) {
  index = record->replacements ? ir_binary(&ev->ir, IR_OR, index, current_stamp(ev, record)) : index;
  return value_new(ev, (Value){VALUE_RECORD, .identity = record, .level = (int)access, .parts = {index}});
}

// A list is one integer, so that a table in memory can hold it. Its length is in this many low bits.
static int length_bits(Evaluator *ev, const Schema *list) {
  return list->size != VARIABLE_LENGTH ? 0 : list_items(ev, list)->capture->read.seen.detail ? 31 : 26;
}

Value *list_reference(Evaluator *ev, const Schema *list, IrValue *start, IrValue *length,
                      ElementAccess access) {
  IrBuilder *ir = &ev->ir;
  int bits = length_bits(ev, list);
  if (bits > 0 && !list_items(ev, list)->capture->read.seen.detail) {
    fault(ev, ir_binary(ir, IR_BELOW, length, ir_integer(ir, INT64_C(1) << bits)),
          "an array of more than 2^31 items can have rows of at most 2^26 as its elements");
  }
  IrValue *part =
      bits > 0 ? ir_binary(ir, IR_OR, ir_binary(ir, IR_SHL, start, ir_integer(ir, bits)), length) : start;
  return value_new(ev, (Value){VALUE_LIST, .identity = list, .level = (int)access, .parts = {part}});
}

IrValue *list_start(Evaluator *ev, const Value *list) {
  int bits = length_bits(ev, list->identity);
  return bits > 0 ? ir_binary(&ev->ir, IR_SHR, list->parts[0], ir_integer(&ev->ir, bits)) : list->parts[0];
}

IrValue *list_length(Evaluator *ev, const Value *list) {
  int bits = length_bits(ev, list->identity);
  return bits > 0 ? ir_binary(&ev->ir, IR_AND, list->parts[0], ir_integer(&ev->ir, (INT64_C(1) << bits) - 1))
                  : ir_integer(&ev->ir, ((const Schema *)list->identity)->size);
}

static IrValue *unstamped(Evaluator *ev, const Value *record) {
  IrValue *mask = ir_integer(&ev->ir, (INT64_C(1) << STAMP_SHIFT) - 1);
  return ((const Schema *)record->identity)->replacements ? ir_binary(&ev->ir, IR_AND, record->parts[0], mask)
                                                          : record->parts[0];
}

static IrValue *record_index(Evaluator *ev, const Value *record) {
  const Schema *schema = record->identity;
  IrValue *index = unstamped(ev, record);
  if (schema->replacements) {
    IrValue *current = ir_binary(&ev->ir, IR_OR, index, current_stamp(ev, schema));
    fault(ev, ir_binary(&ev->ir, IR_EQ, record->parts[0], current),
          job_format(ev->job,
                     "attempt to use a table, read from %s of an array, after another was assigned there: "
                     "read it again, or copy its fields before the assignment",
                     place_name(schema->name)));
  }
  return index;
}

static void count_replacement(Evaluator *ev, Schema *schema, IrValue *increase) {
  IrBuilder *ir = &ev->ir;
  if (schema->kind == SCHEMA_RECORD && !schema->is_replaced) {
    schema->is_replaced = ev->must_restart = true;
  }
  if (schema->replacements) {
    IrValue *zero = ir_integer(ir, 0), *count = ir_load(ir, schema->replacements, zero, NULL);
    ir_store(ir, schema->replacements, zero, ir_binary(ir, IR_ADD, count, increase));
  }
  for (int i = 0; i < schema->members.count; i++) {
    count_replacement(ev, schema->members.items[i].schema, increase);
  }
}

// Storing a record where it already is replaces nothing.
void note_replacement(Evaluator *ev, Schema *schema, IrValue *index, const Value *value) {
  IrBuilder *ir = &ev->ir;
  IrValue *is_same = ir_boolean(ir, false);
  for (int i = 0; i < alternative_count(value); i++) {
    const Value *member = alternative(value, i);
    const Schema *source = member->kind == VALUE_RECORD ? member->identity : NULL;
    if (source && (source == schema || (source->parent == schema && schema->kind == SCHEMA_UNION))) {
      IrValue *is_here = ir_binary(ir, IR_EQ, unstamped(ev, member), index);
      is_here = member == value
                    ? is_here
                    : ir_binary(ir, IR_AND, is_here, tag_is(ev, value->parts[0], value->alternatives[i].tag));
      is_same = ir_binary(ir, IR_OR, is_same, is_here);
    }
  }
  count_replacement(ev, schema, ir_ternary(ir, IR_SELECT, is_same, ir_integer(ir, 0), ir_integer(ir, 1)));
}

static void note_change(Evaluator *ev, Schema *record) {
  for (; record; record = record->parent) {
    ev->must_restart |= record->is_replaced && !record->is_changed;
    record->is_changed = true;
  }
}

static Values copy_was_written(Evaluator *ev, Values arguments, const void *record) {
  (void)arguments;
  note_change(ev, (Schema *)record);
  return (Values){0};
}

void watch_copy(Evaluator *ev, Schema *record, const Value *copy) {
  record->watcher = (Builtin){"watcher", copy_was_written, .takes_unions = true};
  field_set(ev, copy, &WATCHER_KEY, value_new(ev, (Value){VALUE_BUILTIN, .identity = &record->watcher}));
}

Values reference_keys(Evaluator *ev, const Value *table, bool *has_others) {
  const Schema *schema = table->identity;
  bool is_list = table->kind == VALUE_LIST;
  *has_others = is_list ? schema->size == VARIABLE_LENGTH : has_sequence(schema);
  Values keys =
      values_new(ev, is_list ? (int)schema->size + *has_others : schema->members.count - 1 - *has_others);
  for (int i = 0; i < keys.count; i++) {
    keys.items[i] = is_list ? integer_constant(ev, i + 1) : schema->members.items[i + 1].key;
  }
  return keys;
}

static Value *read_member(Evaluator *ev, const Value *record, int member) {
  const Schema *schema = record->identity;
  return read_element(ev, schema->members.items[member].schema, record_index(ev, record), record->level);
}

Value *reference_sequence(Evaluator *ev, Value *table) {
  const Schema *schema = table->identity;
  return table->kind == VALUE_RECORD && has_sequence(schema)
             ? read_member(ev, table, schema->members.count - 1)
             : table;
}

// So that the array keeps the fault of a write that has no column to go to.
static void count_as_written(Evaluator *ev, const Schema *schema) {
  for (int i = 0; i < own_column_count(schema); i++) {
    written_memory(ev, column_array(ev, schema, i));
  }
  for (int i = 0; i < schema->members.count; i++) {
    count_as_written(ev, schema->members.items[i].schema);
  }
}

// Reads the field at `key`, or with a `value` writes it.
static Value *access_field(Evaluator *ev, Value *record, Value *key, Value *value) {
  Schema *schema = (Schema *)record->identity;
  Edge *outcomes = NULL;
  int first_free = ev->object_count;
  ev->constants_wanted += key->parts[0] && key->parts[0]->op != IR_CONSTANT;
  for (int i = 1; i < schema->members.count - has_sequence(schema) && ev->ir.block; i++) {
    const SchemaMember *member = &schema->members.items[i];
    IrBlock *other = ir_branch(&ev->ir, raw_equals(ev, key, member->key));
    if (ev->ir.block && value) {
      write_element(ev, member->schema, record_index(ev, record), value);
    }
    leave_to(ev, &outcomes, ev->ir.block && !value ? one_value(ev, read_member(ev, record, i)) : (Values){0});
    ev->ir.block = other;
  }
  if (ev->ir.block && has_sequence(schema) && is_number(key)) {
    Value *list = reference_sequence(ev, record);
    if (value) {
      reference_set(ev, list, key, value);
    }
    leave_to(ev, &outcomes, value ? (Values){0} : one_value(ev, reference_get(ev, list, key)));
  }
  if (value && !is_nil(value)) {
    const char *name = key->kind == VALUE_STRING ? member_name(ev, schema->name, key) : "such field";
    if (ev->ir.block) {
      count_as_written(ev, schema);
    }
    fault(ev, NULL,
          job_format(ev->job, "the array's records have no %s: give them one when it is made", name));
  }
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return value_at(ev, merge_renaming(ev, outcomes, NULL, first_free), 0);
}

static Slot list_slot(Evaluator *ev, const Value *list, IrValue *key) {
  Slot slot = find_slot(ev, key, ir_integer(&ev->ir, 1), list_length(ev, list));
  slot.offset = ir_binary(&ev->ir, IR_ADD, list_start(ev, list), slot.offset);
  return slot;
}

static Value *read_item(Evaluator *ev, const Value *list, IrValue *key) {
  return array_load(ev, list_items(ev, list->identity), list_slot(ev, list, key), list->level);
}

Value *reference_get(Evaluator *ev, Value *table, Value *key) {
  if (is_nil(key)) {
    return key->kind == VALUE_MISSING ? key : nil_value(ev);
  }
  if (table->kind == VALUE_RECORD) {
    return access_field(ev, table, key, NULL);
  }
  return is_number(key) ? read_at_number(ev, table, key, read_item) : nil_value(ev);
}

// Ends this pass, and has the next copy the lists that lead here.
static _Noreturn void learn_to_copy(Evaluator *ev, const Value *table) {
  const Schema *schema = table->identity;
  ArrayInfo *items = table->kind == VALUE_LIST ? list_items(ev, schema) : schema->array;
  bool is_new = false;
  for (; items; items = items->outer) {
    is_new |= !items->is_copied;
    items->is_copied = true;
  }
  if (!is_new && !ev->must_restart) {
    refuse(ev, "a write to a list that two arguments share: copy its items to a table of your own");
  }
  ev->must_restart = true;
  // Tables in memory have learnt that they may hold these references, which no later pass makes.
  ev->lessons.classes.count = is_new ? 0 : ev->lessons.classes.count;
  longjmp(*ev->next_pass, 1);
}

// Whether the write can go on.
static bool begin_write(Evaluator *ev, const Value *table) {
  if (table->level != ACCESS_SHARED) {
    learn_to_copy(ev, table);
  } else if (ev->request->purpose == PURPOSE_MAP) {
    refuse(ev,
           "a write to an element of a captured array here: change a copy and return it, or use gpu.each");
  } else if (table->kind == VALUE_RECORD) {
    note_change(ev, (Schema *)table->identity);
  }
  return ev->ir.block != NULL;
}

void reference_set(Evaluator *ev, Value *table, Value *key, Value *value) {
  if (!begin_write(ev, table)) {
    return;
  }
  if (table->kind == VALUE_RECORD) {
    if (is_nil(key)) {
      fault_about(ev, key, "table index is nil");
    }
    access_field(ev, table, key, value);
    return;
  }
  IrValue *integer = key_to_write_at(ev, key);
  if (integer) {
    array_put(ev, list_items(ev, table->identity), list_slot(ev, table, integer), value);
  }
}

Value *reference_metatable(Evaluator *ev, const Value *table) {
  return table->kind == VALUE_RECORD ? read_member(ev, table, 0) : nil_value(ev);
}

void reference_set_metatable(Evaluator *ev, Value *table, Value *metatable) {
  if (!begin_write(ev, table)) {
    return;
  }
  if (table->kind == VALUE_LIST) {
    refuse(ev, "setmetatable on a list of a captured array");
  }
  write_element(ev, ((const Schema *)table->identity)->members.items[0].schema, record_index(ev, table),
                metatable);
}

// A table with the record's fields but not its sequence; those that the caller does not use cost nothing.
static Value *fields_as_table(Evaluator *ev, const Value *record) {
  const Schema *schema = record->identity;
  Value *table = table_new_for(ev, (uint64_t)(uintptr_t)&schema->members);
  for (int i = 1; i < schema->members.count - has_sequence(schema); i++) {
    Value *value = read_member(ev, record, i);
    raw_set(ev, table, schema->members.items[i].key, value);
  }
  return table;
}

Value *reference_length(Evaluator *ev, Value *table) {
  table = reference_sequence(ev, table);
  return table->kind == VALUE_LIST ? integer_value(ev, list_length(ev, table))
                                   : raw_length(ev, fields_as_table(ev, table));
}

Values reference_next(Evaluator *ev, Value *table, Value *previous) {
  Value *list = reference_sequence(ev, table);
  Value *fields = table->kind == VALUE_LIST ? nil_value(ev) : fields_as_table(ev, table);
  return list->kind == VALUE_LIST
             ? call_standard(ev, "next_item", (Values){(Value *[]){list, fields, previous}, 3})
             : table_next(ev, fields, previous);
}

static Values copy_reference(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  Value *table = operands.items[0];
  if (!is_reference(table)) {
    return operands;
  }
  Value *list = reference_sequence(ev, table), *metatable = reference_metatable(ev, table);
  Value *copy = table->kind == VALUE_LIST ? table_new_for(ev, (uint64_t)(uintptr_t)table->identity)
                                          : fields_as_table(ev, table);
  if (list->kind == VALUE_LIST) {
    call_standard(ev, "copy_list", (Values){(Value *[]){list, copy}, 2});
  }
  field_set(ev, copy, &METATABLE_KEY, metatable);
  return one_value(ev, copy);
}

Value *without_references(Evaluator *ev, Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (is_reference(alternative(value, i))) {
      return value_at(ev, dispatch(ev, (Values){&value, 1}, copy_reference, NULL), 0);
    }
  }
  return value;
}
