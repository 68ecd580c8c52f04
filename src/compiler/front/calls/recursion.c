// A recursive function is compiled until what it takes and gives settles. Its own calls give the results
// seen so far. Objects that cannot be passed by value go to memory, and it starts again.
#include "compiler/front/calls/call.h"
#include "compiler/front/calls/outline.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"

// Whether every call from the outline's own frame to here is a tail call.
static bool is_tail_of(const Evaluator *ev, const Outline *outline) {
  const Frame *frame = ev->frame;
  while (!frame->outline && frame->is_tail_call) {
    frame = frame->caller;
  }
  return is_tail_call(ev) && frame->outline == outline;
}

static bool comes_back(Evaluator *ev, const Outline *outline, const Object *parameter) {
  bool found = parameter->was_written;
  for (int i = 0; i < outline->out.patterns.count; i++) {
    const Pattern *pattern = &outline->out.patterns.items[i];
    for (int c = 0; c < pattern->count; c++) {
      found |= same_class(&pattern->items[c], object_value(ev, parameter));
    }
  }
  return found;
}

// After a jump the first caller takes the parameters for its own objects, so one that comes back must have
// been passed on as itself.
static void require_same_parameters(Evaluator *ev, const Outline *outline) {
  const Layout *layout = &outline->in.layout;
  for (int n = 0; n < layout->names.count; n++) {
    const Object *parameter = layout->names.items[n].object;
    bool is_passed_on = false;
    for (int i = 0; i < layout->renamings.count; i++) {
      is_passed_on |=
          layout->renamings.items[i].from == parameter && layout->renamings.items[i].to == parameter;
    }
    if (!is_passed_on && comes_back(ev, outline, parameter)) {
      note_unsettled(ev, parameter);
    }
  }
}

static Values call_again(Evaluator *ev, Outline *outline, int body, Value *closure, Values arguments) {
  IrBuilder *ir = &ev->ir;
  Values roots = call_roots(ev, body, outline->bodies.items[body].closure_root, closure, arguments);
  outline->call_count++;
  Edge edge = arrive_at(ev, &outline->in, roots);
  outline->grew |= cover(ev, &outline->in, &edge, true);
  if (outline->grew) {
    ir_exit(ir, IR_UNREACHABLE, 0, NULL);
    return (Values){0};
  }
  count_step(ev);
  if (is_tail_of(ev, outline)) {
    require_same_parameters(ev, outline);
    IrValues sent = {0};
    send_edge(ev, &outline->in, &edge, &sent);
    ir_jump(ir, outline->start, sent.count, sent.items);
    return (Values){0};
  }
  IrValue *depth = ir_indexed(ir, IR_DEPTH, IR_INT, 0, NULL);
  fault_with_number(ev, ir_binary(ir, IR_LT, ir_indexed(ir, IR_LEVEL, IR_INT, 0, NULL), depth),
                    "stack overflow: recursion went past the option 'depth', which is ",
                    integer_value(ev, depth));
  return call_outline(ev, outline, &edge, outline->in.layout.renamings);
}

// Gives up on the names from `first` on; or with `only_stored`, on those whose objects went to memory.
static void unsettle(Evaluator *ev, const Layout *layout, int first, bool only_stored) {
  for (int i = first; i < layout->names.count; i++) {
    if (!only_stored || layout->names.items[i].object->was_stored) {
      note_unsettled(ev, layout->names.items[i].object);
    }
  }
}

