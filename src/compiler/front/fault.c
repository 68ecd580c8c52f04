// Faults, which are raised where Lua would raise them.
#include "compiler/front/evaluator.h"

static void report(Evaluator *ev, IrValue *unless, Site site, IrValue *const details[3]) {
  IrBuilder *ir = &ev->ir;
  IrBlock *failing = unless ? ir_branch(ir, unless) : ir->block, *passing = unless ? ir->block : NULL;
  if (failing) {
    ir->block = failing;
    site.position = ir->position.source ? ir->position : current_position(ev);
    site.caller = ev->caller_argument;
    IrValue *operands[4] = {ev->element};
    for (int i = 0; i < 3; i++) {
      operands[i + 1] = details[i] ? details[i] : ir_integer(ir, 0);
    }
    if (site.detail == DETAIL_F32 || site.detail == DETAIL_F64) {
      operands[1] = ir_unary(ir, IR_FLOAT_BITS, operands[1]);
    }
    IrValue *instruction = ir_new_value(ir->module, IR_REPORT, IR_VOID, 4, operands);
    instruction->site = job_copy(ev->job, &site, sizeof site);
    ir_append(ir, instruction);
    ir_exit(ir, IR_ABORT, 0, NULL);
  }
  ir->block = passing;
}

void fault(Evaluator *ev, IrValue *unless, const char *text) {
  report(ev, unless, (Site){.text = text}, (IrValue *[3]){NULL});
}

void fault_with_number(Evaluator *ev, IrValue *unless, const char *text, const Value *number) {
  IrType type = number->parts[0]->type;
  SiteDetail detail = type == IR_INT ? DETAIL_INTEGER : type == IR_F32 ? DETAIL_F32 : DETAIL_F64;
  report(ev, unless, (Site){.text = text, .detail = detail}, (IrValue *[3]){number->parts[0]});
}

void fault_with_message(Evaluator *ev, const Value *message) {
  report(ev, NULL, (Site){.text = ((const Constant *)message->identity)->text, .detail = DETAIL_HOLES},
         message->parts);
}

void fault_about(Evaluator *ev, const Value *culprit, const char *text) {
  if (culprit->kind != VALUE_MISSING) {
    fault(ev, NULL, text);
  } else if (ev->request->unchecked) {
    ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  } else {
    report(ev, NULL, (Site){.text = text, .detail = DETAIL_RANGE}, culprit->parts);
  }
}

const char *origin_text(Evaluator *ev, Origin origin) {
  const Frame *frame = ev->frame;
  // The names in the module's own files would mean nothing to a user.
  return frame && !frame->proto->is_library ? describe_origin(ev->job, frame->proto, frame->pc, origin) : "";
}

void fault_on_type(Evaluator *ev, const char *action, const Value *culprit, Origin origin) {
  fault_about(
      ev, culprit,
      job_format(ev->job, "attempt to %s a %s value%s", action, type_name(culprit), origin_text(ev, origin)));
}
