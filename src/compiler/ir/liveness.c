// Which values are still needed at the start of each block.
#include "compiler/ir/ir.h"

typedef struct {
  Job *job;
  IrValues *live;
  IrBlocks waiting;
} Walk;

// Values are followed one at a time, so a block that has this one has it last.
static void arrive(Walk *walk, IrValue *value, IrBlock *block) {
  IrValues *live = &walk->live[block->order];
  if (block != value->block && (live->count == 0 || live->items[live->count - 1] != value)) {
    LIST_APPEND(walk->job, *live, value);
    LIST_APPEND(walk->job, walk->waiting, block);
  }
}

static void follow(Walk *walk, IrValue *value, IrBlocks users) {
  for (int i = 0; i < users.count; i++) {
    arrive(walk, value, users.items[i]);
  }
  while (walk->waiting.count > 0) {
    const IrBlock *block = walk->waiting.items[--walk->waiting.count];
    for (int p = 0; p < block->predecessors.count; p++) {
      arrive(walk, value, block->predecessors.items[p]);
    }
  }
}

const IrValues *ir_find_live(IrModule *module, const IrFunction *function, const bool *is_wanted) {
  Job *job = module->job;
  IrBlocks *users = JOB_NEW(job, IrBlocks, module->value_count);
  IrValues used = {0};
  for (int b = 0; b < function->blocks.count; b++) {
    IrBlock *block = function->blocks.items[b];
    for (int i = 0; i <= block->instructions.count; i++) {
      const IrValue *user = ir_statement(block, i);
      for (int k = 0; k < user->operand_count; k++) {
        IrValue *value = user->operands[k];
        if (value->block && value->block != block && (!is_wanted || is_wanted[value->id]) &&
            LIST_APPEND(job, users[value->id], block) == 0) {
          LIST_APPEND(job, used, value);
        }
      }
    }
  }
  Walk walk = {job, JOB_NEW(job, IrValues, function->blocks.count)};
  for (int i = 0; i < used.count; i++) {
    follow(&walk, used.items[i], users[used.items[i]->id]);
  }
  return walk.live;
}
