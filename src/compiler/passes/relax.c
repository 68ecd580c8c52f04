// Done here rather than by a build option, so that fast and exact functions can share a kernel and each
// gives the bits that it gives alone.
#include "compiler/passes/passes.h"

static IrOp approximation(IrOp op) {
  switch (op) {
  case IR_DIV:
    return IR_FAST_DIV;
  case IR_SQRT:
    return IR_FAST_SQRT;
  case IR_EXP:
    return IR_FAST_EXP;
  case IR_LOG:
    return IR_FAST_LOG;
  case IR_SIN:
    return IR_FAST_SIN;
  case IR_COS:
    return IR_FAST_COS;
  default:
    return op;
  }
}

// Turns a sum or difference with a product on one side into a fused multiply-add.
static void contract(IrBuilder *builder, IrValue *sum) {
  int side = sum->operands[0]->op == IR_MUL ? 0 : 1;
  const IrValue *product = sum->operands[side];
  if (product->op != IR_MUL) {
    return;
  }
  IrValue *operands[] = {product->operands[0], product->operands[1], sum->operands[!side]};
  if (sum->op == IR_SUB) {
    int negated = side == 0 ? 2 : 0;
    operands[negated] = ir_unary(builder, IR_NEG, operands[negated]);
  }
  sum->op = IR_FMA;
  sum->operand_count = 3;
  sum->operands = job_copy(builder->module->job, operands, sizeof operands);
}

static void relax_block(IrBuilder *builder) {
  IrValues old = builder->block->instructions;
  builder->block->instructions = (IrValues){0};
  for (int i = 0; i < old.count; i++) {
    IrValue *value = old.items[i];
    builder->position = value->position;
    if (ir_is_float(value->type) && (value->op == IR_ADD || value->op == IR_SUB)) {
      contract(builder, value);
    } else if (value->type == IR_F32) {
      value->op = approximation(value->op);
    }
    LIST_APPEND(builder->module->job, builder->block->instructions, value);
  }
}

void relax_arithmetic(IrModule *module) {
  for (int f = 0; f < module->functions.count; f++) {
    IrFunction *function = module->functions.items[f];
    for (int b = 0; b < function->blocks.count; b++) {
      relax_block(&(IrBuilder){module, function, function->blocks.items[b]});
    }
  }
}
