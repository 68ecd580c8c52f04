// No thread may wait at a barrier, or in a shuffle, for one that is not coming.
//
// A thread that faults, or returns early, jumps ahead to the next stop (meetings.h) and votes there, and all
// leave together. At a branch where they might disagree they compare first. A warp does this for its own
// stops, and is then like one thread to its group.
//
// The jumps skip definitions of values that are used after the vote, which they never pass. So this is the
// last pass, and what it leaves would not satisfy ir_verify.
#include "compiler/ir/clone.h"
#include "compiler/passes/meetings.h"
#include "compiler/passes/passes.h"

typedef enum { PRESENT, FAULTED, LEFT } Fate;

typedef struct {
  Meetings meetings;
  Position position; // of some meeting
  int caller_argument;
} Keeper;

// The blocks that `start` leads to, in order.
static IrBlocks blocks_from(const IrBuilder *ir, const IrBlock *start) {
  Job *job = ir->module->job;
  bool *is_reached = JOB_NEW(job, bool, ir->module->block_count);
  IrBlocks reached = {0};
  is_reached[start->id] = true;
  // No loop round `start` is among them, so none comes before it.
  for (int b = start->order; b < ir->function->blocks.count; b++) {
    IrBlock *block = ir->function->blocks.items[b];
    if (is_reached[block->id]) {
      LIST_APPEND(job, reached, block);
      for (int t = 0; t < ir_target_count(block); t++) {
        is_reached[block->targets[t]->id] = true;
      }
    }
  }
  return reached;
}

static void copy_range(const Cloner *cloner, const IrValue *value, int first_new) {
  IrValue *copy = cloner->values[value->id];
  if (copy->block && copy->id >= first_new && copy->op == value->op) {
    copy->range = value->range;
    copy->cannot_wrap = value->cannot_wrap;
  }
}

// Gives an edge its own copy of all that it leads to, and returns those blocks.
static IrBlocks detach(Meetings *meetings, IrBlock *from, int target) {
  IrBuilder *ir = &meetings->ir;
  IrBlocks blocks = blocks_from(ir, from->targets[target]);
  int first_new = ir->module->value_count;
  Cloner *cloner = cloner_new(ir->module, ir->module, 0);
  from->targets[target] = clone_blocks(cloner, ir, blocks.items, blocks.count);
  for (int b = 0; b < blocks.count; b++) {
    const IrBlock *block = blocks.items[b];
    for (int i = 0; i < block->parameters.count; i++) {
      copy_range(cloner, block->parameters.items[i], first_new);
    }
    for (int i = 0; i < block->instructions.count; i++) {
      copy_range(cloner, block->instructions.items[i], first_new);
    }
    blocks.items[b] = cloner->blocks[block->id];
    passage(meetings, blocks.items[b])->leaves = passage(meetings, block)->leaves;
  }
  ir_analyse_flow(ir->module, ir->function);
  return blocks;
}

// If one side of the stop's branch only returns, the threads that take it go to the next stop after it.
static bool let_leave(Meetings *meetings, IrBlock *stop) {
  for (int t = 0; stop != meetings->end && stop->exit->op == IR_BRANCH && t < 2; t++) {
    const Passage *side = passage(meetings, stop->targets[t]);
    if (side->next == meetings->end && !side->reaches_meeting) {
      IrBlocks tail = detach(meetings, stop, t);
      for (int b = 0; b < tail.count; b++) {
        passage(meetings, tail.items[b])->leaves = true;
      }
      return true;
    }
  }
  return false;
}

// Threads may pass a `return` that none takes in different rounds of a loop, or on different paths.
static bool settle_one_return(Meetings *meetings) {
  const IrBlocks *blocks = &meetings->ir.function->blocks;
  for (int b = 0; b < blocks->count; b++) {
    IrBlock *block = blocks->items[b];
    if (is_doubtful(meetings, block) &&
        (let_leave(meetings, block) || let_leave(meetings, passage(meetings, block->targets[0])->next) ||
         let_leave(meetings, passage(meetings, block->targets[1])->next))) {
      return true;
    }
  }
  return false;
}

