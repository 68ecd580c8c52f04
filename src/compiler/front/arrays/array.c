// Arrays and their shapes inside a device function.
#include "compiler/front/arrays/array.h"

#include "compiler/front/arrays/schema.h"
#include "compiler/front/calls/call.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/captured/staged.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/merge.h"

#include <string.h>

IrValue *array_memory(Evaluator *ev, ArrayInfo *array) {
  if (!array->memory) {
    array->memory =
        add_argument(ev, (Argument){FROM_ELEMENTS, array->capture->number, .type = IR_MEMORY,
                                    .dtype = array->dtype, .is_small = array->capture->read.seen.detail});
  }
  return array->memory;
}

Slot array_slot(Evaluator *ev, const Value *row, IrValue *key) {
  IrBuilder *ir = &ev->ir;
  IrValue *extent = ((const ArrayInfo *)row->identity)->extents[row->level];
  Slot slot = find_slot(ev, key, ir_integer(ir, 1), extent);
  slot.offset = ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, row->parts[0], extent), slot.offset);
  return slot;
}

Value *array_load(Evaluator *ev, ArrayInfo *array, Slot slot, int access) {
  Schema *schema = schema_of(ev, array);
  if (!schema) {
    IrValue *element = ir_load(&ev->ir, array_memory(ev, array), slot.offset, slot.is_inside);
    return either(ev, slot.is_inside, element_value(ev, element), slot.missing);
  }
  // A reference loads nothing until it is used.
  if (schema->kind == SCHEMA_RECORD && access != ACCESS_COPIED && !schema->is_replaced) {
    return either(ev, slot.is_inside, read_element(ev, schema, slot.offset, access), slot.missing);
  }
  Edge *outcomes = NULL;
  int first_free = ev->object_count;
  IrBlock *outside = ir_branch(&ev->ir, slot.is_inside);
  if (ev->ir.block) {
    leave_to(ev, &outcomes, one_value(ev, read_element(ev, schema, slot.offset, access)));
  }
  ev->ir.block = outside;
  leave_to(ev, &outcomes, one_value(ev, slot.missing));
  return value_at(ev, merge_renaming(ev, outcomes, NULL, first_free), 0);
}

Value *array_copy(Evaluator *ev, ArrayInfo *array, IrValue *offset) {
  Schema *schema = schema_of(ev, array);
  return schema ? read_element(ev, schema, offset, ACCESS_COPIED)
                : element_value(ev, ir_load(&ev->ir, array_memory(ev, array), offset, NULL));
}

static Value *array_read(Evaluator *ev, const Value *row, IrValue *key) {
  ArrayInfo *array = (ArrayInfo *)row->identity;
  Slot slot = array_slot(ev, row, key);
  if (row->level + 1 == array->rank) {
    return array_load(ev, array, slot, ACCESS_SHARED);
  }
  Value inner = {VALUE_ARRAY, .identity = array, .level = row->level + 1, .parts = {slot.offset}};
  return either(ev, slot.is_inside, value_new(ev, inner), slot.missing);
}

