// Walks a function's blocks in order.
#include "compiler/front/control/control.h"

#include "compiler/front/captured/capture.h"
#include "compiler/front/objects/layout.h"
#include "compiler/front/values/merge.h"

enum { MAX_EFFORT = 1000000, MAX_DEPTH = 200 };

void spend_effort(Evaluator *ev, int amount) {
  ev->effort += amount;
  if (ev->effort > MAX_EFFORT) {
    ev->job->is_too_large = true;
    ev->must_restart = false;
    ev->assumptions.count = 0;
    refuse(
        ev,
        "a function this large: with its helpers it takes over a million steps to translate" HOW_TO_SHRINK);
  }
}

void descend(Evaluator *ev) {
  if (++ev->depth > MAX_DEPTH) {
    refuse(ev, "calls and loops nested more than 200 deep: give a table to a recursion that gains arguments, "
               "and loop over a list of functions in place of a long chain of them");
  }
}

void descend_into_table(Evaluator *ev) {
  if (++ev->depth > MAX_DEPTH) {
    refuse(ev,
           "tables nested more than 200 deep: keep them in a list, or copy inherited fields into the class "
           "that needs them");
  }
}

IrValue *element_variable(Evaluator *ev, IrValue *initial) {
  IrFunction *main = ev->ir.module->functions.items[0];
  IrBuilder entry = {ev->ir.module, main, main->blocks.items[0]};
  IrValue *variable =
      add_argument(ev, (Argument){FROM_NOWHERE, .type = IR_MEMORY, .dtype = DTYPE_I64, .private_count = 1});
  ir_store(&entry, variable, ir_integer(&entry, 0), initial);
  return variable;
}

void count_step(Evaluator *ev) {
  if (!ev->steps_left) {
    return;
  }
  IrBuilder *ir = &ev->ir;
  IrValue *zero = ir_integer(ir, 0), *left = ir_load(ir, ev->steps_left, zero, NULL);
  fault(ev, ir_binary(ir, IR_LT, zero, left), "loop ran past the limit set by the option 'steps'");
  ir_store(ir, ev->steps_left, zero, ir_offset(ir, left, -1));
}

void go_to(Evaluator *ev, int pc) {
  Frame *frame = ev->frame;
  if (pc <= frame->pc) {
    count_step(ev);
  }
  leave_to(ev, &frame->pending[frame->proto->block_at[pc]], frame->registers);
}

static Value *known_boolean(Evaluator *ev, Value *value, void *truth) {
  return value->kind == VALUE_BOOLEAN ? boolean_value(ev, truth) : value;
}

// Puts into the registers what follows from `value` having this truth. Returns the value so known.
static Value *assume_truth(Evaluator *ev, Value *value, bool truth) {
  Values registers = ev->frame->registers;
  Value *known = value;
  narrow_by_truth(ev, (Values){&known, 1}, value, truth);
  if (has_class(known, &(Value){VALUE_BOOLEAN})) {
    known = map_alternatives(ev, known, known_boolean, ir_boolean(&ev->ir, truth));
  }
  for (int r = 0; r < registers.count; r++) {
    registers.items[r] = registers.items[r] == value ? known : registers.items[r];
  }
  narrow_by_truth(ev, registers, value, truth);
  narrow_heap(ev, value, truth);
  return known;
}

void branch_on(Evaluator *ev, Value *value, int pc_if_true, int pc_if_false, int copy_to) {
  Frame *frame = ev->frame;
  Values before = frame->registers;
  IrBlock *when_false = ir_branch(&ev->ir, truth_of(ev, value));
  IrBlock *sides[] = {when_false, ev->ir.block};
  for (int truth = 0; truth < 2; truth++) {
    int pc = truth ? pc_if_true : pc_if_false;
    ev->ir.block = sides[truth];
    if (ev->ir.block) {
      frame->registers = values_copy(ev, before);
      Value *known = assume_truth(ev, value, truth);
      if (copy_to >= 0 && pc == frame->pc + 1) {
        register_set(ev, copy_to, known);
      }
      go_to(ev, pc);
    }
  }
}

void enter_block(Evaluator *ev, int block) {
  Frame *frame = ev->frame;
  frame->pc = frame->proto->blocks[block].first;
  frame->registers =
      merge_renaming(ev, frame->pending[block], &frame->proto->blocks[block].live, frame->first_object);
  frame->pending[block] = NULL;
}

static void run_instructions(Evaluator *ev, const CodeBlock *block) {
  Frame *frame = ev->frame;
  for (int pc = block->first; pc <= block->last && ev->ir.block; pc++) {
    frame->pc = pc;
    ev->ir.position = current_position(ev);
    spend_effort(ev, 1);
    raise_if_cut(ev);
    if (ev->ir.block) {
      execute(ev, &frame->proto->code[pc]);
    }
  }
  if (ev->ir.block) {
    go_to(ev, block->last + 1);
  }
}

static void run_blocks(Evaluator *ev, int first, int last) {
  const CodeBlock *blocks = ev->frame->proto->blocks;
  for (int block = first; block <= last; block++) {
    if (blocks[block].loop_last >= 0) {
      run_loop(ev, block);
      block = blocks[block].loop_last;
    } else if (ev->frame->pending[block]) {
      enter_block(ev, block);
      run_instructions(ev, &blocks[block]);
    }
  }
}

void run_body(Evaluator *ev, int head) {
  const CodeBlock *block = &ev->frame->proto->blocks[head];
  run_instructions(ev, block);
  run_blocks(ev, head + 1, block->loop_last);
}

Values run_frame(Evaluator *ev) {
  Frame *frame = ev->frame;
  const Proto *proto = frame->proto;
  frame->first_object = ev->object_count;
  frame->pending = JOB_NEW(ev->job, Edge *, proto->block_count);
  frame->registers = values_new(ev, proto->register_count);
  Value *nil = nil_value(ev);
  for (int r = 0; r < proto->register_count; r++) {
    frame->registers.items[r] = r < proto->parameter_count ? value_at(ev, frame->arguments, r) : nil;
    if (register_set_has(&proto->captured, r)) {
      frame->registers.items[r] = cell_new(ev, r, frame->registers.items[r]);
    }
  }
  leave_to(ev, &frame->pending[0], frame->registers);
  run_blocks(ev, 0, proto->block_count - 1);
  Values results = merge_renaming(ev, frame->returns, NULL, frame->first_object);
  if (ev->ir.block && ev->object_count > frame->first_object) {
    // Renaming drops the objects that the results do not reach.
    Edge kept = layout_rename(ev, &(Layout){frame->first_object},
                              &(Edge){ev->ir.block, results, .heap = current_heap(ev)});
    ev->ir.block->state = kept.heap;
    results = kept.values;
  }
  return results;
}
