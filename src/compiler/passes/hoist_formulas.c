// Captured numbers are doubles and 64-bit integers. Working on them on the host keeps doubles out of
// f32 code, spares every thread the work, and uses Lua's own mathematics.
#include "compiler/passes/passes.h"

// Returns the number of an argument that has the value of `value`.
static int argument_for(IrModule *module, IrValue *value) {
  if (value->op == IR_ARGUMENT) {
    return (int)value->index;
  }
  Argument argument = {FROM_CONSTANT, .type = value->type, .range = FULL_RANGE, .constant = value->constant};
  return (int)ir_add_argument(module, argument)->index;
}

static bool touches_floats(const IrValue *value) {
  return ir_is_float(value->type) || ir_is_float(value->operands[0]->type) || value->op == IR_EXCESS_F32 ||
         value->op == IR_EXCESS_F64;
}

// `formulas` holds, for each instruction that is the same for every element, the argument with its value.
static void hoist(IrModule *module, IrValue *value, IrValue **formulas) {
  if (!(ir_ops[value->op].flags & IR_ON_HOST)) {
    return;
  }
  for (int i = 0; i < value->operand_count; i++) {
    if (value->operands[i]->block && !formulas[value->operands[i]->id]) {
      return;
    }
  }
  Argument formula = {FROM_FORMULA, .type = value->type, .range = FULL_RANGE, .op = (int)value->op};
  for (int i = 0; i < 3; i++) {
    IrValue *operand = i < value->operand_count ? value->operands[i] : NULL;
    formula.operands[i] = !operand ? formula.operands[0]
                                   : argument_for(module, operand->block ? formulas[operand->id] : operand);
  }
  formulas[value->id] = ir_add_argument(module, formula);
  // Integer work stays on the device too, where its range is known.
  if (touches_floats(value)) {
    value->replacement = formulas[value->id];
  }
}

void hoist_formulas(IrModule *module) {
  IrValue **formulas = JOB_NEW(module->job, IrValue *, module->value_count);
  for (int f = 0; f < module->functions.count; f++) {
    const IrBlocks *blocks = &module->functions.items[f]->blocks;
    for (int b = 0; b < blocks->count; b++) {
      for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
        hoist(module, blocks->items[b]->instructions.items[i], formulas);
      }
    }
  }
}
