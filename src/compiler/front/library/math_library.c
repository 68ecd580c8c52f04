// The `math` library, following lmathlib.c, and what `gpu` adds to it, following binding/calls/mathematics.c.
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/merge.h"
#include "compiler/front/values/operators.h"

#include <string.h>

#define PI 3.141592653589793238462643383279502884

static Values one_float(Evaluator *ev, Precision precision, IrValue *part) {
  return one_value(ev, float_value(ev, precision, part));
}

// The first argument as a float, at the precision that it has or, being an integer, takes.
static IrValue *float_argument(Evaluator *ev, const Builtin *builtin, Values arguments,
                               Precision *precision) {
  const Value *x = number_argument(ev, builtin, arguments, 0);
  *precision = x ? common_precision(ev, x, x) : plain_precision(ev);
  return x ? float_part(ev, x, *precision) : ir_undefined(&ev->ir, precision_type(*precision));
}

// The first two arguments as floats of one precision.
static Precision float_pair(Evaluator *ev, const Builtin *builtin, Values arguments, IrValue *pair[2]) {
  const Value *x = number_argument(ev, builtin, arguments, 0);
  const Value *y = x ? number_argument(ev, builtin, arguments, 1) : NULL;
  Precision precision = y ? common_precision(ev, x, y) : plain_precision(ev);
  for (int i = 0; i < 2; i++) {
    pair[i] = y ? float_part(ev, i ? y : x, precision) : ir_undefined(&ev->ir, precision_type(precision));
  }
  return precision;
}

static bool is_integer_at(Values arguments, int index) {
  return index < arguments.count && arguments.items[index]->kind == VALUE_INTEGER;
}

static bool has_argument(Values arguments, int index) {
  return index < arguments.count && !is_nil(arguments.items[index]);
}

static Values unary(Evaluator *ev, Values arguments, const void *builtin) {
  Precision precision;
  IrValue *x = float_argument(ev, builtin, arguments, &precision);
  return one_float(ev, precision, ir_unary(&ev->ir, ((const Builtin *)builtin)->detail, x));
}

static Values binary(Evaluator *ev, Values arguments, const void *builtin) {
  IrValue *pair[2];
  Precision precision = float_pair(ev, builtin, arguments, pair);
  return one_float(ev, precision, ir_binary(&ev->ir, ((const Builtin *)builtin)->detail, pair[0], pair[1]));
}

static Values absolute(Evaluator *ev, Values arguments, const void *builtin) {
  if (is_integer_at(arguments, 0)) {
    return one_value(ev, integer_value(ev, ir_unary(&ev->ir, IR_ABS, arguments.items[0]->parts[0])));
  }
  return unary(ev, arguments, builtin);
}

// A whole float as an integer, or as it is if it does not fit one.
static Value *whole_number(Evaluator *ev, Precision precision, IrValue *whole) {
  Value *overflowed = value_new(ev, (Value){VALUE_FLOAT, precision, .overflowed = true, .parts = {whole}});
  Value *integer = integer_value(ev, ir_unary(&ev->ir, IR_TO_INT, whole));
  return either(ev, fits_integer(ev, whole), integer, overflowed);
}

static Values round_to_integer(Evaluator *ev, Values arguments, const void *builtin) {
  if (is_integer_at(arguments, 0)) {
    return (Values){arguments.items, 1};
  }
  const Value *whole = unary(ev, arguments, builtin).items[0];
  return one_value(ev, whole_number(ev, whole->precision, whole->parts[0]));
}

static Values split_fraction(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Values results = values_new(ev, 2);
  if (is_integer_at(arguments, 0)) {
    results.items[0] = arguments.items[0];
    results.items[1] = plain_float(ev, ir_float(ir, IR_F64, 0));
    return results;
  }
  Precision precision;
  IrValue *x = float_argument(ev, builtin, arguments, &precision), *whole = ir_unary(ir, IR_TRUNC, x);
  IrValue *is_whole = ir_binary(ir, IR_EQ, x, whole), *fraction = ir_binary(ir, IR_SUB, x, whole);
  results.items[0] = whole_number(ev, precision, whole);
  results.items[1] =
      float_value(ev, precision, ir_ternary(ir, IR_SELECT, is_whole, ir_float(ir, x->type, 0), fraction));
  return results;
}

