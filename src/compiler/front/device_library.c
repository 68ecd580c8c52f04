// What `gpu` offers inside a device function.
#include "compiler/front/evaluator.h"

#include <math.h>
#include <string.h>

enum { MAX_THREADS = 1024, MAX_SHARED_COUNT = 1 << 16 };

static Values to_float(Evaluator *ev, Values arguments, const void *builtin) {
  Precision precision = (Precision)((const Builtin *)builtin)->detail;
  const Value *number = number_argument(ev, builtin, arguments, 0);
  return number ? one_value(ev, float_value(ev, precision, float_part(ev, number, precision))) : (Values){0};
}

// The low 64 bits of a float's whole part.
static IrValue *wrap_float(Evaluator *ev, const Builtin *builtin, IrValue *real) {
  IrBuilder *ir = &ev->ir;
  IrValue *is_finite = ir_binary(ir, IR_LT, ir_unary(ir, IR_ABS, real), ir_float(ir, real->type, INFINITY));
  fault(ev, is_finite, bad_argument(ev, builtin, 0, "number has no integer representation"));
  IrValue *modulus = ir_float(ir, real->type, 0x1p64);
  IrValue *turns = ir_unary(ir, IR_FLOOR, ir_binary(ir, IR_MUL, real, ir_float(ir, real->type, 0x1p-64)));
  IrValue *rest = ir_binary(ir, IR_SUB, real, ir_binary(ir, IR_MUL, turns, modulus));
  IrValue *below = ir_binary(ir, IR_SUB, rest, modulus);
  IrValue *wrapped = ir_ternary(ir, IR_SELECT, fits_integer(ev, rest), rest, below);
  return ir_unary(ir, IR_TO_INT, ir_ternary(ir, IR_SELECT, fits_integer(ev, real), real, wrapped));
}

static Values to_wrapped(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Dtype dtype = (Dtype)((const Builtin *)builtin)->detail;
  const Value *number = number_argument(ev, builtin, arguments, 0);
  if (!number) {
    return (Values){0};
  }
  IrValue *integer =
      number->kind == VALUE_FLOAT ? wrap_float(ev, builtin, number->parts[0]) : number->parts[0];
  if (dtype != DTYPE_I64) {
    int64_t min = dtype_info[dtype].min;
    IrValue *biased = ir_offset(ir, integer, -min);
    integer = ir_offset(ir, ir_binary(ir, IR_AND, biased, ir_integer(ir, dtype_info[dtype].max - min)), min);
  }
  return one_value(ev, integer_value(ev, integer));
}

static Values target_name(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  (void)builtin;
  const char *name = ev->request->target.dialect == DIALECT_CUDA ? "cuda" : "opencl";
  return one_value(ev, string_value(ev, name, strlen(name)));
}

static Values make_static(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  Value *pinned = pin_number(ev, value_at(ev, arguments, 0));
  if (!pinned) {
    refuse(ev, "gpu.static of anything but a constant or a captured number");
  }
  if (ev->frame) {
    ev->frame->function->needs_constants = true;
  }
  return one_value(ev, pinned);
}

// What math.random is made from: the seed, the element, and how many draws it has made.
static Values random_bits(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  (void)builtin;
  IrBuilder *ir = &ev->ir;
  IrValue *zero = ir_integer(ir, 0);
  if (!ev->draws) {
    ev->seed = add_argument(ev, (Argument){FROM_SEED, .type = IR_INT, .range = FULL_RANGE});
    ev->draws = element_variable(ev, zero);
  }
  IrValue *count = ir_load(ir, ev->draws, zero, NULL);
  ir_store(ir, ev->draws, zero, ir_offset(ir, count, 1));
  Value *results[] = {integer_value(ev, ev->seed), integer_value(ev, ev->element), integer_value(ev, count)};
  return values_copy(ev, (Values){results, 3});
}

// The rest is for kernels.

