// Recognises the functions that an atomic operation can stand for, however they are written.
#include "compiler/ir/ir.h"

typedef struct {
  int uses, returns;
  const IrValue *result;
} Census;

static Census take_census(const IrFunction *function, const IrValue *input) {
  Census census = {0};
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    for (int i = 0; i <= block->instructions.count; i++) {
      const IrValue *value = ir_statement(block, i);
      for (int k = 0; k < value->operand_count; k++) {
        census.uses += value->operands[k] == input;
      }
      if (value->op == IR_RETURN) {
        census.returns++;
        census.result = value->operands[0];
      }
    }
  }
  return census;
}

static int count_uses(const IrFunction *function, const IrValue *value) {
  return take_census(function, value).uses;
}

typedef struct {
  const IrValue *test, *if_true, *if_false;
} Choice;

// A select, or the only parameter of a block where the two empty sides of a branch meet. Else it has no test.
static Choice choice_of(const IrValue *value) {
  if (value->op == IR_SELECT) {
    return (Choice){value->operands[0], value->operands[1], value->operands[2]};
  }
  const IrBlock *join = value->op == IR_PARAMETER ? value->block : NULL;
  if (!join || join->parameters.count != 1 || join->predecessors.count != 2 ||
      join->dominator->exit->op != IR_BRANCH) {
    return (Choice){0};
  }
  IrBlock *const *sides = join->dominator->targets;
  for (int i = 0; i < 2; i++) {
    if (sides[i]->instructions.count > 0 || sides[i]->exit->op != IR_JUMP || sides[i]->targets[0] != join) {
      return (Choice){0};
    }
  }
  return (Choice){join->dominator->exit->operands[0], sides[0]->exit->operands[0],
                  sides[1]->exit->operands[0]};
}

// Between equal integers it does not matter which is chosen.
static const char *extreme(const IrFunction *function, Choice choice, const IrValue *old) {
  if ((choice.test->op != IR_LT && choice.test->op != IR_LE) || count_uses(function, choice.test) != 1 ||
      (choice.if_true == old) == (choice.if_false == old)) {
    return NULL;
  }
  const IrValue *lesser = choice.test->operands[0], *greater = choice.test->operands[1];
  return lesser == choice.if_true && greater == choice.if_false   ? "min"
         : lesser == choice.if_false && greater == choice.if_true ? "max"
                                                                  : NULL;
}

static const char *arithmetic(const IrValue *result, const IrValue *old) {
  if (result->operand_count != 2 ||
      !(ir_same(result->operands[0], old) || ir_same(result->operands[1], old))) {
    return NULL;
  }
  bool is_first = ir_same(result->operands[0], old);
  bool adds = result->op == IR_ADD || (result->op == IR_SUB && is_first);
  if (old->type != IR_INT) {
    IrOp other = result->operands[is_first]->op;
    return adds && (other == IR_CONSTANT || other == IR_ARGUMENT) ? "add" : NULL;
  }
  return adds                   ? "add"
         : result->op == IR_AND ? "band"
         : result->op == IR_OR  ? "bor"
         : result->op == IR_XOR ? "bxor"
                                : NULL;
}

const char *routine_update(const Routine *routine) {
  if (routine->module->functions.count != 1 || routine->result_count != 1 || routine->input_count == 0 ||
      routine->input_reads[0] != PLAIN_INPUT || routine->prints) {
    return NULL;
  }
  const IrFunction *function = routine->module->functions.items[0];
  const IrValue *old = function->blocks.items[0]->parameters.items[1];
  Census census = take_census(function, old);
  if (census.returns != 1 || count_uses(function, census.result) != 1) {
    return NULL;
  }
  Choice choice = choice_of(census.result);
  if (choice.test) {
    return census.uses == 2 && old->type == IR_INT ? extreme(function, choice, old) : NULL;
  }
  return census.uses == 1 ? arithmetic(census.result, old) : NULL;
}
