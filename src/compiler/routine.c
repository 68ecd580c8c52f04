// From a Lua function to a routine: its inputs, its evaluation, its results, and a compact copy.
#include "compiler/front/evaluator.h"
#include "compiler/ir/clone.h"
#include "compiler/passes/passes.h"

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

static Values make_inputs(Evaluator *ev, Routine *routine) {
  const Request *request = ev->request;
  IrBlock *entry = ev->ir.block;
  IrValue *coordinates[MAX_RANK] = {NULL};
  Values inputs = values_new(ev, request->input_count + (request->indexed ? request->rank : 0));
  ev->element = ir_add_parameter(ev->ir.module, entry, IR_INT);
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

static void return_results(Evaluator *ev, Routine *routine, Values results) {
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

static void evaluate(Evaluator *ev, Routine *routine) {
  IrBuilder *ir = &ev->ir;
  *ir = ir_new_function(ir_new_module(ev->job));
  ev->caller_argument = (int)add_argument(ev, (Argument){FROM_CALLER})->index;
  Value *function = capture_value(ev, capture_root(ev, 0));
  Values inputs = make_inputs(ev, routine);
  if (ev->request->counts_steps) {
    ev->steps_left = private_memory(ev, DTYPE_I64, 1, false);
    ir_store(ir, ev->steps_left, ir_integer(ir, 0),
             add_argument(ev, (Argument){FROM_STEPS, .type = IR_INT, .range = FULL_RANGE}));
  }
  if (ev->lessons.uses_random) {
    ev->seed = add_argument(ev, (Argument){FROM_SEED, .type = IR_INT, .range = FULL_RANGE});
    ev->draws = private_memory(ev, DTYPE_I64, 1, true);
  }
  if (ev->lessons.has_scratch) {
    ev->scratch = allocate(ev, (Object){VALUE_CELL});
  }
  Values results = call_value(ev, function, inputs, NO_ORIGIN);
  resolve_obstacles(ev);
  if (!ev->must_restart) {
    check_scratch_tables(ev);
    return_results(ev, routine, results);
  }
}

static void optimise(IrModule *module, const Request *request, bool recurses) {
  simplify(module);
  hoist_formulas(module);
  simplify(module);
  if (recurses) {
    unwind_recursion(module, request->depth);
    simplify(module);
  }
  if (request->fast) {
    relax_arithmetic(module);
  }
}

static void use_argument(IrModule *module, int index) {
  module->arguments.items[index].is_used = true;
}

// Finds the routine's size, and which of its arguments a call must supply.
static void survey(Routine *routine, IrModule *module) {
  bool can_fault = false;
  for (int f = 0; f < module->functions.count; f++) {
    IrFunction *function = module->functions.items[f];
    ir_analyse_flow(module, function);
    routine->size += ir_function_size(function);
    for (int b = 0; b < function->blocks.count; b++) {
      const IrBlock *block = function->blocks.items[b];
      routine->has_loops |= ir_is_loop_header(block);
      for (int i = 0; i <= block->instructions.count; i++) {
        const IrValue *value = ir_statement(block, i);
        for (int k = 0; k < value->operand_count; k++) {
          if (value->operands[k]->op == IR_ARGUMENT) {
            use_argument(module, (int)value->operands[k]->index);
          }
        }
        can_fault |= value->op == IR_REPORT;
        if (value->op == IR_REPORT && !value->site->position.source) {
          use_argument(module, value->site->caller);
        }
      }
    }
  }
  for (int a = module->arguments.count - 1; a >= 0; a--) {
    const Argument *argument = &module->arguments.items[a];
    for (int k = 0; argument->is_used && argument->source == FROM_FORMULA && k < 3; k++) {
      use_argument(module, argument->operands[k]);
    }
    routine->memory_count += argument->is_used && argument->type == IR_MEMORY;
  }
  if (routine->always_faults && !can_fault) {
    job_fail(module->job, (Position){0}, "cannot compile a function that never returns");
  }
}

static const char *copy_bytes(Job *job, const char *bytes, size_t length) {
  Text copy = {0};
  text_append(job, &copy, bytes ? bytes : "", length);
  return bytes ? copy.bytes : NULL;
}

// Copies what later calls need out of the job, leaving behind all that was tried and abandoned.
static Routine *keep(const Evaluator *ev, const Routine *draft) {
  Job *job = ev->job;
  const IrModule *scratch = ev->ir.module;
  job_begin_result(job);
  Routine *routine = job_copy(job, draft, sizeof *draft);
  IrModule *module = ir_new_module(job);
  for (int i = 0; i < scratch->arguments.count; i++) {
    ir_add_argument(module, scratch->arguments.items[i]);
  }
  clone_function(cloner_new(scratch, module, 0), scratch->functions.items[0]);
  survey(routine, module);
  routine->has_loops &= ev->has_user_loops;
  Read *reads = JOB_NEW(job, Read, ev->captures.count);
  for (int i = 0; i < ev->captures.count; i++) {
    reads[i] = ev->captures.items[i]->read;
    reads[i].name = copy_bytes(job, reads[i].name, reads[i].name_length);
    reads[i].seen.text = copy_bytes(job, reads[i].seen.text, reads[i].seen.length);
    reads[i].seen.object = NULL;
  }
  module->job = NULL;
  routine->holders = 1;
  routine->module = module;
  routine->reads = reads;
  routine->read_count = ev->captures.count;
  routine->arguments = module->arguments.items;
  routine->argument_count = module->arguments.count;
  routine->arena = job_take_result(job);
  return routine;
}

static Routine *specialise(Job *job, Host *host, const Request *request) {
  Evaluator ev = {.must_restart = true};
  Routine draft;
  while (ev.must_restart) {
    ev = (Evaluator){job, host, request, .lessons = ev.lessons, .effort = ev.effort};
    draft = (Routine){0};
    evaluate(&ev, &draft);
  }
  optimise(ev.ir.module, request, ev.lessons.recursive_functions.count > 0);
  return keep(&ev, &draft);
}

Routine *compile_routine(Job *job, Host *host, const Request *request) {
  if (setjmp(job->escape)) {
    return NULL;
  }
  return specialise(job, host, request);
}

Routine *routine_retain(Routine *routine) {
  routine->holders++;
  return routine;
}

void routine_release(Routine *routine) {
  if (routine && --routine->holders == 0) {
    arena_free(routine->arena);
  }
}

Scalar routine_compute(const Routine *routine, const Argument *formula, const Scalar operands[3]) {
  return ir_compute((IrOp)formula->op, formula->type, routine->arguments[formula->operands[0]].type,
                    operands);
}

void routine_visit_thresholds(const Routine *routine,
                              void (*visit)(void *data, IrType type, int argument, Scalar constant),
                              void *data) {
  for (int f = 0; f < routine->module->functions.count; f++) {
    const IrBlocks *blocks = &routine->module->functions.items[f]->blocks;
    for (int b = 0; b < blocks->count; b++) {
      for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
        const IrValue *value = blocks->items[b]->instructions.items[i];
        for (int k = 0; value->op >= IR_EQ && value->op <= IR_LE && k < 2; k++) {
          const IrValue *side = value->operands[k];
          if (side->type != IR_BOOL && (side->op == IR_CONSTANT || side->op == IR_ARGUMENT)) {
            visit(data, side->type, side->op == IR_ARGUMENT ? (int)side->index : -1, side->constant);
          }
        }
      }
    }
  }
}
