// What an array stores of a table, whichever kind it is: its fields, its metatable and its sequence.
#include "compiler/front/array.h"
#include "compiler/front/captured_table.h"
#include "compiler/front/schema.h"
#include "compiler/front/stored.h"

enum { MAX_NUMBERED_KEYS = 32 }; // more are a sequence

const Value SEQUENCE_KEY = {VALUE_NIL, .level = 2};

bool is_position(const Value *key) {
  return key && key->kind == VALUE_INTEGER && key->parts[0]->constant.integer > 0;
}

static TableParts stored_parts(Evaluator *ev, const Value *table) {
  Contents *keys = &stored_class(table)->keys;
  TableParts parts = {stored_member_keys(ev, table)};
  assume_version(ev, &keys->version);
  for (int i = 0; i < keys->kinds.count; i++) {
    parts.has_sequence = true;
    // A float may turn out to be an integer.
    parts.keys.count = is_number(keys->kinds.items[i].value) ? parts.keys.count : -1;
  }
  return parts;
}

TableParts table_parts(Evaluator *ev, Value *table, const char *name) {
  TableParts parts = {{NULL, -1}};
  table = settled(current_heap(ev), table);
  if (is_reference(table)) {
    parts.keys = reference_keys(ev, table, &parts.has_sequence);
  } else if (is_stored(table)) {
    parts = stored_parts(ev, table);
  } else if (table->kind == VALUE_TABLE) {
    parts.keys = table_keys(ev, table);
  } else if (table->kind == VALUE_CAPTURED || table->kind == VALUE_ROW) {
    parts.keys = captured_keys(ev, table);
  }
  if (parts.keys.count < 0) {
    refuse(ev, job_format(ev->job,
                          "a table whose keys are known only at run time as %s of an array: copy what is "
                          "needed into a sequence, or into a table with fixed fields",
                          place_name(name)));
  }
  int positions = 0;
  for (int i = 0; i < parts.keys.count; i++) {
    positions += is_position(parts.keys.items[i]);
    if (parts.keys.items[i]->kind != VALUE_STRING && parts.keys.items[i]->kind != VALUE_INTEGER) {
      refuse(ev, job_format(ev->job,
                            "a table with a key that is neither a string nor an integer as %s of an array",
                            place_name(name)));
    }
  }
  parts.is_long = parts.has_sequence || positions > MAX_NUMBERED_KEYS;
  return parts;
}

static Value *missing_as_nil(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return value->kind == VALUE_MISSING ? nil_value(ev) : value;
}

Value *member_of(Evaluator *ev, Value *table, TableParts parts, Value *key) {
  if (!key || key == &SEQUENCE_KEY) {
    return !key ? metatable_of(ev, table) : is_reference(table) ? reference_sequence(ev, table) : table;
  }
  for (int i = 0; i < parts.keys.count; i++) {
    if (same_key(parts.keys.items[i], key)) {
      return raw_get(ev, table, key);
    }
  }
  return parts.has_sequence && is_position(key)
             ? map_alternatives(ev, raw_get(ev, table, key), missing_as_nil, NULL)
             : nil_value(ev);
}

static Values drop_nil(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (is_nil(operands.items[0])) {
    fault(ev, NULL, HOLE_MESSAGE);
  }
  return operands;
}

Value *present_item(Evaluator *ev, Value *table, Value *key) {
  return value_at(ev, dispatch(ev, one_value(ev, raw_get(ev, table, key)), drop_nil, NULL), 0);
}

IrValue *sequence_size(Evaluator *ev, Value *table) {
  IrBuilder *ir = &ev->ir;
  IrValue *length = raw_length(ev, table)->parts[0], *zero = ir_integer(ir, 0);
  table = settled(current_heap(ev), table);
  if (!ir->block || !is_stored(table)) {
    return ir->block ? length : zero;
  }
  // It has no other elements if a walk over them ends after that many.
  IrBlock *head = ir_new_block(ir);
  IrValue *count = ir_add_parameter(ir->module, head, IR_INT),
          *after = ir_add_parameter(ir->module, head, IR_INT);
  ir_jump(ir, head, 2, (IrValue *[]){zero, zero});
  ir->block = head;
  IrValue *next = heap_operation(ev, IR_HEAP_NEXT, IR_INT, 2, (IrValue *[]){table->parts[0], after});
  IrBlock *done = ir_branch(ir, ir_binary(ir, IR_LT, zero, next));
  ir_jump(ir, head, 2, (IrValue *[]){ir_offset(ir, count, 1), next});
  ir->block = done;
  fault(ev, ir_binary(ir, IR_EQ, count, length),
        "a table whose keys are known only at run time can go in an array only if they are 1, 2, 3 ...");
  return length;
}
