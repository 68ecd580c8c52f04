// Raw reads and writes of rows: which column a key leads to, and what holds the element's own writes.
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"

static bool is_map(const Evaluator *ev) {
  return ev->request->purpose == PURPOSE_MAP;
}

bool constant_key(const Value *value, Key *key) {
  if (value->kind == VALUE_STRING) {
    const Constant *name = value->identity;
    *key = (Key){KEY_FIELD, .name = name->text, .length = name->length};
    return true;
  }
  if (value->kind == VALUE_BOOLEAN && value->parts[0]->op == IR_CONSTANT) {
    *key = (Key){KEY_BOOLEAN, value->parts[0]->constant.integer};
    return true;
  }
  return false;
}

Value *original_value(Evaluator *ev, Spot at) {
  if (!at.key) {
    return column_value(ev, at.column, cell_slot(ev, at));
  }
  return at.column->is_varied ? entry_value(ev, at.row, integer_value(ev, at.key))
                              : element_in_column(ev, at);
}

static Value *read_at(Evaluator *ev, const Value *row, Key key, IrValue *integer) {
  Spot at = {row, column_to_read(ev, row, key), integer};
  return (!at.column->is_written ? original_value : is_map(ev) ? overlay_get : ledger_get)(ev, at);
}

IrValue *original_length(Evaluator *ev, const Value *row) {
  Column *column = column_to_read(ev, row, (Key){KEY_LENGTH});
  return ((const RowClass *)row->identity)->is_sole ? walk_part(ev, PART_FIRST_CELL, column)
                                                    : cell_bits(ev, cell_slot(ev, (Spot){row, column}));
}

// A constant index has a column of its own, so that each place in a tuple keeps its type.
static Value *read_index(Evaluator *ev, const Value *row, IrValue *key) {
  Value *value = read_at(ev, row, (Key){KEY_INDEX, key->constant.integer}, NULL);
  if (value->kind != VALUE_NIL) {
    return value;
  }
  Slot slot = find_slot(ev, key, ir_integer(&ev->ir, 1), original_length(ev, row));
  return either(ev, slot.is_inside, value, slot.missing);
}

// Code for a constant index would only repeat, for some of the elements, the code for any.
static void drop_index_columns(Evaluator *ev, const RowClass *class) {
  const Atlas *atlas = atlas_of(ev);
  for (int c = 0; c < atlas->columns.count; c++) {
    const Column *column = atlas->columns.items[c];
    for (int f = 0;
         column->owner == class->number && column->key.kind == KEY_INDEX && f < column->forms.count; f++) {
      if (column->forms.items[f].kind > FORM_FLOAT) {
        retry_with(ev, ADVICE_ELEMENTS, class_name(class));
      }
    }
  }
}

static Value *read_element(Evaluator *ev, const Value *row, IrValue *key) {
  const RowClass *class = row->identity;
  if (!known_column(ev, row, (Key){KEY_ELEMENTS})) {
    if (key->op == IR_CONSTANT && !class->is_sole &&
        !advised(ev->host->advice, ADVICE_ELEMENTS, class_name(class))) {
      return read_index(ev, row, key);
    }
    drop_index_columns(ev, class);
  }
  return read_at(ev, row, (Key){KEY_ELEMENTS}, key);
}

