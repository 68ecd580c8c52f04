// Finds the types at a loop's head.
//
// The body is evaluated on a guess: the types at its entry. If the back edges bring others, the code made
// is abandoned and the guess grows. If an entry type never comes back, one iteration is peeled off first,
// so that the steady loop does not carry that type. A short loop whose counter picks fields of tables is
// peeled to its end.
#include "compiler/front/evaluator.h"

#include <string.h>

enum {
  MAX_PEELS = 2,
  MAX_PEELED_VALUES = 8000,
  MAX_UNROLLED = 64,
  MAX_UNROLLED_INSTEAD_OF_MEMORY = 16,
  MAX_NAMING_ATTEMPTS = 3 // that bring new objects
};

// A row is the frame's registers, then the heap's slots.
typedef struct {
  int head, register_count;
  Layout layout;
  Edge entry; // renamed
  IrBlock *header;
  LIST(Pattern) patterns; // by place in a row; not started for a register that the loop does not carry
  Edge *back_rows;
  // As they were before the loop.
  Edge **pending, *returns;
  int obstacle_count, constants_wanted;
} Loop;

static const CodeBlock *head_block(const Evaluator *ev, const Loop *loop) {
  return &ev->frame->proto->blocks[loop->head];
}

static size_t pending_size(const Frame *frame) {
  return (size_t)frame->proto->block_count * sizeof(Edge *);
}

static Edge admit(Evaluator *ev, Loop *loop, const Edge *edge) {
  Edge live = {edge->block, live_values(ev, edge->values, &head_block(ev, loop)->live), .heap = edge->heap};
  Edge renamed = layout_rename(ev, &loop->layout, &live);
  layout_admit(ev, &loop->layout, renamed.heap);
  return renamed;
}

static Values entry_row(Evaluator *ev, const Loop *loop) {
  return layout_flatten(ev, &loop->layout, &loop->entry, loop->register_count);
}

// Starts a pattern for each slot that has none, from the entry.
static bool add_slot_patterns(Evaluator *ev, Loop *loop) {
  int known = loop->patterns.count;
  Values row = entry_row(ev, loop);
  for (int i = known; i < row.count; i++) {
    LIST_APPEND(ev->job, loop->patterns, (Pattern){0});
    pattern_add(ev, &loop->patterns.items[i], row.items[i]);
  }
  return row.count > known;
}

// With `keeps_names`, only the objects that the loop itself makes are renamed.
static void begin_loop(Evaluator *ev, Loop *loop, int head, bool keeps_names) {
  const Frame *frame = ev->frame;
  *loop = (Loop){head,
                 frame->registers.count,
                 {keeps_names ? ev->object_count : frame->first_object},
                 .returns = frame->returns,
                 .obstacle_count = ev->obstacles.count,
                 .constants_wanted = ev->constants_wanted};
  loop->pending = job_copy(ev->job, frame->pending, pending_size(frame));
  loop->entry = admit(ev, loop, &(Edge){ev->ir.block, frame->registers, .heap = current_heap(ev)});
  const CodeBlock *block = head_block(ev, loop);
  for (int r = 0; r < loop->register_count; r++) {
    const Value *value = loop->entry.values.items[r];
    LIST_APPEND(ev->job, loop->patterns, (Pattern){0});
    // An object may be renamed on the way round.
    if (register_set_has(&block->live, r) &&
        (register_set_has(&block->assigned_in_loop, r) || holds_object(value))) {
      pattern_add(ev, &loop->patterns.items[r], value);
    }
  }
  add_slot_patterns(ev, loop);
}

static void resume(Evaluator *ev, const Loop *loop, IrBlock *block, Values row) {
  ev->ir.block = block;
  block->state = layout_rebuild(ev, &loop->layout, row.items + loop->register_count);
  ev->frame->registers = (Values){row.items, loop->register_count};
  run_body(ev, loop->head);
}

// Evaluates the body on the loop's patterns, in blocks that nothing jumps to yet. A register that is
// assigned is taken to vary at once; a field, only once it is seen to.
static void attempt(Evaluator *ev, Loop *loop) {
  Values row = entry_row(ev, loop);
  loop->header = ir_new_block(&ev->ir);
  for (int i = 0; i < row.count; i++) {
    Pattern *pattern = &loop->patterns.items[i];
    if (i < loop->register_count && register_set_has(&head_block(ev, loop)->assigned_in_loop, i)) {
      pattern_loosen(pattern, false);
    }
    row.items[i] = pattern->is_started ? pattern_receive(ev, pattern, loop->header) : row.items[i];
  }
  resume(ev, loop, loop->header, row);
}

