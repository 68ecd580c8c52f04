// What an array stores of a table, whichever kind it is: its fields, its metatable and its sequence.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/stored/stored.h"

// Past these many numbered keys, of a table made in the function and of a captured one, they make a list.
enum { MAX_NUMBERED_KEYS = 32, MAX_SHORT_SEQUENCE = 16 };

const Value SEQUENCE_KEY = {VALUE_NIL, .level = 3};

bool is_position(const Value *key) {
  return key && key->kind == VALUE_INTEGER && key->parts[0]->constant.integer > 0;
}

bool is_scratch_table(const Capture *table, int depth) {
  for (const Capture *child = table->first_child; child && depth > 0; child = child->sibling) {
    bool is_field = child->read.step == STEP_FIELD || child->read.step == STEP_ELEMENT;
    if (child->is_scratch || (is_field && child->value && is_captured(child->value, SEEN_TABLE) &&
                              is_scratch_table(child->value->identity, depth - 1))) {
      return true;
    }
  }
  return false;
}

bool is_written_as_row(Evaluator *ev, const Capture *table) {
  const Atlas *atlas = &ev->lessons.captured->atlas;
  for (int c = 0; c < atlas->columns.count; c++) {
    const Column *column = atlas->columns.items[c];
    if (!column->is_written) {
      continue;
    }
    // A class of several rows may have any table among them.
    const RowClass *owner = atlas->classes.items[column->owner];
    if (!owner->is_sole || atlas->columns.items[owner->column]->key.index == table->number) {
      return true;
    }
  }
  return false;
}

// A loop reads a long sequence with less code than its constant keys would.
static TableParts with_sequence_apart(Evaluator *ev, Values keys) {
  Values names = {values_new(ev, keys.count).items, 0};
  for (int i = 0; i < keys.count; i++) {
    if (keys.items[i]->kind == VALUE_STRING) {
      names.items[names.count++] = keys.items[i];
    } else if (!is_position(keys.items[i])) {
      return (TableParts){keys};
    }
  }
  return keys.count - names.count > MAX_SHORT_SEQUENCE ? (TableParts){names, true} : (TableParts){keys};
}

// Where the keys are too many to be constants, they may still be some names and a sequence.
static TableParts captured_parts(Evaluator *ev, Value *table) {
  TableParts parts = {captured_keys(ev, table)};
  if (table->kind == VALUE_CAPTURED && is_scratch_table(table->identity, 1)) {
    return parts;
  }
  if (parts.keys.count >= 0) {
    return with_sequence_apart(ev, parts.keys);
  }
  // A traversal has the host list the keys, and refuses a table that gains some.
  const Value *row = table->kind == VALUE_ROW ? table : root_row(ev, (Capture *)table->identity);
  entry_after(ev, row, nil_value(ev));
  const Column *column = column_to_read(ev, row, (Key){KEY_KEYS});
  Values names = {values_new(ev, column->forms.count).items, 0};
  for (int i = 0; i < column->forms.count; i++) {
    const Form *form = &column->forms.items[i];
    if (form->kind == FORM_STRING) {
      names.items[names.count++] = string_value(ev, form->text, form->length);
    } else if (form->kind != FORM_INTEGER) {
      return parts;
    }
  }
  return (TableParts){names, names.count < column->forms.count};
}

static TableParts stored_parts(Evaluator *ev, const Value *table) {
  Contents *keys = &stored_class(table)->keys;
  TableParts parts = {stored_member_keys(ev, table)};
  assume_version(ev, &keys->version);
  if (stored_class(table)->starts_at_zero) {
    Values names = parts.keys;
    parts.keys = values_new(ev, names.count + 1);
    for (int i = 0; i <= names.count; i++) {
      parts.keys.items[i] = i < names.count ? names.items[i] : integer_constant(ev, 0);
    }
  }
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
  } else if (table->kind != VALUE_SHAPE) {
    parts = captured_parts(ev, table);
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
  int most = is_reference(table)          ? MAX_COLUMNS
             : table->kind == VALUE_TABLE ? MAX_NUMBERED_KEYS
                                          : MAX_SHORT_SEQUENCE;
  parts.is_long = parts.has_sequence || positions > most;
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

IrValue *sequence_size(Evaluator *ev, Value *table, TableParts parts) {
  IrBuilder *ir = &ev->ir;
  table = settled(current_heap(ev), table);
  IrValue *length = is_stored(table) ? table_part(ev, table, TABLE_BORDER) : raw_length(ev, table)->parts[0];
  IrValue *zero = ir_integer(ir, 0);
  if (parts.has_sequence && (table->kind == VALUE_ROW || table->kind == VALUE_CAPTURED)) {
    call_standard(ev, "require_sequence", (Values){(Value *[]){table, integer_value(ev, length)}, 2});
  }
  if (!ir->block || !is_stored(table)) {
    return ir->block ? length : zero;
  }
  IrValue *expected = length;
  if (stored_class(table)->starts_at_zero) {
    Value *is_absent = equals(ev, raw_get(ev, table, integer_constant(ev, 0)), nil_value(ev));
    expected = ir_ternary(ir, IR_SELECT, truth_of(ev, is_absent), length, ir_offset(ir, length, 1));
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
  fault(ev, ir_binary(ir, IR_EQ, count, expected),
        "a table whose keys are known only at run time can go in an array only if they are 1, 2, 3 ...");
  return length;
}
