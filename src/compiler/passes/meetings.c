#include "compiler/passes/meetings.h"

Passage *passage(Meetings *meetings, const IrBlock *block) {
  Job *job = meetings->ir.module->job;
  while (meetings->passages.count <= block->id) {
    LIST_APPEND(job, meetings->passages, JOB_NEW(job, Passage, 1));
  }
  return meetings->passages.items[block->id];
}

// Makes predecessors `first` to `end` of a loop's header come to it through one block.
static void funnel(IrBuilder *ir, IrBlock *header, int first, int end) {
  if (end - first < 2) {
    return;
  }
  IrBlock *joint = ir->block = ir_new_block(ir);
  for (int i = 0; i < header->parameters.count; i++) {
    const IrValue *parameter = header->parameters.items[i];
    ir_add_parameter(ir->module, joint, parameter->type)->range = parameter->range;
  }
  for (int p = first; p < end; p++) {
    header->predecessors.items[p]->targets[0] = joint;
  }
  ir->position = header->predecessors.items[first]->exit->position;
  ir_jump(ir, header, joint->parameters.count, joint->parameters.items);
}

void isolate_meetings(Meetings *meetings) {
  IrBuilder *ir = &meetings->ir;
  const IrBlocks *blocks = &ir->function->blocks;
  for (int b = 0, count = blocks->count; b < count; b++) {
    IrBlock *header = blocks->items[b];
    if (ir_is_loop_header(header)) {
      int entries = 0;
      while (header->predecessors.items[entries]->order < header->order) {
        entries++;
      }
      funnel(ir, header, 0, entries);
      funnel(ir, header, entries, header->predecessors.count);
    }
  }
  for (int b = 0, count = blocks->count; b < count; b++) {
    IrBlock *block = blocks->items[b];
    for (int i = block->instructions.count - 1; i >= 0; i--) {
      if (ir_scope(block->instructions.items[i]) >= meetings->scope) {
        ir_jump(ir, ir_split_block(ir, block, i), 0, NULL);
      }
    }
  }
  ir_analyse_flow(ir->module, ir->function);
}

// The scope of the meeting that the block's exit leads straight to.
static IrScope scope_ahead(const IrBlock *block) {
  return block->exit->op == IR_JUMP ? ir_scope(ir_statement(block->targets[0], 0)) : SCOPE_THREAD;
}

// Each block takes the first stop that it learns of, so two ways lead to different ones only where they part
// for good. A warp has no more to do by itself where its group meets.
static void spread_stops(Meetings *meetings) {
  const IrBlocks *blocks = &meetings->ir.function->blocks;
  for (int b = 0; b < blocks->count; b++) {
    IrBlock *block = blocks->items[b];
    Passage *here = passage(meetings, block);
    bool ends = (block->exit->op == IR_RETURN && !here->leaves) || scope_ahead(block) > meetings->scope;
    here->next = here->is_stop ? block : ends ? meetings->end : NULL;
    here->reaches_meeting = scope_ahead(block) >= meetings->scope;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (int b = blocks->count - 1; b >= 0; b--) {
      Passage *here = passage(meetings, blocks->items[b]);
      for (int t = 0; t < ir_target_count(blocks->items[b]); t++) {
        const Passage *there = passage(meetings, blocks->items[b]->targets[t]);
        changed |= (!here->next && there->next) || (!here->reaches_meeting && there->reaches_meeting);
        here->next = here->next ? here->next : there->next;
        here->reaches_meeting |= there->reaches_meeting;
      }
    }
  }
}

static bool is_fork(Meetings *meetings, const IrBlock *block) {
  if (block->exit->op != IR_BRANCH) {
    return false;
  }
  const IrBlock *first = passage(meetings, block->targets[0])->next;
  const IrBlock *second = passage(meetings, block->targets[1])->next;
  return first && second && first != second;
}

// `seen` has a place for each block, which does not yet hold this header.
static bool holds_stop(Meetings *meetings, const IrBlock *header, const IrBlock **seen, IrBlocks *waiting) {
  IrBlock *latch = header->predecessors.items[1];
  waiting->count = 0;
  LIST_APPEND(meetings->ir.module->job, *waiting, latch);
  while (waiting->count > 0) {
    const IrBlock *block = waiting->items[--waiting->count];
    if (passage(meetings, block)->is_stop) {
      return true;
    }
    for (int p = 0; block != header && p < block->predecessors.count; p++) {
      IrBlock *from = block->predecessors.items[p];
      if (seen[from->order] != header) {
        seen[from->order] = header;
        LIST_APPEND(meetings->ir.module->job, *waiting, from);
      }
    }
  }
  return false;
}

