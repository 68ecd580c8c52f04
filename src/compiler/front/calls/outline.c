// A large function is compiled once for each pattern of arguments, so that layers of helpers do not multiply.
#include "compiler/front/calls/outline.h"

#include "compiler/front/calls/call.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/stored/stored.h"

#include <string.h>

enum {
  SPECIALISED_OUTLINES = 4, // how many of a function's may have constant arguments built in
  MAX_LENGTHENINGS = 16,
  MAX_PASSED_FIELDS = 200
};

// What a body is given when another is called.
static const Value VACANT = {VALUE_UNION};

int outline_add_body(Evaluator *ev, Outline *outline, Capture *function, int argument_count) {
  Interface *in = &outline->in;
  int first = in->root_count, added = 1 + argument_count, moved = in->patterns.count - first;
  in->root_count += added;
  for (int i = 0; moved >= 0 && i < added; i++) {
    LIST_APPEND(ev->job, in->patterns, (Pattern){0});
  }
  if (moved > 0) {
    memmove(in->patterns.items + in->root_count, in->patterns.items + first, (size_t)moved * sizeof(Pattern));
    memset(in->patterns.items + first, 0, (size_t)added * sizeof(Pattern));
  }
  return LIST_APPEND(ev->job, outline->bodies, ((Body){function, first, argument_count}));
}

Outline *outline_new(Evaluator *ev, Capture *function, int argument_count) {
  Outline *outline = JOB_NEW(ev->job, Outline, 1);
  *outline = (Outline){function, .in = {{PARAMETER_SERIAL}, FIRST_CLOSURE_ROOT}};
  outline_add_body(ev, outline, function, argument_count);
  return outline;
}

Values call_roots(Evaluator *ev, int body, int closure_root, Value *closure, Values arguments) {
  Values roots = values_new(ev, closure_root + 1 + arguments.count);
  for (int i = FIRST_CLOSURE_ROOT; i < roots.count; i++) {
    roots.items[i] = i > closure_root ? arguments.items[i - closure_root - 1] : (Value *)&VACANT;
  }
  roots.items[SCRATCH_ROOT] = ev->scratch ? ev->scratch : nil_value(ev);
  roots.items[BODY_ROOT] = integer_constant(ev, body);
  roots.items[closure_root] = closure ? closure : nil_value(ev);
  return roots;
}

static bool is_exit(const Interface *interface) {
  return interface->layout.first_free != PARAMETER_SERIAL;
}

static Values row_for(Evaluator *ev, const Interface *interface, const Edge *edge) {
  Values row = layout_flatten(ev, &interface->layout, edge, interface->root_count);
  for (int i = edge->values.count; !is_exit(interface) && i < interface->root_count; i++) {
    row.items[i] = (Value *)&VACANT;
  }
  return row;
}

// A parameter that was never written need not come back.
static const Heap *changed_objects(Evaluator *ev, const Heap *heap) {
  LIST(Fields) kept = {0};
  for (int o = 0; heap && o < heap->count; o++) {
    if (heap->items[o].object->serial != PARAMETER_SERIAL || heap->items[o].object->was_written) {
      LIST_APPEND(ev->job, kept, heap->items[o]);
    }
  }
  return job_copy(ev->job, &(Heap){kept.items, kept.count}, sizeof(Heap));
}

Edge arrive_at(Evaluator *ev, Interface *interface, Values roots) {
  roots = is_exit(interface) ? fuse_choices(ev, roots, interface->layout.first_free) : roots;
  store_unsettled(ev, roots, interface->layout.first_free);
  const Heap *heap = is_exit(interface) ? changed_objects(ev, current_heap(ev)) : current_heap(ev);
  return layout_rename(ev, &interface->layout, &(Edge){ev->ir.block, roots, .heap = heap});
}

bool cover(Evaluator *ev, Interface *interface, const Edge *edge, bool keep_uniform) {
  bool grew = layout_admit(ev, &interface->layout, edge->heap);
  Values row = row_for(ev, interface, edge);
  for (int i = 0; i < row.count; i++) {
    if (i == interface->patterns.count) {
      LIST_APPEND(ev->job, interface->patterns, (Pattern){0});
    }
    Pattern *pattern = &interface->patterns.items[i];
    bool was_started = pattern->is_started;
    if (pattern_add(ev, pattern, row.items[i])) {
      grew = true;
      if (was_started) {
        note_growth(ev, pattern);
      }
    }
    pattern_loosen(pattern, keep_uniform);
  }
  return grew;
}

