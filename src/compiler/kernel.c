// From a chain to a kernel: its schedule, the passes, and the text.
#include "compiler/emit/emit.h"
#include "compiler/ir/clone.h"
#include "compiler/passes/passes.h"
#include "compiler/schedule.h"

// A routine's first argument, after the chain's count.
enum { KERNEL_CALLER_ARGUMENT = 1 };

static void tidy(IrModule *module) {
  simplify(module);
  analyse_ranges(module);
  simplify(module);
}

static void optimise(IrModule *module, bool may_vote, bool is_in_lockstep) {
  tidy(module);
  if (is_in_lockstep) {
    keep_abreast(module, module->functions.items[LOCKSTEP_FUNCTION]);
  } else {
    hoist_checks(module, may_vote);
  }
  tidy(module);
  if (load_early(module)) {
    simplify(module);
  }
}

static IrModule *make_plain_code(Job *job, const Chain *chain, const Target *target, bool may_vote,
                                 Kernel *draft) {
  IrModule *module = schedule_chain(job, chain, target, 0, draft);
  optimise(module, may_vote, false);
  if (target->is_gpu && draft->has_loops && !chain->is_kernel && !chain->is_aliased &&
      load_ahead(module, &draft->has_ragged_loops)) {
    tidy(module);
  }
  ir_verify(module);
  return module;
}

static IrModule *make_code(Job *job, const Chain *chain, const Target *target, bool may_vote, Kernel *draft) {
  int lanes = lockstep_lanes(chain, target);
  if (lanes) {
    IrModule *module = schedule_chain(job, chain, target, lanes, draft);
    optimise(module, may_vote, true);
    ir_verify(module);
    const Lockstep *lockstep = analyse_lockstep(module, module->functions.items[LOCKSTEP_FUNCTION]);
    if (can_emit_lockstep(lockstep) && (chain->lockstep == LOCKSTEP_ALWAYS || lockstep_pays(lockstep))) {
      return module;
    }
  }
  IrModule *module = make_plain_code(job, chain, target, may_vote, draft);
  // Its schedule is another, now that this is known.
  return draft->has_ragged_loops ? make_plain_code(job, chain, target, may_vote, draft) : module;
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
  // Of a user's kernel.
  const Routine *routine = chain->is_kernel && !chain->links[0]->is_trusted ? chain->links[0] : NULL;
  IrModule *module = make_code(job, chain, target, routine != NULL, &draft);
  if (routine) {
    keep_together(module, chain->is_aliased, KERNEL_CALLER_ARGUMENT);
    draft.takes_turns = target->takes_turns;
  }
  if (style == TEXT_IR) {
    text_print(job, &draft.text, "%s", ir_dump(module));
  } else {
    // Without the size of its groups, ptxas starts on a band's arithmetic before all its loads.
    bool is_band = draft.width_argument > 0;
    const uint16_t band_threads[MAX_DIMENSIONS] = {(uint16_t)draft.threads, 1, 1};
    const uint16_t *threads = chain->is_kernel ? chain->links[0]->threads : is_band ? band_threads : NULL;
    emit_kernel(module,
                &(EmitOptions){target, style == TEXT_WITH_LINES, chain->is_aliased, threads,
                               routine || is_band, draft.takes_turns, chain->is_kernel},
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