static bool mark_stop(Meetings *meetings, const IrBlock *block) {
  bool is_new = !passage(meetings, block)->is_stop;
  passage(meetings, block)->is_stop = true;
  return is_new;
}

// With these a thread that faults never jumps into a loop, or back, which no vendor's compiler expects.
static bool mark_loops(Meetings *meetings) {
  const IrBlocks *blocks = &meetings->ir.function->blocks;
  const IrBlock **seen = JOB_NEW(meetings->ir.module->job, const IrBlock *, blocks->count);
  IrBlocks waiting = {0};
  bool grew = false;
  for (int b = 0; b < blocks->count; b++) {
    const IrBlock *header = blocks->items[b];
    if (ir_is_loop_header(header) && holds_stop(meetings, header, seen, &waiting)) {
      grew |= mark_stop(meetings, header->predecessors.items[0]);
      grew |= mark_stop(meetings, header->predecessors.items[1]);
    }
  }
  return grew;
}

static bool varies(const Meetings *meetings, const IrValue *value) {
  return value->block && meetings->varies[value->id];
}

static bool is_constant_memory(const Meetings *meetings, const IrValue *memory) {
  const Argument *argument =
      memory->op == IR_ARGUMENT ? &meetings->ir.module->arguments.items[memory->index] : NULL;
  return argument && !argument->is_written && !argument->private_count && !meetings->is_aliased;
}

static bool instruction_varies(const Meetings *meetings, const IrValue *value) {
  if (value->op == IR_VOTE || value->op == IR_BALLOT) {
    return ir_scope(value) < meetings->scope;
  }
  bool differs = value->op == IR_LOAD ? !is_constant_memory(meetings, value->operands[0])
                                      : !(ir_ops[value->op].flags & IR_PURE) || ir_is_local_id(value);
  for (int i = 0; i < value->operand_count; i++) {
    differs |= varies(meetings, value->operands[i]);
  }
  return differs;
}

static bool parameter_varies(Meetings *meetings, const IrBlock *block, int index) {
  bool differs = false;
  for (int p = 0; p < block->predecessors.count; p++) {
    const IrValue *argument = block->predecessors.items[p]->exit->operands[index];
    const IrValue *first = block->predecessors.items[0]->exit->operands[index];
    differs |=
        varies(meetings, argument) || (passage(meetings, block)->is_apart && !ir_same(argument, first));
  }
  return differs;
}

static bool raise_flag(bool *flag, bool is_due) {
  bool is_new = is_due && !*flag;
  *flag |= is_due;
  return is_new;
}

// A thread that faults is no longer among those that might differ.
static bool parts_threads(Meetings *meetings, const IrBlock *block) {
  return block->exit->op == IR_BRANCH && varies(meetings, block->exit->operands[0]) &&
         passage(meetings, block->targets[0])->next && passage(meetings, block->targets[1])->next;
}

static bool spread_variation(Meetings *meetings, const IrBlock *block) {
  bool changed = false;
  for (int i = 0; i < block->parameters.count; i++) {
    changed |=
        raise_flag(&meetings->varies[block->parameters.items[i]->id], parameter_varies(meetings, block, i));
  }
  for (int i = 0; i < block->instructions.count; i++) {
    const IrValue *value = block->instructions.items[i];
    changed |= raise_flag(&meetings->varies[value->id], instruction_varies(meetings, value));
  }
  const Passage *here = passage(meetings, block);
  bool is_apart = !here->is_stop && (here->is_apart || parts_threads(meetings, block));
  for (int t = 0; t < ir_target_count(block); t++) {
    changed |= raise_flag(&passage(meetings, block->targets[t])->is_apart, is_apart);
  }
  return changed;
}

void find_stops(Meetings *meetings) {
  const IrBlocks *blocks = &meetings->ir.function->blocks;
  for (int b = 0; b < blocks->count; b++) {
    Passage *here = passage(meetings, blocks->items[b]);
    here->is_stop = scope_ahead(blocks->items[b]) == meetings->scope;
    here->is_apart = false;
  }
  for (bool grew = true; grew;) {
    grew = mark_loops(meetings);
    spread_stops(meetings);
    for (int b = 0; b < blocks->count; b++) {
      grew |= is_fork(meetings, blocks->items[b]) && mark_stop(meetings, blocks->items[b]);
    }
  }
  meetings->varies = JOB_NEW(meetings->ir.module->job, bool, meetings->ir.module->value_count);
  for (bool changed = true; changed;) {
    changed = false;
    for (int b = 0; b < blocks->count; b++) {
      changed |= spread_variation(meetings, blocks->items[b]);
    }
  }
}

bool is_doubtful(Meetings *meetings, const IrBlock *block) {
  return passage(meetings, block)->is_stop && block->exit->op == IR_BRANCH &&
         varies(meetings, block->exit->operands[0]);
}
