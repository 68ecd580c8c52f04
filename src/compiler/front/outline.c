// Lua functions that become IR functions. A large one is compiled once for each pattern of arguments, so
// that layers of helpers do not multiply. A recursive one is compiled until its arguments and results settle.
#include "compiler/front/evaluator.h"

enum { SPECIALISED_OUTLINES = 4 }; // how many of a function's may have constant arguments built in

struct Outline {
  Outline *next;
  int argument_count, result_count;
  Pattern *arguments, *results;
  IrFunction *function;
  bool returns;
  // While a recursive one is being built.
  Outline *outer;
  const Capture *source;
  IrValue *level;
  IrBlock *start; // where a tail call goes
  bool grew;
};

static Pattern *patterns_of(Evaluator *ev, Values values, bool keep_uniform) {
  Pattern *patterns = JOB_NEW(ev->job, Pattern, values.count);
  for (int i = 0; i < values.count; i++) {
    pattern_add(ev, &patterns[i], values.items[i]);
    pattern_loosen(&patterns[i], keep_uniform);
  }
  return patterns;
}

static void send_all(Evaluator *ev, const Pattern *patterns, Values values, IrValues *sent) {
  for (int i = 0; i < values.count; i++) {
    pattern_send(ev, &patterns[i], values.items[i], sent);
  }
}

static Values receive_all(Evaluator *ev, const Pattern *patterns, int count, IrBlock *block) {
  Values values = values_new(ev, count);
  for (int i = 0; i < count; i++) {
    values.items[i] = pattern_receive(ev, &patterns[i], block);
  }
  return values;
}

static void begin_function(Evaluator *ev, Outline *outline) {
  ev->ir = ir_new_function(ev->ir.module);
  outline->function = ev->ir.function;
  ev->element = ir_add_parameter(ev->ir.module, ev->ir.block, IR_INT);
}

static void build_outline(Evaluator *ev, Capture *function, Outline *outline) {
  IrBuilder caller = ev->ir;
  IrValue *element = ev->element;
  int obstacle_count = ev->obstacles.count, draw_count = ev->draw_count;
  begin_function(ev, outline);
  Values results = run_function(
      ev, function, NULL, receive_all(ev, outline->arguments, outline->argument_count, ev->ir.block), true);
  function->must_inline |=
      !are_plain(results) || ev->obstacles.count > obstacle_count || ev->draw_count > draw_count;
  ev->obstacles.count = obstacle_count;
  outline->returns = ev->ir.block != NULL;
  outline->result_count = results.count;
  outline->results = patterns_of(ev, results, true);
  IrValues returned = {0};
  send_all(ev, outline->results, results, &returned);
  for (int i = 0; i < returned.count; i++) {
    LIST_APPEND(ev->job, outline->function->results, returned.items[i]->type);
  }
  ir_exit(&ev->ir, IR_RETURN, returned.count, returned.items);
  ev->ir = caller;
  ev->element = element;
}

static const Outline *outline_for(Evaluator *ev, Capture *function, Values arguments) {
  int count = 0;
  for (const Outline *outline = function->outlines; outline; outline = outline->next) {
    count++;
  }
  Pattern *patterns = patterns_of(ev, arguments, count < SPECIALISED_OUTLINES || function->needs_constants);
  for (const Outline *outline = function->outlines; outline; outline = outline->next) {
    bool serves = outline->argument_count == arguments.count;
    for (int i = 0; serves && i < arguments.count; i++) {
      serves = pattern_equals(&outline->arguments[i], &patterns[i]);
    }
    if (serves) {
      return outline;
    }
  }
  Outline *outline = JOB_NEW(ev->job, Outline, 1);
  *outline = (Outline){function->outlines, arguments.count, .arguments = patterns};
  build_outline(ev, function, outline);
  return function->outlines = outline;
}

// A recursive function takes its level.
static Values call_outline(Evaluator *ev, const Outline *outline, IrValue *level, Values arguments) {
  IrBuilder *ir = &ev->ir;
  IrValues sent = {0}, returned = {0};
  LIST_APPEND(ev->job, sent, ev->element);
  if (level) {
    LIST_APPEND(ev->job, sent, level);
  }
  send_all(ev, outline->arguments, arguments, &sent);
  IrValue *call = ir_new_value(ir->module, IR_CALL, IR_BOOL, sent.count, sent.items);
  call->callee = outline->function;
  ir_append(ir, call);
  for (int i = 0; i < outline->function->results.count; i++) {
    IrValue *result = ir_indexed(ir, IR_RESULT, outline->function->results.items[i], i, call);
    LIST_APPEND(ev->job, returned, result);
  }
  IrBlock *succeeded = outline->returns ? ir_branch(ir, call) : NULL;
  ir_exit(ir, IR_ABORT, 0, NULL);
  if (!succeeded) {
    return (Values){0};
  }
  ir->block = succeeded;
  IrBlock *after = ir_new_block(ir);
  ir_jump(ir, after, returned.count, returned.items);
  ir->block = after;
  return receive_all(ev, outline->results, outline->result_count, after);
}

bool call_outlined(Evaluator *ev, Capture *function, Values arguments, Values *results) {
  const Outline *outline = outline_for(ev, function, arguments);
  if (!function->must_inline) {
    *results = call_outline(ev, outline, NULL, arguments);
  }
  return !function->must_inline;
}

// Makes the patterns cover these values too. Returns whether they had to grow.
static bool cover(Evaluator *ev, Pattern *patterns, Values values) {
  bool grew = false;
  for (int i = 0; i < values.count; i++) {
    grew |= pattern_add(ev, &patterns[i], values.items[i]);
    pattern_loosen(&patterns[i], false);
  }
  return grew;
}

