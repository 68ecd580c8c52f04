// Scratch state in rows, such as a reused buffer. In gpu.map an element's writes to a column go to a table of
// its own. It may read only what it has written, or find no value at a key that no element writes.
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"

#include <inttypes.h>

enum { KEY_BITS = 32, CLAIMS_PER_COLUMN = 1 << 13, CLAIMS_PER_ROW = 67 };
enum { CLAIM_ABSENT = 1, CLAIM_WRITTEN = 2 };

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

static void fault_on_carry(Evaluator *ev, IrValue *unless, Spot at) {
  const char *text =
      job_format(ev->job,
                 "the function carries '%s' from one element to the next, but elements run at "
                 "once: make it a local, or write before reading%s",
                 at.column->label, at.key ? ". It reads what another may leave at index " : "");
  if (at.key) {
    fault_with_number(ev, unless, text, integer_value(ev, at.key));
  } else {
    fault(ev, unless, text);
  }
}

// Whichever comes second, the write to a key or the read that found it absent, faults.
static void claim(Evaluator *ev, Spot at, int kind) {
  IrBuilder *ir = &ev->ir;
  IrValue *hash = ir_binary(ir, IR_ADD, at.key,
                            ir_binary(ir, IR_MUL, row_number(ev, at.row), ir_integer(ir, CLAIMS_PER_ROW)));
  IrValue *word = ir_offset(ir, ir_binary(ir, IR_AND, hash, ir_integer(ir, CLAIMS_PER_COLUMN - 1)),
                            column_use(ev, at.column)->claims_end - CLAIMS_PER_COLUMN);
  IrValue *operands[] = {walk_part(ev, PART_CLAIMS, NULL), word, ir_integer(ir, kind)};
  fault_on_carry(ev, ir_append(ir, ir_new_value(ir->module, IR_CLAIM, IR_BOOL, 3, operands)), at);
}

static Values require_absent(Evaluator *ev, Values operands, const void *data) {
  const Spot *at = data;
  ColumnUse *use = column_use(ev, at->column);
  if (!is_nil(operands.items[0])) {
    fault_on_carry(ev, NULL, *at);
    return operands;
  }
  if (use->claims_end == 0) {
    use->claims_end = atlas_of(ev)->claim_count += CLAIMS_PER_COLUMN;
    ev->must_restart = true;
  }
  claim(ev, *at, CLAIM_ABSENT);
  return operands;
}

static Values require_written(Evaluator *ev, Values operands, const void *data) {
  const Spot *at = data;
  const Value *value = operands.items[0];
  if (is_nil(value) && at->key) {
    Value *original = original_value(ev, *at);
    return dispatch(ev, (Values){&original, 1}, require_absent, at);
  }
  if (is_nil(value)) {
    fault_on_carry(ev, NULL, *at);
  }
  return value->identity == &CLEARED ? one_value(ev, nil_value(ev)) : operands;
}

Value *overlay_get(Evaluator *ev, Spot at) {
  Value *overlay = overlay_of(ev, at.column), *key = overlay_key(ev, at);
  // A memo, say: no write can come before this read.
  if (ev->ir.block && !column_use(ev, at.column)->was_written && !is_in_loop(ev)) {
    refuse(ev, carried_state(ev, at.key && at.key->op == IR_CONSTANT
                                     ? job_format(ev->job, "'%s[%" PRId64 "]'", table_label(ev, at.column),
                                                  at.key->constant.integer)
                                     : job_format(ev->job, "'%s'", at.column->label)));
  }
  Value *own = index_value(ev, overlay, key, NO_ORIGIN);
  return value_at(ev, dispatch(ev, (Values){&own, 1}, require_written, &at), 0);
}

Value *overlay_length(Evaluator *ev, const Value *row, const Column *elements) {
  Value *arguments[] = {(Value *)row, integer_value(ev, original_length(ev, row))};
  Value *length = value_at(ev, call_standard(ev, "border", (Values){arguments, 2}), 0);
  ColumnUse *use = column_use(ev, elements);
  use->first_length = use->was_written ? NULL : length->parts[0];
  return length;
}

static Value *nil_as_cleared(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return is_nil(value) ? value_new(ev, (Value){VALUE_BUILTIN, .identity = &CLEARED}) : value;
}

// No claim says that a key which had a value has lost it.
static void keep_length(Evaluator *ev, Spot at, IrValue *clears) {
  IrBuilder *ir = &ev->ir;
  IrValue *is_inside = ir_binary(ir, IR_BELOW, ir_offset(ir, at.key, -1), original_length(ev, at.row));
  fault_with_number(ev, ir_unary(ir, IR_NOT, ir_binary(ir, IR_AND, is_inside, clears)),
                    job_format(ev->job,
                               "the function carries the length of '%s' from one element to the next, but "
                               "elements run at once: make the table inside the function. It clears index ",
                               table_label(ev, at.column)),
                    integer_value(ev, at.key));
}

static void claim_unless_cleared(Evaluator *ev, Spot at, IrValue *clears) {
  IrBlock *writes = ir_branch(&ev->ir, clears);
  Edge *outcomes = NULL;
  leave_to(ev, &outcomes, (Values){0});
  ev->ir.block = writes;
  claim(ev, at, CLAIM_WRITTEN);
  leave_to(ev, &outcomes, (Values){0});
  merge(ev, outcomes, NULL);
}

void overlay_set(Evaluator *ev, Spot at, Value *value) {
  if (at.key && at.key->op == IR_ADD && at.key->operands[0] == column_use(ev, at.column)->first_length &&
      ir_is_constant(at.key->operands[1], 1) && !is_nil(value)) {
    refuse(ev, carried_state(ev, job_format(ev->job, "the length of '%s'", table_label(ev, at.column))));
  }
  IrValue *clears = truth_of(ev, equals(ev, value, nil_value(ev)));
  if (at.column->lengths != NO_COLUMN) {
    keep_length(ev, at, clears);
  }
  if (column_use(ev, at.column)->claims_end > 0) {
    claim_unless_cleared(ev, at, clears);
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
    refuse_at_column(
        ev, column,
        job_format(ev->job,
                   "a write to '%s' that nothing reads, since gpu.map copies no table back: return "
                   "the value, or use gpu.each",
                   table_label(ev, column)));
  }
}