void send_edge(Evaluator *ev, const Interface *interface, const Edge *edge, IrValues *sent) {
  Values row = row_for(ev, interface, edge);
  for (int i = 0; i < row.count; i++) {
    pattern_send(ev, &interface->patterns.items[i], row.items[i], sent);
  }
}

// Adds the parameters to the block.
static Edge receive_edge(Evaluator *ev, const Interface *interface, IrBlock *block) {
  Values row = values_new(ev, interface->patterns.count);
  for (int i = 0; i < row.count; i++) {
    row.items[i] = pattern_receive(ev, &interface->patterns.items[i], block);
  }
  return (Edge){block,
                {row.items, interface->root_count},
                .heap = layout_rebuild(ev, &interface->layout, row.items + interface->root_count)};
}

static void declare_results(Evaluator *ev, const Outline *outline) {
  IrBlock *unused = ir_new_block(&ev->ir);
  receive_edge(ev, &outline->out, unused);
  outline->function->results.count = 0;
  for (int i = 0; i < unused->parameters.count; i++) {
    LIST_APPEND(ev->job, outline->function->results, unused->parameters.items[i]->type);
  }
}

static Edge enter(Evaluator *ev, Outline *outline) {
  IrBuilder *ir = &ev->ir;
  *ir = ir_new_function(ir->module);
  outline->function = ir->function;
  declare_results(ev, outline);
  ev->element = ir_add_parameter(ir->module, ir->block, IR_INT);
  outline->start = ir_new_block(ir);
  Edge entry = receive_edge(ev, &outline->in, outline->start);
  IrValues passed = {0};
  for (int i = 0; i < outline->start->parameters.count; i++) {
    IrValue *parameter = ir_add_parameter(ir->module, ir->block, outline->start->parameters.items[i]->type);
    LIST_APPEND(ev->job, passed, parameter);
  }
  ir_jump(ir, outline->start, passed.count, passed.items);
  ir->block = outline->start;
  ir->block->state = entry.heap;
  return entry;
}

// As in `return t[i], rest(t, i + 1)`, whose results would grow in number with each attempt.
static Values limit_results(Evaluator *ev, Outline *outline, Values results) {
  int most = outline->out.root_count;
  if (outline->returns && results.count > most && ++outline->lengthenings >= MAX_LENGTHENINGS) {
    fault(ev, ir_unary(&ev->ir, IR_NOT, is_given(ev, results.items[most])),
          job_format(
              ev->job,
              "too many results for a recursion on the device, which takes %d here: collect them in a table",
              most));
    results.count = most;
  }
  return results;
}

// What a recursive function gives is never built in, since the first guess is seldom right.
static bool leave(Evaluator *ev, Outline *outline, Values results) {
  bool is_first = !outline->returns || results.count > outline->out.root_count;
  if (is_first) {
    outline->out = (Interface){.root_count = results.count};
    outline->returns = true;
  }
  Edge exit = arrive_at(ev, &outline->out, results);
  bool grew = cover(ev, &outline->out, &exit, !outline->source->is_recursive);
  declare_results(ev, outline);
  IrValues returned = {0};
  send_edge(ev, &outline->out, &exit, &returned);
  ir_exit(&ev->ir, IR_RETURN, returned.count, returned.items);
  return grew || is_first;
}

static Values run_bodies(Evaluator *ev, const Outline *outline, Values roots) {
  IrBuilder *ir = &ev->ir;
  Edge *returns = NULL;
  for (int b = 0, count = outline->bodies.count; b < count && ir->block; b++) {
    Body body = outline->bodies.items[b];
    IrValue *is_this = ir_binary(ir, IR_EQ, roots.items[BODY_ROOT]->parts[0], ir_integer(ir, b));
    IrBlock *other = b + 1 < count ? ir_branch(ir, is_this) : NULL;
    Value **given = roots.items + body.closure_root;
    if (ir->block) {
      Values arguments = {given + 1, body.argument_count};
      leave_to(ev, &returns,
               run_function(ev, body.source, is_nil(*given) ? NULL : *given, arguments, outline));
    }
    ir->block = other;
  }
  return merge_renaming(ev, returns, NULL, 0);
}

bool build_outline(Evaluator *ev, Outline *outline) {
  IrBuilder caller = ev->ir;
  IrValue *element = ev->element;
  Value *scratch = ev->scratch;
  int nested_calls = ev->nested_calls;
  ev->nested_calls = 0;
  Values roots = enter(ev, outline).values;
  ev->scratch = scratch ? roots.items[SCRATCH_ROOT] : NULL;
  Values results = limit_results(ev, outline, run_bodies(ev, outline, roots));
  bool grew = ev->ir.block && leave(ev, outline, results);
  outline->nested_calls = ev->nested_calls;
  ev->nested_calls = nested_calls;
  ev->ir = caller;
  ev->element = element;
  ev->scratch = scratch;
  return grew;
}

