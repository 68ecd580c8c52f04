// From a chain to a kernel: the loop over elements, the passes, and the text.
#include "compiler/chain.h"
#include "compiler/emit/emit.h"
#include "compiler/passes/passes.h"

// A loop's threads finish at different times, and a small group frees its place sooner.
enum { THREADS = 256, LOOPING_THREADS = 128 };

// A routine's first argument, after the chain's count.
enum { KERNEL_CALLER_ARGUMENT = 1 };

typedef struct {
  IrBuilder ir;
  ChainCode *code;
  IrValue *outputs[MAX_COLUMNS], *chunk;
  IrBlock *done;
} Schedule;

static void finish(Schedule *schedule) {
  ir_jump(&schedule->ir, schedule->done, 0, NULL);
}

// Goes on where the condition holds; elsewhere the thread is done.
static void continue_if(Schedule *schedule, IrValue *condition) {
  IrBlock *otherwise = ir_branch(&schedule->ir, condition), *then = schedule->ir.block;
  schedule->ir.block = otherwise;
  finish(schedule);
  schedule->ir.block = then;
}

static void compute_element(Schedule *schedule, IrValue *element) {
  IrValue *results[MAX_COLUMNS];
  splice_chain(schedule->code, &schedule->ir, element, WHOLE_ELEMENT, schedule->done, results);
  for (int i = 0; i < schedule->code->chain->output_count; i++) {
    ir_store(&schedule->ir, schedule->outputs[i], element, results[i]);
  }
}

static void compute_run(Schedule *schedule, IrValue *first, IrValue *end) {
  IrBuilder *ir = &schedule->ir;
  continue_if(schedule, ir_binary(ir, IR_LT, first, end));
  IrValue *last = ir_offset(ir, end, -1);
  IrBlock *loop = ir_new_block(ir);
  IrValue *element = ir_add_parameter(ir->module, loop, IR_INT);
  ir_jump(ir, loop, 1, &first);
  ir->block = loop;
  compute_element(schedule, element);
  continue_if(schedule, ir_binary(ir, IR_LT, element, last));
  ir_jump(ir, loop, 1, (IrValue *[]){ir_ternary(ir, IR_ADVANCE, element, ir_integer(ir, 1), last)});
}

static void compute_pack(Schedule *schedule, IrValue *pack, int lanes) {
  IrBuilder *ir = &schedule->ir;
  IrValue *results[PACK_BYTES][MAX_COLUMNS];
  for (int lane = 0; lane < lanes; lane++) {
    splice_chain(schedule->code, ir, pack, lane, schedule->done, results[lane]);
  }
  for (int i = 0; i < schedule->code->chain->output_count; i++) {
    IrValue *elements[PACK_BYTES];
    for (int lane = 0; lane < lanes; lane++) {
      elements[lane] = results[lane][i];
    }
    ir_store_pack(ir, schedule->outputs[i], pack, lanes, elements);
  }
}

// A pack for each thread. The one thread whose pack is cut short takes its elements one by one.
static void schedule_for_gpu(Schedule *schedule, Kernel *kernel) {
  IrBuilder *ir = &schedule->ir;
  const Chain *chain = schedule->code->chain;
  IrValue *count = schedule->code->count;
  int lanes = kernel->elements_per_thread = chain_lanes(chain);
  int threads = kernel->threads = kernel->has_loops ? LOOPING_THREADS : THREADS;
  IrValue *group =
      ir_position(ir, IR_GROUP_ID, chain->is_small ? SMALL_COUNT / (threads * lanes) + 1 : INT32_MAX);
  IrValue *start = ir_binary(ir, IR_MUL, group, ir_integer(ir, threads));
  IrValue *pack = ir_binary(ir, IR_ADD, start, ir_position(ir, IR_LOCAL_ID, threads));
  if (lanes == 1) {
    continue_if(schedule, ir_binary(ir, IR_LT, pack, count));
    compute_element(schedule, pack);
  } else {
    IrValue *first = ir_binary(ir, IR_MUL, pack, ir_integer(ir, lanes));
    IrBlock *cut_short = ir_branch(ir, ir_binary(ir, IR_LE, ir_offset(ir, first, lanes), count));
    compute_pack(schedule, pack, lanes);
    finish(schedule);
    ir->block = cut_short;
    compute_run(schedule, first, count);
  }
}

