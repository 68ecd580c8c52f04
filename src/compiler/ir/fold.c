// What each operation means, as host code, and the identities that hold for every value.
#include "compiler/ir/ir.h"
#include "compiler/mathematics.h"

#include <math.h>
#include <string.h>

static int64_t shift_left(int64_t value, int64_t count) {
  if (count <= -64 || count >= 64) {
    return 0;
  }
  return (int64_t)(count >= 0 ? (uint64_t)value << count : (uint64_t)value >> -count);
}

static int64_t excess(int64_t value, double rounded) {
  return (int64_t)((uint64_t)value - (rounded >= 0x1p63 ? UINT64_C(1) << 63 : (uint64_t)(int64_t)rounded));
}

static int64_t divide(IrOp op, int64_t a, int64_t b) {
  bool wants_quotient = op == IR_FLOOR_DIV || op == IR_QUOTIENT;
  if (b == 0 || b == -1) {
    return wants_quotient ? (int64_t)(0 - (uint64_t)a) : 0;
  }
  bool rounds_down = op != IR_FMOD && a % b != 0 && (a ^ b) < 0;
  return wants_quotient ? a / b - rounds_down : a % b + (rounds_down ? b : 0);
}

static int64_t compute_integer(IrOp op, int64_t a, int64_t b) {
  switch (op) {
  case IR_ADD:
  case IR_ADVANCE:
    return (int64_t)((uint64_t)a + (uint64_t)b);
  case IR_SUB:
    return (int64_t)((uint64_t)a - (uint64_t)b);
  case IR_MUL:
    return (int64_t)((uint64_t)a * (uint64_t)b);
  case IR_NEG:
    return (int64_t)(0 - (uint64_t)a);
  case IR_ABS:
    return a < 0 ? (int64_t)(0 - (uint64_t)a) : a;
  case IR_AND:
    return a & b;
  case IR_OR:
    return a | b;
  case IR_XOR:
    return a ^ b;
  case IR_NOT:
    return !a;
  case IR_SHIFT:
  case IR_SHL:
    return shift_left(a, b);
  case IR_SHR:
    return shift_left(a, -b);
  case IR_EQ:
    return a == b;
  case IR_LT:
    return a < b;
  case IR_LE:
    return a <= b;
  case IR_BELOW:
    return (uint64_t)a < (uint64_t)b;
  case IR_UNSIGNED_MOD:
    return b ? (int64_t)((uint64_t)a % (uint64_t)b) : 0;
  case IR_POPCOUNT:
    return count_ones(a);
  case IR_CLZ:
    return leading_zeros(a);
  case IR_MULHI:
    return high_product(a, b);
  case IR_EXCESS_F32:
    return excess(a, (float)a);
  case IR_EXCESS_F64:
    return excess(a, (double)a);
  default:
    return divide(op, a, b);
  }
}

static double floor_modulo(double a, double b) {
  double remainder = fmod(a, b);
  return (remainder > 0 ? b < 0 : remainder < 0 && b > 0) ? remainder + b : remainder;
}

