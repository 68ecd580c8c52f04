// Turning a Lua value into an array's element.
#include "compiler/front/arrays/array.h"
#include "compiler/front/control/control.h"
#include "compiler/front/values/merge.h"

#include <math.h>

static IrValue *is_infinite(IrBuilder *ir, IrValue *real) {
  return ir_binary(ir, IR_EQ, ir_unary(ir, IR_ABS, real), ir_float(ir, real->type, INFINITY));
}

// Floats round to f32 but may not overflow it; integers must be held exactly.
static IrValue *to_float_element(Evaluator *ev, const Value *number, IrType type, IrValue **holds) {
  IrBuilder *ir = &ev->ir;
  IrValue *part = number->parts[0], *element = ir_to_float(ir, type, part);
  if (part->type == IR_INT) {
    IrValue *excess = ir_unary(ir, type == IR_F32 ? IR_EXCESS_F32 : IR_EXCESS_F64, part);
    *holds = ir_binary(ir, IR_EQ, excess, ir_integer(ir, 0));
  } else if (part->type == IR_F64 && type == IR_F32) {
    IrValue *was_infinite = is_infinite(ir, part);
    *holds = ir_binary(ir, IR_EQ, was_infinite, is_infinite(ir, element));
  }
  return element;
}

static IrValue *to_integer_element(Evaluator *ev, const Value *number, Dtype dtype, IrValue **holds) {
  IrBuilder *ir = &ev->ir;
  IrValue *element = integer_part(ev, number, holds);
  if (dtype != DTYPE_I64) {
    *holds =
        ir_binary(ir, IR_AND, *holds, ir_binary(ir, IR_LE, ir_integer(ir, dtype_info[dtype].min), element));
    *holds =
        ir_binary(ir, IR_AND, *holds, ir_binary(ir, IR_LE, element, ir_integer(ir, dtype_info[dtype].max)));
  }
  return element;
}

typedef struct {
  Dtype dtype;
  const char *name;
} Destination;

static Values convert(Evaluator *ev, Values operands, const void *data) {
  const Destination *destination = data;
  Dtype dtype = destination->dtype;
  const Value *value = operands.items[0];
  const char *text = job_format(ev->job, "%s%s%s" CANNOT_HOLD, destination->name ? destination->name : "",
                                destination->name ? ": " : "", dtype_info[dtype].name);
  if (!is_number(value)) {
    if (value->kind != VALUE_BOOLEAN || dtype != DTYPE_BOOL) {
      fault_about(ev, value,
                  job_format(ev->job, "%sa %s value", text, is_nil(value) ? "nil" : type_name(value)));
    }
    return operands;
  }
  IrValue *holds = ir_boolean(&ev->ir, dtype != DTYPE_BOOL);
  IrValue *element = dtype_is_float(dtype)     ? to_float_element(ev, value, ir_type_of(dtype), &holds)
                     : dtype_is_integer(dtype) ? to_integer_element(ev, value, dtype, &holds)
                                               : holds;
  fault_with_number(ev, holds, text, value);
  return one_value(ev, element_value(ev, element));
}

IrValue *to_element(Evaluator *ev, Value *value, Dtype dtype) {
  return to_field(ev, value, dtype, NULL);
}

IrValue *to_field(Evaluator *ev, Value *value, Dtype dtype, const char *name) {
  Values converted = dispatch(ev, (Values){&value, 1}, convert, &(Destination){dtype, name});
  return ev->ir.block ? converted.items[0]->parts[0] : ir_undefined(&ev->ir, ir_type_of(dtype));
}

Dtype natural_dtype(const Value *value) {
  bool has_integer = has_class(value, &(Value){VALUE_INTEGER});
  int booleans = 0, floats = 0;
  Precision precision = PRECISION_PLAIN;
  for (int i = 0; i < alternative_count(value); i++) {
    const Value *member = alternative(value, i);
    if (member->kind == VALUE_BOOLEAN) {
      booleans++;
    } else if (!is_number(member)) {
      return DTYPE_NONE;
    } else if (member->kind == VALUE_FLOAT && !(member->overflowed && has_integer)) {
      floats++;
      precision = member->precision > precision ? member->precision : precision;
    }
  }
  if (booleans > 0) {
    return booleans == alternative_count(value) ? DTYPE_BOOL : DTYPE_NONE;
  }
  return floats == 0 ? DTYPE_I64 : precision == PRECISION_F32 ? DTYPE_F32 : DTYPE_F64;
}
