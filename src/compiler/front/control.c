// Walks a function's blocks in order, and finds the types at each loop's head.
//
// A loop's body is evaluated on a guess, the types at its entry. If the back edges bring others, the code
// made is abandoned and the guess grows; or, if an entry type never comes back, one iteration is peeled
// off first, so that the steady loop does not carry that type.
#include "compiler/front/evaluator.h"

#include <string.h>

enum { MAX_EFFORT = 1000000, MAX_DEPTH = 200, MAX_PEELS = 2, MAX_PEELED_VALUES = 8000 };

void spend_effort(Evaluator *ev, int amount) {
  ev->effort += amount;
  if (ev->effort > MAX_EFFORT) {
    refuse(ev, "a function this large: with its helpers it takes over a million steps to translate");
  }
}

void descend(Evaluator *ev) {
  if (++ev->depth > MAX_DEPTH) {
    refuse(ev, "calls and loops nested more than 200 deep");
  }
}

static void count_step(Evaluator *ev) {
  IrBuilder *ir = &ev->ir;
  IrValue *zero = ir_integer(ir, 0), *left = ir_load(ir, ev->steps_left, zero, NULL);
  fault(ev, ir_binary(ir, IR_LT, zero, left), "loop ran past the limit set by the option 'steps'");
  ir_store(ir, ev->steps_left, zero, ir_offset(ir, left, -1));
}

void go_to(Evaluator *ev, int pc) {
  Frame *frame = ev->frame;
  if (ev->steps_left && pc <= frame->pc) {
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
        frame->registers.items[copy_to] = known;
      }
      go_to(ev, pc);
    }
  }
}

// Goes on at the start of a block, from all the edges that wait for it.
static void enter(Evaluator *ev, int block) {
  Frame *frame = ev->frame;
  frame->pc = frame->proto->blocks[block].first;
  frame->registers = merge(ev, frame->pending[block], &frame->proto->blocks[block].live);
  frame->pending[block] = NULL;
}

static void run_instructions(Evaluator *ev, const CodeBlock *block) {
  Frame *frame = ev->frame;
  for (int pc = block->first; pc <= block->last && ev->ir.block; pc++) {
    frame->pc = pc;
    ev->ir.position = current_position(ev);
    spend_effort(ev, 1);
    execute(ev, &frame->proto->code[pc]);
  }
  if (ev->ir.block) {
    go_to(ev, block->last + 1);
  }
}

static void run_loop(Evaluator *ev, int head);

static void run_blocks(Evaluator *ev, int first, int last) {
  const CodeBlock *blocks = ev->frame->proto->blocks;
  for (int block = first; block <= last; block++) {
    if (blocks[block].loop_last >= 0) {
      run_loop(ev, block);
      block = blocks[block].loop_last;
    } else if (ev->frame->pending[block]) {
      enter(ev, block);
      run_instructions(ev, &blocks[block]);
    }
  }
}

// One iteration from the current block. Its back edges are left waiting at the head.
static void run_body(Evaluator *ev, int head) {
  const CodeBlock *block = &ev->frame->proto->blocks[head];
  run_instructions(ev, block);
  run_blocks(ev, head + 1, block->loop_last);
}

typedef struct {
  int head;
  IrBlock *entry, *header;
  Values entry_values;
  Pattern *patterns;        // by register; empty for one that the loop does not carry
  Edge **pending, *returns; // the frame's, before the loop
} Loop;

static void jump_to_header(Evaluator *ev, const Loop *loop, Values values) {
  IrValues arguments = {0};
  for (int r = 0; r < values.count; r++) {
    pattern_send(ev, &loop->patterns[r], values.items[r], &arguments);
  }
  ir_jump(&ev->ir, loop->header, arguments.count, arguments.items);
}

static size_t pending_size(const Frame *frame) {
  return (size_t)frame->proto->block_count * sizeof(Edge *);
}

static Loop begin_loop(Evaluator *ev, int head) {
  const Frame *frame = ev->frame;
  const CodeBlock *block = &frame->proto->blocks[head];
  Loop loop = {head,
               ev->ir.block,
               NULL,
               frame->registers,
               JOB_NEW(ev->job, Pattern, frame->registers.count),
               job_copy(ev->job, frame->pending, pending_size(frame)),
               frame->returns};
  for (int r = 0; r < frame->registers.count; r++) {
    if (register_set_has(&block->live, r) && register_set_has(&block->assigned_in_loop, r)) {
      pattern_add(ev, &loop.patterns[r], frame->registers.items[r]);
    }
  }
  return loop;
}

