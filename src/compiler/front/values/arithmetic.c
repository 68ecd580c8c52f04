// Lua's operators.
#include "compiler/front/arrays/array.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/stored/stored.h"
#include "compiler/front/strings/text.h"

#include <string.h>

Precision common_precision(const Evaluator *ev, const Value *a, const Value *b) {
  Precision precision = plain_precision(ev);
  precision = a->precision > precision ? a->precision : precision;
  return b->precision > precision ? b->precision : precision;
}

IrValue *float_part(Evaluator *ev, const Value *number, Precision precision) {
  return ir_to_float(&ev->ir, precision_type(precision), number->parts[0]);
}

IrValue *fits_integer(Evaluator *ev, IrValue *real) {
  IrBuilder *ir = &ev->ir;
  IrValue *not_low = ir_binary(ir, IR_LE, ir_float(ir, real->type, -0x1p63), real);
  return ir_binary(ir, IR_AND, not_low, ir_binary(ir, IR_LT, real, ir_float(ir, real->type, 0x1p63)));
}

IrValue *integer_part(Evaluator *ev, const Value *number, IrValue **is_exact) {
  IrBuilder *ir = &ev->ir;
  IrValue *part = number->parts[0];
  if (number->kind == VALUE_INTEGER) {
    *is_exact = ir_boolean(ir, true);
    return part;
  }
  IrValue *is_whole = ir_binary(ir, IR_EQ, ir_unary(ir, IR_FLOOR, part), part);
  *is_exact = ir_binary(ir, IR_AND, is_whole, fits_integer(ev, part));
  return ir_unary(ir, IR_TO_INT, part);
}

static IrValue *bitwise_operand(Evaluator *ev, const Value *number, Origin origin) {
  IrValue *is_exact, *integer = integer_part(ev, number, &is_exact);
  if (number->kind == VALUE_FLOAT) {
    fault(ev, is_exact,
          job_format(ev->job, "number%s has no integer representation", origin_text(ev, origin)));
  }
  return integer;
}

static IrValue *bitwise(Evaluator *ev, const Operation *operation, Values operands) {
  IrBuilder *ir = &ev->ir;
  IrValue *a = bitwise_operand(ev, operands.items[0], operation->origins[0]);
  if (operation->op == OP_BNOT) {
    return ir_binary(ir, IR_XOR, a, ir_integer(ir, -1));
  }
  IrValue *b = bitwise_operand(ev, operands.items[1], operation->origins[1]);
  static const IrOp ops[] = {
      [OP_BAND] = IR_AND, [OP_BOR] = IR_OR, [OP_BXOR] = IR_XOR, [OP_SHL] = IR_SHIFT, [OP_SHR] = IR_SHIFT};
  return ir_binary(ir, ops[operation->op], a, operation->op == OP_SHR ? ir_unary(ir, IR_NEG, b) : b);
}

// Lua squares by multiplying, which differs from pow in the last place.
static IrValue *power(IrBuilder *ir, IrValue *base, IrValue *exponent) {
  IrValue *is_square = ir_binary(ir, IR_EQ, exponent, ir_float(ir, exponent->type, 2));
  IrValue *square = ir_binary(ir, IR_MUL, base, base);
  if (is_square->op == IR_CONSTANT) {
    return is_square->constant.integer ? square : ir_binary(ir, IR_POW, base, exponent);
  }
  IrBlock *general = ir_branch(ir, is_square), *meeting = ir_new_block(ir);
  ir_jump(ir, meeting, 1, &square);
  ir->block = general;
  ir_jump(ir, meeting, 1, (IrValue *[]){ir_binary(ir, IR_POW, base, exponent)});
  ir->block = meeting;
  return ir_add_parameter(ir->module, meeting, base->type);
}

