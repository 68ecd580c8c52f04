// An index that is linear in a loop's counter is in range throughout if it is at both ends. One test
// before the loop then chooses between a copy without those checks and the loop as it was. Where the
// loop has barriers, the whole group votes on it.
//
// A schedule's own loop over elements is cut where the checks turn, so that a grid's interior has none.
#include "compiler/ir/clone.h"
#include "compiler/passes/linear.h"
#include "compiler/passes/passes.h"

enum { MAX_LOOP_SIZE = 1000, MAX_STRETCH_SIZE = 3000, MAX_LOOPS = 32 };

static bool reports(const IrBlock *block) {
  return block->instructions.count > 0 &&
         block->instructions.items[block->instructions.count - 1]->op == IR_REPORT;
}

// Whether each thread that enters the loop faults or comes to a barrier, and so can vote before it instead.
static bool always_meets(const Loop *loop) {
  for (int m = 0; m < loop->blocks.count; m++) {
    bool is_on_every_way = has_scope(loop->blocks.items[m], SCOPE_GROUP);
    for (int b = 0; is_on_every_way && b < loop->blocks.count; b++) {
      const IrBlock *block = loop->blocks.items[b];
      for (int t = 0; t < ir_target_count(block); t++) {
        const IrBlock *target = block->targets[t];
        bool ends_turn = target == loop->header || (!loop_contains(loop, target) && !reports(target));
        is_on_every_way = is_on_every_way && (!ends_turn || ir_dominates(loop->blocks.items[m], block));
      }
    }
    if (is_on_every_way) {
      return true;
    }
  }
  return false;
}

static void mark_loads(const Loop *loop, const Cloner *unchecked) {
  for (int b = 0; loop->counter && b < loop->blocks.count; b++) {
    for (int i = 0; i < loop->blocks.items[b]->instructions.count; i++) {
      const IrValue *load = loop->blocks.items[b]->instructions.items[i];
      if (load->op == IR_LOAD && can_hoist(loop, load->operands[2]) &&
          follows_counter(loop, load->operands[2]->operands[0])) {
        unchecked->values[load->id]->stays_in_range = true;
      }
    }
  }
}

// Ends the entry with a choice between the loop and a copy without the checks, which get these arguments.
static void choose_version(Loop *loop, const IrValues *checks, IrValue *safe, int count,
                           IrValue *const *arguments) {
  IrBuilder *builder = &loop->builder;
  Cloner *cloner = cloner_new(builder->module, builder->module, 0);
  for (int i = 0; i < checks->count; i++) {
    cloner->values[checks->items[i]->id] = ir_boolean(builder, true);
  }
  IrBlock *unchecked = clone_blocks(cloner, builder, loop->blocks.items, loop->blocks.count);
  mark_loads(loop, cloner);
  IrBlock *otherwise = ir_branch(builder, safe);
  ir_jump(builder, unchecked, count, arguments);
  builder->block = otherwise;
  ir_jump(builder, loop->header, count, arguments);
}

static void version(Loop *loop, const IrValues *checks) {
  IrBuilder *builder = &loop->builder;
  IrBlocks blocks = make_copyable(loop);
  const IrValue *jump = loop->entry->exit;
  builder->block = loop->entry;
  builder->position = jump->position;
  if (loop->last->op == IR_STRETCH) {
    shorten_stretch(loop, checks);
  }
  IrValue *safe = checks_pass(loop, checks);
  if (loop->votes) {
    safe = ir_unary(builder, IR_NOT, ir_unary(builder, IR_VOTE, ir_unary(builder, IR_NOT, safe)));
  }
  loop->blocks = blocks;
  choose_version(loop, checks, safe, jump->operand_count, jump->operands);
}

// The loop's checks that can be hoisted. There are none if it makes what a variable cannot carry out of it.
static IrValues find_checks(const Loop *loop) {
  IrValues checks = {0};
  for (int b = 0; b < loop->blocks.count; b++) {
    const IrValues *instructions = &loop->blocks.items[b]->instructions;
    for (int i = 0; i < instructions->count; i++) {
      IrValue *value = instructions->items[i];
      if (!can_be_carried(value)) {
        return (IrValues){0};
      }
      if (can_hoist(loop, value)) {
        LIST_APPEND(loop->builder.module->job, checks, value);
      }
    }
  }
  return checks;
}

static bool version_one_loop(IrModule *module, IrFunction *function, bool may_vote) {
  for (int b = 0; b < function->blocks.count; b++) {
    Loop loop = {{module, function}, function->blocks.items[b]};
    if (ir_is_loop_header(loop.header) && !loop.header->is_versioned) {
      loop.header->is_versioned = true;
      bool counts = find_counted_loop(&loop) &&
                    loop.size <= (loop.last->op == IR_STRETCH ? MAX_STRETCH_SIZE : MAX_LOOP_SIZE);
      loop.votes = counts && may_vote && always_meets(&loop);
      IrValues checks =
          loop.votes || (counts && is_innermost_and_apart(&loop)) ? find_checks(&loop) : (IrValues){0};
      if (checks.count > 0) {
        version(&loop, &checks);
        ir_analyse_flow(module, function);
        return true;
      }
    }
  }
  return false;
}

// What follows the mark is taken as a loop that never repeats. Its loads then wait for no branch.
static void version_straight(IrModule *module, IrFunction *function, IrBlock *block, int mark) {
  Loop rest = {{module, function}, .entry = block};
  IrBuilder *builder = &rest.builder;
  rest.header = ir_split_block(builder, block, mark + 1);
  block->instructions.count--;
  ir_jump(builder, rest.header, 0, NULL);
  ir_analyse_flow(module, function);
  rest.known_blocks = module->block_count;
  rest.contains = JOB_NEW(module->job, bool, rest.known_blocks);
  for (int b = rest.header->order; b < function->blocks.count; b++) {
    if (ir_dominates(rest.header, function->blocks.items[b])) {
      rest.contains[function->blocks.items[b]->id] = true;
      rest.size += function->blocks.items[b]->instructions.count;
      LIST_APPEND(module->job, rest.blocks, function->blocks.items[b]);
    }
  }
  IrValues checks = find_checks(&rest);
  if (checks.count == 0 || rest.size > MAX_STRETCH_SIZE) {
    return;
  }
  builder->block = block;
  choose_version(&rest, &checks, ir_unary(builder, IR_AGREED, checks_pass(&rest, &checks)), 0, NULL);
  ir_analyse_flow(module, function);
}

static void version_straights(IrModule *module, IrFunction *function) {
  for (int b = 0; b < function->blocks.count; b++) {
    IrBlock *block = function->blocks.items[b];
    for (int i = 0; i < block->instructions.count; i++) {
      if (block->instructions.items[i]->op == IR_STRAIGHT) {
        version_straight(module, function, block, i);
        return;
      }
    }
  }
}

void hoist_checks(IrModule *module, bool may_vote) {
  version_straights(module, module->functions.items[0]);
  for (int f = 0; f < module->functions.count; f++) {
    for (int loops = 0; loops < MAX_LOOPS && version_one_loop(module, module->functions.items[f], may_vote);
         loops++) {
    }
  }
}