// Evaluates the body on the loop's patterns, in blocks that nothing jumps to yet.
static void attempt(Evaluator *ev, Loop *loop) {
  Frame *frame = ev->frame;
  ev->ir.block = loop->header = ir_new_block(&ev->ir);
  frame->registers = values_copy(ev, loop->entry_values);
  for (int r = 0; r < frame->registers.count; r++) {
    if (loop->patterns[r].count > 0) {
      pattern_loosen(&loop->patterns[r], false);
      frame->registers.items[r] = pattern_receive(ev, &loop->patterns[r], loop->header);
    }
  }
  run_body(ev, loop->head);
}

static void abandon(Evaluator *ev, const Loop *loop) {
  memcpy(ev->frame->pending, loop->pending, pending_size(ev->frame));
  ev->frame->returns = loop->returns;
}

static bool admit_back_edges(Evaluator *ev, const Loop *loop) {
  bool grew = false;
  for (const Edge *edge = ev->frame->pending[loop->head]; edge; edge = edge->next) {
    for (int r = 0; r < edge->values.count; r++) {
      grew |= loop->patterns[r].count > 0 && pattern_add(ev, &loop->patterns[r], edge->values.items[r]);
    }
  }
  return grew;
}

static bool some_entry_type_leaves(const Evaluator *ev, const Loop *loop) {
  const Edge *back_edges = ev->frame->pending[loop->head];
  for (int r = 0; back_edges && r < loop->entry_values.count; r++) {
    const Value *value = loop->entry_values.items[r];
    for (int i = 0; loop->patterns[r].count > 0 && i < alternative_count(value); i++) {
      const Edge *edge = back_edges;
      while (edge && !has_class(edge->values.items[r], alternative(value, i))) {
        edge = edge->next;
      }
      if (!edge) {
        return true;
      }
    }
  }
  return false;
}

static Value *at_loop_precision(Evaluator *ev, Value *value, void *data) {
  const Pattern *pattern = data;
  for (int c = 0; value->kind == VALUE_FLOAT && c < pattern->count; c++) {
    Value class = pattern->items[c];
    if (class.kind == VALUE_FLOAT) {
      class.parts[0] = float_part(ev, value, class.precision);
      return value_new(ev, class);
    }
  }
  return value;
}

// Floats enter at the loop's precision, as they would if nothing were peeled.
static void peel(Evaluator *ev, const Loop *loop) {
  Values registers = ev->frame->registers = loop->entry_values;
  ev->ir.block = loop->entry;
  for (int r = 0; r < registers.count; r++) {
    if (loop->patterns[r].count > 0) {
      registers.items[r] = map_alternatives(ev, registers.items[r], at_loop_precision, &loop->patterns[r]);
    }
  }
  run_body(ev, loop->head);
}

static void close_loop(Evaluator *ev, const Loop *loop) {
  ev->has_user_loops |= !ev->frame->proto->is_library;
  ev->ir.block = loop->entry;
  jump_to_header(ev, loop, loop->entry_values);
  for (const Edge *edge = ev->frame->pending[loop->head]; edge; edge = edge->next) {
    ev->ir.block = edge->block;
    jump_to_header(ev, loop, edge->values);
  }
  ev->frame->pending[loop->head] = NULL;
}

static bool is_entered_from_the_side(const Frame *frame, int head) {
  for (int block = head + 1; block <= frame->proto->blocks[head].loop_last; block++) {
    if (frame->pending[block]) {
      return true;
    }
  }
  return false;
}

static void run_loop(Evaluator *ev, int head) {
  descend(ev);
  // Peeling takes up the side entries, so that every loop in the IR has just one.
  if (is_entered_from_the_side(ev->frame, head)) {
    enter(ev, head);
    run_body(ev, head);
  }
  for (int peels = 0; ev->frame->pending[head]; peels++) {
    enter(ev, head);
    Loop loop = begin_loop(ev, head);
    int values_before = ev->ir.module->value_count;
    attempt(ev, &loop);
    bool grew = admit_back_edges(ev, &loop);
    if (peels < MAX_PEELS && ev->ir.module->value_count - values_before < MAX_PEELED_VALUES &&
        some_entry_type_leaves(ev, &loop)) {
      abandon(ev, &loop);
      peel(ev, &loop);
      continue;
    }
    for (; grew; grew = admit_back_edges(ev, &loop)) {
      abandon(ev, &loop);
      attempt(ev, &loop);
    }
    close_loop(ev, &loop);
  }
  ev->depth--;
}

Values run_frame(Evaluator *ev) {
  Frame *frame = ev->frame;
  const Proto *proto = frame->proto;
  frame->pending = JOB_NEW(ev->job, Edge *, proto->block_count);
  frame->registers = values_new(ev, proto->register_count);
  Value *nil = nil_value(ev);
  for (int r = 0; r < proto->register_count; r++) {
    frame->registers.items[r] = r < proto->parameter_count ? value_at(ev, frame->arguments, r) : nil;
  }
  leave_to(ev, &frame->pending[0], frame->registers);
  run_blocks(ev, 0, proto->block_count - 1);
  return merge(ev, frame->returns, NULL);
}