static IrValue *numeric(Evaluator *ev, Opcode op, IrValue *a, IrValue *b) {
  IrBuilder *ir = &ev->ir;
  static const IrOp ops[] = {[OP_ADD] = IR_ADD,       [OP_SUB] = IR_SUB, [OP_MUL] = IR_MUL,
                             [OP_MOD] = IR_FLOOR_MOD, [OP_DIV] = IR_DIV, [OP_IDIV] = IR_FLOOR_DIV};
  if (op == OP_UNM) {
    return ir_unary(ir, IR_NEG, a);
  }
  if (op == OP_POW) {
    return power(ir, a, b);
  }
  if (a->type != IR_INT && op == OP_IDIV) {
    return ir_unary(ir, IR_FLOOR, ir_binary(ir, IR_DIV, a, b));
  }
  // The module's own kernels never divide by zero, and a way out would make their barriers conditional.
  if (a->type == IR_INT && (op == OP_IDIV || op == OP_MOD) && !ev->request->is_trusted) {
    fault(ev, ir_unary(ir, IR_NOT, ir_binary(ir, IR_EQ, b, ir_integer(ir, 0))),
          op == OP_IDIV ? ZERO_DIVISION : ZERO_MODULO);
  }
  return ir_binary(ir, ops[op], a, b);
}

static bool is_bitwise(Opcode op) {
  return (op >= OP_BAND && op <= OP_SHR) || op == OP_BNOT;
}

static const char *const events[] = {
    [OP_ADD] = "__add", [OP_SUB] = "__sub",   [OP_MUL] = "__mul",   [OP_MOD] = "__mod",  [OP_POW] = "__pow",
    [OP_DIV] = "__div", [OP_IDIV] = "__idiv", [OP_BAND] = "__band", [OP_BOR] = "__bor",  [OP_BXOR] = "__bxor",
    [OP_SHL] = "__shl", [OP_SHR] = "__shr",   [OP_UNM] = "__unm",   [OP_BNOT] = "__bnot"};

static Values cannot_apply(Evaluator *ev, Values operands, const void *data) {
  const Operation *operation = data;
  const char *event = events[operation->written_op];
  if ((is_string(operands.items[0]) || is_string(operands.items[1])) && strings_have(ev, event)) {
    return text_arithmetic(ev, operands, operation->written_op, event);
  }
  int culprit = is_number(operands.items[0]);
  fault_on_type(ev, is_bitwise(operation->op) ? "perform bitwise operation on" : "perform arithmetic on",
                operands.items[culprit], operation->origins[culprit ^ operation->was_flipped]);
  return (Values){0};
}

static Values apply_metamethod(Evaluator *ev, Values operands, const Operation *operation) {
  Values written = values_new(ev, 2);
  written.items[operation->was_flipped] = operands.items[0];
  written.items[!operation->was_flipped] =
      operation->written_constant ? operation->written_constant : operands.items[1];
  return call_metamethod(ev, events[operation->written_op], written, 2, cannot_apply, operation);
}

static Values apply_operator(Evaluator *ev, Values operands, const void *data) {
  const Operation *operation = data;
  Opcode op = operation->op;
  const Value *a = operands.items[0], *b = operands.items[1];
  if (!is_number(a) || !is_number(b)) {
    return apply_metamethod(ev, operands, operation);
  }
  if (is_bitwise(op)) {
    return one_value(ev, integer_value(ev, bitwise(ev, operation, operands)));
  }
  if (a->kind == VALUE_INTEGER && b->kind == VALUE_INTEGER && op != OP_DIV && op != OP_POW) {
    return one_value(ev, integer_value(ev, numeric(ev, op, a->parts[0], b->parts[0])));
  }
  Precision precision = common_precision(ev, a, b);
  IrValue *x = float_part(ev, a, precision), *y = float_part(ev, b, precision);
  return one_value(ev, float_value(ev, precision, numeric(ev, op, x, y)));
}

Value *arithmetic(Evaluator *ev, const Operation *operation, Value *a, Value *b) {
  return value_at(ev, dispatch(ev, (Values){(Value *[]){a, b}, 2}, apply_operator, operation), 0);
}

