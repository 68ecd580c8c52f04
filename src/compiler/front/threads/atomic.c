// gpu.atomic: each is `a[i] = f(a[i], v)` in one step, with the checks that such a store has.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/staged.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/threads/threads.h"

enum { SUBTRACTS = ATOMIC_KINDS };

static bool is_bitwise(AtomicKind kind) {
  return kind == ATOMIC_AND || kind == ATOMIC_OR || kind == ATOMIC_XOR;
}

// Why there is no such atomic, or NULL.
static const char *objection(Evaluator *ev, AtomicKind kind, const Value *row) {
  ArrayInfo *array = is_table(row) ? NULL : (ArrayInfo *)row->identity;
  if (ev->request->purpose == PURPOSE_MAP && (!array || array->capture)) {
    return "here, where nothing may be written: use gpu.each or gpu.kernel";
  }
  if (!array) {
    stage_table(ev, row);
    return "on a table that is not a captured sequence of numbers: use an array, or gpu.private";
  }
  if (schema_of(ev, array) || dtype_info[array->dtype].size < (int)sizeof(int32_t)) {
    return "on an array that is not of i32, u32, i64, f32 or f64";
  }
  if (row->level + 1 < array->rank) {
    return "on whole rows: give it one row, as in (a[i], j, v)";
  }
  return is_bitwise(kind) && dtype_is_float(array->dtype) ? "on an array of floats" : NULL;
}

// Ends the block and returns NULL unless the value is an array that can take this atomic.
static ArrayInfo *check_array(Evaluator *ev, const Builtin *builtin, const Value *row) {
  if (row->kind != VALUE_ARRAY && !is_table(row)) {
    fault_about(ev, row,
                bad_argument(ev, builtin, 0, job_format(ev->job, "array expected, got %s", type_name(row))));
    return NULL;
  }
  const char *why = objection(ev, (AtomicKind)builtin->detail, row);
  if (why) {
    ev->constants_wanted++;
    obstruct(ev, job_format(ev->job, "%s %s", builtin->name, why));
  }
  return why ? NULL : (ArrayInfo *)row->identity;
}

// An integer element need not hold an operand of `min` or `max` that can never win, such as math.huge.
static IrValue *read_contender(Evaluator *ev, const Value *number, Dtype dtype, bool is_min) {
  IrBuilder *ir = &ev->ir;
  IrValue *part = number->parts[0], *zero = ir_integer(ir, 0);
  IrValue *limit = ir_integer(ir, is_min ? dtype_info[dtype].max : dtype_info[dtype].min), *bound = limit;
  if (number->kind == VALUE_FLOAT) {
    zero = ir_to_float(ir, part->type, zero);
    bound = ir_to_float(ir, part->type, limit);
  }
  IrValue *loses = is_min ? ir_binary(ir, IR_LE, bound, part) : ir_binary(ir, IR_LE, part, bound);
  part = ir_ternary(ir, IR_SELECT, loses, zero, part);
  Value *rest =
      number->kind == VALUE_FLOAT ? float_value(ev, number->precision, part) : integer_value(ev, part);
  IrValue *element = to_element(ev, rest, dtype);
  return ir->block ? ir_ternary(ir, IR_SELECT, loses, limit, element) : element;
}