// One contiguous chunk for each thread: the shape that a CPU's compiler vectorises.
static void schedule_for_cpu(Schedule *schedule) {
  IrBuilder *ir = &schedule->ir;
  IrValue *count = schedule->code->count;
  IrValue *first = ir_binary(ir, IR_MUL, ir_position(ir, IR_GROUP_ID, MAX_CHUNKS), schedule->chunk);
  IrValue *end = ir_binary(ir, IR_ADD, first, schedule->chunk);
  compute_run(schedule, first, ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, end, count), end, count));
}

static IrModule *build(Job *job, const Chain *chain, const Target *target, Kernel *kernel) {
  IrModule *module = ir_new_module(job);
  Schedule schedule = {ir_new_function(module), import_chain(module, chain, 0)};
  schedule.done = ir_new_block(&schedule.ir);
  for (int i = 0; i < chain->output_count; i++) {
    Argument output = {FROM_BOUND, .type = IR_MEMORY, .dtype = chain_output_dtype(chain, i),
                       .is_written = true};
    schedule.outputs[i] = ir_add_argument(module, output);
  }
  schedule.chunk =
      ir_add_argument(module, (Argument){FROM_BOUND, .type = IR_INT, .range = {1, INT64_C(1) << 48}});
  for (int i = 0; i < chain->link_count; i++) {
    kernel->has_loops |= chain->links[i]->has_loops;
  }
  if (chain->is_kernel) {
    splice_chain(schedule.code, &schedule.ir, ir_integer(&schedule.ir, NO_ELEMENT), WHOLE_ELEMENT, NULL,
                 NULL);
  } else if (target->is_gpu) {
    schedule_for_gpu(&schedule, kernel);
  } else {
    schedule_for_cpu(&schedule);
  }
  finish(&schedule);
  schedule.ir.block = schedule.done;
  ir_exit(&schedule.ir, IR_RETURN, 0, NULL);
  return module;
}

static void optimise(IrModule *module, bool may_vote) {
  simplify(module);
  analyse_ranges(module);
  simplify(module);
  hoist_checks(module, may_vote);
  simplify(module);
  analyse_ranges(module);
  simplify(module);
  ir_verify(module);
}

static Kernel *keep(Job *job, const Kernel *draft) {
  job_begin_result(job);
  Kernel *kernel = job_copy(job, draft, sizeof *draft);
  Site *sites = JOB_NEW(job, Site, draft->site_count);
  for (int i = 0; i < draft->site_count; i++) {
    sites[i] = site_copy(job, &draft->sites[i]);
  }
  kernel->sites = sites;
  kernel->parameters = job_copy(job, draft->parameters, (size_t)draft->parameter_count * sizeof(Parameter));
  kernel->text.bytes = job_copy(job, draft->text.bytes, draft->text.length + 1);
  kernel->holders = 1;
  kernel->arena = job_take_result(job);
  return kernel;
}

static Kernel *translate(Job *job, const Chain *chain, const Target *target, TextStyle style) {
  Kernel draft = {0};
  IrModule *module = build(job, chain, target, &draft);
  // Of a user's kernel.
  const Routine *routine = chain->is_kernel && !chain->links[0]->is_trusted ? chain->links[0] : NULL;
  optimise(module, routine != NULL);
  if (routine) {
    keep_together(module, chain->is_aliased, KERNEL_CALLER_ARGUMENT);
    draft.takes_turns = target->takes_turns;
  }
  if (style == TEXT_IR) {
    text_print(job, &draft.text, "%s", ir_dump(module));
  } else {
    emit_kernel(module,
                &(EmitOptions){target, style == TEXT_WITH_LINES, chain->is_aliased,
                               chain->is_kernel ? chain->links[0]->threads : NULL, routine != NULL,
                               draft.takes_turns},
                &draft);
  }
  return keep(job, &draft);
}

Kernel *compile_kernel(Job *job, const Chain *chain, const Target *target, TextStyle style) {
  if (setjmp(job->escape)) {
    return NULL;
  }
  return translate(job, chain, target, style);
}

static int count_pieces(const Site *site, PieceKind first, PieceKind last) {
  int count = 0;
  for (int i = 0; i < site->piece_count; i++) {
    count += site->pieces[i].kind >= first && site->pieces[i].kind <= last;
  }
  return count;
}

bool site_cites_notes(const Site *site) {
  return count_pieces(site, PIECE_NOTE, PIECE_NOTE) > 0;
}

bool site_needs_journal(const Site *site) {
  return count_pieces(site, PIECE_BYTES, PIECE_NOTE) > 0 ||
         count_pieces(site, PIECE_CHOICE, PIECE_BYTE) > SLOT_CELLS;
}

void kernel_release(Kernel *kernel) {
  if (kernel && --kernel->holders == 0) {
    arena_free(kernel->arena);
  }
}
