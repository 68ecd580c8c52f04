// Devices have no call stack, so a function that calls itself becomes a loop over an explicit one.
//
// The loop dispatches on a state: the function's start, the place after each of its calls, and the head of
// each loop that leads to one. A value that may be needed after a call gets an array, indexed by the level.
#include "compiler/passes/passes.h"

typedef struct {
  IrBuilder ir;
  int depth;
  IrBlock *start, *dispatcher;
  IrValue *level, *state;
  IrBlocks callers, states; // each of the first ends with a call, and jumps to the place after it
  IrValue **stacks;         // by value
  IrValue *return_states, **results;
} Unwinder;

static IrValue *private_array(Unwinder *unwinder, IrType type, int count) {
  IrBuilder builder = unwinder->ir;
  builder.block = unwinder->start;
  return ir_memory(&builder, IR_PRIVATE, ir_dtype_of(type), count);
}

static bool is_self_call(const Unwinder *unwinder, const IrValue *value) {
  return value->op == IR_CALL && value->callee == unwinder->ir.function;
}

static void split_after(Unwinder *unwinder, IrBlock *block, int call) {
  IrBlock *rest = ir_new_block(&unwinder->ir);
  for (int i = call + 1; i < block->instructions.count; i++) {
    block->instructions.items[i]->block = rest;
    LIST_APPEND(unwinder->ir.module->job, rest->instructions, block->instructions.items[i]);
  }
  block->instructions.count = call + 1;
  rest->exit = block->exit;
  rest->exit->block = rest;
  rest->targets[0] = block->targets[0];
  rest->targets[1] = block->targets[1];
  unwinder->ir.block = block;
  ir_jump(&unwinder->ir, rest, 0, NULL);
  LIST_APPEND(unwinder->ir.module->job, unwinder->callers, block);
}

static bool leads_to_call(const Unwinder *unwinder, const IrBlock *block) {
  for (int c = 0; c < unwinder->callers.count; c++) {
    if (ir_dominates(block, unwinder->callers.items[c])) {
      return true;
    }
  }
  return false;
}

static bool follows_call(const Unwinder *unwinder, const IrBlock *block) {
  const IrValues *before = &block->dominator->instructions;
  return before->count > 0 && is_self_call(unwinder, before->items[before->count - 1]);
}

// -1 for a block that is not one.
static int state_of(const Unwinder *unwinder, const IrBlock *block) {
  int state = unwinder->states.count - 1;
  while (state >= 0 && unwinder->states.items[state] != block) {
    state--;
  }
  return state;
}

static void keep_on_stack(Unwinder *unwinder, const IrValue *value) {
  if (!unwinder->stacks[value->id]) {
    unwinder->stacks[value->id] = private_array(unwinder, value->type, unwinder->depth + 1);
  }
}

static void choose_states_and_stacks(Unwinder *unwinder, IrBlocks blocks) {
  for (int b = 0; b < blocks.count; b++) {
    IrBlock *block = blocks.items[b];
    if (b == 0 || follows_call(unwinder, block) ||
        (ir_is_loop_header(block) && leads_to_call(unwinder, block))) {
      LIST_APPEND(unwinder->ir.module->job, unwinder->states, block);
      for (int i = 0; i < block->parameters.count; i++) {
        keep_on_stack(unwinder, block->parameters.items[i]);
      }
    }
    for (int i = 0; i <= block->instructions.count; i++) {
      const IrValue *user = ir_statement(block, i);
      for (int k = 0; k < user->operand_count; k++) {
        const IrValue *value = user->operands[k];
        if (value->block && value->block != block && !is_self_call(unwinder, value) &&
            leads_to_call(unwinder, value->block)) {
          keep_on_stack(unwinder, value);
        }
      }
    }
  }
}

static void save(Unwinder *unwinder, IrValue *value) {
  if (unwinder->stacks[value->id]) {
    ir_store(&unwinder->ir, unwinder->stacks[value->id], unwinder->level, value);
  }
}

// An abort leaves all the levels at once, so a call that comes back did not abort.
static void reload_operands(Unwinder *unwinder, IrValue *user) {
  for (int k = 0; k < user->operand_count; k++) {
    IrValue *value = user->operands[k], *stack = value->block ? unwinder->stacks[value->id] : NULL;
    if (is_self_call(unwinder, value)) {
      user->operands[k] = ir_boolean(&unwinder->ir, false);
    } else if (stack && (value->block != user->block ||
                         (value->op == IR_PARAMETER && state_of(unwinder, value->block) >= 0))) {
      user->operands[k] = ir_load(&unwinder->ir, stack, unwinder->level, NULL);
    }
  }
}

static void enter_state(Unwinder *unwinder, const IrBlock *target, IrValue *const *arguments,
                        IrValue *level) {
  IrBuilder *ir = &unwinder->ir;
  for (int i = 0; i < target->parameters.count; i++) {
    ir_store(ir, unwinder->stacks[target->parameters.items[i]->id], level, arguments[i]);
  }
  ir_jump(ir, unwinder->dispatcher, 2, (IrValue *[]){ir_integer(ir, state_of(unwinder, target)), level});
}

