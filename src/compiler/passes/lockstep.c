// Finds where lanes part and meet again, and which values differ between them.
#include "compiler/passes/lockstep.h"

static bool is_back_edge(const IrBlock *from, const IrBlock *to) {
  return to->order <= from->order;
}

static void find_blocks_that_give_up(Lockstep *lockstep) {
  const IrBlocks *blocks = &lockstep->function->blocks;
  IrBlocks returning = {0};
  for (int b = 0; b < blocks->count; b++) {
    lockstep->routes[b].gives_up = blocks->items[b]->exit->op != IR_RETURN;
    if (!lockstep->routes[b].gives_up) {
      LIST_APPEND(lockstep->module->job, returning, blocks->items[b]);
    }
  }
  for (int next = 0; next < returning.count; next++) {
    const IrBlocks *predecessors = &returning.items[next]->predecessors;
    for (int p = 0; p < predecessors->count; p++) {
      if (route_of(lockstep, predecessors->items[p])->gives_up) {
        route_of(lockstep, predecessors->items[p])->gives_up = false;
        LIST_APPEND(lockstep->module->job, returning, predecessors->items[p]);
      }
    }
  }
}

// Every block is in the loop NULL.
static bool is_in_loop(const Lockstep *lockstep, const IrBlock *block, const IrBlock *header) {
  const IrBlock *loop = route_of(lockstep, block)->loop;
  while (loop && loop != header) {
    loop = route_of(lockstep, loop)->outer;
  }
  return loop == header;
}

static void nest_blocks(Lockstep *lockstep) {
  Job *job = lockstep->module->job;
  for (int b = 1; b < lockstep->function->blocks.count; b++) {
    IrBlock *block = lockstep->function->blocks.items[b];
    Route *route = route_of(lockstep, block);
    if (route->gives_up) {
      continue;
    }
    if (ir_is_loop_header(block)) {
      route->outer = route->loop;
      IrBlocks body = ir_loop_blocks(job, lockstep->function, block);
      for (int i = 0; i < body.count; i++) {
        route_of(lockstep, body.items[i])->loop = block;
      }
    }
    route->parent = block->dominator;
    while (!is_in_loop(lockstep, block, route_of(lockstep, route->parent)->loop)) {
      route->parent = route->parent->dominator;
    }
    LIST_APPEND(job, route_of(lockstep, route->parent)->children, block);
  }
}

const IrBlock *ragged_loop(const Lockstep *lockstep, const IrBlock *block, const IrBlock *user) {
  const IrBlock *loop = route_of(lockstep, block)->loop;
  while (loop && !route_of(lockstep, loop)->is_ragged) {
    loop = route_of(lockstep, loop)->outer;
  }
  return user && is_in_loop(lockstep, user, loop) ? NULL : loop;
}

Spread spread_in(const Lockstep *lockstep, const IrValue *value, const IrBlock *user) {
  if (!value->block) {
    return SPREAD_UNIFORM;
  }
  return ragged_loop(lockstep, value->block, user) ? SPREAD_VARYING : lockstep->spreads[value->id];
}

bool is_own_variable(const Lockstep *lockstep, const IrValue *access) {
  const IrValue *memory = access->operands[0];
  return memory->op == IR_ARGUMENT && lockstep->module->arguments.items[memory->index].private_count == 1 &&
         memory->dtype == DTYPE_I64 && ir_is_constant(access->operands[1], 0) &&
         (access->op == IR_STORE || ir_is_constant(access->operands[2], true));
}

// A branch to where the function gives up parts nobody: all lanes go on, or none.
static bool parts_lanes(const Lockstep *lockstep, const IrBlock *block) {
  return block->exit->op == IR_BRANCH && !route_of(lockstep, block->targets[0])->gives_up &&
         !route_of(lockstep, block->targets[1])->gives_up &&
         spread_in(lockstep, block->exit->operands[0], block) != SPREAD_UNIFORM;
}

// Whether every lane that runs the block's parent comes to the block, before the parent's next turn.
static bool reunites(const Lockstep *lockstep, const IrBlock *block) {
  const IrBlock *parent = route_of(lockstep, block)->parent;
  const IrBlocks *blocks = &lockstep->function->blocks;
  for (int b = parent->order; b < blocks->count; b++) {
    const IrBlock *between = blocks->items[b];
    if (lockstep->routes[b].gives_up || !ir_dominates(parent, between) || ir_dominates(block, between)) {
      continue;
    }
    bool strays = between->exit->op == IR_RETURN;
    for (int t = 0; t < ir_target_count(between); t++) {
      const IrBlock *target = between->targets[t];
      strays |= !route_of(lockstep, target)->gives_up && (target == parent || !ir_dominates(parent, target));
    }
    if (strays) {
      return false;
    }
  }
  return true;
}

// The leader that the block's predecessors share, along either its back edges or the others; or NULL.
static const IrBlock *common_leader(const Lockstep *lockstep, const IrBlock *block, bool along_back_edges) {
  const IrBlock *common = NULL;
  for (int p = 0; p < block->predecessors.count; p++) {
    const IrBlock *from = block->predecessors.items[p], *leader = route_of(lockstep, from)->leader;
    if (is_back_edge(from, block) != along_back_edges) {
      continue;
    }
    if ((common && leader != common) || parts_lanes(lockstep, from) || ragged_loop(lockstep, from, block)) {
      return NULL;
    }
    common = leader;
  }
  return common;
}

