// From a Lua function to a routine: passes over it until nothing more is learnt, then a compact copy.
#include "compiler/front/calls/call.h"
#include "compiler/front/calls/signature.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/captured/staged.h"
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"
#include "compiler/front/threads/threads.h"
#include "compiler/ir/clone.h"
#include "compiler/passes/passes.h"

#include <string.h>

enum { MAX_THREAD_BYTES = 480 << 10 };
// In instructions. The vendors' compilers take minutes and gigabytes over more, and cannot be interrupted.
enum { MAX_SIZE = 100000 };

static void evaluate(Evaluator *ev, Routine *routine) {
  IrBuilder *ir = &ev->ir;
  ir->module->functions.count = 0;
  *ir = ir_new_function(ir->module);
  for (int i = 0; i < ev->captures.count; i++) {
    ev->captures.items[i]->import = NULL;
  }
  Value *function = capture_value(ev, capture_root(ev, 0));
  if (ev->request->counts_steps) {
    ev->steps = add_argument(ev, (Argument){FROM_STEPS, .type = IR_INT, .range = FULL_RANGE});
    ev->steps_left = element_variable(ev, ev->steps);
  }
  ev->element = ir_add_parameter(ir->module, ir->block, IR_INT);
  // Code can be taken back from any block but the first, which sets up what is found to be needed.
  IrBlock *body = ir_new_block(ir);
  ir_jump(ir, body, 0, NULL);
  ir->block = body;
  begin_thread(ev);
  begin_captured_state(ev);
  Values results = call_value(ev, function, make_inputs(ev, routine), NO_ORIGIN);
  resolve_obstacles(ev);
  if (!is_outdated(ev)) {
    // Results read captured tables, which must be checked; gpu.each writes them back before it returns.
    if (ev->request->purpose == PURPOSE_MAP) {
      return_results(ev, routine, results);
      resolve_obstacles(ev);
      end_captured_state(ev);
    } else {
      check_staging(ev);
      end_captured_state(ev);
      return_results(ev, routine, results);
    }
  }
  ev->must_restart = is_outdated(ev);
}

// A refusal ends a pass that has learnt something, rather than the compilation.
static void run_pass(Evaluator *ev, Routine *routine) {
  jmp_buf next_pass;
  ev->next_pass = &next_pass;
  ev->lessons.pass++;
  if (!setjmp(next_pass)) {
    evaluate(ev, routine);
  }
  ev->next_pass = NULL;
}

static void optimise(Evaluator *ev) {
  IrModule *module = ev->ir.module;
  ir_drop_uncalled(module);
  ir_renumber(module);
  simplify(module);
  hoist_formulas(module);
  simplify(module);
  RootCount roots = ev->memory[0] ? keep_roots(module, ev->memory) : (RootCount){0};
  int levels = 0;
  if (module->functions.count > 1) {
    levels = unwind_recursion(module, ev->request->depth);
    ir_drop_uncalled(module);
    simplify(module);
  }
  if (roots.uses_heap) {
    start_memory(ev, roots.fixed + roots.per_level * levels);
  }
  if (ev->request->fast) {
    relax_arithmetic(module);
  }
}

static void use_argument(IrModule *module, int index) {
  module->arguments.items[index].is_used = true;
}

// Finds the routine's size, and which of its arguments a call must supply.
static void survey(Routine *routine, IrModule *module, bool is_indexed) {
  int loads = 0;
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
        routine->private_bytes += value->op == IR_PRIVATE ? value->index * dtype_info[value->dtype].size : 0;
        if (value->op == IR_ROW && value->index == 0) {
          routine->width_argument = (int)value->operands[1]->index;
          routine->inverse_argument = (int)value->operands[2]->index;
        } else if (value->op == IR_ROW && value->index == 1) {
          routine->height_argument = (int)value->operands[1]->index;
          routine->height_inverse_argument = (int)value->operands[2]->index;
        }
        loads += value->op == IR_LOAD && value->operands[0]->op == IR_ARGUMENT &&
                 !module->arguments.items[value->operands[0]->index].private_count;
        routine->can_fault |= value->op == IR_REPORT;
        routine->prints |= value->op == IR_PRINT;
        if (value->op == IR_REPORT && !value->site->position.source) {
          use_argument(module, value->site->caller);
        }
        if (ir_scope(value) != SCOPE_THREAD && !value->position.source && !routine->is_trusted) {
          use_argument(module, 0); // the caller, for keep_together
        }
      }
    }
  }
  for (int a = module->arguments.count - 1; a >= 0; a--) {
    const Argument *argument = &module->arguments.items[a];
    // Even if no write is left, since each of them faults: the array must take the fault.
    if (argument->is_written && argument->source == FROM_ELEMENTS) {
      use_argument(module, a);
    }
    for (int k = 0; argument->is_used && argument->source == FROM_FORMULA && k < 3; k++) {
      use_argument(module, argument->operands[k]);
    }
    routine->memory_count += argument->is_used && argument->type == IR_MEMORY && !argument->private_count;
    if (argument->is_used && !argument->is_shared) {
      routine->private_bytes += (int64_t)argument->private_count * dtype_info[argument->dtype].size;
    }
  }
  routine->reads_around = is_indexed && loads > 1;
  if (routine->always_faults && !routine->can_fault) {
    job_fail(module->job, (Position){0}, "cannot compile a function that never returns");
  }
}