// A double holds enough digits that rounding these results to f32 gives the f32 operation's.
static double compute_float(IrOp op, const Scalar *operands) {
  static double (*const unary[])(double) = {
      [IR_ABS] = fabs,         [IR_FLOOR] = floor, [IR_CEIL] = ceil,
      [IR_TRUNC] = trunc,      [IR_SQRT] = sqrt,   [IR_EXP] = exp,
      [IR_LOG] = log,          [IR_LOG2] = log2,   [IR_LOG10] = log10,
      [IR_SIN] = sin,          [IR_COS] = cos,     [IR_TAN] = tan,
      [IR_ASIN] = asin,        [IR_ACOS] = acos,   [IR_SINH] = sinh,
      [IR_COSH] = cosh,        [IR_TANH] = tanh,   [IR_RSQRT] = reciprocal_root,
      [IR_CBRT] = cube_root,   [IR_ERF] = erf,     [IR_ERFC] = erfc,
      [IR_LGAMMA] = log_gamma, [IR_EXPM1] = expm1, [IR_LOG1P] = log1p};
  double a = operands[0].real, b = operands[1].real;
  switch (op) {
  case IR_ADD:
    return a + b;
  case IR_SUB:
    return a - b;
  case IR_MUL:
    return a * b;
  case IR_DIV:
    return a / b;
  case IR_NEG:
    return -a;
  case IR_FLOOR_MOD:
    return floor_modulo(a, b);
  case IR_FMOD:
    return fmod(a, b);
  case IR_ATAN2:
    return atan2(a, b);
  case IR_HYPOT:
    return hypot(a, b);
  case IR_POW:
    return pow(a, b);
  case IR_FMA:
    return fma(a, b, operands[2].real);
  case IR_LDEXP:
    return ldexp(a, (int)operands[1].integer);
  case IR_TO_F32:
  case IR_TO_F64:
    return a;
  default:
    return unary[op](a);
  }
}

static int64_t inspect_float(IrOp op, IrType type, const Scalar *operands) {
  double a = operands[0].real, b = operands[1].real;
  switch (op) {
  case IR_EQ:
    return a == b;
  case IR_LT:
    return a < b;
  case IR_LE:
    return a <= b;
  case IR_TO_INT:
    return a >= -0x1p63 && a < 0x1p63 ? (int64_t)a : 0;
  case IR_EXPONENT: {
    int exponent = 0;
    (void)frexp(a, &exponent);
    return isfinite(a) ? exponent : 0;
  }
  default: {
    uint32_t bits;
    memcpy(&bits, &(float){(float)a}, sizeof bits);
    return type == IR_F32 ? bits : operands[0].integer;
  }
  }
}

static double make_float(IrOp op, Scalar operand) {
  float single;
  memcpy(&single, &(uint32_t){(uint32_t)operand.integer}, sizeof single);
  switch (op) {
  case IR_TO_F32:
    return (float)operand.integer;
  case IR_TO_F64:
    return (double)operand.integer;
  case IR_BITS_F32:
    return single;
  default:
    return operand.real;
  }
}

Scalar ir_compute(IrOp op, IrType type, IrType operand_type, const Scalar *operands) {
  if (op == IR_SELECT) {
    return operands[operands[0].integer ? 1 : 2];
  }
  if (!ir_is_float(type)) {
    return (Scalar){.integer = ir_is_float(operand_type)
                                   ? inspect_float(op, operand_type, operands)
                                   : compute_integer(op, operands[0].integer, operands[1].integer)};
  }
  if (op == IR_FMA && type == IR_F32) { // a double would round it twice
    return (Scalar){.real = fmaf((float)operands[0].real, (float)operands[1].real, (float)operands[2].real)};
  }
  double real = ir_is_float(operand_type) ? compute_float(op, operands) : make_float(op, operands[0]);
  return (Scalar){.real = type == IR_F32 ? (double)(float)real : real};
}

static IrValue *integer(IrModule *module, int64_t value) {
  return ir_constant(module, IR_INT, (Scalar){.integer = value});
}

// Keeps at most one constant term, so that the 1 in `a[i + 1]` meets the 1 that indexing takes off.
static IrValue *fold_sum(IrModule *module, IrValue *value) {
  IrValue **operands = value->operands;
  if (value->op == IR_SUB) {
    value->op = IR_ADD;
    value->cannot_wrap &= !ir_is_constant(operands[1], INT64_MIN);
    operands[1] = integer(module, compute_integer(IR_NEG, operands[1]->constant.integer, 0));
  }
  const IrValue *inner = operands[0];
  if (inner->op == IR_ADD && inner->operands[1]->op == IR_CONSTANT) {
    int64_t sum =
        compute_integer(IR_ADD, inner->operands[1]->constant.integer, operands[1]->constant.integer);
    operands[0] = inner->operands[0];
    operands[1] = integer(module, sum);
    value->cannot_wrap = false;
  }
  return ir_is_constant(operands[1], 0) ? operands[0] : value;
}

