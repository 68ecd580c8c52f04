// Indexing and length.
#include "compiler/front/evaluator.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_CHOICES = 60 };

Slot find_slot(Evaluator *ev, IrValue *key, IrValue *first, IrValue *count) {
  IrBuilder *ir = &ev->ir;
  IrValue *offset = ir_binary(ir, IR_SUB, key, first), *is_inside = ir_binary(ir, IR_BELOW, offset, count);
  IrValue *last = ir_offset(ir, ir_binary(ir, IR_ADD, first, count), -1);
  return (Slot){offset, is_inside, value_new(ev, (Value){VALUE_MISSING, .parts = {key, first, last}})};
}

void require_slot(Evaluator *ev, Slot slot) {
  IrBlock *outside = ir_branch(&ev->ir, slot.is_inside), *inside = ev->ir.block;
  ev->ir.block = outside;
  fault_about(ev, slot.missing, "attempt to write out of range");
  ev->ir.block = inside;
}

// The slot's offset counts the rows, or at the last axis the elements, from the start of the array.
static Slot array_slot(Evaluator *ev, const Value *row, IrValue *key) {
  IrBuilder *ir = &ev->ir;
  IrValue *extent = ((const ArrayInfo *)row->identity)->extents[row->level];
  Slot slot = find_slot(ev, key, ir_integer(ir, 1), extent);
  slot.offset = ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, row->parts[0], extent), slot.offset);
  return slot;
}

static Value *array_read(Evaluator *ev, const Value *row, IrValue *key) {
  ArrayInfo *array = (ArrayInfo *)row->identity;
  Slot slot = array_slot(ev, row, key);
  Value *found =
      row->level + 1 < array->rank
          ? value_new(
                ev, (Value){VALUE_ARRAY, .identity = array, .level = row->level + 1, .parts = {slot.offset}})
          : element_value(ev, ir_load(&ev->ir, array_memory(ev, array), slot.offset, slot.is_inside));
  return either(ev, slot.is_inside, found, slot.missing);
}

static Value *array_field(Evaluator *ev, const Value *row, const Value *key) {
  if (string_equals(key, "shape")) {
    return value_new(ev, (Value){VALUE_SHAPE, .identity = row->identity, .level = row->level});
  }
  if (!string_equals(key, "dtype")) {
    refuse(
        ev,
        job_format(
            ev->job,
            "'%s' of an array inside a device function: only indexing, '#', 'shape' and 'dtype' work there",
            ((const Constant *)key->identity)->text));
  }
  const char *name = dtype_info[((const ArrayInfo *)row->identity)->dtype].name;
  return string_value(ev, name, strlen(name));
}

static Value *shape_read(Evaluator *ev, const Value *shape, IrValue *key) {
  IrBuilder *ir = &ev->ir;
  const ArrayInfo *array = shape->identity;
  Slot slot = find_slot(ev, key, ir_integer(ir, 1), ir_integer(ir, array->rank - shape->level));
  IrValue *extent = array->extents[shape->level];
  for (int axis = shape->level + 1; axis < array->rank; axis++) {
    IrValue *is_this = ir_binary(ir, IR_EQ, slot.offset, ir_integer(ir, axis - shape->level));
    extent = ir_ternary(ir, IR_SELECT, is_this, array->extents[axis], extent);
  }
  return either(ev, slot.is_inside, integer_value(ev, extent), slot.missing);
}

// Where a captured table holds a constant key.
static Capture *table_place(Evaluator *ev, Capture *table, const Value *key, bool is_raw) {
  const char *name = table->name ? table->name : "?";
  if (key->kind == VALUE_STRING) {
    const Constant *field = key->identity;
    name = table->name ? job_format(ev->job, "%.100s.%.100s", name, field->text) : field->text;
    Read read = {STEP_FIELD, .index = is_raw && table->read.seen.detail ? RAW_FIELD : 0, .name = field->text,
                 .name_length = field->length};
    return capture_step(ev, table, read, name);
  }
  int64_t index = key->parts[0]->constant.integer;
  name = key->kind == VALUE_BOOLEAN ? job_format(ev->job, "%.100s[%s]", name, index ? "true" : "false")
                                    : job_format(ev->job, "%.100s[%" PRId64 "]", name, index);
  return capture_step(ev, table,
                      (Read){key->kind == VALUE_BOOLEAN ? STEP_BOOLEAN : STEP_ELEMENT, .index = index}, name);
}