static void check_size(Job *job, const IrModule *module) {
  int size = 0;
  for (int f = 0; f < module->functions.count; f++) {
    size += ir_function_size(module->functions.items[f]);
  }
  if (size > MAX_SIZE) {
    job->is_too_large = true;
    job_fail(job, (Position){0},
             "cannot compile a function this large: with its helpers it comes to over 100,000 "
             "operations" HOW_TO_SHRINK);
  }
}

static void check_private_memory(Job *job, const Routine *routine) {
  if (routine->private_bytes > MAX_THREAD_BYTES) {
    job_fail(job, (Position){0},
             job_format(job,
                        "cannot compile a function that needs %d KiB for each thread's tables and recursion, "
                        "where there are %d: lower the option 'capacity' or 'depth'",
                        (int)(routine->private_bytes >> 10), MAX_THREAD_BYTES >> 10));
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
  routine->is_trusted = ev->request->is_trusted;
  memcpy(routine->threads, ev->request->threads, sizeof routine->threads);
  survey(routine, module, ev->request->indexed);
  check_private_memory(job, routine);
  routine->has_loops &= ev->has_user_loops;
  Read *reads = JOB_NEW(job, Read, ev->captures.count);
  for (int i = 0; i < ev->captures.count; i++) {
    reads[i] = ev->captures.items[i]->read;
    reads[i].name = copy_bytes(job, reads[i].name, reads[i].name_length);
    reads[i].seen.text = copy_bytes(job, reads[i].seen.text, reads[i].seen.length);
    reads[i].seen.object = NULL;
    routine->stages_tables |= reads[i].step == STEP_STAGE;
  }
  routine->schemas.bytes = (char *)copy_bytes(job, draft->schemas.bytes, draft->schemas.length);
  module->job = NULL;
  routine->holders = 1;
  routine->module = module;
  routine->reads = reads;
  routine->atlas = keep_atlas(ev);
  routine->read_count = ev->captures.count;
  routine->arguments = module->arguments.items;
  routine->argument_count = module->arguments.count;
  routine->arena = job_take_result(job);
  return routine;
}

static Routine *specialise(Job *job, Host *host, const Request *request) {
  Evaluator ev = {job, .ir = {ir_new_module(job)}, .must_restart = true};
  ev.lessons.captured = captured_lessons_new(job);
  ev.caller_argument = (int)add_argument(&ev, (Argument){FROM_CALLER})->index;
  Routine draft;
  while (ev.must_restart) {
    Evaluator last = ev;
    ev = (Evaluator){job,
                     host,
                     request,
                     {ev.ir.module},
                     .lessons = ev.lessons,
                     .effort = ev.effort,
                     .is_compact = advised(host->advice, ADVICE_COMPACT, 0),
                     .caller_argument = ev.caller_argument};
    ev.captures = last.captures;
    ev.strings = last.strings;
    draft = (Routine){0};
    run_pass(&ev, &draft);
  }
  optimise(&ev);
  check_size(job, ev.ir.module);
  drop_unread_columns(ev.ir.module, &draft);
  return keep(&ev, &draft);
}

Routine *compile_routine(Job *job, Host *host, const Request *request) {
  if (setjmp(job->escape)) {
    if (job->is_too_large && !advised(host->advice, ADVICE_COMPACT, 0)) {
      advise(host->advice, ADVICE_COMPACT, 0, true);
      host->advice->wants_retry = true;
    }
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
