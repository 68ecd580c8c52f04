// What matters about a routine to those who run its function in the interpreter, try it on samples, or
// profile it.
#include "compiler/ir/ir.h"

#include <string.h>

static bool is_approximate(IrOp op) {
  return (op >= IR_EXP && op <= IR_POW) || (op > IR_EXPONENT && op <= IR_FAST_COS);
}

static bool is_step(IrOp op) {
  return (op >= IR_FLOOR_DIV && op <= IR_FMOD) || (op >= IR_EQ && op <= IR_LE) ||
         (op >= IR_FLOOR && op <= IR_TRUNC) || op == IR_TO_INT || op == IR_FLOAT_BITS || op == IR_EXPONENT;
}

static void add_instruction(Traits *traits, const IrValue *value) {
  bool has_floats = ir_is_float(value->type);
  traits->has_singles |= value->type == IR_F32;
  traits->has_doubles |= value->type == IR_F64;
  for (int k = 0; k < value->operand_count; k++) {
    has_floats |= ir_is_float(value->operands[k]->type);
    traits->has_singles |= value->operands[k]->type == IR_F32;
  }
  traits->approximates |= has_floats && is_approximate(value->op);
  traits->divides |= value->op == IR_REPORT &&
                     (strstr(value->site->text, ZERO_DIVISION) || strstr(value->site->text, ZERO_MODULO));
  if (value->op == IR_REPORT && strstr(value->site->text, CANNOT_HOLD)) {
    traits->store = value->site->position;
  }
  traits->jumps |= has_floats && is_step(value->op);
}

Traits routine_traits(const Routine *routine) {
  Traits traits = {0};
  for (int f = 0; f < routine->module->functions.count; f++) {
    const IrBlocks *blocks = &routine->module->functions.items[f]->blocks;
    for (int b = 0; b < blocks->count; b++) {
      for (int i = 0; i <= blocks->items[b]->instructions.count; i++) {
        add_instruction(&traits, ir_statement(blocks->items[b], i));
      }
    }
  }
  return traits;
}

void routine_visit_thresholds(const Routine *routine,
                              void (*visit)(void *data, IrType type, int argument, Scalar constant),
                              void *data) {
  for (int f = 0; f < routine->module->functions.count; f++) {
    const IrBlocks *blocks = &routine->module->functions.items[f]->blocks;
    for (int b = 0; b < blocks->count; b++) {
      for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
        const IrValue *value = blocks->items[b]->instructions.items[i];
        for (int k = 0; value->op >= IR_EQ && value->op <= IR_LE && k < 2; k++) {
          const IrValue *side = value->operands[k];
          if (side->type != IR_BOOL && (side->op == IR_CONSTANT || side->op == IR_ARGUMENT)) {
            visit(data, side->type, side->op == IR_ARGUMENT ? (int)side->index : -1, side->constant);
          }
        }
      }
    }
  }
}
