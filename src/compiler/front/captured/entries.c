// Any key of a row, found by bisection among its sorted keys.
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"

typedef struct {
  KeyRank rank;
  IrValue *bits;
  const Value *string;
} Sought;

static Sought sought_key(Evaluator *ev, const Value *key) {
  IrBuilder *ir = &ev->ir;
  if (is_string(key)) {
    return (Sought){RANK_STRING, .string = key};
  }
  if (is_number(key)) {
    return (Sought){key->kind == VALUE_INTEGER ? RANK_INTEGER : RANK_FLOAT, bits_of_number(ev, key)};
  }
  if (key->kind == VALUE_BOOLEAN) {
    return (Sought){RANK_BOOLEAN,
                    ir_ternary(ir, IR_SELECT, key->parts[0], ir_integer(ir, 1), ir_integer(ir, 0))};
  }
  if (key->kind != VALUE_CAPTURED && key->kind != VALUE_ROW && key->kind != VALUE_ROW_FUNCTION) {
    refuse(ev, job_format(ev->job,
                          "this %s as a key of a captured table: use a number, a string or a captured table",
                          type_name(key)));
  }
  return (Sought){RANK_OBJECT, address_of(ev, key)};
}

// Whether the key in the slot comes before the one sought or, with `equal`, is it. The slot may be outside.
static IrValue *compare_key(Evaluator *ev, const Column *order, Slot slot, Sought sought, bool equal) {
  IrBuilder *ir = &ev->ir;
  IrValue *rank = cell_tag(ev, order, slot), *bits = cell_bits(ev, slot),
          *wanted = ir_integer(ir, sought.rank);
  IrValue *is_level = ir_binary(ir, IR_AND, slot.is_inside, ir_binary(ir, IR_EQ, rank, wanted)), *holds;
  if (sought.string) {
    Value *string =
        stored_string(ev, walk_strings(ev), ir_ternary(ir, IR_SELECT, is_level, bits, ir_integer(ir, -1)));
    holds = equal ? text_equals(ev, string, sought.string) : text_precedes(ev, string, sought.string, false);
  } else {
    holds = ir_binary(ir, equal ? IR_EQ : IR_LT, bits, sought.bits);
  }
  holds = ir_binary(ir, IR_AND, is_level, holds);
  return equal ? holds : ir_binary(ir, IR_OR, holds, ir_binary(ir, IR_LT, rank, wanted));
}

// The key's position, from 0, which means something where `*is_found`.
static IrValue *find_key(Evaluator *ev, const Value *row, const Value *key, IrValue **is_found) {
  IrBuilder *ir = &ev->ir;
  Column *order = column_to_read(ev, row, (Key){KEY_ORDER});
  Sought sought = sought_key(ev, key);
  column_use(ev, order)->ranks_sought |= 1U << sought.rank;
  IrValue *zero = ir_integer(ir, 0);
  Slot start = cell_slot(ev, (Spot){row, order, zero});
  IrValue *count = ir_offset(ir, start.missing->parts[2], 1);
  IrBlock *head = ir_new_block(ir);
  IrValue *low = ir_add_parameter(ir->module, head, IR_INT),
          *high = ir_add_parameter(ir->module, head, IR_INT);
  ir_jump(ir, head, 2, (IrValue *[]){zero, count});
  ir->block = head;
  IrBlock *done = ir_branch(ir, ir_binary(ir, IR_LT, low, high));
  IrValue *middle = ir_binary(ir, IR_SHR, ir_binary(ir, IR_ADD, low, high), ir_integer(ir, 1));
  Slot slot = {ir_binary(ir, IR_ADD, start.offset, middle), ir_boolean(ir, true)};
  IrValue *is_before = compare_key(ev, order, slot, sought, false);
  ir_jump(ir, head, 2,
          (IrValue *[]){ir_ternary(ir, IR_SELECT, is_before, ir_offset(ir, middle, 1), low),
                        ir_ternary(ir, IR_SELECT, is_before, high, middle)});
  ir->block = done;
  slot = (Slot){ir_binary(ir, IR_ADD, start.offset, low), ir_binary(ir, IR_LT, low, count)};
  *is_found = compare_key(ev, order, slot, sought, true);
  return low;
}

Value *entry_value(Evaluator *ev, const Value *row, const Value *key) {
  if (!ev->ir.block || is_own_table(key) || is_closure(key)) {
    return nil_value(ev);
  }
  IrValue *is_found, *position = find_key(ev, row, key, &is_found);
  Column *values = column_to_read(ev, row, (Key){KEY_VALUES});
  Slot slot = cell_slot(ev, (Spot){row, values, position});
  return column_value(
      ev, values, (Slot){slot.offset, ir_binary(&ev->ir, IR_AND, slot.is_inside, is_found), nil_value(ev)});
}

static Value *certain_part(Evaluator *ev, const Value *row, KeyKind part, IrValue *position) {
  Column *column = column_to_read(ev, row, (Key){part});
  Slot slot = cell_slot(ev, (Spot){row, column, position});
  return column_value(ev, column, (Slot){slot.offset, ir_boolean(&ev->ir, true), nil_value(ev)});
}

Values entry_after(Evaluator *ev, const Value *row, const Value *key) {
  IrBuilder *ir = &ev->ir;
  IrValue *position = ir_integer(ir, 0), *is_found;
  Column *order = column_to_read(ev, row, (Key){KEY_ORDER});
  column_use(ev, order)->is_traversed = true;
  if (!is_nil(key)) {
    position = ir_offset(ir, find_key(ev, row, key, &is_found), 1);
    fault(ev, is_found, "invalid key to 'next'");
  }
  IrValue *has_more = cell_slot(ev, (Spot){row, order, position}).is_inside;
  Edge *outcomes = NULL;
  // With no entries in any row there is no form to give, and no branch.
  const Column *keys = column_to_read(ev, row, (Key){KEY_KEYS});
  column_use(ev, keys)->forms_used = keys->forms.count;
  IrBlock *finished = ir_branch(ir, keys->forms.count > 0 ? has_more : ir_boolean(ir, false));
  if (ir->block) {
    Value *pair[] = {certain_part(ev, row, KEY_KEYS, position), certain_part(ev, row, KEY_VALUES, position)};
    leave_to(ev, &outcomes, (Values){pair, 2});
  }
  ir->block = finished;
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return merge(ev, outcomes, NULL);
}
