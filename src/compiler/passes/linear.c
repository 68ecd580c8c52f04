#include "compiler/passes/linear.h"

enum { MAX_INDEX_DEPTH = 8 };

typedef enum { INVARIANT, LINEAR, OTHER } Dependence;

static Dependence dependence(const Loop *loop, const IrValue *value, int depth) {
  if (value == loop->counter || !loop_contains(loop, value->block)) {
    return value == loop->counter ? LINEAR : INVARIANT;
  }
  bool is_linear = value->op == IR_ADD || value->op == IR_SUB || value->op == IR_MUL;
  if (depth == 0 || !(is_linear || value->op == IR_ROW || value->op == IR_COLUMN)) {
    return OTHER;
  }
  Dependence a = dependence(loop, value->operands[0], depth - 1),
             b = dependence(loop, value->operands[1], depth - 1);
  if (!is_linear) {
    return a == INVARIANT && b == INVARIANT ? INVARIANT : OTHER;
  }
  return value->op == IR_MUL && a == LINEAR && b == LINEAR ? OTHER : a > b ? a : b;
}

bool can_hoist(const Loop *loop, const IrValue *value) {
  return value->op == IR_BELOW && dependence(loop, value->operands[0], MAX_INDEX_DEPTH) != OTHER &&
         dependence(loop, value->operands[1], MAX_INDEX_DEPTH) == INVARIANT;
}

IrValue *linear_value_at(Loop *loop, IrValue *value, IrValue *counter) {
  if (value == loop->counter || !loop_contains(loop, value->block)) {
    return value == loop->counter ? counter : value;
  }
  IrValue *copy =
      ir_new_value(loop->builder.module, value->op, value->type, value->operand_count, value->operands);
  copy->index = value->index;
  for (int i = 0; i < value->operand_count; i++) {
    copy->operands[i] = linear_value_at(loop, value->operands[i], counter);
  }
  return ir_append(&loop->builder, copy);
}

static IrValue *both(Loop *loop, IrValue *a, IrValue *b) {
  return ir_binary(&loop->builder, IR_AND, a, b);
}

static IrValue *is_modest(Loop *loop, IrValue *value) {
  IrBuilder *builder = &loop->builder;
  return ir_binary(builder, IR_BELOW, ir_offset(builder, value, INT32_MAX), ir_integer(builder, UINT32_MAX));
}

// With a modest slope and a modest count the index cannot wrap round between its ends.
static IrValue *passes_throughout(Loop *loop, const IrValue *check) {
  IrBuilder *builder = &loop->builder;
  IrValue *index = check->operands[0], *limit = linear_value_at(loop, check->operands[1], loop->first);
  IrValue *at_zero = linear_value_at(loop, index, ir_integer(builder, 0));
  IrValue *slope = ir_binary(builder, IR_SUB, linear_value_at(loop, index, ir_integer(builder, 1)), at_zero);
  IrValue *holds = is_modest(loop, slope);
  holds = both(loop, holds, ir_binary(builder, IR_LE, ir_integer(builder, 0), limit));
  holds = both(loop, holds, ir_binary(builder, IR_BELOW, linear_value_at(loop, index, loop->first), limit));
  return both(loop, holds, ir_binary(builder, IR_BELOW, linear_value_at(loop, index, loop->last), limit));
}

bool follows_counter(const Loop *loop, const IrValue *value) {
  if (!loop_contains(loop, value->block) || (value->op != IR_ADD && value->op != IR_SUB)) {
    return value == loop->counter;
  }
  IrValue *const *operands = value->operands;
  return dependence(loop, operands[1], MAX_INDEX_DEPTH) == INVARIANT
             ? follows_counter(loop, operands[0])
             : value->op == IR_ADD && dependence(loop, operands[0], MAX_INDEX_DEPTH) == INVARIANT &&
                   follows_counter(loop, operands[1]);
}

static IrValue *unsigned_least(IrBuilder *builder, IrValue *a, IrValue *b) {
  return ir_ternary(builder, IR_SELECT, ir_binary(builder, IR_BELOW, a, b), a, b);
}

// Any end would be right, so long as it is from the first to the last.
void shorten_stretch(Loop *loop, const IrValues *checks) {
  IrBuilder *builder = &loop->builder;
  IrValue *stretch = loop->last, *zero = ir_integer(builder, 0), *lowest = zero;
  IrValue *rest = ir_binary(builder, IR_SUB, stretch->operands[2], loop->first), *room = rest;
  for (int i = 0; i < checks->count; i++) {
    IrValue *const *operands = checks->items[i]->operands;
    if (follows_counter(loop, operands[0])) {
      IrValue *index = linear_value_at(loop, operands[0], loop->first);
      IrValue *highest = ir_offset(builder, linear_value_at(loop, operands[1], loop->first), -1);
      room = unsigned_least(builder, room, ir_binary(builder, IR_SUB, highest, index));
      lowest = ir_ternary(builder, IR_SELECT, ir_binary(builder, IR_LT, index, lowest), index, lowest);
    }
  }
  IrValue *wait = unsigned_least(builder, rest, ir_binary(builder, IR_SUB, ir_integer(builder, -1), lowest));
  IrValue *length = ir_ternary(builder, IR_SELECT, ir_binary(builder, IR_LT, lowest, zero), wait, room);
  IrValue *ends[] = {loop->first, ir_binary(builder, IR_ADD, loop->first, length), stretch->operands[2]};
  loop->last = stretch->replacement =
      ir_append(builder, ir_new_value(builder->module, IR_STRETCH, IR_INT, 3, ends));
}

IrValue *checks_pass(Loop *loop, const IrValues *checks) {
  IrValue *safe = ir_boolean(&loop->builder, true);
  if (loop->counter) {
    safe = is_modest(loop, loop->first);
    safe = both(loop, safe, is_modest(loop, loop->last));
  }
  for (int i = 0; i < checks->count; i++) {
    IrValue *check = checks->items[i];
    safe =
        both(loop, safe, loop->counter ? passes_throughout(loop, check) : linear_value_at(loop, check, NULL));
  }
  return safe;
}