// An integer that a double cannot hold ties with its rounding; what the rounding lost breaks the tie.
static IrValue *compare_numbers(Evaluator *ev, IrOp op, const Value *a, const Value *b) {
  IrBuilder *ir = &ev->ir;
  if (a->kind == VALUE_INTEGER && b->kind == VALUE_INTEGER) {
    return ir_binary(ir, op, a->parts[0], b->parts[0]);
  }
  Precision precision = common_precision(ev, a, b);
  IrValue *x = float_part(ev, a, precision), *y = float_part(ev, b, precision);
  if (a->kind == b->kind || precision == PRECISION_F32) {
    return ir_binary(ir, op, x, y);
  }
  IrValue *zero = ir_integer(ir, 0);
  IrValue *excess = ir_unary(ir, IR_EXCESS_F64, (a->kind == VALUE_INTEGER ? a : b)->parts[0]);
  IrValue *on_tie =
      a->kind == VALUE_INTEGER ? ir_binary(ir, op, excess, zero) : ir_binary(ir, op, zero, excess);
  if (op == IR_EQ) {
    return ir_binary(ir, IR_AND, ir_binary(ir, IR_EQ, x, y), on_tie);
  }
  IrValue *at_most = ir_binary(ir, IR_LE, x, y);
  return ir_ternary(ir, IR_SELECT, on_tie, at_most, ir_binary(ir, IR_LT, x, y));
}

static Values as_boolean(Evaluator *ev, Values results) {
  return one_value(ev, boolean_value(ev, truth_of(ev, value_at(ev, results, 0))));
}

static Values cannot_order(Evaluator *ev, Values operands, const void *data) {
  Value *a = operands.items[0], *b = operands.items[1];
  if (is_string(a) && is_string(b)) {
    return one_value(ev, boolean_value(ev, text_precedes(ev, a, b, *(const IrOp *)data == IR_LE)));
  }
  const char *first = type_name(a), *second = type_name(b);
  fault_about(ev, a->kind == VALUE_MISSING ? a : b,
              strcmp(first, second) == 0
                  ? job_format(ev->job, "attempt to compare two %s values", first)
                  : job_format(ev->job, "attempt to compare %s with %s", first, second));
  return (Values){0};
}

static Values cannot_order_swapped(Evaluator *ev, Values operands, const void *data) {
  return cannot_order(ev, (Values){(Value *[]){operands.items[1], operands.items[0]}, 2}, data);
}

// Whether `not (b < a)` stands in for a missing __le depends on how Lua was built.
static Values order_without_le(Evaluator *ev, Values operands, const void *data) {
  Value *a = operands.items[0], *b = operands.items[1];
  if ((!is_table(a) && !is_table(b)) ||
      !ir_is_constant(truth_of(ev, standard_value(ev, "lt_serves_for_le")), true)) {
    return cannot_order(ev, operands, data);
  }
  Values less = call_metamethod(ev, "__lt", (Values){(Value *[]){b, a}, 2}, 2, cannot_order_swapped, data);
  return one_value(ev, boolean_value(ev, ir_unary(&ev->ir, IR_NOT, truth_of(ev, value_at(ev, less, 0)))));
}

static Values order(Evaluator *ev, Values operands, const void *data) {
  IrOp op = *(const IrOp *)data;
  if (is_number(operands.items[0]) && is_number(operands.items[1])) {
    return one_value(ev, boolean_value(ev, compare_numbers(ev, op, operands.items[0], operands.items[1])));
  }
  return as_boolean(ev, call_metamethod(ev, op == IR_LT ? "__lt" : "__le", operands, 2,
                                        op == IR_LT ? cannot_order : order_without_le, data));
}

Value *less_than(Evaluator *ev, Value *a, Value *b, bool or_equal) {
  return value_at(ev, dispatch(ev, (Values){(Value *[]){a, b}, 2}, order, &(IrOp){or_equal ? IR_LE : IR_LT}),
                  0);
}

static bool is_made_here(const Value *value) {
  return is_object(value) || is_stored(value);
}