static void abandon(Evaluator *ev, const Loop *loop) {
  memcpy(ev->frame->pending, loop->pending, pending_size(ev->frame));
  ev->frame->returns = loop->returns;
  ev->obstacles.count = loop->obstacle_count;
  ev->constants_wanted = loop->constants_wanted;
}

// Returns whether the guess had to grow.
static bool admit_back_edges(Evaluator *ev, Loop *loop) {
  loop->back_rows = NULL;
  for (const Edge *edge = ev->frame->pending[loop->head]; edge; edge = edge->next) {
    Edge renamed = admit(ev, loop, edge);
    renamed.next = loop->back_rows;
    loop->back_rows = job_copy(ev->job, &renamed, sizeof renamed);
  }
  bool grew = add_slot_patterns(ev, loop);
  for (Edge *row = loop->back_rows; row; row = row->next) {
    row->values = layout_flatten(ev, &loop->layout, row, loop->register_count);
    for (int i = 0; i < row->values.count; i++) {
      grew |= loop->patterns.items[i].is_started &&
              pattern_add(ev, &loop->patterns.items[i], row->values.items[i]);
    }
  }
  return grew;
}

static bool comes_back(const Loop *loop, int place, const Value *member) {
  for (const Edge *row = loop->back_rows; row; row = row->next) {
    if (has_class(row->values.items[place], member)) {
      return true;
    }
  }
  return !loop->back_rows;
}