// A narrow element need not hold what is added to it, only the sum.
static IrValue *read_operand(Evaluator *ev, const Builtin *builtin, Values arguments, int index,
                             const ArrayInfo *array) {
  Value *number = number_argument(ev, builtin, arguments, index);
  if (!number) {
    return ir_undefined(&ev->ir, ir_type_of(array->dtype));
  }
  int kind = builtin->detail;
  if (is_bitwise((AtomicKind)kind)) {
    return integer_argument(ev, builtin, arguments, index);
  }
  widen_staged(ev, array, number);
  if ((kind == ATOMIC_MIN || kind == ATOMIC_MAX) && dtype_is_integer(array->dtype) &&
      (number->kind == VALUE_FLOAT || array->dtype != DTYPE_I64)) {
    return read_contender(ev, number, array->dtype, kind == ATOMIC_MIN);
  }
  if (kind != ATOMIC_ADD && kind != SUBTRACTS) {
    return to_element(ev, number, array->dtype);
  }
  IrValue *is_exact = NULL, *amount = dtype_is_float(array->dtype) ? to_element(ev, number, array->dtype)
                                                                   : integer_part(ev, number, &is_exact);
  if (is_exact) {
    fault_with_number(ev, is_exact, job_format(ev->job, "%s" CANNOT_HOLD, dtype_info[array->dtype].name),
                      number);
  }
  return kind == SUBTRACTS ? ir_unary(&ev->ir, IR_NEG, amount) : amount;
}

static void check_result(Evaluator *ev, AtomicKind kind, Dtype dtype, IrValue *old, IrValue *operand) {
  static const IrOp operations[ATOMIC_KINDS] = {
      [ATOMIC_ADD] = IR_ADD, [ATOMIC_AND] = IR_AND, [ATOMIC_OR] = IR_OR, [ATOMIC_XOR] = IR_XOR};
  if ((kind == ATOMIC_ADD || is_bitwise(kind)) && dtype_is_integer(dtype) && !ev->request->unchecked) {
    to_element(ev, integer_value(ev, ir_binary(&ev->ir, operations[kind], old, operand)), dtype);
  }
}

// (array, index [, value]) or (array, index, expected, value)
static Values atomic(Evaluator *ev, Values arguments, const void *data) {
  const Builtin *builtin = data;
  const Value *row = value_at(ev, arguments, 0);
  ArrayInfo *array = check_array(ev, builtin, row);
  IrValue *key = array ? key_to_write_at(ev, value_at(ev, arguments, 1)) : NULL;
  if (!key) {
    return (Values){0};
  }
  AtomicKind kind = builtin->detail == SUBTRACTS ? ATOMIC_ADD : (AtomicKind)builtin->detail;
  Slot slot = array_slot(ev, row, key);
  require_slot(ev, slot);
  IrValue *operands[] = {written_memory(ev, array), slot.offset, NULL, NULL};
  int count = kind == ATOMIC_CAS ? 4 : 3;
  for (int i = 2; i < count; i++) {
    operands[i] = kind == ATOMIC_LOAD ? ir_constant(ev->ir.module, ir_type_of(array->dtype), (Scalar){0})
                                      : read_operand(ev, builtin, arguments, i, array);
  }
  IrValue *old = ir_new_value(ev->ir.module, IR_ATOMIC, ir_type_of(array->dtype), count, operands);
  old->index = kind;
  ir_append(&ev->ir, old);
  check_result(ev, kind, array->dtype, old, operands[2]);
  return kind == ATOMIC_STORE ? (Values){0} : one_value(ev, element_value(ev, old));
}

static Values fence(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  (void)builtin;
  ir_indexed(&ev->ir, IR_FENCE, IR_VOID, 0, NULL);
  return (Values){0};
}

const Builtin atomic_library[] = {
    {"gpu.atomic.add", atomic, ATOMIC_ADD},
    {"gpu.atomic.sub", atomic, SUBTRACTS},
    {"gpu.atomic.min", atomic, ATOMIC_MIN},
    {"gpu.atomic.max", atomic, ATOMIC_MAX},
    {"gpu.atomic.band", atomic, ATOMIC_AND},
    {"gpu.atomic.bor", atomic, ATOMIC_OR},
    {"gpu.atomic.bxor", atomic, ATOMIC_XOR},
    {"gpu.atomic.exchange", atomic, ATOMIC_EXCHANGE},
    {"gpu.atomic.cas", atomic, ATOMIC_CAS},
    {"gpu.atomic.load", atomic, ATOMIC_LOAD},
    {"gpu.atomic.store", atomic, ATOMIC_STORE},
    {"gpu.fence", fence},
    {NULL},
};