Values call_outline(Evaluator *ev, const Outline *outline, const Edge *edge, Renamings renamings) {
  IrBuilder *ir = &ev->ir;
  if (outline->nested_calls == CALLS_PER_STEP) {
    count_step(ev);
  }
  ev->nested_calls += 1 + outline->nested_calls;
  ev->nested_calls = ev->nested_calls < CALLS_PER_STEP ? ev->nested_calls : CALLS_PER_STEP;
  IrValues sent = {0}, returned = {0};
  LIST_APPEND(ev->job, sent, ev->element);
  send_edge(ev, &outline->in, edge, &sent);
  IrValue *call = ir_new_value(ir->module, IR_CALL, IR_BOOL, sent.count, sent.items);
  call->callee = outline->function;
  ir_append(ir, call);
  for (int i = 0; i < outline->function->results.count; i++) {
    IrValue *result = ir_indexed(ir, IR_RESULT, outline->function->results.items[i], i, call);
    LIST_APPEND(ev->job, returned, result);
  }
  IrBlock *succeeded = outline->returns ? ir_branch(ir, call) : NULL;
  abort_after_call(ev);
  if (!succeeded) {
    return (Values){0};
  }
  ir->block = succeeded;
  IrBlock *after = ir_new_block(ir);
  ir_jump(ir, after, returned.count, returned.items);
  ir->block = after;
  Edge exit = receive_edge(ev, &outline->out, after);
  return layout_restore(ev, renamings, exit.values, exit.heap);
}

bool same_interface(const Interface *a, const Interface *b) {
  bool same = a->root_count == b->root_count && a->patterns.count == b->patterns.count;
  for (int s = 0; same && s < a->layout.slots.count; s++) {
    const HeapSlot *x = &a->layout.slots.items[s], *y = &b->layout.slots.items[s];
    same = x->object == y->object && same_key(x->key, y->key);
  }
  for (int i = 0; same && i < a->patterns.count; i++) {
    same = pattern_equals(&a->patterns.items[i], &b->patterns.items[i]);
  }
  return same;
}

int recursive_call_count(const Evaluator *ev) {
  int count = 0;
  for (const Outline *open = ev->open_recursion; open; open = open->outer) {
    count += open->call_count;
  }
  return count;
}

void keep_outline(Evaluator *ev, Outline *outline) {
  ev->lasting_assumptions = ev->assumptions.count;
  LIST_APPEND(ev->job, ev->outlines, outline);
}

// NULL if the function needs what only its caller knows, or is part of a recursion.
static const Outline *build_for(Evaluator *ev, Capture *function, const Interface *in) {
  Outline *outline = outline_new(ev, function, in->root_count - FIRST_CLOSURE_ROOT - 1);
  outline->in = *in;
  int obstacle_count = ev->obstacles.count, call_count = recursive_call_count(ev);
  for (int i = 0; i < in->layout.names.count; i++) {
    in->layout.names.items[i].object->was_written = false;
  }
  build_outline(ev, outline);
  function->must_inline |= ev->obstacles.count > obstacle_count || recursive_call_count(ev) > call_count;
  ev->obstacles.count = obstacle_count;
  keep_outline(ev, outline);
  return function->must_inline ? NULL : outline;
}

// A function's outlines share their names, so that their patterns can be compared.
bool call_outlined(Evaluator *ev, Capture *function, Value *closure, Values arguments, Values *results) {
  Values roots = call_roots(ev, 0, FIRST_CLOSURE_ROOT, closure, arguments);
  Interface in = {{PARAMETER_SERIAL}, roots.count};
  int count = 0;
  for (int i = 0; i < ev->outlines.count; i++) {
    if (ev->outlines.items[i]->source == function) {
      in.layout.names = ev->outlines.items[i]->in.layout.names;
      count++;
    }
  }
  Edge edge = arrive_at(ev, &in, roots);
  cover(ev, &in, &edge, count < SPECIALISED_OUTLINES || function->needs_constants);
  const Outline *outline = NULL;
  for (int i = 0; i < ev->outlines.count; i++) {
    const Outline *known = ev->outlines.items[i];
    outline = known->source == function && same_interface(&known->in, &in) ? known : outline;
  }
  if (!outline && in.layout.slots.count <= MAX_PASSED_FIELDS) {
    outline = build_for(ev, function, &in);
  }
  if (outline) {
    *results = call_outline(ev, outline, &edge, in.layout.renamings);
  }
  return outline != NULL;
}