static bool some_entry_type_leaves(Evaluator *ev, const Loop *loop) {
  Values row = entry_row(ev, loop);
  for (int place = 0; place < row.count; place++) {
    for (int i = 0; loop->patterns.items[place].is_started && i < alternative_count(row.items[place]); i++) {
      if (!comes_back(loop, place, alternative(row.items[place], i))) {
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
    if (class.kind == VALUE_FLOAT &&
        (class.precision != value->precision || class.overflowed != value->overflowed)) {
      class.parts[0] = float_part(ev, value, class.precision);
      return value_new(ev, class);
    }
  }
  return value;
}

// Floats enter at the loop's precision, as they would if nothing were peeled.
static void peel(Evaluator *ev, const Loop *loop) {
  Values row = entry_row(ev, loop);
  ev->ir.block = loop->entry.block;
  for (int i = 0; i < row.count; i++) {
    if (loop->patterns.items[i].is_started && alternative_count(row.items[i]) > 0) {
      row.items[i] = map_alternatives(ev, row.items[i], at_loop_precision, &loop->patterns.items[i]);
    }
  }
  resume(ev, loop, loop->entry.block, row);
}

static void jump_to_header(Evaluator *ev, const Loop *loop, IrBlock *from, Values row) {
  IrValues arguments = {0};
  ev->ir.block = from;
  for (int i = 0; i < row.count; i++) {
    pattern_send(ev, &loop->patterns.items[i], row.items[i], &arguments);
  }
  ir_jump(&ev->ir, loop->header, arguments.count, arguments.items);
}

static void close_loop(Evaluator *ev, const Loop *loop) {
  ev->has_user_loops |= !ev->frame->proto->is_library || current_position(ev).source;
  jump_to_header(ev, loop, loop->entry.block, entry_row(ev, loop));
  for (const Edge *row = loop->back_rows; row; row = row->next) {
    jump_to_header(ev, loop, row->block, row->values);
  }
  ev->frame->pending[loop->head] = NULL;
}

static bool is_constant_integer(const Value *value) {
  return value->kind == VALUE_INTEGER && value->parts[0]->op == IR_CONSTANT;
}

// A numeric `for` with few steps left, all known; or a generic one that is at a known key of a table.
static bool can_unroll(const Evaluator *ev, const Loop *loop, int limit) {
  const Proto *proto = ev->frame->proto;
  const Instruction *end = &proto->code[proto->blocks[head_block(ev, loop)->loop_last].last];
  Value *const *registers =
      loop->entry.values.items + (end->op == OP_FORLOOP || end->op == OP_TFORLOOP ? end->a : 0);
  if (end->op == OP_TFORLOOP) {
    return (registers[1]->kind == VALUE_TABLE || is_captured(registers[1], SEEN_TABLE)) &&
           (is_constant_integer(registers[2]) || registers[2]->kind == VALUE_STRING);
  }
  if (end->op != OP_FORLOOP || !is_constant_integer(registers[0]) || !is_constant_integer(registers[1]) ||
      !is_constant_integer(registers[2])) {
    return false;
  }
  double distance =
      (double)registers[1]->parts[0]->constant.integer - (double)registers[0]->parts[0]->constant.integer;
  return distance / (double)registers[2]->parts[0]->constant.integer < limit;
}

static bool is_entered_from_the_side(const Frame *frame, int head) {
  for (int block = head + 1; block <= frame->proto->blocks[head].loop_last; block++) {
    if (frame->pending[block]) {
      return true;
    }
  }
  return false;
}

static bool should_unroll(const Evaluator *ev, const Loop *loop) {
  bool memory_will_do = ev->obstacles.count > loop->obstacle_count;
  for (int i = loop->obstacle_count; i < ev->obstacles.count; i++) {
    memory_will_do = memory_will_do && ev->obstacles.items[i].table;
  }
  return ev->constants_wanted > loop->constants_wanted &&
         can_unroll(ev, loop, memory_will_do ? MAX_UNROLLED_INSTEAD_OF_MEMORY : MAX_UNROLLED);
}

// Peels one iteration. If constants did better there than the attempt did, peels the rest too.
static void unroll(Evaluator *ev, Loop *loop) {
  int wanted = ev->constants_wanted, obstacles = ev->obstacles.count, head = loop->head;
  abandon(ev, loop);
  peel(ev, loop);
  bool helps = ev->constants_wanted < wanted || ev->obstacles.count < obstacles;
  for (int count = 1; helps && count < MAX_UNROLLED && ev->frame->pending[head]; count++) {
    enter_block(ev, head);
    begin_loop(ev, loop, head, false);
    helps = can_unroll(ev, loop, MAX_UNROLLED);
    peel(ev, loop);
  }
}

// What has been tried on a loop.
typedef struct {
  int peels;
  bool has_unrolled, keeps_names;
} Tactics;

// Naming by place never settles where tables only trade places, but then their own names do.
static void give_up_naming(Evaluator *ev, const Loop *loop, Tactics *tactics) {
  Frame *frame = ev->frame;
  if (tactics->keeps_names) {
    frame->pc = head_block(ev, loop)->first;
    refuse(ev, "a structure of tables or closures that grows in a loop: keep its numbers in sequences");
  }
  tactics->keeps_names = true;
  ev->ir.block = loop->entry.block;
  ev->ir.block->state = loop->entry.heap;
  leave_to(ev, &frame->pending[loop->head], loop->entry.values);
}

// Closes the loop, or else leaves it waiting at its head for another try.
static void try_loop(Evaluator *ev, int head, Tactics *tactics) {
  Loop loop;
  enter_block(ev, head);
  begin_loop(ev, &loop, head, tactics->keeps_names);
  int values_before = ev->ir.module->value_count, naming_attempts = 0;
  for (bool is_first = true;; is_first = false) {
    int name_count = loop.layout.names.count;
    attempt(ev, &loop);
    bool grew = admit_back_edges(ev, &loop);
    if (!tactics->has_unrolled && should_unroll(ev, &loop)) {
      tactics->has_unrolled = true;
      unroll(ev, &loop);
      return;
    }
    bool peels = is_first && tactics->peels < MAX_PEELS &&
                 ev->ir.module->value_count - values_before < MAX_PEELED_VALUES &&
                 some_entry_type_leaves(ev, &loop);
    if (!peels && !grew) {
      close_loop(ev, &loop);
      return;
    }
    abandon(ev, &loop);
    if (peels) {
      tactics->peels++;
      peel(ev, &loop);
      return;
    }
    naming_attempts += loop.layout.names.count > name_count;
    if (naming_attempts > (tactics->keeps_names ? 2 : 1) * MAX_NAMING_ATTEMPTS) {
      give_up_naming(ev, &loop, tactics);
      return;
    }
  }
}

void run_loop(Evaluator *ev, int head) {
  descend(ev);
  // Peeling takes up the side entries, so that every loop in the IR has just one.
  if (is_entered_from_the_side(ev->frame, head)) {
    enter_block(ev, head);
    run_body(ev, head);
  }
  for (Tactics tactics = {0}; ev->frame->pending[head];) {
    try_loop(ev, head, &tactics);
  }
  ev->depth--;
}