static Values padded(Evaluator *ev, Values values, int count) {
  Values all = values_new(ev, count);
  for (int i = 0; i < count; i++) {
    all.items[i] = edge_value(&(Edge){.values = values}, i);
  }
  return all;
}

static void return_recursively(Evaluator *ev, Outline *outline, Values results) {
  if (!are_plain(results) || results.count > MAX_RESULTS) {
    refuse_recursion(ev, outline->source, "returns a table or a closure");
  }
  for (; outline->result_count < results.count; outline->result_count++) {
    if (outline->returns) {
      pattern_add(ev, &outline->results[outline->result_count], padded(ev, (Values){0}, 1).items[0]);
    }
  }
  results = padded(ev, results, outline->result_count);
  outline->grew |= cover(ev, outline->results, results) || !outline->returns;
  outline->returns = true;
  IrValues returned = {0};
  send_all(ev, outline->results, results, &returned);
  ir_exit(&ev->ir, IR_RETURN, returned.count, returned.items);
}

// One attempt, in which the function's own calls give the results seen so far.
static void build_recursive(Evaluator *ev, Capture *function, Outline *outline) {
  IrBuilder *ir = &ev->ir;
  begin_function(ev, outline);
  outline->level = ir_add_parameter(ir->module, ir->block, IR_INT);
  IrBlock *unused = ir_new_block(ir);
  receive_all(ev, outline->results, outline->result_count, unused);
  for (int i = 0; i < unused->parameters.count; i++) {
    LIST_APPEND(ev->job, outline->function->results, unused->parameters.items[i]->type);
  }
  IrValues sent = {0};
  send_all(ev, outline->arguments, receive_all(ev, outline->arguments, outline->argument_count, ir->block),
           &sent);
  outline->start = ir_new_block(ir);
  ir_jump(ir, outline->start, sent.count, sent.items);
  ir->block = outline->start;
  Values results = run_function(
      ev, function, NULL, receive_all(ev, outline->arguments, outline->argument_count, ir->block), true);
  if (ir->block) {
    return_recursively(ev, outline, results);
  }
}

static const Outline *recursive_outline(Evaluator *ev, Capture *function, Values arguments) {
  IrBuilder caller = ev->ir;
  IrValue *element = ev->element;
  Outline *outline = JOB_NEW(ev->job, Outline, 1);
  *outline = (Outline){.argument_count = arguments.count,
                       .arguments = patterns_of(ev, arguments, false),
                       .results = JOB_NEW(ev->job, Pattern, MAX_RESULTS),
                       .outer = ev->open_recursion,
                       .source = function,
                       .grew = true};
  int obstacle_count = ev->obstacles.count, draw_count = ev->draw_count, region_count = ev->region_count;
  for (ev->open_recursion = outline; outline->grew;) {
    if (outline->function) {
      ir_clear_function(ev->ir.module, outline->function);
    }
    outline->grew = false;
    ev->obstacles.count = obstacle_count;
    build_recursive(ev, function, outline);
  }
  ev->open_recursion = outline->outer;
  ev->ir = caller;
  ev->element = element;
  if (ev->draw_count > draw_count || ev->region_count > region_count) {
    refuse_recursion(ev, function, "draws random numbers or indexes a table of its own at run time");
  }
  return outline;
}

// Whether every call from the outline's own frame to here is a tail call.
static bool is_tail_of_outline(const Evaluator *ev) {
  const Frame *frame = ev->frame;
  while (!frame->is_outlined && frame->is_tail_call) {
    frame = frame->caller;
  }
  return is_tail_call(ev) && frame->is_outlined;
}

static Values call_itself(Evaluator *ev, Outline *outline, Values arguments) {
  IrBuilder *ir = &ev->ir;
  outline->grew |= cover(ev, outline->arguments, arguments);
  if (outline->grew) {
    ir_exit(ir, IR_UNREACHABLE, 0, NULL);
    return (Values){0};
  }
  if (is_tail_of_outline(ev)) {
    IrValues sent = {0};
    send_all(ev, outline->arguments, arguments, &sent);
    ir_jump(ir, outline->start, sent.count, sent.items);
    return (Values){0};
  }
  fault(
      ev, ir_binary(ir, IR_LT, outline->level, ir_integer(ir, ev->request->depth ? ev->request->depth : 128)),
      job_format(ev->job, "stack overflow: recursion went past the option 'depth' (%d)", ev->request->depth));
  return call_outline(ev, outline, ir_offset(ir, outline->level, 1), arguments);
}

Values call_recursive(Evaluator *ev, Capture *function, Values given) {
  if (!are_plain(given) || function->proto->is_vararg) {
    refuse_recursion(ev, function, "takes varargs, or tables or closures made on the device");
  }
  if (ev->steps_left || ev->scratch) {
    refuse_recursion(ev, function, "runs with scratch state or the option 'steps'");
  }
  Values arguments = values_new(ev, function->proto->parameter_count);
  for (int i = 0; i < arguments.count; i++) {
    arguments.items[i] = value_at(ev, given, i);
  }
  ev->has_user_loops = true;
  for (Outline *open = ev->open_recursion; open; open = open->outer) {
    if (open->source == function) {
      if (open != ev->open_recursion) {
        refuse_recursion(ev, function, "goes through another function that calls itself");
      }
      return call_itself(ev, open, arguments);
    }
  }
  return call_outline(ev, recursive_outline(ev, function, arguments), ir_integer(&ev->ir, 0), arguments);
}