static void require_kernel(Evaluator *ev, const Builtin *builtin) {
  if (ev->request->purpose != PURPOSE_KERNEL) {
    refuse(ev, job_format(ev->job, "%s outside a kernel", builtin->name));
  }
}

static Values position(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  require_kernel(ev, builtin);
  IrOp op = (IrOp)((const Builtin *)builtin)->detail;
  IrValue *from_zero = ir_position(&ev->ir, op, op == IR_LOCAL_ID ? MAX_THREADS : INT32_MAX);
  return one_value(ev, integer_value(ev, ir_offset(&ev->ir, from_zero, 1)));
}

static Values barrier(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  require_kernel(ev, builtin);
  ir_indexed(&ev->ir, IR_BARRIER, IR_VOID, 0, NULL);
  return (Values){0};
}

static Values shared(Evaluator *ev, Values arguments, const void *builtin) {
  require_kernel(ev, builtin);
  const Value *name = value_at(ev, arguments, 0), *count = pin_number(ev, value_at(ev, arguments, 1));
  Dtype dtype =
      name->kind == VALUE_STRING ? dtype_named(((const Constant *)name->identity)->text) : DTYPE_NONE;
  if (dtype == DTYPE_NONE || !count || count->kind != VALUE_INTEGER ||
      !range_within(count->parts[0]->range, 1, MAX_SHARED_COUNT)) {
    refuse(ev, "gpu.shared without a dtype and a count from 1 to 65536 that are known at the call");
  }
  ArrayInfo *array = JOB_NEW(ev->job, ArrayInfo, 1);
  IrValue *memory = ir_memory(&ev->ir, IR_SHARED, dtype, count->parts[0]->constant.integer);
  *array = (ArrayInfo){NULL, memory, dtype, 1, {count->parts[0]}};
  return one_value(ev,
                   value_new(ev, (Value){VALUE_ARRAY, .identity = array, .parts = {ir_integer(&ev->ir, 0)}}));
}

static Values warp_size(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  require_kernel(ev, builtin);
  return one_value(ev, integer_constant(ev, ev->request->target.warp_size));
}

// Every lane of the warp must get here together, so the value cannot be a union.
static Values shuffle(Evaluator *ev, Values arguments, const void *builtin) {
  require_kernel(ev, builtin);
  Value value = *value_at(ev, arguments, 0);
  const Value *lane = value_at(ev, arguments, 1);
  if ((!is_number(&value) && value.kind != VALUE_BOOLEAN) || lane->kind != VALUE_INTEGER) {
    refuse(ev, "a shuffle of anything but one type of number or a boolean, from an integer lane");
  }
  if (ev->request->target.warp_size > 1) {
    value.parts[0] = ir_binary(&ev->ir, IR_SHUFFLE, value.parts[0], ir_offset(&ev->ir, lane->parts[0], -1));
  }
  return one_value(ev, value_new(ev, value));
}

const Builtin device_library[] = {
    {"gpu.f32", to_float, PRECISION_F32},
    {"gpu.f64", to_float, PRECISION_F64},
    {"gpu.i64", to_wrapped, DTYPE_I64},
    {"gpu.i32", to_wrapped, DTYPE_I32},
    {"gpu.i16", to_wrapped, DTYPE_I16},
    {"gpu.i8", to_wrapped, DTYPE_I8},
    {"gpu.u32", to_wrapped, DTYPE_U32},
    {"gpu.u16", to_wrapped, DTYPE_U16},
    {"gpu.u8", to_wrapped, DTYPE_U8},
    {"gpu.target", target_name},
    {"gpu.random_bits", random_bits},
    {"gpu.static", make_static},
    {"gpu.local_id", position, IR_LOCAL_ID},
    {"gpu.group_id", position, IR_GROUP_ID},
    {"gpu.barrier", barrier},
    {"gpu.shared", shared},
    {"gpu.warp_size", warp_size},
    {"gpu.shuffle", shuffle, .takes_unions = true},
    {NULL},
};
