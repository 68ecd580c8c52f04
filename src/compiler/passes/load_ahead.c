// A thread that walks along an array takes an instruction for each element; and if its neighbours walk
// elsewhere, the cache drops each line before the thread is done with it. So a small loop is unrolled, with
// the loads of all the copies first. The turns keep their order, and so their sums and their faults.
#include "compiler/ir/clone.h"
#include "compiler/passes/linear.h"
#include "compiler/passes/passes.h"

enum { PACKED_TURNS = 8, MAX_TURNS = 16, MAX_LOOPS = 4, MAX_SOURCE_DEPTH = 4 };
// Of the copies together: their instructions, and the registers that their loads fill.
enum { MAX_UNROLLED_SIZE = 320, MAX_BYTES_AHEAD = 128 };

// A load whose offset follows the counter, and what it gives in each copy.
typedef struct {
  IrValue *load, *elements[MAX_TURNS];
} Stream;

typedef struct {
  Loop loop;
  IrBlocks blocks; // with its exits
  LIST(Stream) streams;
  IrValues tests;
  int bytes; // that a turn loads from the streams
} Unroller;

// Whether it asks if the counter is short of its last value.
static bool is_test(const Loop *loop, const IrValue *value) {
  return value->op == IR_LT && value->operands[0] == loop->counter && ir_same(value->operands[1], loop->last);
}

static bool takes_every_turn(const Loop *loop) {
  bool does = true;
  for (int b = 0; b < loop->blocks.count; b++) {
    const IrBlock *block = loop->blocks.items[b];
    for (int t = 0; t < ir_target_count(block); t++) {
      does &= loop_contains(loop, block->targets[t]) || (t == 1 && is_test(loop, block->exit->operands[0]));
    }
  }
  return does;
}

// The load must be sure to be in range at later turns, and nothing may change what it gives.
static bool is_stream(const Loop *loop, const IrValue *load) {
  if (load->op != IR_LOAD || load->block != loop->header || load->operands[0]->op != IR_ARGUMENT) {
    return false;
  }
  const Argument *memory = &loop->builder.module->arguments.items[load->operands[0]->index];
  return !memory->is_written && !memory->private_count && ir_is_constant(load->operands[2], true) &&
         follows_counter(loop, load->operands[1]) && (load->stays_in_range || takes_every_turn(loop));
}

static bool survey(Unroller *unroller) {
  const Loop *loop = &unroller->loop;
  Job *job = loop->builder.module->job;
  bool can_copy = is_innermost_and_apart(loop) && loop->header->predecessors.count == 2;
  for (int b = 0; b < loop->blocks.count; b++) {
    for (int i = 0; i < loop->blocks.items[b]->instructions.count; i++) {
      IrValue *value = loop->blocks.items[b]->instructions.items[i], **operands = value->operands;
      can_copy &= can_be_carried(value) && value->op != IR_CALL &&
                  (value->op != IR_ADVANCE || ir_is_constant(operands[1], 1));
      if (is_test(loop, value)) {
        LIST_APPEND(job, unroller->tests, value);
      } else if (is_stream(loop, value)) {
        LIST_APPEND(job, unroller->streams, (Stream){value});
        unroller->bytes += dtype_info[operands[0]->dtype].size;
      }
    }
  }
  return can_copy && unroller->streams.count > 0 && unroller->tests.count > 0;
}

// Goes on in a block like the loop's header, which the builder's jumps to with these arguments.
static IrBlock *begin_header(Unroller *unroller, IrValue *const *arguments, IrValue **counter) {
  IrBuilder *ir = &unroller->loop.builder;
  const IrValues *model = &unroller->loop.header->parameters;
  IrBlock *header = ir_new_block(ir);
  for (int i = 0; i < model->count; i++) {
    IrValue *parameter = ir_add_parameter(ir->module, header, model->items[i]->type);
    *counter = model->items[i] == unroller->loop.counter ? parameter : *counter;
  }
  ir_jump(ir, header, model->count, arguments);
  ir->block = header;
  return header;
}

