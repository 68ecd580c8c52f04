// Devices have no call stack, so functions that call each other in a cycle become one loop over an explicit
// one.
//
// The loop dispatches on a state: a function's start, the place after each call, and the head of each loop
// that holds a call. A value that is needed from one state to another gets an array, indexed by the level.
#include "compiler/passes/passes.h"

enum { STACK_BYTES = 16384, MIN_DEPTH = 100, MAX_DEPTH = 2000 };

// What waits for the depth to be chosen.
typedef struct {
  IrValues stacks;
  int frame_bytes;
} Sizing;

typedef struct {
  IrBuilder ir; // in the function that the cycle is entered by
  Sizing *sizing;
  const bool *is_in_cycle; // by function
  IrBlock *start, *dispatcher;
  IrValue *level, *state, *return_states;
  IrBlocks blocks, states;
  IrFunction **owners; // by block
  IrValue **homes;     // by value: its stack
  IrValue **mailboxes; // by value: where a state's parameter is passed
  IrValue ***results;  // by function
} Unwinder;

static IrValue *private_array(Unwinder *unwinder, Dtype dtype) {
  IrBuilder builder = unwinder->ir;
  builder.block = unwinder->start;
  return ir_memory(&builder, IR_PRIVATE, dtype, 1);
}

static IrValue *new_stack(Unwinder *unwinder, Dtype dtype) {
  IrValue *stack = private_array(unwinder, dtype);
  LIST_APPEND(unwinder->ir.module->job, unwinder->sizing->stacks, stack);
  unwinder->sizing->frame_bytes += dtype_info[dtype].size;
  return stack;
}

static bool is_inner_call(const Unwinder *unwinder, const IrValue *value) {
  return value->op == IR_CALL && unwinder->is_in_cycle[value->callee->id];
}

static bool ends_with_call(const Unwinder *unwinder, const IrBlock *block) {
  const IrValues *instructions = &block->instructions;
  return instructions->count > 0 && is_inner_call(unwinder, instructions->items[instructions->count - 1]);
}

static void split_at_calls(const Unwinder *unwinder, IrFunction *function) {
  for (int b = 0; b < function->blocks.count; b++) {
    IrBlock *block = function->blocks.items[b];
    for (int i = 0; i < block->instructions.count; i++) {
      if (is_inner_call(unwinder, block->instructions.items[i])) {
        IrBuilder ir = {unwinder->ir.module, function};
        ir_jump(&ir, ir_split_block(&ir, block, i + 1), 0, NULL);
      }
    }
  }
  ir_analyse_flow(unwinder->ir.module, function);
}

// Walks back from the loop's back edges.
static bool loop_holds_call(const Unwinder *unwinder, const IrFunction *function, IrBlock *header) {
  IrBlocks loop = ir_loop_blocks(unwinder->ir.module->job, function, header);
  for (int b = 0; b < loop.count; b++) {
    if (ends_with_call(unwinder, loop.items[b])) {
      return true;
    }
  }
  return false;
}

// -1 for a block that is not one.
static int state_of(const Unwinder *unwinder, const IrBlock *block) {
  int state = unwinder->states.count - 1;
  while (state >= 0 && unwinder->states.items[state] != block) {
    state--;
  }
  return state;
}

static void add_state(Unwinder *unwinder, IrBlock *block, IrValues live) {
  LIST_APPEND(unwinder->ir.module->job, unwinder->states, block);
  for (int i = 0; i < block->parameters.count; i++) {
    const IrValue *parameter = block->parameters.items[i];
    unwinder->mailboxes[parameter->id] = private_array(unwinder, ir_dtype_of(parameter->type));
  }
  for (int i = 0; i < live.count; i++) {
    const IrValue *value = live.items[i];
    if (!unwinder->homes[value->id] && !is_inner_call(unwinder, value) && !value->replacement) {
      unwinder->homes[value->id] = new_stack(unwinder, ir_dtype_of(value->type));
    }
  }
}

static void adopt(Unwinder *unwinder, IrFunction *function) {
  Job *job = unwinder->ir.module->job;
  const IrValues *live = ir_find_live(unwinder->ir.module, function, NULL);
  // The element is the same at every level.
  function->blocks.items[0]->parameters.items[0]->replacement = unwinder->start->parameters.items[0];
  for (int b = 0; b < function->blocks.count; b++) {
    IrBlock *block = function->blocks.items[b];
    LIST_APPEND(job, unwinder->blocks, block);
    unwinder->owners[block->id] = function;
    if (b == 0 || ends_with_call(unwinder, block->predecessors.items[0]) ||
        (ir_is_loop_header(block) && loop_holds_call(unwinder, function, block))) {
      add_state(unwinder, block, live[b]);
    }
  }
  unwinder->results[function->id] = JOB_NEW(job, IrValue *, function->results.count);
  for (int r = 0; r < function->results.count; r++) {
    unwinder->results[function->id][r] = private_array(unwinder, ir_dtype_of(function->results.items[r]));
  }
}

