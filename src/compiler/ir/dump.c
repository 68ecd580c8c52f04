// The IR as text, for people working on the compiler.
#include "compiler/ir/ir.h"

#include <inttypes.h>

static const char *const type_names[] = {"void", "bool", "int", "f32", "f64", "memory", "pack"};

static void dump_operand(Job *job, Text *text, const IrValue *value) {
  if (value->op == IR_ARGUMENT) {
    text_print(job, text, " a%" PRId64, value->index);
  } else if (value->op == IR_UNDEFINED) {
    text_print(job, text, " _");
  } else if (value->op != IR_CONSTANT) {
    text_print(job, text, " v%d", value->id);
  } else if (ir_is_float(value->type)) {
    text_print(job, text, " %#.17g", value->constant.real);
  } else {
    text_print(job, text, " %" PRId64, value->constant.integer);
  }
}

static void dump_value(Job *job, Text *text, const IrValue *value) {
  text_print(job, text, "  ");
  if (value->type != IR_VOID) {
    text_print(job, text, "v%d: %s = ", value->id, type_names[value->type]);
  }
  text_print(job, text, "%s", ir_ops[value->op].name);
  if (value->op == IR_CALL) {
    text_print(job, text, " f%d", value->callee->id);
  } else if (ir_has_site(value)) {
    text_print(job, text, " \"%s", value->site->text);
    for (int i = 0; i < value->site->piece_count; i++) {
      text_print(job, text, "%s", value->site->pieces[i].text ? value->site->pieces[i].text : "%");
    }
    text_print(job, text, "\"");
  } else if (value->index) {
    text_print(job, text, " #%" PRId64, value->index);
  }
  for (int t = 0; value == value->block->exit && t < ir_target_count(value->block); t++) {
    text_print(job, text, " b%d", value->block->targets[t]->order);
  }
  for (int i = 0; i < value->operand_count; i++) {
    dump_operand(job, text, value->operands[i]);
  }
  if (value->type == IR_INT && (value->range.low != INT64_MIN || value->range.high != INT64_MAX)) {
    text_print(job, text, "  in %" PRId64 "..%" PRId64, value->range.low, value->range.high);
  }
  text_print(job, text, "\n");
}

const char *ir_dump(IrModule *module) {
  Job *job = module->job;
  Text text = {0};
  for (int f = 0; f < module->functions.count; f++) {
    const IrFunction *function = module->functions.items[f];
    text_print(job, &text, "function f%d\n", function->id);
    for (int b = 0; b < function->blocks.count; b++) {
      const IrBlock *block = function->blocks.items[b];
      text_print(job, &text, "b%d:%s\n", b, ir_is_loop_header(block) ? " loop" : "");
      for (int i = 0; i < block->parameters.count; i++) {
        dump_value(job, &text, block->parameters.items[i]);
      }
      for (int i = 0; i <= block->instructions.count; i++) {
        dump_value(job, &text, ir_statement(block, i));
      }
    }
  }
  return text.bytes;
}
