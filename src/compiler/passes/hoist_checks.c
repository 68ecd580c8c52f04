// An index that is linear in a loop's counter is in range throughout if it is at both ends. One test
// before the loop then chooses between a copy without those checks and the loop as it was. Where the
// loop has barriers, the whole group votes on it.
//
// A schedule's own loop over elements is cut where the checks turn, so that a grid's interior has none.
#include "compiler/ir/clone.h"
#include "compiler/passes/linear.h"
#include "compiler/passes/passes.h"

enum { MAX_LOOP_SIZE = 1000, MAX_STRETCH_SIZE = 3000, MAX_LOOPS = 32 };

// Collects the loop's blocks. False unless it is entered from one block.
static bool find_body(Loop *loop) {
  Job *job = loop->builder.module->job;
  IrBlock *header = loop->header;
  const IrBlocks *blocks = &loop->builder.function->blocks;
  loop->entry = header->predecessors.items[0];
  loop->known_blocks = loop->builder.module->block_count;
  loop->contains = JOB_NEW(job, bool, loop->known_blocks);
  IrBlocks found = ir_loop_blocks(job, loop->builder.function, header);
  for (int b = 0; b < found.count; b++) {
    loop->contains[found.items[b]->id] = true;
  }
  int size = 0;
  for (int b = header->order; b < blocks->count; b++) {
    if (loop_contains(loop, blocks->items[b])) {
      size += blocks->items[b]->instructions.count;
      LIST_APPEND(job, loop->blocks, blocks->items[b]);
    }
  }
  loop->size = size;
  return header->predecessors.items[1]->order >= header->order;
}

static bool has_scope(const IrBlock *block, IrScope least) {
  bool found = false;
  for (int i = 0; i < block->instructions.count; i++) {
    found |= ir_scope(block->instructions.items[i]) >= least;
  }
  return found;
}

static bool is_innermost_and_apart(const Loop *loop) {
  bool holds = true;
  for (int b = 0; b < loop->blocks.count; b++) {
    const IrBlock *block = loop->blocks.items[b];
    holds = holds && (b == 0 || !ir_is_loop_header(block)) && !has_scope(block, SCOPE_WARP);
  }
  return holds;
}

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

// Looks for a parameter that every back edge advances toward the same last value.
static bool find_counter(Loop *loop) {
  const IrBlock *header = loop->header;
  for (int i = 0; i < header->parameters.count; i++) {
    IrValue *counter = header->parameters.items[i], *last = NULL;
    bool counts = true;
    for (int p = 1; counts && p < header->predecessors.count; p++) {
      const IrValue *next = header->predecessors.items[p]->exit->operands[i];
      counts = next->op == IR_ADVANCE && next->operands[0] == counter &&
               !loop_contains(loop, next->operands[2]->block) && (!last || ir_same(last, next->operands[2]));
      last = counts ? next->operands[2] : NULL;
    }
    if (counts && last) {
      loop->counter = counter;
      loop->first = loop->entry->exit->operands[i];
      loop->last = last;
      return true;
    }
  }
  return false;
}

// Puts a block of the loop's own on each edge that leaves it, and returns those.
static IrBlocks add_exits(Loop *loop) {
  Job *job = loop->builder.module->job;
  IrBlocks exits = {0};
  for (int b = 0; b < loop->blocks.count; b++) {
    IrBlock *block = loop->blocks.items[b];
    for (int t = 0; t < ir_target_count(block); t++) {
      if (!loop_contains(loop, block->targets[t])) {
        IrBlock *exit = loop->builder.block = ir_new_block(&loop->builder);
        exit->dominator = block;
        ir_jump(&loop->builder, block->targets[t], 0, NULL);
        block->targets[t] = exit;
        LIST_APPEND(job, exits, exit);
      }
    }
  }
  return exits;
}

// A variable that holds `value` after whichever copy of the loop ran.
static IrValue *carry_out(Loop *loop, const IrBlocks *exits, IrValue *value) {
  IrBuilder builder = loop->builder;
  builder.block = loop->entry;
  IrValue *variable = ir_memory(&builder, IR_PRIVATE, ir_dtype_of(value->type), 1);
  for (int e = 0; e < exits->count; e++) {
    builder.block = exits->items[e];
    if (ir_dominates(value->block, builder.block->dominator)) {
      ir_store(&builder, variable, ir_integer(&builder, 0), value);
    }
  }
  return variable;
}

static void redirect_later_uses(Loop *loop, const IrBlocks *exits, int block_count) {
  IrBuilder builder = loop->builder;
  IrValue **variables = JOB_NEW(builder.module->job, IrValue *, builder.module->value_count);
  for (int b = loop->header->order; b < block_count; b++) {
    IrBlock *block = builder.block = builder.function->blocks.items[b], old = *block;
    if (loop_contains(loop, block) || !ir_dominates(loop->header, block)) {
      continue;
    }
    block->instructions = (IrValues){0};
    for (int i = 0; i <= old.instructions.count; i++) {
      IrValue *user = ir_statement(&old, i);
      for (int k = 0; k < user->operand_count; k++) {
        IrValue *value = user->operands[k];
        if (loop_contains(loop, value->block)) {
          variables[value->id] = variables[value->id] ? variables[value->id] : carry_out(loop, exits, value);
          user->operands[k] = ir_load(&builder, variables[value->id], ir_integer(&builder, 0), NULL);
        }
      }
      if (user != old.exit) {
        LIST_APPEND(builder.module->job, block->instructions, user);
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
  IrBlock *otherwise = ir_branch(builder, safe);
  ir_jump(builder, unchecked, count, arguments);
  builder->block = otherwise;
  ir_jump(builder, loop->header, count, arguments);
}

static void version(Loop *loop, const IrValues *checks) {
  IrBuilder *builder = &loop->builder;
  int block_count = builder->function->blocks.count;
  IrBlocks exits = add_exits(loop);
  redirect_later_uses(loop, &exits, block_count);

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

  for (int e = 0; e < exits.count; e++) {
    LIST_APPEND(builder->module->job, loop->blocks, exits.items[e]);
  }
  choose_version(loop, checks, safe, jump->operand_count, jump->operands);
}

// The loop's checks that can be hoisted. There are none if it makes what a variable cannot carry out of it.
static IrValues find_checks(const Loop *loop) {
  IrValues checks = {0};
  for (int b = 0; b < loop->blocks.count; b++) {
    const IrValues *instructions = &loop->blocks.items[b]->instructions;
    for (int i = 0; i < instructions->count; i++) {
      IrValue *value = instructions->items[i];
      if (value->type == IR_MEMORY || value->op == IR_LOAD_PACK) {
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
      bool counts = find_body(&loop) && find_counter(&loop) &&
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
