// Turns a fault of the compiler into an error, before it can become a wrong answer.
#include "compiler/ir/ir.h"

static void require(IrModule *module, const IrValue *value, bool holds, const char *rule) {
  if (!holds) {
    job_fail(module->job, value->position,
             job_format(module->job, "internal error in the compiler: %s (%s v%d)", rule,
                        ir_ops[value->op].name, value->id));
  }
}

static void verify_passing(IrModule *module, const IrValue *value, const IrBlock *target) {
  require(module, value, value->operand_count == target->parameters.count, "wrong number of arguments");
  for (int i = 0; i < value->operand_count; i++) {
    require(module, value, value->operands[i]->type == target->parameters.items[i]->type,
            "wrong argument type");
  }
}

static void verify_types(IrModule *module, const IrFunction *function, const IrValue *value) {
  IrValue *const *operands = value->operands;
  bool holds = true;
  switch (value->op) {
  case IR_EQ:
  case IR_LT:
  case IR_LE:
  case IR_BELOW:
    holds = operands[0]->type == operands[1]->type;
    break;
  case IR_SELECT:
    holds = operands[0]->type == IR_BOOL && operands[1]->type == operands[2]->type;
    break;
  case IR_LOAD:
  case IR_STORE:
    holds = operands[0]->type == IR_MEMORY && operands[1]->type == IR_INT &&
            operands[2]->type == (value->op == IR_LOAD ? IR_BOOL : ir_type_of(operands[0]->dtype));
    break;
  case IR_BRANCH:
    holds = operands[0]->type == IR_BOOL;
    for (int t = 0; t < 2; t++) {
      const IrBlock *target = value->block->targets[t];
      require(module, value, target->parameters.count == 0 && target->predecessors.count == 1,
              "shared target");
    }
    break;
  case IR_JUMP:
    verify_passing(module, value, value->block->targets[0]);
    require(module, value,
            value->block->targets[0]->order > value->block->order ||
                ir_dominates(value->block->targets[0], value->block),
            "loop with two entries");
    break;
  case IR_CALL:
    verify_passing(module, value, value->callee->blocks.items[0]);
    break;
  case IR_RETURN:
    holds = value->operand_count == function->results.count;
    for (int i = 0; holds && i < value->operand_count; i++) {
      holds = operands[i]->type == function->results.items[i];
    }
    break;
  default:
    for (int i = 0; i < value->operand_count && ir_ops[value->op].flags & IR_UNIFORM_TYPE; i++) {
      holds = holds && operands[i]->type == value->type;
    }
  }
  require(module, value, holds, "wrong operand type");
}

static void verify_function(IrModule *module, const IrFunction *function) {
  bool *defined = JOB_NEW(module->job, bool, module->value_count);
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    for (int i = 0; i < block->parameters.count; i++) {
      defined[block->parameters.items[i]->id] = true;
    }
    for (int i = 0; i <= block->instructions.count; i++) {
      const IrValue *value = ir_statement(block, i);
      int expected = ir_ops[value->op].operand_count;
      require(module, value, value->block == block, "wrong block");
      require(module, value, expected < 0 || expected == value->operand_count, "wrong number of operands");
      for (int k = 0; k < value->operand_count; k++) {
        const IrValue *operand = value->operands[k];
        require(module, value,
                operand->op < IR_PARAMETER || (defined[operand->id] && ir_dominates(operand->block, block)),
                "operand not defined on every path");
      }
      verify_types(module, function, value);
      defined[value->id] = true;
    }
  }
}

void ir_verify(IrModule *module) {
  for (int f = 0; f < module->functions.count; f++) {
    verify_function(module, module->functions.items[f]);
  }
}