// False if some of the blocks are on the way to another stop.
static bool claim(Meetings *meetings, IrBlock *block, IrBlock *owner, IrBlocks *waiting) {
  waiting->count = 0;
  LIST_APPEND(meetings->ir.module->job, *waiting, block);
  while (waiting->count > 0) {
    block = waiting->items[--waiting->count];
    Passage *here = passage(meetings, block);
    if (here->owner && here->owner != owner) {
      return false;
    }
    for (int t = 0; !here->owner && t < ir_target_count(block); t++) {
      LIST_APPEND(meetings->ir.module->job, *waiting, block->targets[t]);
    }
    here->owner = owner;
  }
  return true;
}

// Returns whether blocks had to be copied, and all must be claimed again.
static bool claim_dead_ends(Meetings *meetings) {
  const IrBlocks *blocks = &meetings->ir.function->blocks;
  IrBlocks waiting = {0};
  for (int b = 0; b < blocks->count; b++) {
    passage(meetings, blocks->items[b])->owner = NULL;
  }
  for (int b = 0; b < blocks->count; b++) {
    IrBlock *block = blocks->items[b];
    const Passage *here = passage(meetings, block);
    for (int t = 0; here->next && t < ir_target_count(block); t++) {
      if (!passage(meetings, block->targets[t])->next &&
          !claim(meetings, block->targets[t], here->is_stop ? meetings->end : here->next, &waiting)) {
        detach(meetings, block, t);
        return true;
      }
    }
  }
  return false;
}

static IrValue *any(Keeper *keeper, IrValue *condition) {
  IrBuilder *ir = &keeper->meetings.ir;
  if (keeper->meetings.scope == SCOPE_GROUP) {
    return ir_indexed(ir, IR_VOTE, IR_BOOL, 0, condition);
  }
  return ir_binary(ir, IR_LT, ir_integer(ir, 0), ir_indexed(ir, IR_BALLOT, IR_INT, 0, condition));
}

// Ends the block, where some threads have left. If all have, nothing is wrong.
static void report_unless(Keeper *keeper, IrValue *has_left) {
  IrBuilder *ir = &keeper->meetings.ir;
  IrBlock *waiting = ir_branch(ir, has_left);
  ir_exit(ir, IR_RETURN, 0, NULL);
  ir->block = waiting;
  Site site = {ir->position.source ? ir->position : keeper->position, keeper->caller_argument,
               keeper->meetings.scope == SCOPE_GROUP
                   ? "only some threads of a group reach a barrier or a group operation: all must, or none"
                   : "only some lanes of a warp reach a warp operation: all must, or none"};
  IrValue *report =
      ir_new_value(ir->module, IR_REPORT, IR_VOID, 1, (IrValue *[]){ir_integer(ir, NO_ELEMENT)});
  report->site = job_copy(ir->module->job, &site, sizeof site);
  ir_append(ir, report);
  ir_exit(ir, IR_ABORT, 0, NULL);
}

static void compare_choices(Keeper *keeper, IrBlock *stop) {
  IrBuilder *ir = &keeper->meetings.ir;
  IrBlock *branch = ir_split_block(ir, stop, stop->instructions.count);
  IrValue *own = branch->exit->operands[0], *chosen = any(keeper, own);
  IrValue *differs = ir_binary(ir, IR_AND, chosen, ir_unary(ir, IR_NOT, own));
  IrBlock *agreed = ir_branch(ir, any(keeper, differs));
  report_unless(keeper, differs);
  ir->block = agreed;
  ir_jump(ir, branch, 0, NULL);
  branch->exit->operands[0] = chosen;
}