static Values truncated_modulo(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  if (!is_integer_at(arguments, 0) || !is_integer_at(arguments, 1)) {
    return binary(ev, arguments, builtin);
  }
  IrValue *a = arguments.items[0]->parts[0], *b = arguments.items[1]->parts[0];
  fault(ev, ir_unary(ir, IR_NOT, ir_binary(ir, IR_EQ, b, ir_integer(ir, 0))),
        bad_argument(ev, builtin, 1, "zero"));
  return one_value(ev, integer_value(ev, ir_binary(ir, IR_FMOD, a, b)));
}

static Values arc_tangent(Evaluator *ev, Values arguments, const void *builtin) {
  if (arguments.count == 0 || has_argument(arguments, 1)) {
    return binary(ev, arguments, builtin);
  }
  return binary(ev, (Values){(Value *[]){arguments.items[0], integer_constant(ev, 1)}, 2}, builtin);
}

static Values logarithm(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  if (!has_argument(arguments, 1)) {
    return unary(ev, arguments, builtin);
  }
  IrValue *pair[2];
  Precision precision = float_pair(ev, builtin, arguments, pair);
  Edge *outcomes = NULL;
  for (int base = 2; base <= 10; base += 8) {
    IrBlock *other = ir_branch(ir, ir_binary(ir, IR_EQ, pair[1], ir_float(ir, pair[1]->type, base)));
    leave_to(ev, &outcomes, one_float(ev, precision, ir_unary(ir, base == 2 ? IR_LOG2 : IR_LOG10, pair[0])));
    ir->block = other;
  }
  IrValue *numerator = ir_unary(ir, IR_LOG, pair[0]);
  leave_to(ev, &outcomes,
           one_float(ev, precision, ir_binary(ir, IR_DIV, numerator, ir_unary(ir, IR_LOG, pair[1]))));
  return merge(ev, outcomes, NULL);
}

static Values convert_angle(Evaluator *ev, Values arguments, const void *builtin) {
  Precision precision;
  IrValue *x = float_argument(ev, builtin, arguments, &precision);
  double factor = ((const Builtin *)builtin)->detail ? 180.0 / PI : PI / 180.0;
  return one_float(ev, precision, ir_binary(&ev->ir, IR_MUL, x, ir_float(&ev->ir, x->type, factor)));
}

// The better of the best so far and the next; the first of equals is kept.
static Values better(Evaluator *ev, Values pair, const void *builtin) {
  Value *best = pair.items[0], *next = pair.items[1];
  if (next->kind == VALUE_ABSENT) {
    return one_value(ev, best);
  }
  bool is_maximum = ((const Builtin *)builtin)->detail;
  Value *wins = less_than(ev, is_maximum ? best : next, is_maximum ? next : best, false);
  return one_value(ev, either(ev, truth_of(ev, wins), next, best));
}

static Values extreme(Evaluator *ev, Values arguments, const void *builtin) {
  Value *best = any_argument(ev, builtin, arguments, 0);
  for (int i = 1; best && i < arguments.count; i++) {
    best = value_at(ev, dispatch(ev, (Values){(Value *[]){best, arguments.items[i]}, 2}, better, builtin), 0);
    best = unify(ev, best);
  }
  return best ? one_value(ev, best) : (Values){0};
}

static Values exact_integer(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (!is_number(operands.items[0])) {
    return one_value(ev, nil_value(ev));
  }
  IrValue *is_exact, *integer = integer_part(ev, operands.items[0], &is_exact);
  return one_value(ev, either(ev, is_exact, integer_value(ev, integer), nil_value(ev)));
}

static Values to_integer(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  return value ? dispatch(ev, one_value(ev, numeral_value(ev, value)), exact_integer, NULL) : (Values){0};
}

static Value *name_of_number_type(Evaluator *ev, Value *value, void *data) {
  (void)data;
  const char *name = value->kind == VALUE_INTEGER ? "integer" : "float";
  return is_number(value) ? string_value(ev, name, strlen(name)) : nil_value(ev);
}