static IrValue *collect_from(Unwinder *unwinder, IrValue *mailbox) {
  return ir_load(&unwinder->ir, mailbox, ir_integer(&unwinder->ir, 0), NULL);
}

static void save(Unwinder *unwinder, IrValue *value) {
  if (unwinder->homes[value->id]) {
    ir_store(&unwinder->ir, unwinder->homes[value->id], unwinder->level, value);
  }
}

// An abort leaves all the levels at once, so a call that comes back did not abort.
static void reload_operands(Unwinder *unwinder, IrValue *user) {
  for (int k = 0; k < user->operand_count; k++) {
    IrValue *value = user->operands[k];
    if (is_inner_call(unwinder, value)) {
      user->operands[k] = ir_boolean(&unwinder->ir, false);
    } else if (value->block && value->block != user->block && unwinder->homes[value->id]) {
      user->operands[k] = ir_load(&unwinder->ir, unwinder->homes[value->id], unwinder->level, NULL);
    }
  }
}

static void enter_state(Unwinder *unwinder, const IrBlock *target, IrValue *const *arguments,
                        IrValue *level) {
  IrBuilder *ir = &unwinder->ir;
  for (int i = 0; i < target->parameters.count; i++) {
    ir_store(ir, unwinder->mailboxes[target->parameters.items[i]->id], ir_integer(ir, 0), arguments[i]);
  }
  ir_jump(ir, unwinder->dispatcher, 2, (IrValue *[]){ir_integer(ir, state_of(unwinder, target)), level});
}

static void return_to_caller(Unwinder *unwinder, const IrFunction *function, const IrValue *exit) {
  IrBuilder *ir = &unwinder->ir;
  if (function->id == ir->function->id) {
    IrBlock *nested = ir_branch(ir, ir_binary(ir, IR_EQ, unwinder->level, ir_integer(ir, 0)));
    ir_exit(ir, IR_RETURN, exit->operand_count, exit->operands);
    ir->block = nested;
  }
  for (int r = 0; r < exit->operand_count; r++) {
    ir_store(ir, unwinder->results[function->id][r], ir_integer(ir, 0), exit->operands[r]);
  }
  IrValue *level = ir_offset(ir, unwinder->level, -1);
  ir_jump(ir, unwinder->dispatcher, 2,
          (IrValue *[]){ir_load(ir, unwinder->return_states, level, NULL), level});
}

static void rewrite_instruction(Unwinder *unwinder, IrValue *value) {
  IrBuilder *ir = &unwinder->ir;
  ir->position = value->position;
  if (value->op == IR_LEVEL) {
    value->replacement = unwinder->level;
  } else if (value->op == IR_RESULT && is_inner_call(unwinder, value->operands[0])) {
    value->replacement =
        collect_from(unwinder, unwinder->results[value->operands[0]->callee->id][value->index]);
  } else {
    reload_operands(unwinder, value);
    if (is_inner_call(unwinder, value)) {
      IrValue *resumed = ir_integer(ir, state_of(unwinder, ir->block->targets[0]));
      ir_store(ir, unwinder->return_states, unwinder->level, resumed);
      enter_state(unwinder, value->callee->blocks.items[0], value->operands,
                  ir_offset(ir, unwinder->level, 1));
      return;
    }
    LIST_APPEND(ir->module->job, ir->block->instructions, value);
  }
  save(unwinder, value);
}

static void rewrite(Unwinder *unwinder, IrBlock *block) {
  IrBlock old = *block;
  unwinder->ir.block = block;
  block->instructions = (IrValues){0};
  for (int i = 0; i < old.parameters.count; i++) {
    IrValue *parameter = old.parameters.items[i];
    if (unwinder->mailboxes[parameter->id] && !parameter->replacement) {
      parameter->replacement = collect_from(unwinder, unwinder->mailboxes[parameter->id]);
    }
    save(unwinder, parameter);
  }
  for (int i = 0; i < old.instructions.count; i++) {
    rewrite_instruction(unwinder, old.instructions.items[i]);
  }
  if (!unwinder->ir.block) {
    return;
  }
  reload_operands(unwinder, old.exit);
  if (old.exit->op == IR_RETURN) {
    return_to_caller(unwinder, unwinder->owners[block->id], old.exit);
  } else if (old.exit->op == IR_JUMP && state_of(unwinder, old.targets[0]) >= 0) {
    enter_state(unwinder, old.targets[0], old.exit->operands, unwinder->level);
  }
}

