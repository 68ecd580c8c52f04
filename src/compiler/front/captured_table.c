// Tables of the live Lua state. A constant key is read on the host; any other, from a copy on the device.
#include "compiler/front/captured_table.h"

#include <inttypes.h>

enum { MAX_CHOICES = 60 };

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

static Value *table_element(Evaluator *ev, const Value *object, IrValue *key) {
  Capture *table = (Capture *)object->identity;
  if (key->op == IR_CONSTANT && !is_written_table(ev, table)) {
    return constant_element(ev, table, key->constant.integer);
  }
  const char *problem = sequence_problem(ev, table);
  return problem ? chosen_element(ev, table, key, problem) : sequence_read(ev, object, key);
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

static bool has_metatable(const Value *table) {
  return table->kind == VALUE_CAPTURED && ((const Capture *)table->identity)->read.seen.detail;
}

Value *captured_index(Evaluator *ev, Value *table, Value *key) {
  Capture *capture = (Capture *)table->identity;
  bool is_row = table->kind == VALUE_ROW;
  if (is_number(key)) {
    IrValue *is_exact;
    integer_part(ev, key, &is_exact);
    // Only a survey shows that a table has no such keys.
    if (!is_row && !ir_is_constant(is_exact, true) && sequence_problem(ev, capture)) {
      fault_with_number(ev, is_exact, "this table can be indexed at run time only by integers, not by ", key);
    }
    return read_at_number(ev, table, key, is_row ? sequence_read : table_element);
  }
  if (!is_row && key->kind == VALUE_STRING) {
    return place_get(ev, table_place(ev, capture, key, false));
  }
  if (!is_row && key->kind == VALUE_BOOLEAN) {
    return read_at_boolean(ev, capture, key->parts[0]);
  }
  if (is_nil(key) && !has_metatable(table)) {
    // Passing a missing key on lets a later fault say which read was out of range.
    return key;
  }
  if (key->kind == VALUE_MISSING) {
    fault_about(ev, key, "attempt to index with a nil value");
    return key;
  }
  refuse(ev, job_format(ev->job, "a %s as a key here: use a number or a string", type_name(key)));
}

Value *captured_raw_get(Evaluator *ev, Value *table, Value *key) {
  if (!has_metatable(table)) {
    return captured_index(ev, table, key);
  }
  if (key->kind != VALUE_STRING) {
    refuse(ev, "rawget, by a key other than a string, of a captured table that has a metatable");
  }
  return place_get(ev, table_place(ev, (Capture *)table->identity, key, true));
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

void captured_assign(Evaluator *ev, Value *table, Value *key, Value *value, Origin origin) {
  bool is_map = ev->request->purpose == PURPOSE_MAP;
  if (table->kind == VALUE_CAPTURED &&
      (key->kind == VALUE_STRING || (is_map && key->kind == VALUE_INTEGER))) {
    write_scratch(ev, table, key, value);
    return;
  }
  if (is_map) {
    refuse(ev, job_format(ev->job, "a write to a captured table%s here: return the value, or use gpu.each",
                          origin_text(ev, origin)));
  }
  IrValue *integer = key_to_write_at(ev, key);
  if (integer) {
    sequence_write(ev, table, integer, value);
  }
}

void captured_raw_set(Evaluator *ev, Value *table, Value *key, Value *value) {
  if (has_metatable(table)) {
    refuse(ev, "rawset on a captured table that has a metatable");
  }
  captured_assign(ev, table, key, value, NO_ORIGIN);
}

Value *captured_length(Evaluator *ev, Value *table) {
  return table->kind == VALUE_ROW ? sequence_length(ev, table)
                                  : place_get(ev, length_place(ev, (Capture *)table->identity));
}

Value *captured_raw_length(Evaluator *ev, Value *table) {
  if (has_metatable(table) && !is_nil(metafield(ev, table, "__len"))) {
    refuse(ev, "rawlen of a captured table that has __len");
  }
  return captured_length(ev, table);
}

Values captured_next(Evaluator *ev, Value *table, Value *previous) {
  (void)table;
  (void)previous;
  refuse(ev, "'pairs' or 'next' over a captured table: use ipairs or a numeric 'for'");
}

Value *captured_metatable(Evaluator *ev, Value *table) {
  Capture *capture = (Capture *)table->identity;
  if (table->kind == VALUE_ROW) {
    refuse(ev, "a use of the metatable of a row that is chosen at run time");
  }
  return has_metatable(table)
             ? capture_value(ev, capture_step(ev, capture, (Read){STEP_METATABLE}, capture->name))
             : nil_value(ev);
}

IrValue *captured_same(Evaluator *ev, const Value *a, const Value *b) {
  if (a->kind != VALUE_CAPTURED || b->kind != VALUE_CAPTURED) {
    refuse(ev, "a test of whether two rows are the same object: compare their indices");
  }
  return ir_boolean(&ev->ir, same_captured(ev, (Capture *)a->identity, (Capture *)b->identity));
}

bool captured_tables_multiply(Evaluator *ev, const Pattern *pattern) {
  (void)ev;
  (void)pattern;
  return false;
}
