#include "compiler/passes/passes.h"

#include <string.h>

enum { MAX_TWIN_DISTANCE = 32, MAX_ASSUMED_DISTANCE = 128, MAX_DEAD_END_DEPTH = 3 };

typedef struct {
  IrModule *module;
  IrFunction *function;
  IrValue **shared; // an open hash table of pure instructions
  size_t mask;
  bool *live; // by value, of those that there were at the start
  int live_count;
  IrValues unvisited;
  bool changed, has_new_flow;
} Simplifier;

static IrValue *resolve(IrValue *value) {
  while (value->replacement) {
    value = value->replacement;
  }
  return value;
}

static void resolve_operands(IrValue *value) {
  for (int i = 0; i < value->operand_count; i++) {
    value->operands[i] = resolve(value->operands[i]);
  }
}

// The one value that a parameter can have, or NULL.
static IrValue *only_argument(const IrBlock *block, int index) {
  IrValue *only = NULL, *undefined = NULL;
  for (int p = 0; p < block->predecessors.count; p++) {
    const IrValue *jump = block->predecessors.items[p]->exit;
    IrValue *argument = resolve(jump->operands[index]);
    if (argument->op == IR_UNDEFINED) {
      undefined = argument;
    } else if (argument != block->parameters.items[index]) {
      if (only && !ir_same(only, argument)) {
        return NULL;
      }
      only = argument;
    }
  }
  if (!only) {
    return undefined;
  }
  // It may stand in for an undefined argument only if it is at hand on that path too.
  return !only->block || (only->block != block && ir_dominates(only->block, block)) ? only : NULL;
}

// An earlier parameter that is always given the same, as a loop's counter and its variable are; or NULL.
static IrValue *twin_parameter(const IrBlock *block, int index) {
  for (int earlier = index - 1; earlier >= 0 && earlier >= index - MAX_TWIN_DISTANCE; earlier--) {
    bool same = !block->parameters.items[earlier]->replacement;
    for (int p = 0; same && p < block->predecessors.count; p++) {
      IrValue **arguments = block->predecessors.items[p]->exit->operands;
      same = ir_same(resolve(arguments[earlier]), resolve(arguments[index]));
    }
    if (same) {
      return block->parameters.items[earlier];
    }
  }
  return NULL;
}

static bool equal_instructions(const IrValue *a, const IrValue *b) {
  bool equal = a->op == b->op && a->type == b->type && a->index == b->index;
  for (int i = 0; equal && i < a->operand_count; i++) {
    equal = ir_same(a->operands[i], b->operands[i]);
  }
  return equal;
}

// An equal instruction that runs before this one, or else this one.
static IrValue *share(Simplifier *simplifier, IrValue *value) {
  uint64_t hash = (uint64_t)value->op + ((uint64_t)value->index << 8);
  for (int i = 0; i < value->operand_count; i++) {
    const IrValue *operand = value->operands[i];
    hash = (hash ^ (uint64_t)(operand->op == IR_CONSTANT ? operand->constant.integer : operand->id)) *
           UINT64_C(0x9E3779B97F4A7C15);
    hash ^= hash >> 32;
  }
  IrValue **slot = &simplifier->shared[hash & simplifier->mask];
  while (*slot && !equal_instructions(*slot, value)) {
    slot = &simplifier->shared[++hash & simplifier->mask];
  }
  if (!*slot || !ir_dominates((*slot)->block, value->block)) {
    *slot = value;
  }
  return *slot;
}

static void take_only_target(Simplifier *simplifier, IrBlock *block, int target) {
  block->targets[0] = block->targets[target];
  block->exit->op = IR_JUMP;
  block->exit->operand_count = 0;
  simplifier->changed = simplifier->has_new_flow = true;
}

