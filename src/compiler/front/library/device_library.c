// Conversions, and what else `gpu` offers to any device function. See threads.h for kernels.
#include "compiler/front/calls/call.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/values/operators.h"

#include <math.h>
#include <string.h>

enum { MAX_FORMULA_DEPTH = 8 };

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
  const Target *target = &ev->request->target;
  // The module's own functions ask in order to raise errors in plain Lua, which would be refused.
  bool is_lua = target->is_interpreted && !(ev->frame && ev->frame->proto->is_library);
  const char *name = is_lua ? "lua" : target->dialect == DIALECT_CUDA ? "cuda" : "opencl";
  return one_value(ev, string_value(ev, name, strlen(name)));
}

// A captured integer becomes its constant wherever else it is used, as a tile's width is by the loops over
// it.
static IrValue *static_argument(Evaluator *ev, IrValue *part) {
  const Argument *argument = &ev->ir.module->arguments.items[part->index];
  Value *number = element_value(ev, part);
  if (argument->source == FROM_EXTENT) {
    Read extent = {STEP_EXTENT, .index = argument->index};
    number = capture_value(ev, capture_step(ev, ev->captures.items[argument->read], extent, NULL));
  }
  const Value *pinned = pin_number(ev, number);
  if (pinned && part->type == IR_INT) {
    part->op = IR_CONSTANT;
    part->constant = pinned->parts[0]->constant;
    part->range = pinned->parts[0]->range;
  }
  return pinned ? pinned->parts[0] : NULL;
}

static IrValue *static_part(Evaluator *ev, IrValue *part, int depth) {
  if (part->op <= IR_ARGUMENT) {
    return part->op == IR_ARGUMENT ? static_argument(ev, part) : part;
  }
  if (depth == 0 || !(ir_ops[part->op].flags & IR_ON_HOST)) {
    return NULL;
  }
  Scalar operands[3] = {{0}};
  for (int i = 0; i < part->operand_count; i++) {
    const IrValue *operand = static_part(ev, part->operands[i], depth - 1);
    if (!operand) {
      return NULL;
    }
    operands[i] = operand->constant;
  }
  return ir_constant(ev->ir.module, part->type,
                     ir_compute(part->op, part->type, part->operands[0]->type, operands));
}

Value *static_number(Evaluator *ev, Value *value) {
  if (value->kind != VALUE_UNION && !is_number(value)) {
    return NULL;
  }
  IrValue *part = static_part(ev, value->parts[0], MAX_FORMULA_DEPTH);
  for (int i = 0; part && value->kind == VALUE_UNION && i < value->count; i++) {
    if (value->alternatives[i].tag == part->constant.integer) {
      return static_number(ev, alternative(value, i));
    }
  }
  Value constant = *value;
  constant.parts[0] = part;
  return part && is_number(value) ? value_new(ev, constant) : NULL;
}

static Values make_static(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  Value *given = value_at(ev, arguments, 0);
  bool is_constant = given->kind == VALUE_NIL || given->kind == VALUE_STRING ||
                     (given->kind == VALUE_BOOLEAN && given->parts[0]->op == IR_CONSTANT);
  Value *pinned = is_constant ? given : static_number(ev, given);
  if (!pinned) {
    ev->constants_wanted++;
    obstruct(ev, "gpu.static of anything but a constant, a captured number, or arithmetic on those");
    return (Values){0};
  }
  if (ev->frame) {
    ev->frame->function->needs_constants = true;
  }
  return one_value(ev, pinned);
}

// Whether the integer is known now. If not, a short loop may be unrolled so that it is.
static Values is_constant(Evaluator *ev, Values arguments, const void *builtin) {
  bool is_known = integer_argument(ev, builtin, arguments, 0)->op == IR_CONSTANT;
  ev->constants_wanted += !is_known;
  return one_value(ev, boolean_value(ev, ir_boolean(&ev->ir, is_known)));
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

static void refill_steps(Evaluator *ev) {
  if (ev->steps_left) {
    ir_store(&ev->ir, ev->steps_left, ir_integer(&ev->ir, 0), ev->steps);
  }
}

// (i, f, arguments...): the first result of f, called as if that were all that element i does. It faults,
// prints and draws as that element, and has the whole allowance of steps.
static Values as_element(Evaluator *ev, Values arguments, const void *builtin) {
  if (ev->request->purpose != PURPOSE_MAP || arguments.count < 2) {
    refuse(ev, "gpu.as_element without a function, or where captured tables can be written");
  }
  IrValue *own = ev->element, *number = integer_argument(ev, builtin, arguments, 0);
  if (!number) {
    return (Values){0};
  }
  ev->element = ir_offset(&ev->ir, number, -1);
  refill_steps(ev);
  Values results =
      call_value(ev, arguments.items[1], (Values){arguments.items + 2, arguments.count - 2}, NO_ORIGIN);
  ev->element = own;
  refill_steps(ev);
  if (ev->draws) {
    ir_store(&ev->ir, ev->draws, ir_integer(&ev->ir, 0), ir_integer(&ev->ir, 0));
  }
  return ev->ir.block ? one_value(ev, value_at(ev, results, 0)) : results;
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
    {"gpu.is_constant", is_constant},
    {"gpu.as_element", as_element, .takes_unions = true},
    {"gpu.static", make_static, .takes_unions = true},
    {NULL},
};
