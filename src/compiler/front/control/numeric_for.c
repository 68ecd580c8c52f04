// The numeric `for`. Its registers hold the counter, the last value, the step and the visible variable.
// For integers "the last value" is the one that the counter lands on, so that it can never wrap.
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/merge.h"
#include "compiler/front/values/operators.h"

enum { COUNTER, LAST, STEP, VARIABLE };

static IrValue *ascends(Evaluator *ev, IrValue *step) {
  return ir_binary(&ev->ir, IR_LT, ir_constant(ev->ir.module, step->type, (Scalar){0}), step);
}

// `a op b` when counting up, `b op a` when counting down.
static IrValue *toward(Evaluator *ev, IrValue *step, IrOp op, IrValue *a, IrValue *b) {
  IrBuilder *ir = &ev->ir;
  IrValue *up = ir_binary(ir, op, a, b), *down = ir_binary(ir, op, b, a);
  return ir_ternary(ir, IR_SELECT, ascends(ev, step), up, down);
}

// A float limit of an integer loop is rounded inward. One past the integers is clipped if the loop runs
// toward it, and otherwise skips the loop; NaN counts as too low.
static IrValue *integer_limit(Evaluator *ev, IrValue *limit, IrValue *step, IrValue **can_run) {
  IrBuilder *ir = &ev->ir;
  IrValue *up = ascends(ev, step), *floor = ir_unary(ir, IR_FLOOR, limit);
  IrValue *rounded = ir_ternary(ir, IR_SELECT, up, floor, ir_unary(ir, IR_CEIL, limit));
  IrValue *fits = fits_integer(ev, rounded), *is_high = ascends(ev, limit);
  *can_run = ir_binary(ir, IR_OR, fits, ir_binary(ir, IR_EQ, is_high, up));
  IrValue *clipped = ir_ternary(ir, IR_SELECT, is_high, ir_integer(ir, INT64_MAX), ir_integer(ir, INT64_MIN));
  return ir_ternary(ir, IR_SELECT, fits, ir_unary(ir, IR_TO_INT, rounded), clipped);
}

// Pulls the limit in to a whole number of steps from the first value.
static IrValue *landing(Evaluator *ev, IrValue *first, IrValue *limit, IrValue *step) {
  IrBuilder *ir = &ev->ir;
  if (ir_is_constant(step, 1) || ir_is_constant(step, -1)) {
    return limit;
  }
  IrValue *distance = toward(ev, step, IR_SUB, limit, first);
  IrValue *spare = ir_binary(ir, IR_UNSIGNED_MOD, distance, ir_unary(ir, IR_ABS, step));
  IrValue *below = ir_binary(ir, IR_SUB, limit, spare), *above = ir_binary(ir, IR_ADD, limit, spare);
  return ir_ternary(ir, IR_SELECT, ascends(ev, step), below, above);
}

static bool require_number(Evaluator *ev, const Value *value, const char *role) {
  if (is_string(value)) {
    refuse(ev, "a string as a bound of a 'for' loop: convert it outside the function");
  }
  if (!is_number(value)) {
    fault_about(ev, value,
                job_format(ev->job, "bad 'for' %s (number expected, got %s)", role, type_name(value)));
  }
  return is_number(value);
}

static void require_step(Evaluator *ev, IrValue *step) {
  IrValue *is_zero = ir_binary(&ev->ir, IR_EQ, step, ir_constant(ev->ir.module, step->type, (Scalar){0}));
  fault(ev, ir_unary(&ev->ir, IR_NOT, is_zero), "'for' step is zero");
}

// Returns the three registers, and whether the loop runs at all.
static Values prepare(Evaluator *ev, Values bounds, const void *data) {
  (void)data;
  IrBuilder *ir = &ev->ir;
  Value *first = bounds.items[COUNTER], *limit = bounds.items[LAST], *step = bounds.items[STEP];
  bool is_integer = first->kind == VALUE_INTEGER && step->kind == VALUE_INTEGER;
  if (is_integer) {
    require_step(ev, step->parts[0]);
  }
  if (!require_number(ev, limit, "limit") || !require_number(ev, step, "step") ||
      !require_number(ev, first, "initial value")) {
    return (Values){0};
  }
  Values results = values_new(ev, 4);
  IrValue *can_run = ir_boolean(ir, true), *parts[3] = {first->parts[0], limit->parts[0], step->parts[0]};
  Precision precision = common_precision(ev, first, step), other = common_precision(ev, first, limit);
  precision = other > precision ? other : precision;
  if (!is_integer) {
    for (int i = 0; i < 3; i++) {
      parts[i] = float_part(ev, bounds.items[i], precision);
    }
    require_step(ev, parts[STEP]);
  } else if (limit->kind == VALUE_FLOAT) {
    parts[LAST] = integer_limit(ev, parts[LAST], parts[STEP], &can_run);
  }
  IrValue *is_past = toward(ev, parts[STEP], IR_LT, parts[LAST], parts[COUNTER]);
  results.items[VARIABLE] = boolean_value(ev, ir_binary(ir, IR_AND, can_run, ir_unary(ir, IR_NOT, is_past)));
  parts[LAST] = is_integer ? landing(ev, parts[COUNTER], parts[LAST], parts[STEP]) : parts[LAST];
  for (int i = 0; i < 3; i++) {
    results.items[i] = is_integer ? integer_value(ev, parts[i]) : float_value(ev, precision, parts[i]);
  }
  return results;
}