// With checks off, the failing side of a check is unreachable; so the loads that it guards need no guard, if
// they always come to it. Other checks that were between them have become jumps by now.
static void assume(Simplifier *simplifier, IrBlock *block, IrValue *condition) {
  for (int distance = 0; block && distance < MAX_ASSUMED_DISTANCE; distance++) {
    for (int i = 0; i < block->instructions.count; i++) {
      IrValue *load = block->instructions.items[i];
      if (load->op == IR_LOAD && load->operands[2] == condition) {
        load->operands[2] = ir_constant(simplifier->module, IR_BOOL, (Scalar){.integer = true});
      }
    }
    IrBlock *before = block->predecessors.count == 1 ? block->predecessors.items[0] : NULL;
    block = block != condition->block && before && before->exit->op == IR_JUMP ? before : NULL;
  }
}

// Where one operand is out of range, the others are still told apart before the path ends.
static bool is_dead_end(const IrBlock *block, int depth) {
  if (block->exit->op == IR_BRANCH) {
    return depth > 0 && is_dead_end(block->targets[0], depth - 1) &&
           is_dead_end(block->targets[1], depth - 1);
  }
  return block->exit->op == IR_UNREACHABLE;
}

static void simplify_branch(Simplifier *simplifier, IrBlock *block) {
  IrValue **condition = &block->exit->operands[0];
  if ((*condition)->op == IR_NOT) {
    IrBlock *first = block->targets[0];
    block->targets[0] = block->targets[1];
    block->targets[1] = first;
    *condition = (*condition)->operands[0];
    simplifier->has_new_flow = true;
  }
  if ((*condition)->op <= IR_UNDEFINED) {
    take_only_target(simplifier, block, !(*condition)->constant.integer);
  } else if (is_dead_end(block->targets[1], MAX_DEAD_END_DEPTH)) {
    assume(simplifier, block, *condition);
    take_only_target(simplifier, block, 0);
  } else if (is_dead_end(block->targets[0], MAX_DEAD_END_DEPTH)) {
    take_only_target(simplifier, block, 1);
  }
}

static void simplify_block(Simplifier *simplifier, IrBlock *block) {
  for (int i = 0; block->order > 0 && i < block->parameters.count; i++) {
    IrValue *parameter = block->parameters.items[i];
    if (!parameter->replacement) {
      IrValue *only = only_argument(block, i);
      parameter->replacement = only ? only : twin_parameter(block, i);
      simplifier->changed |= parameter->replacement != NULL;
    }
  }
  int kept = 0;
  for (int i = 0; i < block->instructions.count; i++) {
    IrValue *value = block->instructions.items[i];
    resolve_operands(value);
    IrValue *simpler = resolve(value->replacement ? value : ir_fold(simplifier->module, value));
    if (simpler == value && ir_ops[value->op].flags & IR_PURE) {
      simpler = share(simplifier, value);
    }
    if (simpler == value) {
      block->instructions.items[kept++] = value;
    } else {
      value->replacement = simpler;
      simplifier->changed = true;
    }
  }
  block->instructions.count = kept;
  resolve_operands(block->exit);
  if (block->exit->op == IR_BRANCH) {
    simplify_branch(simplifier, block);
  }
}

static void mark(Simplifier *simplifier, IrValue *value) {
  if (value->block && !simplifier->live[value->id]) {
    simplifier->live[value->id] = true;
    LIST_APPEND(simplifier->module->job, simplifier->unvisited, value);
  }
}

static void mark_sources(Simplifier *simplifier, const IrValue *value) {
  for (int i = 0; i < value->operand_count; i++) {
    mark(simplifier, value->operands[i]);
  }
  const IrBlock *block = value->block;
  for (int i = 0; value->op == IR_PARAMETER && i < block->parameters.count; i++) {
    for (int p = 0; block->parameters.items[i] == value && p < block->predecessors.count; p++) {
      mark(simplifier, block->predecessors.items[p]->exit->operands[i]);
    }
  }
}

static const bool *find_live(Simplifier *simplifier) {
  memset(simplifier->live, 0, (size_t)simplifier->live_count);
  for (int b = 0; b < simplifier->function->blocks.count; b++) {
    const IrBlock *block = simplifier->function->blocks.items[b];
    for (int i = 0; i <= block->instructions.count; i++) {
      IrValue *value = ir_statement(block, i);
      if (ir_ops[value->op].flags & IR_EFFECT && value->op != IR_JUMP) {
        mark(simplifier, value);
      }
    }
  }
  while (simplifier->unvisited.count > 0) {
    mark_sources(simplifier, simplifier->unvisited.items[--simplifier->unvisited.count]);
  }
  return simplifier->live;
}

