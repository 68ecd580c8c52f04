// Arrays and their shapes inside a device function.
#include "compiler/front/array.h"

#include "compiler/front/signature.h"

#include <string.h>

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

void array_assign(Evaluator *ev, Value *array, Value *key, Value *value, Origin origin) {
  if (ev->request->purpose == PURPOSE_MAP || array->kind == VALUE_SHAPE) {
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

const Builtin array_library[] = {{NULL}};
