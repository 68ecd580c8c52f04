// Where a kernel's thread is. The size of a group is a constant, and that of the grid an argument.
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/threads/threads.h"

typedef enum { LOCAL_ID, GROUP_ID, GLOBAL_ID, LOCAL_SIZE, GROUP_COUNT, GLOBAL_SIZE } Measure;

static IrValue *global_size(Evaluator *ev, int axis) {
  const IrModule *module = ev->ir.module;
  for (int i = 0; i < module->arguments.count; i++) {
    if (module->arguments.items[i].source == FROM_SHAPE && module->arguments.items[i].index == axis) {
      return module->argument_values.items[i];
    }
  }
  Range range = {1, ev->request->is_small ? SMALL_COUNT : MAX_THREAD_COUNT};
  return add_argument(ev, (Argument){FROM_SHAPE, 0, axis, IR_INT, .range = range});
}

// Places are counted from 0.
static IrValue *measure_axis(Evaluator *ev, Measure measure, int axis) {
  IrBuilder *ir = &ev->ir;
  const Request *request = ev->request;
  int threads = request->threads[axis];
  if (axis >= request->rank) {
    return ir_integer(ir, measure >= LOCAL_SIZE);
  }
  switch (measure) {
  case LOCAL_ID:
    return ir_position(ir, (IrOp)(IR_LOCAL_ID + axis), threads);
  case GROUP_ID:
    return ir_position(ir, (IrOp)(IR_GROUP_ID + axis),
                       axis > 0 && request->target.warp_size > 1 ? NVIDIA_MAX_ROWS
                       : request->is_small                       ? SMALL_COUNT / threads + 1
                                                                 : MAX_GROUP_COUNT);
  case GLOBAL_ID: {
    IrValue *start = ir_binary(ir, IR_MUL, measure_axis(ev, GROUP_ID, axis), ir_integer(ir, threads));
    return ir_binary(ir, IR_ADD, start, measure_axis(ev, LOCAL_ID, axis));
  }
  case LOCAL_SIZE:
    return ir_integer(ir, threads);
  case GROUP_COUNT:
    return ir_binary(ir, IR_QUOTIENT, ir_offset(ir, global_size(ev, axis), threads - 1),
                     ir_integer(ir, threads));
  default:
    return global_size(ev, axis);
  }
}

void begin_thread(Evaluator *ev) {
  IrBuilder *ir = &ev->ir;
  const Request *request = ev->request;
  if (request->purpose != PURPOSE_KERNEL || request->is_trusted) {
    return;
  }
  IrValue *is_wanted = ir_boolean(ir, true);
  ev->element = ir_integer(ir, 0);
  for (int axis = request->rank - 1; axis >= 0; axis--) {
    IrValue *place = measure_axis(ev, GLOBAL_ID, axis), *size = global_size(ev, axis);
    is_wanted = ir_binary(ir, IR_AND, is_wanted, ir_binary(ir, IR_LT, place, size));
    ev->element = ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, ev->element, size), place);
  }
  if (request->has_spare_threads) {
    IrBlock *spare = ir_branch(ir, is_wanted), *wanted = ir->block;
    ir->block = spare;
    ir_exit(ir, IR_RETURN, 0, NULL);
    ir->block = wanted;
  }
}

static void require_kernel(Evaluator *ev, const Builtin *builtin) {
  if (ev->request->purpose != PURPOSE_KERNEL) {
    refuse(ev, job_format(ev->job, "%s outside a kernel: make one with gpu.kernel", builtin->name));
  }
}

void require_main_function(Evaluator *ev, const Builtin *builtin) {
  for (Frame *frame = ev->frame; frame; frame = frame->caller) {
    if (frame->outline && frame->function->is_recursive) {
      refuse(ev, job_format(ev->job, "%s in a recursive function: use a loop, or gpu.static for the depth",
                            builtin->name));
    }
    frame->function->must_inline = true;
  }
}

void require_group(Evaluator *ev, const Builtin *builtin) {
  require_kernel(ev, builtin);
  if (ev->request->has_spare_threads) {
    refuse(ev, job_format(ev->job, "%s in a kernel that is launched with 'size': give 'groups' and 'threads'",
                          builtin->name));
  }
  require_main_function(ev, builtin);
}

static Values position(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  require_kernel(ev, builtin);
  Measure measure = (Measure)((const Builtin *)builtin)->detail;
  IrValue *axis = is_nil(value_at(ev, arguments, 0))
                      ? ir_integer(ir, 0)
                      : ir_offset(ir, integer_argument(ev, builtin, arguments, 0), -1);
  fault(ev, ir_binary(ir, IR_BELOW, axis, ir_integer(ir, MAX_DIMENSIONS)),
        bad_argument(ev, builtin, 0, "the dimension must be 1, 2 or 3"));
  IrValue *result = measure_axis(ev, measure, 0);
  for (int other = 1; other < MAX_DIMENSIONS; other++) {
    result = ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_EQ, axis, ir_integer(ir, other)),
                        measure_axis(ev, measure, other), result);
  }
  return one_value(ev, integer_value(ev, ir_offset(ir, result, measure < LOCAL_SIZE)));
}

static Values warp_size(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  (void)builtin;
  return one_value(ev, integer_constant(ev, ev->request->target.warp_size));
}

IrValue *index_in_group(Evaluator *ev) {
  IrBuilder *ir = &ev->ir;
  IrValue *index = ir_integer(ir, 0);
  for (int axis = ev->request->rank - 1; axis >= 0; axis--) {
    index = ir_binary(ir, IR_MUL, index, measure_axis(ev, LOCAL_SIZE, axis));
    index = ir_binary(ir, IR_ADD, index, measure_axis(ev, LOCAL_ID, axis));
  }
  return index;
}

static Values lane(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  IrBuilder *ir = &ev->ir;
  require_kernel(ev, builtin);
  IrValue *index =
      ir_binary(ir, IR_AND, index_in_group(ev), ir_integer(ir, ev->request->target.warp_size - 1));
  return one_value(ev, integer_value(ev, ir_offset(ir, index, 1)));
}

const Builtin position_library[] = {
    {"gpu.local_id", position, LOCAL_ID},
    {"gpu.group_id", position, GROUP_ID},
    {"gpu.global_id", position, GLOBAL_ID},
    {"gpu.local_size", position, LOCAL_SIZE},
    {"gpu.group_count", position, GROUP_COUNT},
    {"gpu.global_size", position, GLOBAL_SIZE},
    {"gpu.warp.size", warp_size},
    {"gpu.warp.lane", lane},
    {NULL},
};