// Keeps the items whose partner, at the same index, is live.
static int keep_live(IrValue **items, IrValue *const *partners, int count, const bool *live) {
  int kept = 0;
  for (int i = 0; i < count; i++) {
    if (live[partners[i]->id]) {
      items[kept++] = items[i];
    }
  }
  return kept;
}

static void drop_dead_values(Simplifier *simplifier) {
  const bool *live = find_live(simplifier);
  for (int b = 0; b < simplifier->function->blocks.count; b++) {
    IrBlock *block = simplifier->function->blocks.items[b];
    IrValues *parameters = &block->parameters, *instructions = &block->instructions;
    for (int p = 0; parameters->count > 0 && p < block->predecessors.count; p++) {
      IrValue *jump = block->predecessors.items[p]->exit;
      jump->operand_count = keep_live(jump->operands, parameters->items, parameters->count, live);
    }
    if (b > 0) {
      parameters->count = keep_live(parameters->items, parameters->items, parameters->count, live);
    }
    instructions->count = keep_live(instructions->items, instructions->items, instructions->count, live);
  }
}

static bool is_bare_jump(const IrBlock *block) {
  return block->instructions.count == 0 && block->exit->op == IR_JUMP && block->exit->operand_count == 0;
}

// Joins each block to the blocks that only it leads to, and drops branches that choose nothing.
static void join_blocks(Simplifier *simplifier) {
  const IrBlocks *blocks = &simplifier->function->blocks;
  for (int b = 0; b < blocks->count; b++) {
    IrBlock *block = blocks->items[b];
    while (block->exit && block->exit->op == IR_JUMP && block->targets[0]->predecessors.count == 1 &&
           block->targets[0]->parameters.count == 0) {
      IrBlock *next = block->targets[0];
      for (int i = 0; i < next->instructions.count; i++) {
        next->instructions.items[i]->block = block;
        LIST_APPEND(simplifier->module->job, block->instructions, next->instructions.items[i]);
      }
      block->exit = next->exit;
      block->exit->block = block;
      memcpy(block->targets, next->targets, sizeof block->targets);
      next->exit = NULL;
      simplifier->changed = simplifier->has_new_flow = true;
    }
    IrBlock *const *targets = block->targets;
    if (block->exit && block->exit->op == IR_BRANCH && is_bare_jump(targets[0]) && is_bare_jump(targets[1]) &&
        targets[0]->targets[0] == targets[1]->targets[0]) {
      take_only_target(simplifier, block, 0);
    }
  }
}

static void update_flow(Simplifier *simplifier) {
  if (simplifier->has_new_flow) {
    ir_analyse_flow(simplifier->module, simplifier->function);
    simplifier->has_new_flow = false;
  }
}

static void simplify_function(Simplifier *simplifier, IrFunction *function) {
  simplifier->function = function;
  ir_analyse_flow(simplifier->module, function);
  size_t size = (size_t)ir_function_size(function);
  for (simplifier->mask = 15; simplifier->mask < 2 * size;) {
    simplifier->mask = 2 * simplifier->mask + 1;
  }
  simplifier->shared = JOB_NEW(simplifier->module->job, IrValue *, simplifier->mask + 1);
  do {
    simplifier->changed = false;
    memset(simplifier->shared, 0, (simplifier->mask + 1) * sizeof(IrValue *));
    for (int b = 0; b < function->blocks.count; b++) {
      simplify_block(simplifier, function->blocks.items[b]);
    }
    update_flow(simplifier);
    drop_dead_values(simplifier);
    join_blocks(simplifier);
    update_flow(simplifier);
  } while (simplifier->changed);
}

void simplify(IrModule *module) {
  Simplifier simplifier = {module, .live = JOB_NEW(module->job, bool, module->value_count),
                           module->value_count};
  for (int f = 0; f < module->functions.count; f++) {
    simplify_function(&simplifier, module->functions.items[f]);
  }
}
