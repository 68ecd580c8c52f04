// NVIDIA's assembler puts a branch in each division and root, and moves no load above it. So in a band's copy
// without checks, the loads of all its rows go first, and are in flight together.
#include "compiler/passes/passes.h"

static bool can_go_first(const IrValue *value, const bool *is_late) {
  bool can = value->op == IR_LOAD || (value->type == IR_INT && ir_ops[value->op].flags & IR_PURE);
  for (int i = 0; i < value->operand_count; i++) {
    can = can && !(value->operands[i]->block && is_late[value->operands[i]->id]);
  }
  return can;
}

// Nothing moves past an effect.
static void reorder(IrBuilder *builder) {
  Job *job = builder->module->job;
  IrValues old = builder->block->instructions, late = {0}, *instructions = &builder->block->instructions;
  bool *is_late = JOB_NEW(job, bool, builder->module->value_count), is_past_effect = false;
  *instructions = (IrValues){0};
  for (int i = 0; i < old.count; i++) {
    IrValue *value = old.items[i];
    is_past_effect |= ir_ops[value->op].flags & IR_EFFECT;
    is_late[value->id] = is_past_effect || !can_go_first(value, is_late);
    IrValues *list = is_late[value->id] ? &late : instructions;
    LIST_APPEND(job, *list, value);
  }
  for (int i = 0, early = instructions->count; i < early; i++) {
    if (instructions->items[i]->op == IR_LOAD && !instructions->items[i]->replacement) {
      ir_indexed(builder, IR_NEEDED, IR_VOID, 0, instructions->items[i]);
    }
  }
  for (int i = 0; i < late.count; i++) {
    LIST_APPEND(job, *instructions, late.items[i]);
  }
}

bool load_early(IrModule *module) {
  const IrBlocks *blocks = &module->functions.items[0]->blocks;
  for (int b = 0; b < blocks->count; b++) {
    const IrBlock *block = blocks->items[b];
    if (block->exit->op == IR_BRANCH && block->exit->operands[0]->op == IR_AGREED) {
      share_loads(module, block->targets[0]);
      reorder(&(IrBuilder){module, module->functions.items[0], block->targets[0]});
      return true;
    }
  }
  return false;
}