static IrValue *fold_shift(IrModule *module, IrValue *value) {
  int64_t count = value->operands[1]->constant.integer;
  if (count <= -64 || count >= 64) {
    return integer(module, 0);
  }
  value->op = count >= 0 ? IR_SHL : IR_SHR;
  value->operands[1] = integer(module, count >= 0 ? count : -count);
  return count == 0 ? value->operands[0] : value;
}

// An integer or boolean operation whose second operand is constant.
static IrValue *fold_with_constant(IrModule *module, IrValue *value) {
  IrValue *a = value->operands[0], *b = value->operands[1];
  int64_t constant = b->constant.integer, ones = value->type == IR_BOOL ? 1 : -1;
  switch (value->op) {
  case IR_ADD:
  case IR_SUB:
    return fold_sum(module, value);
  case IR_MUL:
    return constant == 0 ? b : constant == 1 ? a : value;
  case IR_AND:
    return constant == 0 ? b : constant == ones ? a : value;
  case IR_OR:
    return constant == 0 ? a : constant == ones ? b : value;
  case IR_SHIFT:
    return fold_shift(module, value);
  case IR_FLOOR_MOD:
    if (constant > 0 && (constant & (constant - 1)) == 0) {
      value->op = IR_AND;
      value->operands[1] = integer(module, constant - 1);
    }
    return value;
  default:
    return value;
  }
}

static IrValue *fold_select(IrValue *value) {
  IrValue **operands = value->operands;
  if (operands[0]->op == IR_CONSTANT) {
    return operands[operands[0]->constant.integer ? 1 : 2];
  }
  if (value->type == IR_BOOL && ir_is_constant(operands[1], true) && ir_is_constant(operands[2], false)) {
    return operands[0];
  }
  if (value->type == IR_BOOL && ir_is_constant(operands[1], false) && ir_is_constant(operands[2], true)) {
    value->op = IR_NOT;
    value->operand_count = 1;
    return operands[0]->op == IR_NOT ? operands[0]->operands[0] : value;
  }
  return ir_same(operands[1], operands[2]) ? operands[1] : value;
}

static IrValue *fold_constants(IrModule *module, IrValue *value) {
  Scalar constants[3] = {{0}};
  for (int i = 0; i < value->operand_count; i++) {
    if (value->operands[i]->op != IR_CONSTANT && value->operands[i]->op != IR_UNDEFINED) {
      return NULL;
    }
    constants[i] = value->operands[i]->constant;
  }
  return ir_constant(module, value->type,
                     ir_compute(value->op, value->type, value->operands[0]->type, constants));
}

IrValue *ir_fold(IrModule *module, IrValue *value) {
  if (!(ir_ops[value->op].flags & IR_ON_HOST)) {
    return value;
  }
  IrValue *constant = fold_constants(module, value), **operands = value->operands;
  if (constant) {
    return constant;
  }
  IrOp op = value->op;
  if (op == IR_SELECT) {
    return fold_select(value);
  }
  if (op == IR_NOT && operands[0]->op == IR_NOT) {
    return operands[0]->operands[0];
  }
  if ((op == IR_TO_F32 || op == IR_TO_F64) && operands[0]->type == value->type) {
    return operands[0];
  }
  if (value->operand_count != 2 || ir_is_float(value->type)) {
    return value;
  }
  // A test for NaN, on what cannot be one: the vendors' compilers warn of it.
  if (op == IR_EQ && operands[0] == operands[1] && !ir_is_float(operands[0]->type)) {
    return ir_constant(module, IR_BOOL, (Scalar){.integer = 1});
  }
  if ((op == IR_ADD || op == IR_MUL || op == IR_AND || op == IR_OR) && operands[0]->op == IR_CONSTANT) {
    IrValue *first = operands[0];
    operands[0] = operands[1];
    operands[1] = first;
  }
  return operands[1]->op == IR_CONSTANT ? fold_with_constant(module, value) : value;
}
