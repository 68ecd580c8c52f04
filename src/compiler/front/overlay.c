// Scratch state in rows, such as a reused buffer. In gpu.map an element's writes to a column go to a table of
// its own, and it may read only what it has written.
#include "compiler/front/rows.h"

enum { KEY_BITS = 32 };

// Stands for a nil that was written.
static const Builtin CLEARED = {"nil"};

static Value *overlay_key(Evaluator *ev, Spot at) {
  IrBuilder *ir = &ev->ir;
  IrValue *row = row_number(ev, at.row);
  if (!at.key || ((const RowClass *)at.row->identity)->is_sole) {
    return integer_value(ev, at.key ? at.key : ir_offset(ir, row, 1));
  }
  IrValue *biased = ir_offset(ir, at.key, INT64_C(1) << (KEY_BITS - 1));
  fault_with_number(
      ev, ir_binary(ir, IR_BELOW, biased, ir_integer(ir, INT64_C(1) << KEY_BITS)),
      job_format(ev->job, "the scratch table '%s' takes keys of 32 bits, not ", at.column->label),
      integer_value(ev, at.key));
  return integer_value(ev,
                       ir_binary(ir, IR_ADD, ir_binary(ir, IR_SHL, row, ir_integer(ir, KEY_BITS)), at.key));
}

static Values require_written(Evaluator *ev, Values operands, const void *data) {
  const Spot *at = data;
  const Value *value = operands.items[0];
  if (is_nil(value)) {
    const char *text =
        job_format(ev->job,
                   "the function carries '%s' from one element to the next, but elements run at "
                   "once: make it a local, or write before reading%s",
                   at->column->label, at->key ? ". This element has not written index " : "");
    if (at->key) {
      fault_with_number(ev, NULL, text, integer_value(ev, at->key));
    } else {
      fault(ev, NULL, text);
    }
  }
  return value->identity == &CLEARED ? one_value(ev, nil_value(ev)) : operands;
}

Value *overlay_get(Evaluator *ev, Spot at) {
  Value *overlay = overlay_of(ev, at.column), *key = overlay_key(ev, at);
  Value *own = index_value(ev, overlay, key, NO_ORIGIN);
  return value_at(ev, dispatch(ev, (Values){&own, 1}, require_written, &at), 0);
}

static Value *nil_as_cleared(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return is_nil(value) ? value_new(ev, (Value){VALUE_BUILTIN, .identity = &CLEARED}) : value;
}

// A length that one element changed would be what the next one reads.
static void keep_length(Evaluator *ev, Spot at, Value *value) {
  IrBuilder *ir = &ev->ir;
  IrValue *is_inside = ir_binary(ir, IR_BELOW, ir_offset(ir, at.key, -1), original_length(ev, at.row));
  IrValue *clears = truth_of(ev, equals(ev, value, nil_value(ev)));
  IrValue *keeps = ir_binary(ir, IR_OR, ir_binary(ir, IR_XOR, is_inside, clears),
                             ir_binary(ir, IR_LT, at.key, ir_integer(ir, 1)));
  fault_with_number(
      ev, keeps,
      job_format(ev->job,
                 "the function carries the length of '%s' from one element to the next, but "
                 "elements run at once: make the table inside the function, or fill it before the "
                 "call. This element changes it at index ",
                 atlas_of(ev)->columns.items[at.column->lengths]->label),
      integer_value(ev, at.key));
}

void overlay_set(Evaluator *ev, Spot at, Value *value) {
  if (at.column->lengths != NO_COLUMN) {
    keep_length(ev, at, value);
  }
  // Nothing is copied back, so a write matters only to a read.
  if (!at.column->is_read) {
    return;
  }
  Value *overlay = overlay_of(ev, at.column), *key = overlay_key(ev, at);
  assign_index(ev, overlay, key, map_alternatives(ev, value, nil_as_cleared, NULL), NO_ORIGIN);
}

void check_overlay(Evaluator *ev, const Column *column) {
  if (column->key.kind == KEY_ELEMENTS && !column->is_read) {
    const char *table =
        atlas_of(ev)->columns.items[atlas_of(ev)->classes.items[column->owner]->column]->label;
    refuse_at_column(
        ev, column,
        job_format(ev->job,
                   "a write to '%s' that nothing reads, since gpu.map copies no table back: return "
                   "the value, or use gpu.each",
                   table));
  }
  if (column->key.kind != KEY_LENGTH && !column_use(ev, column)->was_written) {
    refuse_at_column(ev, column, carried_state(ev, job_format(ev->job, "'%s'", column->label)));
  }
}
