// On a CPU one work-item runs a whole group. Its threads take turns, each as far as the next barrier, and a
// variable that outlives a turn is an array with a place for each. Shared memory is the work-item's own.
// The CPUs' own compilers do much the same, but go wrong, or take minutes, where barriers are conditional.
#include "compiler/emit/emit.h"

#include <inttypes.h>

// Of a worker's stack, which is commonly 8 MiB.
enum { MAX_GROUP_BYTES = 6 << 20 };

static int thread_count(const Emitter *emitter) {
  const uint16_t *threads = emitter->options->threads;
  return threads[0] * threads[1] * threads[2];
}

void plan_turns(Emitter *emitter) {
  IrFunction *main = emitter->module->functions.items[0];
  IrBuilder ir = {emitter->module, main};
  for (int b = 0, count = main->blocks.count; b < count; b++) {
    IrBlock *block = main->blocks.items[b];
    for (int i = block->instructions.count - 1; i > 0; i--) {
      if (ir_scope(block->instructions.items[i]) == SCOPE_GROUP) {
        ir_jump(&ir, ir_split_block(&ir, block, i), 0, NULL);
      }
    }
  }
  ir_analyse_flow(emitter->module, main);
  const IrValues *live = ir_find_live(emitter->module, main, NULL);
  for (int b = 0; b < main->blocks.count; b++) {
    const IrBlock *block = main->blocks.items[b];
    if (ir_scope(ir_statement(block, 0)) == SCOPE_GROUP) {
      for (int i = 0; i < live[b].count; i++) {
        live[b].items[i]->outlives_turn = true;
      }
      for (int i = 0; i < block->parameters.count; i++) {
        block->parameters.items[i]->outlives_turn = true;
      }
    }
  }
}

void declare_for_each_thread(Emitter *emitter, const char *type, const char *name, int64_t count, int size) {
  EMIT(emitter, "  %s all_%s[%d]", type, name, thread_count(emitter));
  EMIT(emitter, count > 0 ? "[%" PRId64 "]" : "", count);
  EMIT(emitter, ";\n#define %s all_%s[thread]\n", name, name);
  emitter->group_bytes += (count > 0 ? count : 1) * size * thread_count(emitter);
  if (emitter->group_bytes > MAX_GROUP_BYTES) {
    job_fail(emitter->job, (Position){0},
             "cannot compile a kernel with barriers whose group needs over 6 MiB of private memory on a CPU: "
             "lower the option 'capacity' or 'depth', or use smaller groups");
  }
}

void emit_first_turn(Emitter *emitter, const IrFunction *main) {
  emit_text(emitter, "  int thread = 0, from = 0, next = 0;\n  bool votes = false, voted = false;\nturn:\n");
  for (int b = 0; b < main->blocks.count; b++) {
    if (ir_scope(ir_statement(main->blocks.items[b], 0)) == SCOPE_GROUP) {
      EMIT(emitter, "  if (from == %d) goto after%d;\n", b + 1, b);
    }
  }
  emit_text(emitter, emitter->uses[0].uses_notes ? "  notes->count = 0;\n" : "");
}

void emit_end_of_turn(Emitter *emitter, const IrValue *meeting) {
  if (meeting->op == IR_VOTE) {
    emit_text(emitter, "votes |= ");
    emit_operand(emitter, meeting->operands[0]);
    emit_text(emitter, "; ");
  }
  EMIT(emitter, "next = %d; goto end_of_turn; after%d:", meeting->block->order + 1, meeting->block->order);
  EMIT(emitter, meeting->op == IR_VOTE ? " v%d = voted;" : ";", meeting->id);
}

void emit_next_turn(Emitter *emitter) {
  EMIT(emitter, "end_of_turn:\n  if (++thread < %d) goto turn;\n", thread_count(emitter));
  if (emitter->has_barriers) {
    emit_text(emitter, "  from = next; voted = votes; thread = next = votes = 0;\n  if (from) goto turn;\n");
  }
}

void emit_place_in_turn(Emitter *emitter, int axis) {
  const uint16_t *threads = emitter->options->threads;
  int stride = axis == 0 ? 1 : axis == 1 ? threads[0] : threads[0] * threads[1];
  bool is_last = stride * threads[axis] == thread_count(emitter);
  EMIT(emitter, is_last ? "(u32)thread / %d" : "(u32)thread / %d %% %d", stride, threads[axis]);
}
