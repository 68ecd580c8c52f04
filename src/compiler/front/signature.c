// From elements to the arguments of the user's function, and from its results to elements.
#include "compiler/front/signature.h"

static IrValue *shape_argument(Evaluator *ev, ArgumentSource source, int read, int axis) {
  Range range = {source == FROM_SHAPE, ev->request->is_small ? SMALL_COUNT : INT64_MAX / 2};
  return add_argument(ev, (Argument){source, read, axis, IR_INT, .range = range});
}

// The element's coordinates in the call's shape, from 0.
static void unravel(Evaluator *ev, IrValue **coordinates) {
  IrValue *rest = ev->element;
  for (int axis = ev->request->rank - 1; axis > 0; axis--) {
    IrValue *extent = shape_argument(ev, FROM_SHAPE, 0, axis);
    coordinates[axis] = ir_binary(&ev->ir, IR_REMAINDER, rest, extent);
    rest = ir_binary(&ev->ir, IR_QUOTIENT, rest, extent);
  }
  coordinates[0] = rest;
}

static Value *broadcast_element(Evaluator *ev, Capture *input, IrValue *const *coordinates) {
  IrBuilder *ir = &ev->ir;
  IrValue *offset = ir_integer(ir, 0);
  for (int axis = 0; axis < ev->request->rank; axis++) {
    IrValue *stride = shape_argument(ev, FROM_STRIDE, input->number, axis);
    offset = ir_binary(ir, IR_ADD, offset, ir_binary(ir, IR_MUL, coordinates[axis], stride));
  }
  ArrayInfo *array = (ArrayInfo *)capture_value(ev, input)->identity;
  return element_value(ev, ir_load(ir, array_memory(ev, array), offset, NULL));
}

Values make_inputs(Evaluator *ev, Routine *routine) {
  const Request *request = ev->request;
  IrBlock *entry = ev->ir.function->blocks.items[0];
  IrValue *coordinates[MAX_RANK] = {NULL};
  Values inputs = values_new(ev, request->input_count + (request->indexed ? request->rank : 0));
  unravel(ev, coordinates);
  for (int i = 0; i < request->input_count; i++) {
    if (request->input_kinds[i] == INPUT_ELEMENT) {
      Dtype dtype = routine->inputs[routine->input_count++] = request->input_dtypes[i];
      inputs.items[i] = element_value(ev, ir_add_parameter(ev->ir.module, entry, ir_type_of(dtype)));
    } else {
      Capture *input = capture_root(ev, i + 1);
      inputs.items[i] = request->input_kinds[i] == INPUT_VALUE ? capture_value(ev, input)
                                                               : broadcast_element(ev, input, coordinates);
    }
  }
  for (int i = request->input_count; i < inputs.count; i++) {
    inputs.items[i] = integer_value(ev, ir_offset(&ev->ir, coordinates[i - request->input_count], 1));
  }
  return inputs;
}

static Dtype requested_dtype(const Request *request, int result) {
  return request->dtype_is_for_all       ? request->dtypes[0]
         : result < request->dtype_count ? request->dtypes[result]
                                         : DTYPE_NONE;
}

static Dtype result_dtype(Evaluator *ev, const Value *value, int result) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (alternative(value, i)->kind > VALUE_FLOAT) {
      refuse(ev, job_format(ev->job, "a function whose result %d is a %s: arrays hold numbers or booleans",
                            result + 1, type_name(alternative(value, i))));
    }
  }
  Dtype dtype = requested_dtype(ev->request, result);
  dtype = dtype == DTYPE_NONE ? natural_dtype(value) : dtype;
  if (dtype == DTYPE_NONE) {
    refuse(ev, job_format(ev->job,
                          "a function whose result %d may be nil, or mixes booleans and numbers: return one "
                          "type on every path, or give the option 'dtype' to make the others faults",
                          result + 1));
  }
  return dtype;
}

void return_results(Evaluator *ev, Routine *routine, Values results) {
  const Request *request = ev->request;
  routine->always_faults = !ev->ir.block;
  if (request->purpose == PURPOSE_MAP) {
    routine->result_count = !routine->always_faults ? results.count
                            : request->dtype_count  ? request->dtype_count
                                                    : 1;
    if (routine->result_count == 0 || routine->result_count > MAX_RESULTS) {
      refuse(ev, results.count ? "a function with more than 24 results"
                               : "a function that returns nothing: use gpu.each to run one for its effects");
    }
    if (request->dtype_count > 0 && !request->dtype_is_for_all &&
        request->dtype_count != routine->result_count) {
      refuse(ev, job_format(ev->job, "a function with %d results for a 'dtype' that lists %d", results.count,
                            request->dtype_count));
    }
  }
  IrValue *elements[MAX_RESULTS];
  ev->ir.position = ev->return_position;
  for (int i = 0; i < routine->result_count; i++) {
    Value *value = routine->always_faults ? integer_constant(ev, 0) : results.items[i];
    routine->results[i] = result_dtype(ev, value, i);
    elements[i] = to_element(ev, value, routine->results[i]);
    LIST_APPEND(ev->job, ev->ir.function->results, elements[i]->type);
  }
  ir_exit(&ev->ir, IR_RETURN, routine->result_count, elements);
}