static void return_to_caller(Unwinder *unwinder, const IrValue *exit) {
  IrBuilder *ir = &unwinder->ir;
  IrBlock *nested = ir_branch(ir, ir_binary(ir, IR_EQ, unwinder->level, ir_integer(ir, 0)));
  ir_exit(ir, IR_RETURN, exit->operand_count, exit->operands);
  ir->block = nested;
  for (int r = 0; r < exit->operand_count; r++) {
    ir_store(ir, unwinder->results[r], ir_integer(ir, 0), exit->operands[r]);
  }
  IrValue *state = ir_load(ir, unwinder->return_states, unwinder->level, NULL);
  ir_jump(ir, unwinder->dispatcher, 2, (IrValue *[]){state, ir_offset(ir, unwinder->level, -1)});
}

static void rewrite(Unwinder *unwinder, IrBlock *block) {
  IrBuilder *ir = &unwinder->ir;
  IrBlock old = *block;
  ir->block = block;
  block->instructions = (IrValues){0};
  for (int i = 0; state_of(unwinder, block) < 0 && i < old.parameters.count; i++) {
    save(unwinder, old.parameters.items[i]);
  }
  for (int i = 0; i < old.instructions.count; i++) {
    IrValue *value = old.instructions.items[i];
    ir->position = value->position;
    if (value->op == IR_RESULT && is_self_call(unwinder, value->operands[0])) {
      value->replacement = ir_load(ir, unwinder->results[value->index], ir_integer(ir, 0), NULL);
      save(unwinder, value);
      continue;
    }
    reload_operands(unwinder, value);
    if (is_self_call(unwinder, value)) {
      IrValue *deeper = ir_offset(ir, unwinder->level, 1);
      ir_store(ir, unwinder->return_states, deeper, ir_integer(ir, state_of(unwinder, old.targets[0])));
      enter_state(unwinder, unwinder->states.items[0], value->operands, deeper);
      return;
    }
    LIST_APPEND(ir->module->job, block->instructions, value);
    save(unwinder, value);
  }
  reload_operands(unwinder, old.exit);
  if (old.exit->op == IR_RETURN) {
    return_to_caller(unwinder, old.exit);
  } else if (old.exit->op == IR_JUMP && state_of(unwinder, old.targets[0]) >= 0) {
    enter_state(unwinder, old.targets[0], old.exit->operands, unwinder->level);
  }
}

static void build_dispatcher(Unwinder *unwinder) {
  IrBuilder *ir = &unwinder->ir;
  const IrValues *parameters = &unwinder->states.items[0]->parameters;
  for (int i = 0; i < parameters->count; i++) {
    ir_add_parameter(ir->module, unwinder->start, parameters->items[i]->type);
  }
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

static void unwind(IrModule *module, IrFunction *function, int depth) {
  Unwinder unwinder = {{module, function}, depth};
  for (int b = 0; b < function->blocks.count; b++) {
    IrBlock *block = function->blocks.items[b];
    for (int i = 0; i < block->instructions.count; i++) {
      if (is_self_call(&unwinder, block->instructions.items[i])) {
        split_after(&unwinder, block, i);
      }
    }
  }
  if (unwinder.callers.count == 0) {
    return;
  }
  ir_analyse_flow(module, function);
  IrBlocks blocks = {
      job_copy(module->job, function->blocks.items, (size_t)function->blocks.count * sizeof(IrBlock *)),
      function->blocks.count};
  unwinder.stacks = JOB_NEW(module->job, IrValue *, module->value_count);
  unwinder.start = ir_new_block(&unwinder.ir);
  unwinder.dispatcher = ir_new_block(&unwinder.ir);
  unwinder.state = ir_add_parameter(module, unwinder.dispatcher, IR_INT);
  unwinder.level = ir_add_parameter(module, unwinder.dispatcher, IR_INT);
  unwinder.return_states = private_array(&unwinder, IR_INT, depth + 1);
  unwinder.results = JOB_NEW(module->job, IrValue *, function->results.count);
  for (int r = 0; r < function->results.count; r++) {
    unwinder.results[r] = private_array(&unwinder, function->results.items[r], 1);
  }
  choose_states_and_stacks(&unwinder, blocks);
  for (int b = 0; b < blocks.count; b++) {
    rewrite(&unwinder, blocks.items[b]);
  }
  build_dispatcher(&unwinder);
  function->blocks.items[blocks.count] = function->blocks.items[0];
  function->blocks.items[0] = unwinder.start;
}

void unwind_recursion(IrModule *module, int depth) {
  for (int f = 0; f < module->functions.count; f++) {
    unwind(module, module->functions.items[f], depth);
  }
}
