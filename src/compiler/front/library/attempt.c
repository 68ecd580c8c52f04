// A way out of a function from any depth, for the module's own use.
//
//   attempt(otherwise, f, ...)   the results of f(...); or, if it gives up, of otherwise(how many f has)
//   give_up()
//
// From an outlined or recursive function the way out is that of a fault, with a flag in place of the report.
#include "compiler/front/calls/call.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/values/merge.h"

struct Attempt {
  const IrFunction *function;
  IrBlock *handler;
  IrValue *flag; // NULL until another IR function gives up
};

void abort_after_call(Evaluator *ev) {
  IrBuilder *ir = &ev->ir;
  const Attempt *attempt = ev->attempt;
  if (attempt && attempt->flag && attempt->function == ir->function) {
    IrValue *zero = ir_integer(ir, 0);
    IrBlock *faulted = ir_branch(ir, ir_binary(ir, IR_LT, zero, ir_load(ir, attempt->flag, zero, NULL)));
    ir_jump(ir, attempt->handler, 0, NULL);
    ir->block = faulted;
  }
  ir_exit(ir, IR_ABORT, 0, NULL);
}

static Values give_up(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  (void)builtin;
  IrBuilder *ir = &ev->ir;
  Attempt *attempt = ev->attempt;
  if (!attempt) {
    refuse(ev, "gpu.give_up outside gpu.attempt");
  }
  if (attempt->function == ir->function) {
    ir_jump(ir, attempt->handler, 0, NULL);
    return (Values){0};
  }
  attempt->flag = attempt->flag ? attempt->flag : element_variable(ev, ir_integer(ir, 0));
  ir_store(ir, attempt->flag, ir_integer(ir, 0), ir_integer(ir, 1));
  ir_exit(ir, IR_ABORT, 0, NULL);
  return (Values){0};
}

static Values attempt(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  if (ev->attempt || arguments.count < 2) {
    refuse(ev, "gpu.attempt inside another, or without a function");
  }
  Attempt open = {ev->ir.function, ir_new_block(&ev->ir)};
  const Heap *heap = current_heap(ev);
  int first_free = ev->object_count;
  ev->attempt = &open;
  Values results =
      call_value(ev, arguments.items[1], (Values){arguments.items + 2, arguments.count - 2}, NO_ORIGIN);
  ev->attempt = NULL;
  Value *count = integer_constant(ev, ev->ir.block ? results.count : 1);
  Edge *outcomes = NULL;
  leave_to(ev, &outcomes, results);
  ev->ir.block = open.handler;
  open.handler->state = heap;
  results = call_value(ev, arguments.items[0], one_value(ev, count), NO_ORIGIN);
  leave_to(ev, &outcomes, results);
  return merge_renaming(ev, outcomes, NULL, first_free);
}

const Builtin attempt_library[] = {
    {"gpu.attempt", attempt, .takes_unions = true},
    {"gpu.give_up", give_up},
    {NULL},
};