static Values number_type(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  return value ? one_value(ev, map_alternatives(ev, value, name_of_number_type, NULL)) : (Values){0};
}

static Values unsigned_less(Evaluator *ev, Values arguments, const void *builtin) {
  IrValue *a = integer_argument(ev, builtin, arguments, 0), *b = integer_argument(ev, builtin, arguments, 1);
  return one_value(ev, boolean_value(ev, ir_binary(&ev->ir, IR_BELOW, a, b)));
}

static Values scale(Evaluator *ev, Values arguments, const void *builtin) {
  Precision precision;
  IrValue *x = float_argument(ev, builtin, arguments, &precision);
  return one_float(ev, precision,
                   ir_binary(&ev->ir, IR_LDEXP, x, integer_argument(ev, builtin, arguments, 1)));
}

static Values split_exponent(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Precision precision;
  IrValue *x = float_argument(ev, builtin, arguments, &precision), *exponent = ir_unary(ir, IR_EXPONENT, x);
  Values results = values_new(ev, 2);
  results.items[0] = float_value(ev, precision, ir_binary(ir, IR_LDEXP, x, ir_unary(ir, IR_NEG, exponent)));
  results.items[1] = integer_value(ev, exponent);
  return results;
}

// The first three arguments as floats of one precision.
static Precision float_triple(Evaluator *ev, const Builtin *builtin, Values arguments, IrValue *triple[3]) {
  const Value *numbers[3];
  Precision precision = plain_precision(ev);
  for (int i = 0; i < 3; i++) {
    numbers[i] = number_argument(ev, builtin, arguments, i);
    numbers[i] = numbers[i] ? numbers[i] : integer_constant(ev, 0);
    precision = numbers[i]->precision > precision ? numbers[i]->precision : precision;
  }
  for (int i = 0; i < 3; i++) {
    triple[i] = float_part(ev, numbers[i], precision);
  }
  return precision;
}

static Values multiply_add(Evaluator *ev, Values arguments, const void *builtin) {
  IrValue *triple[3];
  Precision precision = float_triple(ev, builtin, arguments, triple);
  return one_float(ev, precision, ir_ternary(&ev->ir, IR_FMA, triple[0], triple[1], triple[2]));
}

static Values clamp(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Value result = {VALUE_INTEGER};
  IrValue *triple[3];
  bool are_whole = true;
  for (int i = 0; i < 3; i++) {
    const Value *number = value_at(ev, arguments, i);
    triple[i] = number->parts[0];
    result.kind = number->kind == VALUE_INTEGER ? result.kind : VALUE_FLOAT;
    are_whole &= number->kind == VALUE_INTEGER || number->overflowed;
  }
  if (result.kind == VALUE_FLOAT) {
    result.precision = float_triple(ev, builtin, arguments, triple);
    result.overflowed = are_whole;
  }
  IrValue *raised =
      ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, triple[0], triple[1]), triple[1], triple[0]);
  result.parts[0] = ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, triple[2], raised), triple[2], raised);
  return one_value(ev, value_new(ev, result));
}

static Values count_bits(Evaluator *ev, Values arguments, const void *builtin) {
  IrValue *bits = integer_argument(ev, builtin, arguments, 0);
  return one_value(ev, integer_value(ev, ir_unary(&ev->ir, ((const Builtin *)builtin)->detail, bits)));
}

static Values count_trailing_zeros(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  IrValue *bits = integer_argument(ev, builtin, arguments, 0), *less = ir_offset(ir, bits, -1);
  IrValue *trailing = ir_binary(ir, IR_AND, less, ir_binary(ir, IR_XOR, bits, ir_integer(ir, -1)));
  return one_value(ev, integer_value(ev, ir_unary(ir, IR_POPCOUNT, trailing)));
}

static Values multiply_high(Evaluator *ev, Values arguments, const void *builtin) {
  IrValue *a = integer_argument(ev, builtin, arguments, 0), *b = integer_argument(ev, builtin, arguments, 1);
  return one_value(ev, integer_value(ev, ir_binary(&ev->ir, IR_MULHI, a, b)));
}