// Of two tables, two functions or two userdata.
static IrValue *same_object(Evaluator *ev, const Value *a, const Value *b) {
  if (is_reference(a) || is_reference(b)) {
    return same_origin(ev, a, b);
  }
  if (is_made_here(a) || is_made_here(b)) {
    a = settled(current_heap(ev), a);
    b = settled(current_heap(ev), b);
    bool are_stored = is_stored(a) && same_class(a, b);
    IrValue *is_same = are_stored ? ir_binary(&ev->ir, IR_EQ, a->parts[0], b->parts[0])
                                  : ir_boolean(&ev->ir, same_class(a, b));
    return ir_is_constant(is_same, true) ? is_same
                                         : ir_binary(&ev->ir, IR_OR, is_same, same_origin(ev, a, b));
  }
  if (a->kind == VALUE_ARRAY && b->kind == VALUE_ARRAY && a->level + b->level == 0) {
    Capture *x = ((const ArrayInfo *)a->identity)->capture, *y = ((const ArrayInfo *)b->identity)->capture;
    return ir_boolean(&ev->ir, x && y ? same_captured(ev, x, y) : a->identity == b->identity);
  }
  if (a->kind == VALUE_ARRAY || a->kind == VALUE_SHAPE || b->kind == VALUE_ARRAY || b->kind == VALUE_SHAPE) {
    refuse(ev, "a test of whether two rows or shapes are the same object: compare their indices");
  }
  return captured_same(ev, a, b);
}

IrValue *raw_equals(Evaluator *ev, const Value *a, const Value *b) {
  if (is_string(a) && is_string(b)) {
    return text_equals(ev, a, b);
  }
  if (is_number(a) && is_number(b)) {
    return compare_numbers(ev, IR_EQ, a, b);
  }
  if (a->kind == VALUE_BOOLEAN && b->kind == VALUE_BOOLEAN) {
    return ir_binary(&ev->ir, IR_EQ, a->parts[0], b->parts[0]);
  }
  if (a->kind >= VALUE_CLOSURE && b->kind >= VALUE_CLOSURE && strcmp(type_name(a), type_name(b)) == 0) {
    return same_object(ev, a, b);
  }
  return ir_boolean(&ev->ir, is_nil(a) ? is_nil(b) : same_class(a, b));
}

static Value *equals_other(Evaluator *ev, Value *value, void *data) {
  Value *other = data;
  return boolean_value(ev, other->kind == VALUE_UNION ? truth_of(ev, equals(ev, other, value))
                                                      : raw_equals(ev, value, other));
}

static bool may_have_eq(const Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    const Value *member = alternative(value, i);
    if (is_table(member) || (is_captured(member, SEEN_OTHER) && strcmp(type_name(member), "userdata") == 0)) {
      return true;
    }
  }
  return false;
}

static Values are_different(Evaluator *ev, Values operands, const void *data) {
  (void)operands;
  (void)data;
  return one_value(ev, boolean_value(ev, ir_boolean(&ev->ir, false)));
}

static Values equals_by_metamethod(Evaluator *ev, Values operands, const void *data) {
  Value *a = operands.items[0], *b = operands.items[1], *is_same = boolean_value(ev, raw_equals(ev, a, b));
  if (!may_have_eq(a) || strcmp(type_name(a), type_name(b)) != 0) {
    return one_value(ev, is_same);
  }
  Edge *outcomes = NULL;
  IrBlock *different = ir_branch(&ev->ir, is_same->parts[0]);
  leave_to(ev, &outcomes, one_value(ev, boolean_value(ev, ir_boolean(&ev->ir, true))));
  ev->ir.block = different;
  if (different) {
    leave_to(ev, &outcomes, as_boolean(ev, call_metamethod(ev, "__eq", operands, 2, are_different, data)));
  }
  return merge(ev, outcomes, NULL);
}

// The result keeps a union's tag, so that a branch on it narrows that union.
Value *equals(Evaluator *ev, Value *a, Value *b) {
  if ((may_have_eq(a) && may_have_eq(b)) || equality_reads_text(a, b)) {
    return value_at(ev, dispatch(ev, (Values){(Value *[]){a, b}, 2}, equals_by_metamethod, NULL), 0);
  }
  bool first_leads = a->kind == VALUE_UNION;
  return map_alternatives(ev, first_leads ? a : b, equals_other, first_leads ? b : a);
}