// Ends the builder's block with `count` turns of the loop, and then goes back to `header`. `goes_on` has
// the tests' value in each turn, or is NULL if all go on. Streams that have no elements stay loads.
static void add_turns(Unroller *unroller, IrBlock *header, int count, IrValue *const *goes_on) {
  IrBuilder *ir = &unroller->loop.builder;
  const IrBlock *latch = unroller->loop.header->predecessors.items[1];
  IrBlock *next = header;
  for (int turn = count - 1; turn >= 0; turn--) {
    Cloner *cloner = cloner_new(ir->module, ir->module, 0);
    for (int s = 0; s < unroller->streams.count; s++) {
      cloner->values[unroller->streams.items[s].load->id] = unroller->streams.items[s].elements[turn];
    }
    for (int t = 0; t < unroller->tests.count; t++) {
      cloner->values[unroller->tests.items[t]->id] = goes_on ? goes_on[turn] : ir_boolean(ir, true);
    }
    IrBlock *first = clone_blocks(cloner, ir, unroller->blocks.items, unroller->blocks.count);
    cloner->blocks[latch->id]->targets[0] = next;
    next = first;
  }
  ir_jump(ir, next, header->parameters.count, header->parameters.items);
}

static IrValue *offset_at(Unroller *unroller, const Stream *stream, IrValue *counter) {
  return linear_value_at(&unroller->loop, stream->load->operands[1], counter);
}

// Whether more than so many turns follow this one.
static IrValue *has_more_than(Unroller *unroller, IrValue *counter, int turns) {
  IrBuilder *ir = &unroller->loop.builder;
  return ir_binary(ir, IR_BELOW, ir_integer(ir, turns), ir_binary(ir, IR_SUB, unroller->loop.last, counter));
}

// Short runs of different lengths, such as the rows of a sparse matrix: each load has a guard.
static void load_in_batches(Unroller *unroller, int turns) {
  IrBuilder *ir = &unroller->loop.builder;
  IrValue *counter = NULL, *is_reached[MAX_TURNS + 1] = {ir_boolean(ir, true)};
  IrBlock *header = begin_header(unroller, ir->block->exit->operands, &counter);
  // At most `turns`, in a form that shows its range.
  IrValue *left = ir_ternary(ir, IR_SELECT, has_more_than(unroller, counter, turns), ir_integer(ir, turns),
                             ir_binary(ir, IR_SUB, unroller->loop.last, counter));
  left = ir_binary(ir, IR_AND, left, ir_integer(ir, 2 * turns - 1));
  for (int turn = 1; turn <= turns; turn++) {
    is_reached[turn] = ir_binary(ir, IR_LE, ir_integer(ir, turn), left);
  }
  for (int s = 0; s < unroller->streams.count; s++) {
    Stream *stream = &unroller->streams.items[s];
    IrValue *offset = offset_at(unroller, stream, counter);
    for (int turn = 0; turn < turns; turn++) {
      stream->elements[turn] =
          ir_load(ir, stream->load->operands[0], ir_offset(ir, offset, turn), is_reached[turn]);
    }
  }
  add_turns(unroller, header, turns, is_reached + 1);
}

static int lanes_of(const Stream *stream, int turns) {
  int lanes = PACK_BYTES / dtype_info[stream->load->operands[0]->dtype].size;
  return lanes < turns ? lanes : turns;
}

static IrValue *starts_pack(Unroller *unroller, const Stream *stream, IrValue *counter, int turns) {
  IrBuilder *ir = &unroller->loop.builder;
  IrValue *lane = ir_binary(ir, IR_AND, offset_at(unroller, stream, counter),
                            ir_integer(ir, lanes_of(stream, turns) - 1));
  return ir_binary(ir, IR_EQ, lane, ir_integer(ir, 0));
}

// Goes on where the condition holds. Elsewhere the loop as it was takes over.
static void hand_over_unless(Unroller *unroller, IrValue *condition, const IrBlock *header) {
  ir_jump_unless(&unroller->loop.builder, condition, unroller->loop.header, header->parameters.count,
                 header->parameters.items);
}

