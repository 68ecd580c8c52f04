// Where paths part by a union's tag, so that an operation is written only for plain values.
#include "compiler/front/control/control.h"
#include "compiler/front/values/merge.h"

typedef struct {
  Handler *handler;
  const void *data;
  Values operands;
  TagSet *survivors; // for each operand, the alternatives that did not always fault
  Edge *outcomes;
} Dispatch;

// The count if there is none.
static int first_union(Values operands) {
  int index = 0;
  while (index < operands.count && operands.items[index]->kind != VALUE_UNION) {
    index++;
  }
  return index;
}

static Value *mark_overflowed(Evaluator *ev, Value *value, void *data) {
  (void)data;
  Value marked = *value;
  marked.overflowed = true;
  return value->kind == VALUE_FLOAT ? value_new(ev, marked) : value;
}

static Values apply(Evaluator *ev, Values operands, Handler *handler, const void *data) {
  spend_effort(ev, 1);
  Values results = handler(ev, operands, data);
  results = ev->ir.block ? values_copy(ev, results) : (Values){0};
  for (int i = 0; i < operands.count; i++) {
    for (int r = 0; operands.items[i]->overflowed && r < results.count; r++) {
      results.items[r] = map_alternatives(ev, results.items[r], mark_overflowed, NULL);
    }
  }
  return results;
}

static void run_case(Evaluator *ev, Dispatch *dispatch, Values operands) {
  Values results = apply(ev, operands, dispatch->handler, dispatch->data);
  for (int i = 0; ev->ir.block && i < operands.count; i++) {
    const Value *original = dispatch->operands.items[i];
    for (int a = 0; original->kind == VALUE_UNION && a < original->count; a++) {
      dispatch->survivors[i] |= (TagSet)(alternative(original, a) == operands.items[i])
                                << original->alternatives[a].tag;
    }
  }
  leave_to(ev, &dispatch->outcomes, results);
}

static void count_split(Evaluator *ev, int change) {
  if (ev->frame) {
    ev->frame->open_splits += change;
  }
}

static void run_cases(Evaluator *ev, Dispatch *dispatch, Values operands) {
  int index = first_union(operands);
  if (index == operands.count) {
    run_case(ev, dispatch, operands);
    return;
  }
  const Value *split = operands.items[index];
  count_split(ev, 1);
  for (int a = 0; a < split->count; a++) {
    int tag = split->alternatives[a].tag;
    IrBlock *rest = a + 1 < split->count ? ir_branch(&ev->ir, tag_is(ev, split->parts[0], tag)) : NULL;
    if (ev->ir.block) {
      Values narrowed = values_copy(ev, operands);
      narrow_related(ev, narrowed, split->parts[0], (TagSet)1 << tag);
      run_cases(ev, dispatch, narrowed);
    }
    ev->ir.block = rest;
  }
  count_split(ev, -1);
}

Values dispatch(Evaluator *ev, Values operands, Handler *handler, const void *data) {
  if (!ev->ir.block) {
    return (Values){0};
  }
  operands = values_copy(ev, operands);
  if (first_union(operands) == operands.count) {
    return apply(ev, operands, handler, data);
  }
  Dispatch dispatch = {handler, data, operands, JOB_NEW(ev->job, TagSet, operands.count)};
  int first_free = ev->object_count;
  run_cases(ev, &dispatch, operands);
  // What one case of an outer dispatch rules out may still be so in its others.
  for (int i = 0; ev->frame && ev->frame->open_splits == 0 && i < operands.count; i++) {
    if (operands.items[i]->kind == VALUE_UNION) {
      narrow_related(ev, ev->frame->registers, operands.items[i]->parts[0], dispatch.survivors[i]);
    }
  }
  return merge_renaming(ev, dispatch.outcomes, NULL, first_free);
}
