#include "compiler/passes/loop.h"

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

bool find_counted_loop(Loop *loop) {
  return find_body(loop) && find_counter(loop);
}

bool has_scope(const IrBlock *block, IrScope least) {
  bool found = false;
  for (int i = 0; i < block->instructions.count; i++) {
    found |= ir_scope(block->instructions.items[i]) >= least;
  }
  return found;
}

bool is_innermost_and_apart(const Loop *loop) {
  bool holds = true;
  for (int b = 0; b < loop->blocks.count; b++) {
    const IrBlock *block = loop->blocks.items[b];
    holds = holds && (b == 0 || !ir_is_loop_header(block)) && !has_scope(block, SCOPE_WARP);
  }
  return holds;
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

IrBlocks make_copyable(Loop *loop) {
  Job *job = loop->builder.module->job;
  int block_count = loop->builder.function->blocks.count;
  IrBlocks exits = add_exits(loop), all = {0};
  redirect_later_uses(loop, &exits, block_count);
  for (int b = 0; b < loop->blocks.count + exits.count; b++) {
    LIST_APPEND(job, all,
                b < loop->blocks.count ? loop->blocks.items[b] : exits.items[b - loop->blocks.count]);
  }
  return all;
}
