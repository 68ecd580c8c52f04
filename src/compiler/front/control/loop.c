// Finds the types at a loop's head.
//
// The body is evaluated on a guess: the types at its entry. If the back edges bring others, the code made
// is abandoned and the guess grows. If an entry type never comes back, one iteration is peeled off first,
// so that the steady loop does not carry that type. A short loop whose counter picks fields of tables is
// peeled to its end. An object that the body moves to memory moves there before the loop instead.
#include "compiler/front/control/control.h"
#include "compiler/front/objects/layout.h"
#include "compiler/front/stored/stored.h"
#include "compiler/front/values/operators.h"

#include <math.h>
#include <string.h>

enum {
  MAX_PEELS = 2,
  MAX_PEELED_VALUES = 8000,
  MAX_UNROLLED = 64,
  MAX_UNROLLED_VALUES = 30000,
  MAX_UNROLLED_ELEMENTS = 128 // more would not stay in registers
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
  int obstacle_count, assumption_count, constants_wanted;
} Loop;

static const CodeBlock *head_block(const Evaluator *ev, const Loop *loop) {
  return &ev->frame->proto->blocks[loop->head];
}

static size_t pending_size(const Frame *frame) {
  return (size_t)frame->proto->block_count * sizeof(Edge *);
}

static Edge admit(Evaluator *ev, Loop *loop, const Edge *edge) {
  Values live = live_values(ev, edge->values, &head_block(ev, loop)->live);
  ev->ir.block = edge->block;
  live = fuse_choices(ev, live, loop->layout.first_free);
  store_unsettled(ev, live, loop->layout.first_free);
  Edge renamed = layout_rename(ev, &loop->layout, &(Edge){ev->ir.block, live, .heap = current_heap(ev)});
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

static void begin_loop(Evaluator *ev, Loop *loop, int head) {
  const Frame *frame = ev->frame;
  *loop = (Loop){head,
                 frame->registers.count,
                 {frame->first_object},
                 .returns = frame->returns,
                 .obstacle_count = ev->obstacles.count,
                 .constants_wanted = ev->constants_wanted};
  loop->pending = job_copy(ev->job, frame->pending, pending_size(frame));
  loop->entry = admit(ev, loop, &(Edge){ev->ir.block, frame->registers, .heap = current_heap(ev)});
  loop->assumption_count = ev->assumptions.count;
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
  forget_assumptions(ev, loop->assumption_count);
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
      Pattern *pattern = &loop->patterns.items[i];
      if (pattern->is_started && pattern_add(ev, pattern, row->values.items[i])) {
        grew = true;
        note_growth(ev, pattern);
      }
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

// How many steps are left of a numeric `for` whose bounds are known, or a guess for a generic one that is
// at a known key of a table. Else too many.
static double steps_left(const Evaluator *ev, const Loop *loop) {
  const Proto *proto = ev->frame->proto;
  const Instruction *end = &proto->code[proto->blocks[head_block(ev, loop)->loop_last].last];
  Value *const *registers =
      loop->entry.values.items + (end->op == OP_FORLOOP || end->op == OP_TFORLOOP ? end->a : 0);
  if (end->op == OP_TFORLOOP && (is_constant_integer(registers[2]) || registers[2]->kind == VALUE_STRING)) {
    const Fields *fields =
        is_object(registers[1]) ? heap_fields(loop->entry.heap, registers[1]->identity) : NULL;
    return fields ? (double)fields->count : is_captured(registers[1], SEEN_TABLE) ? 1 : HUGE_VAL;
  }
  if (end->op != OP_FORLOOP || !is_constant_integer(registers[0]) || !is_constant_integer(registers[1]) ||
      !is_constant_integer(registers[2])) {
    return HUGE_VAL;
  }
  double distance =
      (double)registers[1]->parts[0]->constant.integer - (double)registers[0]->parts[0]->constant.integer;
  return distance / (double)registers[2]->parts[0]->constant.integer + 1;
}

static bool is_entered_from_the_side(const Frame *frame, int head) {
  for (int block = head + 1; block <= frame->proto->blocks[head].loop_last; block++) {
    if (frame->pending[block]) {
      return true;
    }
  }
  return false;
}

static Birthplace loop_place(const Evaluator *ev, const Loop *loop) {
  return hash_step(ev->frame->context, (uint64_t)loop->head);
}

static bool may_unroll(const Evaluator *ev, const Loop *loop) {
  bool is_long = ev->is_compact && ev->obstacles.count == loop->obstacle_count;
  for (int i = 0; ev->obstacles.count == loop->obstacle_count && i < ev->lessons.long_loops.count; i++) {
    is_long |= ev->lessons.long_loops.items[i] == loop_place(ev, loop);
  }
  return !is_long && ev->constants_wanted > loop->constants_wanted && steps_left(ev, loop) <= MAX_UNROLLED;
}

// Of the tables that the edge still needs at the loop's head.
static int count_elements(Evaluator *ev, const Loop *loop, const Edge *edge) {
  Edge live = {edge->block, live_values(ev, edge->values, &head_block(ev, loop)->live), .heap = edge->heap};
  const Heap *heap = layout_rename(ev, &(Layout){loop->layout.first_free}, &live).heap;
  int count = 0;
  for (int o = 0; heap && o < heap->count; o++) {
    count += heap->items[o].object->kind == VALUE_TABLE ? count_numbered(heap->items[o]) : 0;
  }
  return count;
}

// Peels one iteration, and then the rest if constants did better there than the attempt did, and the code
// stays small or cannot do without them. Else takes that one back, and returns false.
static bool unroll(Evaluator *ev, Loop *loop) {
  int wanted = ev->constants_wanted, obstacles = ev->obstacles.count, head = loop->head;
  int values_before = ev->ir.module->value_count;
  double steps = steps_left(ev, loop);
  IrBlock entry = *loop->entry.block;
  abandon(ev, loop);
  peel(ev, loop);
  bool is_needed = ev->obstacles.count < obstacles;
  const Edge *back = ev->frame->pending[head];
  int gained = back ? count_elements(ev, loop, back) - count_elements(ev, loop, &loop->entry) : 0;
  bool is_long = (ev->ir.module->value_count - values_before) * steps > MAX_UNROLLED_VALUES ||
                 gained * steps > MAX_UNROLLED_ELEMENTS;
  if (!is_needed && (is_long || ev->constants_wanted >= wanted)) {
    if (is_long) {
      LIST_APPEND(ev->job, ev->lessons.long_loops, loop_place(ev, loop));
    }
    *loop->entry.block = entry;
    ev->constants_wanted = wanted;
    return false;
  }
  for (int count = 1; count < MAX_UNROLLED && steps <= MAX_UNROLLED && ev->frame->pending[head] &&
                      (is_needed || ev->ir.module->value_count - values_before < 2 * MAX_UNROLLED_VALUES);
       count++) {
    enter_block(ev, head);
    begin_loop(ev, loop, head);
    steps = steps_left(ev, loop);
    peel(ev, loop);
  }
  return true;
}

static bool holds_stored(const Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (is_stored(alternative(value, i))) {
      return true;
    }
  }
  return false;
}

// The entry's objects that come back stored, or whose places do.
static Values objects_to_store(Evaluator *ev, const Loop *loop) {
  LIST(Value *) objects = {0};
  Values entry = entry_row(ev, loop);
  for (const Edge *row = loop->back_rows; row; row = row->next) {
    for (int i = 0; i < entry.count; i++) {
      for (int a = 0; holds_stored(row->values.items[i]) && a < alternative_count(entry.items[i]); a++) {
        Value *value = alternative(entry.items[i], a);
        if (is_object(value) && heap_fields(loop->entry.heap, value->identity)) {
          LIST_APPEND(ev->job, objects, value);
        }
      }
    }
    for (int o = 0; loop->entry.heap && o < loop->entry.heap->count; o++) {
      Value *object = object_value(ev, loop->entry.heap->items[o].object);
      if (is_stored(settled(row->heap, object)) && !is_stored(settled(loop->entry.heap, object))) {
        LIST_APPEND(ev->job, objects, object);
      }
    }
  }
  return (Values){objects.items, objects.count};
}

// The constants that were wanted still count, since a loop round this one may yet avoid the memory.
static void start_again(Evaluator *ev, const Loop *loop, Values to_store) {
  int wanted = ev->constants_wanted;
  abandon(ev, loop);
  ev->constants_wanted = wanted;
  ev->ir.block = loop->entry.block;
  ev->ir.block->state = loop->entry.heap;
  for (int i = 0; i < to_store.count; i++) {
    store_objects(ev, to_store.items[i]);
  }
  leave_to(ev, &ev->frame->pending[loop->head], loop->entry.values);
}

// What has been tried on a loop.
typedef struct {
  int peels;
  bool has_unrolled;
} Tactics;

// Each loop tries its body afresh for each guess of the loops round it, with all the fields that it carries.
// Where that has proved too much, lists of tables go to memory, and are one value each.
static void unsettle_lists_of_tables(Evaluator *ev, const Loop *loop) {
  const Heap *heap = loop->entry.heap;
  for (int o = 0; heap && o < heap->count; o++) {
    const Fields *fields = &heap->items[o];
    for (int f = 0; fields->object->kind == VALUE_TABLE && f < fields->count; f++) {
      if (fields->items[f].key->kind == VALUE_INTEGER && holds_object(fields->items[f].value)) {
        note_unsettled(ev, fields->object);
      }
    }
  }
}

// Closes the loop, or else leaves it waiting at its head for another try.
static void try_loop(Evaluator *ev, int head, Tactics *tactics) {
  Loop loop;
  enter_block(ev, head);
  begin_loop(ev, &loop, head);
  int values_before = ev->ir.module->value_count, naming_attempts = 0;
  int unsettled_count = ev->lessons.unsettled.count;
  if (ev->is_compact && ev->memory[0]) {
    unsettle_lists_of_tables(ev, &loop);
    if (ev->lessons.unsettled.count > unsettled_count) {
      start_again(ev, &loop, (Values){0});
      return;
    }
  }
  for (bool is_first = true;; is_first = false) {
    int name_count = loop.layout.names.count;
    attempt(ev, &loop);
    bool grew = admit_back_edges(ev, &loop);
    if (!tactics->has_unrolled && may_unroll(ev, &loop)) {
      tactics->has_unrolled = true;
      if (!unroll(ev, &loop)) {
        start_again(ev, &loop, (Values){0});
      }
      return;
    }
    Values to_store = ev->memory[0] ? objects_to_store(ev, &loop) : (Values){0};
    naming_attempts += loop.layout.names.count > name_count;
    for (int i = name_count; naming_attempts > MAX_NAMING_ATTEMPTS && i < loop.layout.names.count; i++) {
      note_unsettled(ev, loop.layout.names.items[i].object);
    }
    if (to_store.count > 0 || (grew && ev->lessons.unsettled.count > unsettled_count)) {
      start_again(ev, &loop, to_store);
      return;
    }
    bool peels = is_first && !ev->is_compact && tactics->peels < MAX_PEELS &&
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