// Takes single turns until the streams are at the start of a pack, and goes on there if they all are.
static const IrBlock *reach_packs(Unroller *unroller, int turns) {
  IrBuilder *ir = &unroller->loop.builder;
  const Stream *streams = unroller->streams.items, *finest = streams;
  for (int s = 1; s < unroller->streams.count; s++) {
    finest = lanes_of(&streams[s], turns) > lanes_of(finest, turns) ? &streams[s] : finest;
  }
  IrValue *counter = NULL, *are_aligned = ir_boolean(ir, true);
  IrBlock *header = begin_header(unroller, ir->block->exit->operands, &counter);
  hand_over_unless(unroller, has_more_than(unroller, counter, turns - 1), header);
  IrBlock *arrived = ir_branch(ir, ir_unary(ir, IR_NOT, starts_pack(unroller, finest, counter, turns)));
  add_turns(unroller, header, 1, NULL);
  ir->block = arrived;
  for (int s = 0; s < unroller->streams.count; s++) {
    IrValue *is_aligned = ir_indexed(ir, IR_IS_ALIGNED, IR_BOOL, 0, streams[s].load->operands[0]);
    is_aligned = ir_binary(ir, IR_AND, is_aligned, starts_pack(unroller, &streams[s], counter, turns));
    are_aligned = ir_binary(ir, IR_AND, are_aligned, is_aligned);
  }
  hand_over_unless(unroller, are_aligned, header);
  return header;
}

// Runs of one length for all threads: whole packs, with no test between the turns.
static void load_in_packs(Unroller *unroller, int turns) {
  IrBuilder *ir = &unroller->loop.builder;
  IrValue *counter = NULL;
  IrBlock *header = begin_header(unroller, reach_packs(unroller, turns)->parameters.items, &counter);
  hand_over_unless(unroller, has_more_than(unroller, counter, turns - 1), header);
  for (int s = 0; s < unroller->streams.count; s++) {
    Stream *stream = &unroller->streams.items[s];
    int lanes = lanes_of(stream, turns);
    IrValue *first = ir_binary(ir, IR_QUOTIENT, offset_at(unroller, stream, counter), ir_integer(ir, lanes));
    for (int turn = 0; turn < turns; turn++) {
      IrValue *number = ir_offset(ir, first, turn / lanes);
      IrValue *pack = ir_load_pack(ir, IR_LOAD_PACK, stream->load->operands[0], number, lanes);
      stream->elements[turn] = ir_lane(ir, pack, turn % lanes);
    }
  }
  add_turns(unroller, header, turns, NULL);
}

static bool depends_on_data(const IrValue *value, int depth) {
  bool depends = value->op == IR_LOAD || value->op == IR_LANE;
  for (int i = 0; depth > 0 && i < value->operand_count; i++) {
    depends |= depends_on_data(value->operands[i], depth - 1);
  }
  return depends;
}

static bool unroll(IrModule *module, IrFunction *function, IrBlock *header, bool *any_is_ragged) {
  Unroller unroller = {{{module, function}, header}};
  Loop *loop = &unroller.loop;
  if (!find_counted_loop(loop) || !survey(&unroller)) {
    return false;
  }
  bool is_ragged = depends_on_data(loop->last, MAX_SOURCE_DEPTH);
  int turns = is_ragged ? MAX_TURNS : PACKED_TURNS;
  while (turns * loop->size > MAX_UNROLLED_SIZE || turns * unroller.bytes > MAX_BYTES_AHEAD) {
    turns /= 2;
  }
  if (turns < 4) {
    return false;
  }
  *any_is_ragged |= is_ragged;
  unroller.blocks = make_copyable(loop);
  loop->builder.block = loop->entry;
  loop->builder.position = loop->entry->exit->position;
  (is_ragged ? load_in_batches : load_in_packs)(&unroller, turns);
  ir_analyse_flow(module, function);
  return true;
}

bool load_ahead(IrModule *module, bool *any_is_ragged) {
  int count = 0;
  for (int f = 0; f < module->functions.count; f++) {
    IrFunction *function = module->functions.items[f];
    IrBlocks headers = {0};
    for (int b = 0; b < function->blocks.count; b++) {
      if (ir_is_loop_header(function->blocks.items[b])) {
        LIST_APPEND(module->job, headers, function->blocks.items[b]);
      }
    }
    for (int h = 0; h < headers.count && count < MAX_LOOPS; h++) {
      count += unroll(module, function, headers.items[h], any_is_ragged);
    }
  }
  return count > 0;
}
