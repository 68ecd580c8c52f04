// Faults, which are raised where Lua would raise them.
#include "compiler/front/control/control.h"
#include "compiler/front/strings/message.h"

IrValue *append_site(Evaluator *ev, IrOp op, Site site, int count, IrValue *const *details) {
  IrBuilder *ir = &ev->ir;
  IrValues operands = {0};
  if (op != IR_NOTE) {
    LIST_APPEND(ev->job, operands, ev->element);
  }
  for (int i = 0; i < count; i++) {
    LIST_APPEND(ev->job, operands, details[i]);
  }
  site.position = ir->position.source ? ir->position : current_position(ev);
  site.caller = ev->caller_argument;
  IrValue *instruction =
      ir_new_value(ir->module, op, op == IR_NOTE ? IR_INT : IR_VOID, operands.count, operands.items);
  instruction->site = job_copy(ev->job, &site, sizeof site);
  return ir_append(ir, instruction);
}

static void report(Evaluator *ev, IrValue *unless, Site site, IrValue *const details[SLOT_CELLS]) {
  IrBuilder *ir = &ev->ir;
  IrBlock *failing = unless ? ir_branch(ir, unless) : ir->block, *passing = unless ? ir->block : NULL;
  if (failing) {
    ir->block = failing;
    IrValue *cells[SLOT_CELLS];
    int count = 0;
    for (; count < SLOT_CELLS && details[count]; count++) {
      cells[count] =
          ir_is_float(details[count]->type) ? ir_unary(ir, IR_FLOAT_BITS, details[count]) : details[count];
    }
    append_site(ev, IR_REPORT, site, count, cells);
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

void fault_with_message(Evaluator *ev, Value *message, bool hides_position) {
  Draft draft = {0};
  draft_add(ev, &draft, message);
  draft_append(ev, &draft, IR_REPORT, hides_position);
  ir_exit(&ev->ir, IR_ABORT, 0, NULL);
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
