// Indexing and length: which kind of object serves them.
#include "compiler/front/arrays/array.h"
#include "compiler/front/calls/call.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"

#include <string.h>

Slot find_slot(Evaluator *ev, IrValue *key, IrValue *first, IrValue *count) {
  IrBuilder *ir = &ev->ir;
  IrValue *offset = ir_binary(ir, IR_SUB, key, first), *is_inside = ir_binary(ir, IR_BELOW, offset, count);
  IrValue *last = ir_offset(ir, ir_binary(ir, IR_ADD, first, count), -1);
  return (Slot){offset, is_inside, value_new(ev, (Value){VALUE_MISSING, .parts = {key, first, last}})};
}

Value *own_missing(Evaluator *ev, IrValue *key, IrValue *length) {
  return value_new(ev, (Value){VALUE_MISSING, .level = 1, .parts = {key, ir_integer(&ev->ir, 1), length}});
}

void require_slot(Evaluator *ev, Slot slot) {
  IrBlock *outside = ir_branch(&ev->ir, slot.is_inside), *inside = ev->ir.block;
  ev->ir.block = outside;
  fault_about(ev, slot.missing, "attempt to write out of range");
  ev->ir.block = inside;
}

Value *read_at_number(Evaluator *ev, const Value *object, const Value *key, IntegerReader *read) {
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  IrBlock *fractional = ir_branch(&ev->ir, is_exact);
  Edge *outcomes = NULL;
  if (ev->ir.block) {
    leave_to(ev, &outcomes, one_value(ev, read(ev, object, integer)));
  }
  ev->ir.block = fractional;
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

IrValue *key_to_write_at(Evaluator *ev, const Value *key) {
  if (is_string(key)) {
    refuse(ev, "a string as a key of an array");
  }
  if (!is_number(key)) {
    fault_about(ev, key,
                is_nil(key) ? "table index is nil"
                            : job_format(ev->job, "attempt to write at a %s key", type_name(key)));
    return NULL;
  }
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  fault_with_number(ev, is_exact, "attempt to write at an index that is not an integer: ", key);
  return integer;
}

static void cannot_index(Evaluator *ev, const Value *object, const char *action, Origin origin) {
  if (strcmp(type_name(object), "userdata") == 0) {
    const char *name = capture_text(ev, object->identity, "a value");
    refuse(ev, job_format(ev->job, "a use of %s, a userdata that is not an array%s", name,
                          strstr(name, "stdout") || strstr(name, "stderr")
                              ? ": the device has no files, but 'print' works"
                              : ""));
  }
  fault_on_type(ev, action, object, origin);
}

static Values read_index(Evaluator *ev, Values operands, const void *origin) {
  Value *object = operands.items[0], *key = text_as_key(ev, operands.items[1]);
  if (!ev->ir.block) {
    return (Values){0};
  }
  if (is_captured(object, SEEN_SOURCE)) {
    return one_value(ev, source_field(ev, (Capture *)object->identity, key));
  }
  if (is_array(ev, object)) {
    return one_value(ev, array_index(ev, object, key));
  }
  if (is_own_table(object) || is_reference(object) || is_string(object)) {
    return one_value(ev, index_with_metatable(ev, object, key));
  }
  if (is_table(object)) {
    return one_value(ev, captured_index(ev, object, key));
  }
  cannot_index(ev, object, "index", *(const Origin *)origin);
  return (Values){0};
}

Value *index_value(Evaluator *ev, Value *object, Value *key, Origin origin) {
  return value_at(ev, dispatch(ev, (Values){(Value *[]){object, key}, 2}, read_index, &origin), 0);
}

Value *raw_get(Evaluator *ev, Value *table, Value *key) {
  return (is_own_table(table)          ? table_get
          : is_reference(table)        ? reference_get
          : table->kind == VALUE_SHAPE ? array_index
                                       : captured_raw_get)(ev, table, key);
}

void raw_set(Evaluator *ev, Value *table, Value *key, Value *value) {
  if (table->kind == VALUE_SHAPE) {
    array_assign(ev, table, key, value, NO_ORIGIN);
  } else if (is_reference(table)) {
    reference_set(ev, table, key, value);
  } else {
    (is_own_table(table) ? table_set : captured_raw_set)(ev, table, key, value);
  }
}

Value *raw_length(Evaluator *ev, Value *table) {
  if (is_reference(table)) {
    return reference_length(ev, table);
  }
  return (is_own_table(table)          ? table_length
          : table->kind == VALUE_SHAPE ? array_length
                                       : captured_raw_length)(ev, table);
}

typedef struct {
  Value *value;
  Origin origin;
} Assignment;

static Values write_index(Evaluator *ev, Values operands, const void *data) {
  const Assignment *assignment = data;
  Value *object = operands.items[0], *key = text_as_key(ev, operands.items[1]);
  if (!ev->ir.block) {
    return (Values){0};
  }
  if (is_array(ev, object)) {
    array_assign(ev, object, key, assignment->value, assignment->origin);
  } else if (is_own_table(object) || is_reference(object)) {
    assign_with_metatable(ev, object, key, assignment->value);
  } else if (is_table(object)) {
    captured_assign(ev, object, key, assignment->value);
  } else {
    cannot_index(ev, object, "index", assignment->origin);
  }
  return (Values){0};
}

void assign_index(Evaluator *ev, Value *object, Value *key, Value *value, Origin origin) {
  dispatch(ev, (Values){(Value *[]){object, key}, 2}, write_index, &(Assignment){value, origin});
}

static Values own_length(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  return one_value(ev, raw_length(ev, operands.items[0]));
}

Value *length_with_metatable(Evaluator *ev, Value *table) {
  return value_at(
      ev, call_metamethod(ev, "__len", (Values){(Value *[]){table, table}, 2}, 1, own_length, NULL), 0);
}

static Values read_length(Evaluator *ev, Values operands, const void *origin) {
  Value *object = operands.items[0];
  if (is_captured(object, SEEN_SOURCE)) {
    return one_value(ev, source_length(ev, (Capture *)object->identity));
  }
  if (is_string(object)) {
    return one_value(ev, text_length(ev, object));
  }
  if (is_array(ev, object)) {
    return one_value(ev, array_length(ev, object));
  }
  if (is_reference(object)) {
    return one_value(ev, length_with_metatable(ev, object));
  }
  if (is_table(object)) {
    return one_value(ev, (is_own_table(object) ? length_with_metatable : captured_length)(ev, object));
  }
  cannot_index(ev, object, "get length of", *(const Origin *)origin);
  return (Values){0};
}

Value *length_of(Evaluator *ev, Value *object, Origin origin) {
  return value_at(ev, dispatch(ev, (Values){&object, 1}, read_length, &origin), 0);
}