static Value *read_at_float(Evaluator *ev, const Value *row, const Value *key) {
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  IrBlock *fractional = ir_branch(&ev->ir, is_exact);
  Edge *outcomes = NULL;
  if (ev->ir.block) {
    leave_to(ev, &outcomes, one_value(ev, read_element(ev, row, integer)));
  }
  ev->ir.block = fractional;
  if (fractional) {
    bool has_fractions = column_to_read(ev, row, (Key){KEY_ELEMENTS})->is_varied ||
                         known_column(ev, row, (Key){KEY_OTHER, RANK_FLOAT});
    leave_to(ev, &outcomes, one_value(ev, has_fractions ? entry_value(ev, row, key) : nil_value(ev)));
  }
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

Value *row_get(Evaluator *ev, const Value *row, Value *key) {
  Key constant;
  if (constant_key(key, &constant)) {
    return read_at(ev, row, constant, NULL);
  }
  if (is_number(key)) {
    return key->kind == VALUE_INTEGER ? read_element(ev, row, key->parts[0]) : read_at_float(ev, row, key);
  }
  return entry_value(ev, row, key);
}

static void write_at(Evaluator *ev, const Value *row, Key key, IrValue *integer, Value *value) {
  Spot at = {row, column_of(ev, row, key), integer};
  // The reads so far took no notice of writes.
  ev->must_restart |= !at.column->is_written;
  at.column->is_written = column_use(ev, at.column)->was_written = true;
  (is_map(ev) ? overlay_set : ledger_set)(ev, at, value);
}

static void write_other(Evaluator *ev, const Value *row, const Value *key, Value *value) {
  if (is_map(ev)) {
    refuse(ev, job_format(ev->job,
                          "a write to '%s' at a %s key that is known only at run time: make the table inside "
                          "the function, or use gpu.each",
                          table_label(ev, column_of(ev, row, (Key){KEY_OTHER})), type_name(key)));
  }
  ledger_set_other(ev, row, key, value);
}

static void write_at_number(Evaluator *ev, const Value *row, const Value *key, Value *value) {
  IrValue *is_exact, *integer = integer_part(ev, key, &is_exact);
  const Column *elements = known_column(ev, row, (Key){KEY_ELEMENTS});
  // Most float keys are whole, as n / 2 or 2 ^ k is; a table that is also read takes no others.
  bool takes_fractions = !is_map(ev) && !(elements && elements->is_read);
  if (!takes_fractions && !ir_is_constant(is_exact, true)) {
    fault_with_number(ev, is_exact, "attempt to write at an index that is not an integer: ", key);
  }
  IrBlock *fractional = takes_fractions ? ir_branch(&ev->ir, is_exact) : NULL;
  Edge *outcomes = NULL;
  if (ev->ir.block) {
    write_at(ev, row, (Key){KEY_ELEMENTS}, integer, value);
    leave_to(ev, &outcomes, (Values){0});
  }
  ev->ir.block = fractional;
  if (fractional) {
    fault(ev, ir_binary(&ev->ir, IR_EQ, key->parts[0], key->parts[0]), "table index is NaN");
    ledger_set_other(ev, row, key, value);
    leave_to(ev, &outcomes, (Values){0});
  }
  merge(ev, outcomes, NULL);
}

void row_set(Evaluator *ev, const Value *row, Value *key, Value *value) {
  Key constant;
  if (constant_key(key, &constant)) {
    write_at(ev, row, constant, NULL, value);
  } else if (is_number(key)) {
    write_at_number(ev, row, key, value);
  } else {
    write_other(ev, row, key, value);
  }
}

Values row_keys(Evaluator *ev, const Value *row) {
  const Column *names = column_to_read(ev, row, (Key){KEY_NAMES});
  const Atlas *atlas = atlas_of(ev);
  LIST(Value *) keys = {0};
  bool has_others = names->is_varied;
  column_use(ev, names)->forms_used = names->forms.count;
  for (int f = 0; f < names->forms.count; f++) {
    const Form *form = &names->forms.items[f];
    Value *key = form->kind == FORM_STRING ? string_value(ev, form->text, form->length)
                                           : integer_constant(ev, (int64_t)form->sign);
    const Column *field =
        form->kind == FORM_STRING
            ? known_column(ev, row, (Key){KEY_FIELD, .name = form->text, .length = form->length})
            : NULL;
    if (!field || !field->is_written) {
      LIST_APPEND(ev->job, keys, key);
    }
  }
  for (int c = 0; c < atlas->columns.count; c++) {
    const Column *column = atlas->columns.items[c];
    if (column->owner == names->owner && column->is_written) {
      has_others |= column->key.kind != KEY_FIELD;
      Value *key = string_value(ev, column->key.name ? column->key.name : "", column->key.length);
      LIST_APPEND(ev->job, keys, key);
    }
  }
  return (Values){keys.items, has_others ? -1 : keys.count};
}

Value *row_length(Evaluator *ev, const Value *row) {
  Column *elements = known_column(ev, row, (Key){KEY_ELEMENTS});
  if (!elements || !elements->is_written) {
    return integer_value(ev, original_length(ev, row));
  }
  Column *lengths = column_to_read(ev, row, (Key){KEY_LENGTH});
  // From now on the writes must mind the length.
  ev->must_restart |= elements->lengths == NO_COLUMN;
  elements->lengths = lengths->number;
  lengths->is_written = true;
  return is_map(ev) ? overlay_length(ev, row, elements) : integer_value(ev, ledger_length(ev, row, elements));
}

Value *row_itself(Evaluator *ev, const Value *row, bool only_shared) {
  Column *column = column_to_read(ev, row, (Key){KEY_ITSELF, only_shared});
  return column->is_varied ? NULL : original_value(ev, (Spot){row, column});
}

Value *known_row_itself(Evaluator *ev, const Value *row) {
  for (int only_shared = 0; only_shared <= 1; only_shared++) {
    const Column *column = known_column(ev, row, (Key){KEY_ITSELF, only_shared});
    if (column && !column->is_varied) {
      return row_itself(ev, row, only_shared);
    }
  }
  return NULL;
}

Capture *row_function(Evaluator *ev, const Value *function) {
  const RowClass *class = function->identity;
  return form_capture(ev, atlas_of(ev)->columns.items[class->column], class->form);
}

Value *row_upvalue(Evaluator *ev, const Value *function, int index) {
  if (column_to_read(ev, function, (Key){KEY_UPVALUE, index})->is_varied) {
    return value_new(ev, (Value){VALUE_ROW_UPVALUE, .identity = function->identity, .level = index,
                                 .parts = {function->parts[0]}});
  }
  return value_new(ev, (Value){VALUE_UPVALUE, .identity = row_function(ev, function), .level = index});
}

static Value *upvalue_cell(Evaluator *ev, const Value *upvalue, Column **column) {
  const char *name = upvalue_name(row_function(ev, upvalue)->proto, upvalue->level);
  *column = column_of(ev, upvalue, (Key){KEY_UPVALUE, upvalue->level});
  (*column)->label = name ? name : "?";
  return original_value(ev, (Spot){upvalue, *column});
}

Value *row_upvalue_get(Evaluator *ev, const Value *upvalue) {
  Column *column;
  Value *cell = upvalue_cell(ev, upvalue, &column);
  return column->holds_variables ? read_at(ev, cell, (Key){KEY_CONTENTS}, NULL) : cell;
}

// Closures of other code may share it, so it must be known by its own identity.
void row_upvalue_set(Evaluator *ev, const Value *upvalue, Value *value) {
  Column *column;
  const Value *cell = upvalue_cell(ev, upvalue, &column);
  if (!column->holds_variables) {
    retry_with(ev, ADVICE_VARIABLES, 0);
  }
  write_at(ev, cell, (Key){KEY_CONTENTS}, NULL, value);
}