static Values loop_registers(Evaluator *ev, const Instruction *in) {
  Values registers = values_new(ev, 3);
  for (int i = 0; i < 3; i++) {
    registers.items[i] = register_get(ev, in->a + i);
  }
  return registers;
}

void start_numeric_for(Evaluator *ev, const Instruction *in) {
  Values prepared = dispatch(ev, loop_registers(ev, in), prepare, NULL);
  if (ev->ir.block) {
    for (int i = 0; i <= VARIABLE; i++) {
      register_set(ev, in->a + i, prepared.items[i == VARIABLE ? COUNTER : i]);
    }
    branch_on(ev, prepared.items[VARIABLE], ev->frame->pc + 1, in->target, -1);
  }
}

static bool starts_at_zero(const Proto *proto, const Instruction *start) {
  const Instruction *load = start - 1;
  while (load > proto->code && load->a != start->a) {
    load--;
  }
  return load->op == OP_LOADI && load->wide == SIGNED_WIDE_BIAS;
}

bool counts_from_zero(const Evaluator *ev, const IrValue *integer) {
  const Frame *frame = ev->frame;
  // Looking further back would make a long function take quadratic time.
  enum { REACH = 2048 };
  for (int pc = frame && frame->pc > REACH ? frame->pc - REACH : 0; frame && pc < frame->pc; pc++) {
    const Instruction *in = &frame->proto->code[pc];
    if (in->op == OP_FORPREP && in->target > frame->pc &&
        frame->registers.items[in->a + VARIABLE]->parts[0] == integer && starts_at_zero(frame->proto, in)) {
      return true;
    }
  }
  return ir_is_constant(integer, 0);
}

// The three are all integers or all floats, though their tags cannot show it.
static bool are_alike(Evaluator *ev, Values registers) {
  ValueKind kind = registers.items[COUNTER]->kind;
  if (registers.items[LAST]->kind != kind || registers.items[STEP]->kind != kind) {
    ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  }
  return ev->ir.block != NULL;
}

static Values advance(Evaluator *ev, Values registers, const void *data) {
  (void)data;
  Value *const *items = registers.items;
  if (!are_alike(ev, registers)) {
    return (Values){0};
  }
  if (items[COUNTER]->kind == VALUE_FLOAT) {
    return one_value(ev, arithmetic(ev, &(Operation){OP_ADD}, items[COUNTER], items[STEP]));
  }
  IrValue *next =
      ir_ternary(&ev->ir, IR_ADVANCE, items[COUNTER]->parts[0], items[STEP]->parts[0], items[LAST]->parts[0]);
  return one_value(ev, integer_value(ev, next));
}

static Values continues(Evaluator *ev, Values registers, const void *data) {
  if (!are_alike(ev, registers)) {
    return (Values){0};
  }
  const Value *counter = registers.items[COUNTER];
  IrValue *step = registers.items[STEP]->parts[0], *last = registers.items[LAST]->parts[0], *more;
  if (counter->kind == VALUE_FLOAT) {
    const Value *next = value_at(ev, advance(ev, registers, data), 0);
    more = toward(ev, step, IR_LE, next->parts[0], float_part(ev, registers.items[LAST], next->precision));
  } else if (step->op == IR_CONSTANT) {
    more = toward(ev, step, IR_LT, counter->parts[0], last);
  } else {
    more = ir_unary(&ev->ir, IR_NOT, ir_binary(&ev->ir, IR_EQ, counter->parts[0], last));
  }
  return one_value(ev, boolean_value(ev, more));
}

void repeat_numeric_for(Evaluator *ev, const Instruction *in) {
  Frame *frame = ev->frame;
  Value *more = value_at(ev, dispatch(ev, loop_registers(ev, in), continues, NULL), 0);
  IrBlock *done = ir_branch(&ev->ir, truth_of(ev, more));
  Values after = values_copy(ev, frame->registers);
  Value *next = value_at(ev, dispatch(ev, loop_registers(ev, in), advance, NULL), 0);
  register_set(ev, in->a + COUNTER, next);
  register_set(ev, in->a + VARIABLE, next);
  go_to(ev, in->target);
  frame->registers = after;
  ev->ir.block = done;
}
