// Routines and sources: users' functions and pending arrays, already compiled, that a kernel calls.
//
//   routine(a, b)        its results; an integer must fit its input's type, and the rest are converted
//   routine(a, b, i)     the same, for element i: that is the one that it faults, prints and draws as
//   routine(a, b, i, true)   and quietly: it prints nothing, and a fault only gives zeros
//   source(i)            element i
//   source(pack, lane)   element (pack - 1) * source.lanes + lane, of a pack that is loaded at once
//   #source, source.lanes
//
// In a kernel they give zeros after a fault, so that its threads stay together; an operator that loops
// gives its first operand.
#include "compiler/chain.h"
#include "compiler/front/arrays/array.h"
#include "compiler/front/calls/call.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/values/merge.h"

static ChainCode *source_code(Evaluator *ev, Capture *source) {
  if (!source->import) {
    ChainCode *code = source->import = import_chain(ev->ir.module, source->read.seen.object, source->number);
    for (int i = 0; i < code->chain->link_count; i++) {
      code->links[i]->is_source = true;
    }
  }
  return source->import;
}

Value *source_length(Evaluator *ev, Capture *source) {
  return integer_value(ev, source_code(ev, source)->count);
}

Value *source_field(Evaluator *ev, Capture *source, const Value *key) {
  return string_equals(key, "lanes") ? integer_constant(ev, chain_lanes(source->read.seen.object))
                                     : nil_value(ev);
}

static int read_source(Evaluator *ev, Capture *source, Values arguments, IrBlock *on_abort,
                       IrValue **results) {
  const Chain *chain = source->read.seen.object;
  IrValue *index = ir_offset(&ev->ir, to_element(ev, value_at(ev, arguments, 0), DTYPE_I64), -1);
  int lane = WHOLE_ELEMENT;
  if (arguments.count > 1) {
    const Value *given = arguments.items[1];
    if (given->kind != VALUE_INTEGER || !range_within(given->parts[0]->range, 1, chain_lanes(chain))) {
      ev->constants_wanted++;
      obstruct(ev, "a lane of a source that is not a constant from 1 to its 'lanes'");
      return 0;
    }
    lane = (int)given->parts[0]->constant.integer - 1;
  }
  for (int i = 0; i < chain->link_count; i++) {
    ev->has_user_loops |= chain->links[i]->has_loops;
  }
  splice_chain(source_code(ev, source), &ev->ir, index, lane, on_abort, results);
  return chain->output_count;
}

static int apply_routine(Evaluator *ev, Capture *bound, Values arguments, IrBlock *on_abort,
                         IrValue **results) {
  const Routine *routine = bound->read.seen.object;
  IrValue *inputs[MAX_INPUTS + 1] = {ev->element};
  for (int i = 0; i < routine->input_count; i++) {
    Dtype dtype = dtype_is_integer(routine->inputs[i]) ? DTYPE_I64 : routine->inputs[i];
    inputs[i + 1] = to_element(ev, value_at(ev, arguments, i), dtype);
  }
  if (arguments.count > routine->input_count) {
    inputs[0] = ir_offset(&ev->ir, to_element(ev, arguments.items[routine->input_count], DTYPE_I64), -1);
  }
  if (!bound->import) {
    bound->import = import_routine(ev->ir.module, routine, bound->number, 0);
  }
  Cloner *code = bound->import;
  code->is_quiet = ir_is_constant(truth_of(ev, value_at(ev, arguments, routine->input_count + 1)), true);
  ev->has_user_loops |= routine->has_loops;
  splice_routine(code, &ev->ir, inputs, on_abort, results);
  return routine->result_count;
}

// Such a routine may never end on zeros, as Euclid's subtractions do not.
static bool is_looping_operator(const Capture *bound) {
  const Routine *routine = bound->read.seen.kind == SEEN_ROUTINE ? bound->read.seen.object : NULL;
  bool holds = routine && routine->has_loops && routine->input_count == 2 * routine->result_count;
  for (int i = 0; holds && i < routine->result_count; i++) {
    holds = routine->inputs[i] == routine->results[i] ||
            (dtype_is_integer(routine->inputs[i]) && routine->results[i] == DTYPE_I64);
  }
  return holds;
}

Values call_bound(Evaluator *ev, Capture *bound, Values arguments) {
  IrValue *results[MAX_COLUMNS];
  const Heap *heap = current_heap(ev);
  IrBlock *on_abort = ir_new_block(&ev->ir);
  int count = (bound->read.seen.kind == SEEN_SOURCE ? read_source : apply_routine)(ev, bound, arguments,
                                                                                   on_abort, results);
  if (!ev->ir.block) {
    return (Values){0};
  }
  Values computed = values_new(ev, count), zeros = values_new(ev, count);
  for (int i = 0; i < count; i++) {
    computed.items[i] = element_value(ev, results[i]);
    zeros.items[i] = element_value(ev, ir_constant(ev->ir.module, results[i]->type, (Scalar){0}));
  }
  for (int i = 0; i < count && is_looping_operator(bound); i++) {
    zeros.items[i] = value_at(ev, arguments, i);
  }
  Edge *outcomes = NULL;
  on_abort->state = ev->ir.block->state = heap;
  leave_to(ev, &outcomes, computed);
  ev->ir.block = on_abort;
  if (ev->request->purpose == PURPOSE_KERNEL) {
    leave_to(ev, &outcomes, zeros);
  } else {
    ir_exit(&ev->ir, IR_ABORT, 0, NULL);
  }
  return merge(ev, outcomes, NULL);
}