static void build_dispatcher(Unwinder *unwinder) {
  IrBuilder *ir = &unwinder->ir;
  ir->block = unwinder->start;
  enter_state(unwinder, unwinder->states.items[0], unwinder->start->parameters.items, ir_integer(ir, 0));
  ir->block = unwinder->dispatcher;
  for (int s = 0; s < unwinder->states.count; s++) {
    IrValue *is_this = ir_binary(ir, IR_EQ, unwinder->state, ir_integer(ir, s));
    IrBlock *other = s + 1 < unwinder->states.count ? ir_branch(ir, is_this) : NULL;
    unwinder->states.items[s]->parameters.count = 0;
    ir_jump(ir, unwinder->states.items[s], 0, NULL);
    ir->block = other;
  }
}

// The cycle's blocks all move to its first function, and the others are left without callers.
static void unwind(IrModule *module, IrFunction *first, const bool *is_in_cycle, Sizing *sizing) {
  Job *job = module->job;
  IrFunction joined = {first->id};
  Unwinder unwinder = {{module, &joined}, sizing, is_in_cycle};
  for (int f = first->id; f < module->functions.count; f++) {
    if (is_in_cycle[f]) {
      split_at_calls(&unwinder, module->functions.items[f]);
    }
  }
  unwinder.start = ir_new_block(&unwinder.ir);
  unwinder.dispatcher = ir_new_block(&unwinder.ir);
  unwinder.state = ir_add_parameter(module, unwinder.dispatcher, IR_INT);
  unwinder.level = ir_add_parameter(module, unwinder.dispatcher, IR_INT);
  const IrValues *parameters = &first->blocks.items[0]->parameters;
  for (int i = 0; i < parameters->count; i++) {
    ir_add_parameter(module, unwinder.start, parameters->items[i]->type);
  }
  unwinder.return_states = new_stack(&unwinder, DTYPE_U16);
  unwinder.owners = JOB_NEW(job, IrFunction *, module->block_count);
  unwinder.homes = JOB_NEW(job, IrValue *, module->value_count);
  unwinder.mailboxes = JOB_NEW(job, IrValue *, module->value_count);
  unwinder.results = JOB_NEW(job, IrValue **, module->functions.count);
  for (int f = first->id; f < module->functions.count; f++) {
    if (is_in_cycle[f]) {
      adopt(&unwinder, module->functions.items[f]);
    }
  }
  for (int b = 0; b < unwinder.blocks.count; b++) {
    LIST_APPEND(job, joined.blocks, unwinder.blocks.items[b]);
    rewrite(&unwinder, unwinder.blocks.items[b]);
  }
  build_dispatcher(&unwinder);
  first->blocks = joined.blocks;
}

// Outside a cycle the level is always 0.
static void settle_limits(IrModule *module, int depth) {
  for (int f = 0; f < module->functions.count; f++) {
    const IrBlocks *blocks = &module->functions.items[f]->blocks;
    for (int b = 0; b < blocks->count; b++) {
      for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
        IrValue *value = blocks->items[b]->instructions.items[i];
        if (value->op == IR_LEVEL || value->op == IR_DEPTH) {
          value->replacement = ir_constant(module, IR_INT, (Scalar){value->op == IR_DEPTH ? depth : 0});
        }
      }
    }
  }
}

int unwind_recursion(IrModule *module, int depth) {
  int count = module->functions.count;
  bool **reaches = JOB_NEW(module->job, bool *, count), *is_done = JOB_NEW(module->job, bool, count);
  for (int f = 0; f < count; f++) {
    reaches[f] = ir_find_callees(module, module->functions.items[f]);
  }
  Sizing sizing = {0};
  for (int f = 0; f < count; f++) {
    if (reaches[f][f] && !is_done[f]) {
      bool *is_in_cycle = JOB_NEW(module->job, bool, count);
      for (int g = f; g < count; g++) {
        is_in_cycle[g] = reaches[f][g] && reaches[g][f];
        is_done[g] |= is_in_cycle[g];
      }
      unwind(module, module->functions.items[f], is_in_cycle, &sizing);
    }
  }
  int fitting = STACK_BYTES / (sizing.frame_bytes ? sizing.frame_bytes : 1);
  depth = depth ? depth : fitting < MIN_DEPTH ? MIN_DEPTH : fitting > MAX_DEPTH ? MAX_DEPTH : fitting;
  // Only a call that closes a cycle checks the level.
  int levels = depth + count;
  for (int i = 0; i < sizing.stacks.count; i++) {
    sizing.stacks.items[i]->index = levels;
  }
  settle_limits(module, depth);
  return levels;
}