// Puts the vote before the stop's exit, and returns the block that now has that exit.
static IrBlock *hold_vote(Keeper *keeper, IrBlock *stop) {
  IrBuilder *ir = &keeper->meetings.ir;
  const Passage *here = passage(&keeper->meetings, stop);
  IrBlock *rest = ir_split_block(ir, stop, stop->instructions.count);
  IrValue *fate = here->vote->parameters.items[0];
  ir_jump(ir, here->vote, 1, (IrValue *[]){ir_integer(ir, PRESENT)});
  ir->block = here->vote;
  IrValue *is_gone = ir_binary(ir, IR_LT, ir_integer(ir, PRESENT), fate);
  IrBlock *all_present = ir_branch(ir, any(keeper, is_gone));
  if (here->meets_faulted) {
    IrValue *has_faulted = ir_binary(ir, IR_EQ, fate, ir_integer(ir, FAULTED));
    IrBlock *none_faulted = here->meets_leavers ? ir_branch(ir, any(keeper, has_faulted)) : NULL;
    ir_exit(ir, IR_ABORT, 0, NULL);
    ir->block = none_faulted;
  }
  report_unless(keeper, is_gone);
  ir->block = all_present;
  ir_jump(ir, rest, 0, NULL);
  // A group's vote is a barrier too.
  IrValues *ahead = rest->exit->op == IR_JUMP ? &rest->targets[0]->instructions : &(IrValues){0};
  if (keeper->meetings.scope == SCOPE_GROUP && ahead->count > 0 && ahead->items[0]->op == IR_BARRIER) {
    ahead->items++;
    ahead->count--;
    ahead->capacity--;
  }
  return rest;
}

static void send_to_vote(Meetings *meetings, IrBlock *block) {
  IrBuilder *ir = &meetings->ir;
  const Passage *here = passage(meetings, block);
  bool has_faulted = block->exit->op == IR_ABORT;
  if (here->next || !here->owner || here->owner == meetings->end ||
      (!has_faulted && block->exit->op != IR_RETURN)) {
    return;
  }
  Passage *stop = passage(meetings, here->owner);
  if (!stop->vote) {
    stop->vote = ir_new_block(ir);
    ir_add_parameter(ir->module, stop->vote, IR_INT)->range = (Range){PRESENT, LEFT};
  }
  stop->meets_faulted |= has_faulted;
  stop->meets_leavers |= !has_faulted;
  ir->block = block;
  ir->position = block->exit->position;
  ir_jump(ir, stop->vote, 1, (IrValue *[]){ir_integer(ir, has_faulted ? FAULTED : LEFT)});
}

// NULL if there is none of just this scope.
static const IrValue *first_meeting(const IrFunction *function, IrScope scope) {
  for (int b = 0; b < function->blocks.count; b++) {
    const IrValues *instructions = &function->blocks.items[b]->instructions;
    for (int i = 0; i < instructions->count; i++) {
      if (ir_scope(instructions->items[i]) == scope) {
        return instructions->items[i];
      }
    }
  }
  return NULL;
}

static void keep_scope_together(Keeper *keeper) {
  Meetings *meetings = &keeper->meetings;
  const IrBlocks *blocks = &meetings->ir.function->blocks;
  isolate_meetings(meetings);
  do {
    find_stops(meetings);
  } while (settle_one_return(meetings));
  while (claim_dead_ends(meetings)) {
  }
  int count = blocks->count;
  for (int b = 0; b < count; b++) {
    send_to_vote(meetings, blocks->items[b]);
  }
  for (int b = 0; b < count; b++) {
    IrBlock *block = blocks->items[b];
    bool must_compare = is_doubtful(meetings, block);
    block = passage(meetings, block)->vote ? hold_vote(keeper, block) : block;
    if (must_compare) {
      compare_choices(keeper, block);
    }
  }
  ir_analyse_flow(meetings->ir.module, meetings->ir.function);
}

void keep_together(IrModule *module, bool is_aliased, int caller_argument) {
  IrFunction *main = module->functions.items[0];
  for (IrScope scope = SCOPE_WARP; scope <= SCOPE_GROUP; scope++) {
    const IrValue *meeting = first_meeting(main, scope);
    if (meeting) {
      Meetings meetings = {{module, main}, scope, is_aliased, JOB_NEW(module->job, IrBlock, 1)};
      keep_scope_together(&(Keeper){meetings, meeting->position, caller_argument});
    }
  }
}