static void find_leader(Lockstep *lockstep, const IrBlock *block) {
  Route *route = route_of(lockstep, block);
  route->leader = common_leader(lockstep, block, false);
  route->is_merge |= !route->leader;
  route->is_ragged |= route->is_merge && ir_is_loop_header(block);
  if (route->is_ragged) {
    route->leader = block;
  } else if (route->is_merge) {
    route->leader = reunites(lockstep, block) ? route_of(lockstep, route->parent)->leader : block;
  }
}

// Returns whether that is news.
static bool check_back_edges(Lockstep *lockstep, const IrBlock *header) {
  Route *route = route_of(lockstep, header), old = *route;
  const IrBlock *leader = common_leader(lockstep, header, true);
  route->is_merge |= !leader;
  route->is_ragged |= leader != route->leader;
  return route->is_merge != old.is_merge || route->is_ragged != old.is_ragged;
}

static Spread either(Spread a, Spread b) {
  return a == SPREAD_UNSEEN ? b : b == SPREAD_UNSEEN || a == b ? a : SPREAD_VARYING;
}

static bool is_far_from_wrapping(const IrValue *value) {
  return range_within(value->range, INT64_MIN / 2, INT64_MAX / 2);
}

static Spread instruction_spread(const Lockstep *lockstep, const IrValue *value) {
  Spread in[3] = {SPREAD_UNIFORM, SPREAD_UNIFORM, SPREAD_UNIFORM};
  bool is_uniform = value->op == IR_LOAD ? !is_own_variable(lockstep, value) : value->op != IR_LOAD_SPACED;
  for (int i = 0; i < value->operand_count; i++) {
    in[i % 3] = spread_in(lockstep, value->operands[i], value->block);
    is_uniform = is_uniform && in[i % 3] == SPREAD_UNIFORM;
  }
  bool is_shifted = in[0] == SPREAD_CONSECUTIVE && in[1] == SPREAD_UNIFORM;
  bool is_abreast = in[0] == SPREAD_CONSECUTIVE && in[1] == SPREAD_CONSECUTIVE;
  switch (is_uniform ? IR_FIRST_LANE : value->op) {
  case IR_FIRST_LANE:
    return SPREAD_UNIFORM;
  case IR_ADD:
    is_shifted |= in[0] == SPREAD_UNIFORM && in[1] == SPREAD_CONSECUTIVE;
    return is_shifted ? SPREAD_CONSECUTIVE : SPREAD_VARYING;
  case IR_SUB:
    return is_shifted ? SPREAD_CONSECUTIVE : is_abreast ? SPREAD_UNIFORM : SPREAD_VARYING;
  case IR_ADVANCE:
    return in[1] == SPREAD_UNIFORM ? in[0] : SPREAD_VARYING;
  case IR_COLUMN:
    return is_shifted && in[2] == SPREAD_UNIFORM ? SPREAD_CONSECUTIVE : SPREAD_VARYING;
  case IR_SELECT:
    return in[0] == SPREAD_UNIFORM ? either(in[1], in[2]) : SPREAD_VARYING;
  case IR_EQ:
  case IR_LT:
  case IR_LE:
    return is_abreast && is_far_from_wrapping(value->operands[0]) && is_far_from_wrapping(value->operands[1])
               ? SPREAD_UNIFORM
               : SPREAD_VARYING;
  default:
    return SPREAD_VARYING;
  }
}

static Spread parameter_spread(const Lockstep *lockstep, const IrBlock *block, int index) {
  if (block->order == 0) {
    return index == 0 ? SPREAD_CONSECUTIVE : SPREAD_UNIFORM;
  }
  Spread spread = route_of(lockstep, block)->is_merge ? SPREAD_VARYING : SPREAD_UNSEEN;
  for (int p = 0; p < block->predecessors.count; p++) {
    const IrBlock *from = block->predecessors.items[p];
    const IrValue *argument = from->exit->operands[index];
    spread = argument->op == IR_UNDEFINED ? spread : either(spread, spread_in(lockstep, argument, from));
  }
  return spread == SPREAD_UNSEEN ? SPREAD_UNIFORM : spread;
}

static bool widen(Lockstep *lockstep, const IrValue *value, Spread spread) {
  Spread old = lockstep->spreads[value->id];
  lockstep->spreads[value->id] = either(old, spread);
  return lockstep->spreads[value->id] != old;
}

// Each sweep can only find more to differ.
static bool sweep(Lockstep *lockstep) {
  const IrBlocks *blocks = &lockstep->function->blocks;
  bool changed = false;
  for (int b = 0; b < blocks->count; b++) {
    const IrBlock *block = blocks->items[b];
    if (lockstep->routes[b].gives_up) {
      continue;
    }
    if (b > 0) {
      find_leader(lockstep, block);
    }
    for (int i = 0; i < block->parameters.count; i++) {
      changed |= widen(lockstep, block->parameters.items[i], parameter_spread(lockstep, block, i));
    }
    for (int i = 0; i < block->instructions.count; i++) {
      const IrValue *value = block->instructions.items[i];
      changed |= widen(lockstep, value, instruction_spread(lockstep, value));
    }
  }
  for (int b = 0; b < blocks->count; b++) {
    changed |= lockstep->routes[b].loop == blocks->items[b] && check_back_edges(lockstep, blocks->items[b]);
  }
  return changed;
}

Lockstep *analyse_lockstep(IrModule *module, const IrFunction *function) {
  Lockstep *lockstep = JOB_NEW(module->job, Lockstep, 1);
  *lockstep = (Lockstep){module, function, JOB_NEW(module->job, Route, function->blocks.count),
                         JOB_NEW(module->job, Spread, module->value_count)};
  lockstep->routes[0].leader = function->blocks.items[0];
  find_blocks_that_give_up(lockstep);
  nest_blocks(lockstep);
  while (sweep(lockstep)) {
  }
  return lockstep;
}