static Value *array_field(Evaluator *ev, const Value *row, const Value *key) {
  if (is_staged(row)) {
    return staged_field(ev, row, key->identity);
  }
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
  ArrayInfo *array = (ArrayInfo *)row->identity;
  if (schema_of(ev, array)) {
    return capture_value(ev, capture_step(ev, array->capture, (Read){STEP_PART, .index = DTYPE_PART}, NULL));
  }
  const char *name = dtype_info[array->dtype].name;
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

Value *array_index(Evaluator *ev, Value *array, Value *key) {
  if (is_number(key)) {
    return read_at_number(ev, array, key, array->kind == VALUE_ARRAY ? array_read : shape_read);
  }
  if (is_string(key) && array->kind == VALUE_ARRAY) {
    constant_string(ev, key);
    return array_field(ev, array, key);
  }
  // Passing a missing key on lets a later fault say which read was out of range.
  return is_nil(key) ? key : nil_value(ev);
}

IrValue *written_memory(Evaluator *ev, ArrayInfo *array) {
  IrValue *memory = array_memory(ev, array);
  ev->ir.module->arguments.items[memory->index].is_written = true;
  if (array->capture) {
    array->capture->read.is_written = true;
  }
  return memory;
}

void array_store(Evaluator *ev, ArrayInfo *array, IrValue *offset, IrValue *element) {
  ir_store(&ev->ir, written_memory(ev, array), offset, element);
}

void array_put(Evaluator *ev, ArrayInfo *array, Slot slot, Value *value) {
  Schema *schema = schema_of(ev, array);
  require_slot(ev, slot);
  widen_staged(ev, array, value);
  if (schema) {
    write_element(ev, schema, slot.offset, value);
  } else {
    array_store(ev, array, slot.offset, to_element(ev, value, array->dtype));
  }
}

static void array_write(Evaluator *ev, const Value *row, IrValue *key, Value *value) {
  ArrayInfo *array = (ArrayInfo *)row->identity;
  if (row->level + 1 < array->rank) {
    refuse(ev, "an assignment to a whole row of an array: assign each element");
  }
  array_put(ev, array, array_slot(ev, row, key), value);
}

void array_assign(Evaluator *ev, Value *array, Value *key, Value *value, Origin origin) {
  bool is_captured_array = ((const ArrayInfo *)array->identity)->capture;
  if ((ev->request->purpose == PURPOSE_MAP && is_captured_array) || array->kind == VALUE_SHAPE) {
    refuse(ev, job_format(ev->job, "a write to a captured array%s here: return the value, or use gpu.each",
                          origin_text(ev, origin)));
  }
  IrValue *integer = key_to_write_at(ev, key);
  if (integer) {
    array_write(ev, array, integer, value);
  }
}

Value *array_length(Evaluator *ev, Value *array) {
  const ArrayInfo *info = array->identity;
  return array->kind == VALUE_ARRAY ? integer_value(ev, info->extents[array->level])
                                    : integer_constant(ev, info->rank - array->level);
}

bool is_array(Evaluator *ev, const Value *value) {
  (void)ev;
  return value->kind == VALUE_ARRAY || value->kind == VALUE_SHAPE;
}

// (array, i [, source]): a copy of element i, which is in range, of an array of one dimension. The source, if
// it is true, gives the array's columns.
static Values copy_element(Evaluator *ev, Values arguments, const void *builtin) {
  const Value *array = value_at(ev, arguments, 0);
  if (array->kind != VALUE_ARRAY) {
    refuse(ev, "gpu.copy_element of anything but an array");
  }
  IrValue *index = ir_offset(&ev->ir, integer_argument(ev, builtin, arguments, 1), -1);
  Schema *schema = schema_of(ev, (ArrayInfo *)array->identity);
  const Value *source = value_at(ev, arguments, 2);
  if (!schema || !is_captured(source, SEEN_SOURCE)) {
    return one_value(ev, array_copy(ev, (ArrayInfo *)array->identity, index));
  }
  Values values = call_bound(ev, (Capture *)source->identity, one_value(ev, arguments.items[1]));
  IrValue *columns[MAX_COLUMNS];
  for (int i = 0; i < schema->column_count; i++) {
    columns[i] = value_at(ev, values, i)->parts[0];
  }
  return one_value(ev, assemble(ev, schema, index, columns));
}

typedef struct Copying {
  const struct Copying *outer;
  const Value *original;
  Value *copy;
} Copying;

static Values copy_table(Evaluator *ev, Values operands, const void *outer) {
  const Value *table = settled(current_heap(ev), operands.items[0]);
  int depth = 0;
  for (const Copying *open = outer; open; open = open->outer, depth++) {
    if (same_class(open->original, table)) {
      return one_value(ev, open->copy);
    }
  }
  if (table->kind != VALUE_TABLE || depth > MAX_SCHEMA_DEPTH) {
    return operands;
  }
  Copying copying = {outer, table, table_new_for(ev, (uint64_t)depth)};
  Fields fields = fields_of(ev, table);
  for (int f = 0; f < fields.count; f++) {
    Value *value = fields.items[f].value;
    value = holds_object(value) ? value_at(ev, dispatch(ev, one_value(ev, value), copy_table, &copying), 0)
                                : value;
    field_set(ev, copying.copy, fields.items[f].key, value);
  }
  return one_value(ev, copying.copy);
}

// (value): with tables of its own. A choice between tables becomes one table, whose fields are chosen.
static Values copy_value(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  Value *value = value_at(ev, arguments, 0);
  return holds_object(value) ? dispatch(ev, one_value(ev, value), copy_table, NULL) : one_value(ev, value);
}

const Builtin array_library[] = {
    {"gpu.copy_element", copy_element},
    {"gpu.copy_value", copy_value, .takes_unions = true},
    {NULL},
};