// The layout that the second argument names; plain if there is none. It cannot follow the number's own
// precision, which plain Lua does not know.
static Precision layout_argument(Evaluator *ev, const Builtin *builtin, Values arguments) {
  if (!has_argument(arguments, 1)) {
    return PRECISION_PLAIN;
  }
  const Value *name = arguments.items[1];
  name = is_string(name) ? constant_value(ev, constant_string(ev, name)) : name;
  if (!string_equals(name, "f32") && !string_equals(name, "f64")) {
    fault(ev, NULL, bad_argument(ev, builtin, 1, "\"f32\" or \"f64\" expected"));
  }
  return string_equals(name, "f32") ? PRECISION_F32 : PRECISION_F64;
}

static Values float_bits(Evaluator *ev, Values arguments, const void *builtin) {
  const Value *number = number_argument(ev, builtin, arguments, 0);
  if (!number) {
    return (Values){0};
  }
  IrValue *real = float_part(ev, number, layout_argument(ev, builtin, arguments));
  return one_value(ev, integer_value(ev, ir_unary(&ev->ir, IR_FLOAT_BITS, real)));
}

static Values bits_float(Evaluator *ev, Values arguments, const void *builtin) {
  IrValue *bits = integer_argument(ev, builtin, arguments, 0);
  Precision layout = layout_argument(ev, builtin, arguments);
  IrValue *real = ir_unary(&ev->ir, layout == PRECISION_F32 ? IR_BITS_F32 : IR_BITS_F64, bits);
  return one_value(ev, layout == PRECISION_PLAIN ? plain_float(ev, real) : float_value(ev, layout, real));
}

const Builtin math_library[] = {
    {"math.abs", absolute, IR_ABS},
    {"math.floor", round_to_integer, IR_FLOOR},
    {"math.ceil", round_to_integer, IR_CEIL},
    {"math.modf", split_fraction},
    {"math.fmod", truncated_modulo, IR_FMOD},
    {"math.min", extreme, false, .takes_unions = true},
    {"math.max", extreme, true, .takes_unions = true},
    {"math.tointeger", to_integer},
    {"math.type", number_type, .takes_unions = true},
    {"math.ult", unsigned_less},
    {"math.sqrt", unary, IR_SQRT},
    {"math.exp", unary, IR_EXP},
    {"math.log", logarithm, IR_LOG},
    {"math.sin", unary, IR_SIN},
    {"math.cos", unary, IR_COS},
    {"math.tan", unary, IR_TAN},
    {"math.asin", unary, IR_ASIN},
    {"math.acos", unary, IR_ACOS},
    {"math.atan", arc_tangent, IR_ATAN2},
    {"math.deg", convert_angle, true},
    {"math.rad", convert_angle, false},
    // Lua 5.3's, where the host has them. Its atan2 is atan.
    {"math.pow", binary, IR_POW},
    {"math.log10", unary, IR_LOG10},
    {"math.sinh", unary, IR_SINH},
    {"math.cosh", unary, IR_COSH},
    {"math.tanh", unary, IR_TANH},
    {"math.ldexp", scale},
    {"math.frexp", split_exponent},
    {"gpu.rsqrt", unary, IR_RSQRT},
    {"gpu.cbrt", unary, IR_CBRT},
    {"gpu.erf", unary, IR_ERF},
    {"gpu.erfc", unary, IR_ERFC},
    {"gpu.lgamma", unary, IR_LGAMMA},
    {"gpu.expm1", unary, IR_EXPM1},
    {"gpu.log1p", unary, IR_LOG1P},
    {"gpu.sinh", unary, IR_SINH},
    {"gpu.cosh", unary, IR_COSH},
    {"gpu.tanh", unary, IR_TANH},
    {"gpu.hypot", binary, IR_HYPOT},
    {"gpu.fma", multiply_add},
    {"gpu.clamp", clamp},
    {"gpu.popcount", count_bits, IR_POPCOUNT},
    {"gpu.clz", count_bits, IR_CLZ},
    {"gpu.ctz", count_trailing_zeros},
    {"gpu.mulhi", multiply_high},
    {"gpu.float_bits", float_bits},
    {"gpu.bits_float", bits_float},
    {"gpu.dot", written_in_lua, .takes_unions = true},
    {NULL},
};