// False if more objects must go to memory first.
static bool settle(Evaluator *ev, Outline *outline, const Edge *first_call) {
  int obstacle_count = ev->obstacles.count, unsettled_count = ev->lessons.unsettled.count;
  int assumption_count = ev->assumptions.count;
  for (int in_attempts = 0, out_attempts = 0; outline->grew;) {
    int in_count = outline->in.layout.names.count, out_count = outline->out.layout.names.count;
    // The first call has nil in any field that later ones added.
    cover(ev, &outline->in, first_call, true);
    outline->grew = false;
    outline->grew |= build_outline(ev, outline);
    outline->function->may_recur = true;
    unsettle(ev, &outline->in.layout, 0, true);
    if (outline->in.layout.names.count > in_count && ++in_attempts > MAX_NAMING_ATTEMPTS) {
      unsettle(ev, &outline->in.layout, in_count, false);
    }
    if (outline->out.layout.names.count > out_count && ++out_attempts > MAX_NAMING_ATTEMPTS) {
      unsettle(ev, &outline->out.layout, out_count, false);
    }
    bool is_unsettled = ev->lessons.unsettled.count > unsettled_count;
    if (outline->grew || is_unsettled) {
      ev->obstacles.count = obstacle_count;
      forget_assumptions(ev, assumption_count);
    }
    if (is_unsettled) {
      return false;
    }
  }
  return true;
}

// What a first call takes, with these names to start from.
static Edge probe(Evaluator *ev, Interface *interface, const Layout *named, Values roots) {
  *interface = (Interface){{PARAMETER_SERIAL}, roots.count};
  for (int i = 0; i < named->names.count; i++) {
    LIST_APPEND(ev->job, interface->layout.names, named->names.items[i]);
  }
  Edge edge = arrive_at(ev, interface, roots);
  cover(ev, interface, &edge, true);
  return edge;
}

static Values call_new_outline(Evaluator *ev, Capture *function, Values roots) {
  int obstacle_count = ev->obstacles.count, call_count = recursive_call_count(ev);
  Outline *outline = NULL;
  Edge edge;
  for (bool has_settled = false; !has_settled;) {
    outline = outline_new(ev, function, roots.count - FIRST_CLOSURE_ROOT - 1);
    outline->outer = ev->open_recursion;
    outline->grew = true;
    probe(ev, &outline->in, &(Layout){0}, roots);
    edge = probe(ev, &outline->first_call, &outline->in.layout, roots);
    ev->open_recursion = outline;
    has_settled = settle(ev, outline, &edge);
    ev->open_recursion = outline->outer;
  }
  if (ev->obstacles.count == obstacle_count && recursive_call_count(ev) == call_count) {
    keep_outline(ev, outline);
  }
  return call_outline(ev, outline, &edge, outline->first_call.layout.renamings);
}

// -1 if it has none for the function.
static int body_of(const Outline *outline, const Capture *function, Values arguments) {
  int body = outline->bodies.count - 1;
  while (body >= 0 && (outline->bodies.items[body].source != function ||
                       outline->bodies.items[body].argument_count != arguments.count)) {
    body--;
  }
  return body;
}

Values call_recursive(Evaluator *ev, Capture *function, Value *closure, Values arguments) {
  ev->has_user_loops = true;
  Outline *innermost = ev->open_recursion;
  if (innermost && is_tail_of(ev, innermost)) {
    int body = body_of(innermost, function, arguments);
    body = body >= 0 ? body : outline_add_body(ev, innermost, function, arguments.count);
    return call_again(ev, innermost, body, closure, arguments);
  }
  for (Outline *open = innermost; open; open = open->outer) {
    if (body_of(open, function, arguments) == 0) {
      return call_again(ev, open, 0, closure, arguments);
    }
  }
  Values roots = call_roots(ev, 0, FIRST_CLOSURE_ROOT, closure, arguments);
  for (int i = 0; i < ev->outlines.count; i++) {
    const Outline *known = ev->outlines.items[i];
    if (known->source == function && known->first_call.root_count == roots.count) {
      Interface call;
      Edge edge = probe(ev, &call, &known->first_call.layout, roots);
      if (same_interface(&known->first_call, &call)) {
        return call_outline(ev, known, &edge, call.layout.renamings);
      }
    }
  }
  return call_new_outline(ev, function, roots);
}
