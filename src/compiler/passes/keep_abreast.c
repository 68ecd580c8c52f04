// A function in lockstep is quickest if its lanes lie in one row and pass their range checks together, so
// that it reads side by side. It takes both for granted, and gives up at the edges where they fail.
#include "compiler/passes/lockstep.h"
#include "compiler/passes/passes.h"

// Each round settles what the one before has shown to be evenly spaced.
enum { MAX_ROUNDS = 6, MAX_INDEX_DEPTH = 8 };

typedef struct {
  const Lockstep *lockstep;
  IrBuilder ir;
} Settler;

// The first lane's value, and the step to each next lane's.
typedef struct {
  IrValue *first, *step;
} Spacing;

static Spread spread_of(const Settler *settler, const IrValue *value) {
  return spread_in(settler->lockstep, value, settler->ir.block);
}

static bool is_evenly_spaced(const Settler *settler, const IrValue *value, int depth) {
  if (spread_of(settler, value) != SPREAD_VARYING) {
    return true;
  }
  IrValue *const *operands = value->operands;
  bool is_linear = value->op == IR_ADD || value->op == IR_SUB ||
                   (value->op == IR_MUL && (spread_of(settler, operands[0]) == SPREAD_UNIFORM ||
                                            spread_of(settler, operands[1]) == SPREAD_UNIFORM));
  return is_linear && depth > 0 && is_evenly_spaced(settler, operands[0], depth - 1) &&
         is_evenly_spaced(settler, operands[1], depth - 1);
}

static Spacing spacing_of(Settler *settler, IrValue *value) {
  IrBuilder *ir = &settler->ir;
  Spread spread = spread_of(settler, value);
  if (spread != SPREAD_VARYING) {
    bool is_consecutive = spread == SPREAD_CONSECUTIVE;
    return (Spacing){is_consecutive ? ir_unary(ir, IR_FIRST_LANE, value) : value,
                     ir_integer(ir, is_consecutive)};
  }
  Spacing a = spacing_of(settler, value->operands[0]), b = spacing_of(settler, value->operands[1]);
  IrValue *first = ir_binary(ir, value->op, a.first, b.first);
  if (value->op != IR_MUL) {
    return (Spacing){first, ir_binary(ir, value->op, a.step, b.step)};
  }
  bool is_first_uniform = spread_of(settler, value->operands[0]) == SPREAD_UNIFORM;
  return (Spacing){first, is_first_uniform ? ir_binary(ir, IR_MUL, a.first, b.step)
                                           : ir_binary(ir, IR_MUL, a.step, b.first)};
}

static void expect_below(IrBuilder *ir, Spacing index, IrValue *limit) {
  IrValue *operands[] = {index.first, index.step, limit};
  ir_append(ir, ir_new_value(ir->module, IR_EXPECT_BELOW, IR_VOID, 3, operands));
}

static IrValue *common_row(Settler *settler, const IrValue *value) {
  Spacing column = spacing_of(settler, value->operands[0]);
  IrValue *width = value->operands[1];
  IrValue *row =
      ir_unravel(&settler->ir, column.first, width, value->operands[2], (int)value->index, &column.first);
  expect_below(&settler->ir, column, width);
  return row;
}

static IrValue *load_spaced(Settler *settler, const IrValue *load) {
  Spacing offset = spacing_of(settler, load->operands[1]);
  IrValue *operands[] = {load->operands[0], offset.first, load->operands[2], offset.step};
  return ir_append(&settler->ir, ir_new_value(settler->ir.module, IR_LOAD_SPACED, load->type, 4, operands));
}

// Returns what stands for the value from now on, or NULL.
static IrValue *settle(Settler *settler, const IrValue *value) {
  IrValue *const *operands = value->operands;
  if (value->op == IR_LOAD && spread_of(settler, operands[1]) != SPREAD_UNIFORM &&
      is_evenly_spaced(settler, operands[1], MAX_INDEX_DEPTH) &&
      spread_of(settler, operands[2]) == SPREAD_UNIFORM) {
    return load_spaced(settler, value);
  }
  if (value->op == IR_ROW && spread_of(settler, operands[0]) == SPREAD_CONSECUTIVE) {
    return common_row(settler, value);
  }
  if (value->op == IR_BELOW && spread_of(settler, operands[0]) != SPREAD_UNIFORM &&
      is_evenly_spaced(settler, operands[0], MAX_INDEX_DEPTH) &&
      spread_of(settler, operands[1]) == SPREAD_UNIFORM) {
    expect_below(&settler->ir, spacing_of(settler, operands[0]), operands[1]);
    return ir_boolean(&settler->ir, true);
  }
  return NULL;
}

static bool settle_block(Settler *settler) {
  IrBlock *block = settler->ir.block;
  IrValues old = block->instructions;
  bool changed = false;
  block->instructions = (IrValues){0};
  for (int i = 0; i < old.count; i++) {
    IrValue *value = old.items[i];
    settler->ir.position = value->position;
    value->replacement = settle(settler, value);
    changed |= value->replacement != NULL;
    LIST_APPEND(settler->ir.module->job, block->instructions, value);
  }
  return changed;
}

void keep_abreast(IrModule *module, IrFunction *function) {
  bool changed = true;
  for (int round = 0; changed && round < MAX_ROUNDS; round++) {
    const Lockstep *lockstep = analyse_lockstep(module, function);
    changed = false;
    for (int b = 0; b < function->blocks.count; b++) {
      Settler settler = {lockstep, {module, function, function->blocks.items[b]}};
      changed |= !lockstep->routes[b].gives_up && has_all_lanes(lockstep, settler.ir.block) &&
                 settle_block(&settler);
    }
    if (changed) {
      simplify(module);
    }
  }
}
