// Which functions can be written in lockstep, and which of those gain by it.
#include "compiler/emit/emit.h"

enum { TURNS = 8 }; // guessed, of every loop

// Beside the plain loop, in units of what one instruction on whole vectors saves. Measured with AVX2.
enum { MASK_COST = 2, LANE_BY_LANE_COST = 4, GATHER_COST = 10 };

static bool has_varying_operand(const Lockstep *lockstep, const IrValue *value) {
  bool holds = false;
  for (int i = 0; i < value->operand_count; i++) {
    holds |= spread_in(lockstep, value->operands[i], value->block) == SPREAD_VARYING;
  }
  return holds;
}

static bool can_emit(const Lockstep *lockstep, const IrValue *value) {
  // Since keep_abreast made these, simplify may have given them an equal operand from a ragged loop.
  bool takes_scalars =
      value->op == IR_FIRST_LANE || value->op == IR_EXPECT_BELOW || value->op == IR_LOAD_SPACED;
  if (takes_scalars && has_varying_operand(lockstep, value)) {
    return false;
  }
  if (value->op != IR_LOAD && value->op != IR_LOAD_SPACED && value->op != IR_STORE) {
    return ir_ops[value->op].flags & IR_PURE || value->op == IR_EXPECT_BELOW;
  }
  const IrValue *memory = value->operands[0];
  if (memory->op != IR_ARGUMENT || lockstep->module->arguments.items[memory->index].private_count) {
    return is_own_variable(lockstep, value);
  }
  return value->op != IR_STORE ||
         (value->block->exit->op == IR_RETURN && has_all_lanes(lockstep, value->block) &&
          spread_in(lockstep, value->operands[1], value->block) == SPREAD_CONSECUTIVE);
}

bool can_emit_lockstep(const Lockstep *lockstep) {
  const IrBlocks *blocks = &lockstep->function->blocks;
  bool holds = !lockstep->routes[0].gives_up;
  for (int b = 0; b < blocks->count; b++) {
    const IrValues *instructions = &blocks->items[b]->instructions;
    for (int i = 0; holds && !lockstep->routes[b].gives_up && i < instructions->count; i++) {
      holds = can_emit(lockstep, instructions->items[i]);
    }
  }
  return holds;
}

static bool may_give_up_for_one_lane(const Lockstep *lockstep, const IrBlock *block) {
  return block->exit->op == IR_BRANCH &&
         spread_in(lockstep, block->exit->operands[0], block) != SPREAD_UNIFORM &&
         (route_of(lockstep, block->targets[0])->gives_up || route_of(lockstep, block->targets[1])->gives_up);
}

static bool varies(const Lockstep *lockstep, const IrValue *value) {
  return lockstep->spreads[value->id] == SPREAD_VARYING && value->op != IR_STORE;
}

// Whether something in the block would keep the vendor's compiler from vectorising the plain loop.
static bool is_obstacle(const Lockstep *lockstep, const IrBlock *block) {
  bool holds = ir_is_loop_header(block) || may_give_up_for_one_lane(lockstep, block);
  for (int i = 0; i < block->instructions.count; i++) {
    const IrValue *value = block->instructions.items[i];
    bool calls_library = !has_vector_form(value) || value->op == IR_FMOD || value->op == IR_FLOOR_MOD;
    holds |= varies(lockstep, value) && ir_is_float(value->operands[0]->type) && calls_library;
  }
  return holds;
}

static int instruction_gain(const Lockstep *lockstep, const IrValue *value) {
  if (value->op == IR_LOAD && !is_own_variable(lockstep, value)) {
    return -GATHER_COST;
  }
  return value->op == IR_LOAD || value->op == IR_LOAD_SPACED || has_vector_form(value) ? 1
                                                                                       : -LANE_BY_LANE_COST;
}

static double block_gain(const Lockstep *lockstep, const IrBlock *block) {
  const Route *route = route_of(lockstep, block);
  // Lanes that have left a ragged loop still pay for its turns.
  int waste = ragged_loop(lockstep, block, NULL) ? 2 : 1;
  bool has_own_mask = block->order > 0 && route->leader == block && block->instructions.count > 0;
  double gain = has_own_mask ? -MASK_COST : 0;
  for (int i = 0; i < block->instructions.count; i++) {
    const IrValue *value = block->instructions.items[i];
    int saved = varies(lockstep, value) ? instruction_gain(lockstep, value) : 0;
    gain += saved < 0 ? saved * waste : saved;
  }
  for (const IrBlock *loop = route->loop; loop; loop = route_of(lockstep, loop)->outer) {
    gain *= TURNS;
  }
  return gain;
}

bool lockstep_pays(const Lockstep *lockstep) {
  bool has_obstacle = false;
  double gain = 0;
  for (int b = 0; b < lockstep->function->blocks.count; b++) {
    const IrBlock *block = lockstep->function->blocks.items[b];
    if (!lockstep->routes[b].gives_up) {
      has_obstacle |= is_obstacle(lockstep, block);
      gain += block_gain(lockstep, block);
    }
  }
  return has_obstacle && gain > 0;
}