static Capture *length_place(Evaluator *ev, Capture *table) {
  return capture_step(ev, table, (Read){STEP_LENGTH}, table->name);
}

// A constant key costs one read of the Lua state, where any other sends the whole table to the device.
static Value *constant_element(Evaluator *ev, Capture *table, int64_t index) {
  Value *key = integer_constant(ev, index), *value = place_get(ev, table_place(ev, table, key, false));
  // No run-time key can fetch a record, a function or a string.
  ev->frame->function->needs_constants |= value->kind >= VALUE_STRING;
  if (value->kind != VALUE_NIL || table->read.seen.detail) {
    return value;
  }
  IrValue *length = capture_value(ev, length_place(ev, table))->parts[0];
  Slot slot = find_slot(ev, key->parts[0], ir_integer(&ev->ir, 1), length);
  return either(ev, slot.is_inside, value, slot.missing);
}

// A short list of functions, strings or objects: each is read on the host, and the key chooses among them.
static Value *chosen_element(Evaluator *ev, Capture *table, IrValue *key, const char *problem) {
  IrBuilder *ir = &ev->ir;
  const Value *length = pin_number(ev, capture_value(ev, length_place(ev, table)));
  ev->constants_wanted++;
  if (!length || length->kind != VALUE_INTEGER || !range_within(length->parts[0]->range, 1, MAX_CHOICES)) {
    obstruct(ev,
             job_format(ev->job,
                        "a run-time index into %s, a table that %s and is not a list of 1 to 60 values",
                        capture_text(ev, table, "this"), problem),
             NULL);
    return nil_value(ev);
  }
  Edge *outcomes = NULL;
  for (int64_t index = 0; index <= length->parts[0]->constant.integer + 1 && ir->block; index++) {
    IrBlock *other = ir_branch(ir, ir_binary(ir, IR_EQ, key, ir_integer(ir, index)));
    Value *element = place_get(ev, table_place(ev, table, integer_constant(ev, index), false));
    Value *missing = find_slot(ev, key, ir_integer(ir, 1), length->parts[0]).missing;
    leave_to(ev, &outcomes, one_value(ev, element->kind == VALUE_NIL ? missing : element));
    ir->block = other;
  }
  fault_with_number(
      ev, NULL, "a list of functions, strings or objects is known only from 0 to one past its end, not at ",
      integer_value(ev, key));
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

static Value *table_element(Evaluator *ev, Value *object, IrValue *key) {
  Capture *table = (Capture *)object->identity;
  if (key->op == IR_CONSTANT && !is_written_table(ev, table)) {
    return constant_element(ev, table, key->constant.integer);
  }
  const char *problem = sequence_problem(ev, table);
  return problem ? chosen_element(ev, table, key, problem) : sequence_read(ev, object, key);
}

static Value *read_at(Evaluator *ev, Value *object, IrValue *key) {
  switch (object->kind) {
  case VALUE_ARRAY:
    return array_read(ev, object, key);
  case VALUE_SHAPE:
    return shape_read(ev, object, key);
  case VALUE_ROW:
    return sequence_read(ev, object, key);
  case VALUE_STORED_TABLE:
    return stored_table_get(ev, object, key);
  default:
    return table_element(ev, object, key);
  }
}

static Value *read_at_number(Evaluator *ev, Value *object, const Value *key) {
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  // Only a survey shows that a table has no such keys.
  if (is_captured(object, SEEN_TABLE) && !ir_is_constant(is_exact, true) &&
      sequence_problem(ev, (Capture *)object->identity)) {
    fault_with_number(ev, is_exact, "this table can be indexed at run time only by integers, not by ", key);
  }
  IrBlock *fractional = ir_branch(&ev->ir, is_exact);
  Edge *outcomes = NULL;
  if (ev->ir.block) {
    leave_to(ev, &outcomes, one_value(ev, read_at(ev, object, integer)));
  }
  ev->ir.block = fractional;
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

// Faults or refuses, and returns false, unless the object is a table or an array.
static bool require_indexable(Evaluator *ev, const Value *object, const char *action, Origin origin) {
  if (object->kind >= VALUE_ARRAY || is_captured(object, SEEN_TABLE)) {
    return true;
  }
  if (strcmp(type_name(object), "userdata") == 0) {
    refuse(ev, job_format(ev->job, "a use of %s, a userdata that is not an array",
                          capture_text(ev, object->identity, "a value")));
  }
  fault_on_type(ev, action, object, origin);
  return false;
}

static Value *read_at_string(Evaluator *ev, const Value *object, const Value *key) {
  if (object->kind == VALUE_ROW) {
    refuse(ev,
           job_format(ev->job,
                      "the field '%s' of a table chosen at run time: keep each field in a table of its own",
                      ((const Constant *)key->identity)->text));
  }
  return object->kind == VALUE_ARRAY ? array_field(ev, object, key)
         : object->kind != VALUE_CAPTURED
             ? nil_value(ev)
             : place_get(ev, table_place(ev, (Capture *)object->identity, key, false));
}

static Value *read_at_boolean(Evaluator *ev, Capture *table, IrValue *key) {
  IrBlock *when_false = ir_branch(&ev->ir, key), *sides[] = {when_false, ev->ir.block};
  Edge *outcomes = NULL;
  for (int truth = 0; truth < 2; truth++) {
    ev->ir.block = sides[truth];
    if (ev->ir.block) {
      Capture *entry = table_place(ev, table, boolean_value(ev, ir_boolean(&ev->ir, truth)), false);
      leave_to(ev, &outcomes, one_value(ev, place_get(ev, entry)));
    }
  }
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

static Values read_index(Evaluator *ev, Values operands, const void *origin) {
  Value *object = operands.items[0], *key = operands.items[1];
  if (is_captured(object, SEEN_SOURCE)) {
    return one_value(ev, source_field(ev, (Capture *)object->identity, key));
  }
  if (object->kind == VALUE_TABLE || is_string(object)) {
    return one_value(ev, index_with_metatable(ev, object, key));
  }
  if (!require_indexable(ev, object, "index", *(const Origin *)origin)) {
    return (Values){0};
  }
  if (is_number(key) || key->kind == VALUE_STRING) {
    return one_value(ev, is_number(key) ? read_at_number(ev, object, key) : read_at_string(ev, object, key));
  }
  if (key->kind == VALUE_BOOLEAN && is_captured(object, SEEN_TABLE)) {
    return one_value(ev, read_at_boolean(ev, (Capture *)object->identity, key->parts[0]));
  }
  bool has_metatable =
      is_captured(object, SEEN_TABLE) && ((const Capture *)object->identity)->read.seen.detail;
  if (is_nil(key) && !has_metatable) {
    // Passing a missing key on lets a later fault say which read was out of range.
    return one_value(ev, key);
  }
  if (key->kind == VALUE_MISSING) {
    fault_about(ev, key, "attempt to index with a nil value");
    return (Values){0};
  }
  refuse(ev, job_format(ev->job, "a %s as a key here: use a number or a string", type_name(key)));
}

Value *index_value(Evaluator *ev, Value *object, Value *key, Origin origin) {
  return value_at(ev, dispatch(ev, (Values){(Value *[]){object, key}, 2}, read_index, &origin), 0);
}

Value *raw_get(Evaluator *ev, Value *table, Value *key) {
  if (table->kind == VALUE_TABLE) {
    return table_get(ev, table, key);
  }
  if (is_nil(metatable_of(ev, table))) {
    return index_value(ev, table, key, NO_ORIGIN);
  }
  if (key->kind != VALUE_STRING) {
    refuse(ev, "rawget, by a key other than a string, of a captured table that has a metatable");
  }
  return place_get(ev, table_place(ev, (Capture *)table->identity, key, true));
}

static void array_write(Evaluator *ev, const Value *row, IrValue *key, Value *value) {
  ArrayInfo *array = (ArrayInfo *)row->identity;
  if (row->level + 1 < array->rank) {
    refuse(ev, "an assignment to a whole row of an array: assign each element");
  }
  Slot slot = array_slot(ev, row, key);
  require_slot(ev, slot);
  IrValue *memory = array_memory(ev, array);
  ir_store(&ev->ir, memory, slot.offset, to_element(ev, value, array->dtype));
  if (array->capture) {
    array->capture->read.is_written = ev->ir.module->arguments.items[memory->index].is_written = true;
  }
}

static void write_scratch(Evaluator *ev, Value *object, const Value *key, Value *value) {
  Capture *table = (Capture *)object->identity;
  if (key->kind == VALUE_INTEGER && key->parts[0]->op != IR_CONSTANT) {
    ev->constants_wanted++;
    obstruct(ev,
             job_format(ev->job,
                        "a write to %s at a key that is known only at run time: make the table inside the "
                        "function, or use gpu.each",
                        capture_text(ev, table, "a captured table")),
             NULL);
  } else if (!is_nil(metafield(ev, object, "__newindex"))) {
    refuse(ev, "a write to a captured table that has __newindex");
  } else {
    place_set(ev, table_place(ev, table, key, false), value);
  }
}

typedef struct {
  Value *value;
  Origin origin;
} Assignment;

static Values write_index(Evaluator *ev, Values operands, const void *data) {
  const Assignment *assignment = data;
  Value *object = operands.items[0], *key = operands.items[1];
  if (object->kind == VALUE_TABLE) {
    assign_with_metatable(ev, object, key, assignment->value);
    return (Values){0};
  }
  if (!require_indexable(ev, object, "index", assignment->origin)) {
    return (Values){0};
  }
  bool is_map = ev->request->purpose == PURPOSE_MAP;
  if (is_captured(object, SEEN_TABLE) &&
      (key->kind == VALUE_STRING || (is_map && key->kind == VALUE_INTEGER))) {
    write_scratch(ev, object, key, assignment->value);
    return (Values){0};
  }
  if (object->kind == VALUE_STORED_TABLE ? !is_number(key) && !is_nil(key) : key->kind == VALUE_STRING) {
    refuse(ev, job_format(ev->job, "a %s as a key of an array, or of a table that is indexed at run time",
                          type_name(key)));
  }
  if (object->kind != VALUE_STORED_TABLE && (is_map || object->kind == VALUE_SHAPE)) {
    refuse(ev,
           job_format(ev->job, "a write to a captured %s%s here: return the value, or use gpu.each",
                      object->kind == VALUE_ARRAY ? "array" : "table", origin_text(ev, assignment->origin)));
  }
  if (!is_number(key)) {
    fault_about(ev, key,
                is_nil(key) ? "table index is nil"
                            : job_format(ev->job, "attempt to write at a %s key", type_name(key)));
    return (Values){0};
  }
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  fault_with_number(ev, is_exact, "attempt to write at an index that is not an integer: ", key);
  (object->kind == VALUE_ARRAY          ? array_write
   : object->kind == VALUE_STORED_TABLE ? stored_table_set
                                        : sequence_write)(ev, object, integer, assignment->value);
  return (Values){0};
}

void assign_index(Evaluator *ev, Value *object, Value *key, Value *value, Origin origin) {
  dispatch(ev, (Values){(Value *[]){object, key}, 2}, write_index, &(Assignment){value, origin});
}

static Values own_length(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  return one_value(ev, table_length(ev, operands.items[0]));
}

static Values read_length(Evaluator *ev, Values operands, const void *origin) {
  Value *object = operands.items[0];
  const ArrayInfo *array = object->identity;
  if (is_captured(object, SEEN_SOURCE)) {
    return one_value(ev, source_length(ev, (Capture *)object->identity));
  }
  if (is_string(object)) {
    return one_value(ev, integer_constant(ev, (int64_t)constant_string(ev, object)->length));
  }
  if (!require_indexable(ev, object, "get length of", *(const Origin *)origin)) {
    return (Values){0};
  }
  switch (object->kind) {
  case VALUE_ARRAY:
    return one_value(ev, integer_value(ev, array->extents[object->level]));
  case VALUE_SHAPE:
    return one_value(ev, integer_constant(ev, array->rank - object->level));
  case VALUE_ROW:
    return one_value(ev, sequence_length(ev, object));
  case VALUE_STORED_TABLE:
    return one_value(ev, stored_table_length(ev, object));
  case VALUE_TABLE:
    return call_metamethod(ev, "__len", (Values){(Value *[]){object, object}, 2}, 1, own_length, NULL);
  default:
    return one_value(ev, place_get(ev, length_place(ev, (Capture *)object->identity)));
  }
}

Value *length_of(Evaluator *ev, Value *object, Origin origin) {
  return value_at(ev, dispatch(ev, (Values){&object, 1}, read_length, &origin), 0);
}
