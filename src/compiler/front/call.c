// Calls. A Lua function is evaluated in line; once it has proved large, its other call sites share an
// IR function for each pattern of arguments, so that layers of helpers do not multiply.
#include "compiler/front/evaluator.h"

#include <string.h>

enum {
  LARGE_FUNCTION = 400,     // IR values, constants included
  SPECIALISED_OUTLINES = 4, // how many may have constant arguments built in
  MAX_RECURSION = 32
};

struct Outline {
  Outline *next;
  int argument_count, result_count;
  Pattern *arguments, *results;
  IrFunction *function;
  bool returns;
};

// Recursion ends at compile time only if it is driven by a constant, or walks down a structure.
static bool differs_statically(Values a, Values b) {
  for (int i = 0; i < a.count && i < b.count; i++) {
    const Value *x = a.items[i], *y = b.items[i];
    if (is_number(x) && is_number(y) ? x->parts[0]->op == IR_CONSTANT && !ir_same(x->parts[0], y->parts[0])
                                     : x->kind != VALUE_UNION && !same_class(x, y)) {
      return true;
    }
  }
  return a.count != b.count;
}

static bool is_recursive(Evaluator *ev, const Capture *function, const Value *closure, Values arguments) {
  int depth = 0;
  for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
    if (frame->function == function && (!closure || same_class(closure, frame->closure)) &&
        (++depth > MAX_RECURSION || !differs_statically(arguments, frame->arguments))) {
      refuse(ev,
             job_format(ev->job, "recursion in %s that no constant ends within 32 levels: write it as a loop",
                        capture_text(ev, function, "this function")));
    }
  }
  return depth > 0;
}

static Values run_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments,
                           bool is_outlined) {
  Frame frame = {ev->frame,
                 function,
                 function->proto,
                 .closure = closure,
                 .arguments = arguments,
                 .is_outlined = is_outlined};
  Position position = ev->ir.position;
  descend(ev);
  ev->frame = &frame;
  Values results = run_frame(ev);
  ev->frame = frame.caller;
  ev->depth--;
  ev->ir.position = position;
  return results;
}

// Only these can pass between IR functions.
static bool are_plain(Values values) {
  for (int v = 0; v < values.count; v++) {
    for (int i = 0; i < alternative_count(values.items[v]); i++) {
      if (is_object(alternative(values.items[v], i)) ||
          alternative(values.items[v], i)->kind == VALUE_STORED_TABLE) {
        return false;
      }
    }
  }
  return true;
}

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

static void build_outline(Evaluator *ev, Capture *function, Outline *outline) {
  IrBuilder caller = ev->ir;
  IrValue *element = ev->element;
  int obstacle_count = ev->obstacles.count, draw_count = ev->draw_count;
  ev->ir = ir_new_function(caller.module);
  outline->function = ev->ir.function;
  ev->element = ir_add_parameter(caller.module, ev->ir.block, IR_INT);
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

static Values call_outline(Evaluator *ev, const Outline *outline, Values arguments) {
  IrBuilder *ir = &ev->ir;
  IrValues sent = {0}, returned = {0};
  LIST_APPEND(ev->job, sent, ev->element);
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

static Values call_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments) {
  if (!function->proto) {
    Dump dump = ev->host->dump(ev->host, ev->job, function->number);
    function->proto = read_bytecode(ev->job, dump, (uint64_t)function->read.seen.detail);
    analyse_code(ev->job, function->proto);
  }
  const Instruction *site = ev->frame ? &ev->frame->proto->code[ev->frame->pc] : NULL;
  // The step counter, scratch state and a kernel's shared memory belong to the main function.
  bool must_inline = is_recursive(ev, function, closure, arguments) || closure || !are_plain(arguments) ||
                     function->blames_caller || ev->steps_left || ev->scratch ||
                     ev->request->purpose == PURPOSE_KERNEL;
  if (!must_inline && !function->must_inline && function->inlined_from && function->inlined_from != site) {
    const Outline *outline = outline_for(ev, function, arguments);
    if (!function->must_inline) {
      return call_outline(ev, outline, arguments);
    }
  }
  int values_before = ev->ir.module->value_count;
  Values results = run_function(ev, function, closure, arguments, false);
  if (!function->inlined_from && ev->ir.module->value_count - values_before > LARGE_FUNCTION) {
    function->inlined_from = site;
  }
  return results;
}

static Values call_builtin(Evaluator *ev, Values arguments, const void *data) {
  while (arguments.count > 0 && arguments.items[arguments.count - 1]->kind == VALUE_ABSENT) {
    arguments.count--;
  }
  return ((const Builtin *)data)->handler(ev, arguments, data);
}

typedef struct {
  const Value *callee;
  Values arguments;
  Origin origin;
} Call;

// The arguments as they can be when the callee is this one of its alternatives.
static Values arguments_for(Evaluator *ev, const Call *call, const Value *chosen) {
  Values arguments = values_copy(ev, call->arguments);
  TagSet tags = 0;
  for (int i = 0; call->callee->kind == VALUE_UNION && i < call->callee->count; i++) {
    tags |= (TagSet)(alternative(call->callee, i) == chosen) << call->callee->alternatives[i].tag;
  }
  if (tags) {
    narrow_related(ev, arguments, call->callee->parts[0], tags);
  }
  return arguments;
}

static Values cannot_call(Evaluator *ev, Values operands, const void *origin) {
  fault_on_type(ev, "call", operands.items[0], *(const Origin *)origin);
  return (Values){0};
}

static Values call_plain(Evaluator *ev, Values operands, const void *data) {
  const Call *call = data;
  Value *callee = operands.items[0];
  Values arguments = arguments_for(ev, call, callee);
  Capture *capture = callee->kind == VALUE_CLOSURE ? ((const Object *)callee->identity)->function
                                                   : (Capture *)callee->identity;
  if (callee->kind == VALUE_BUILTIN) {
    const Builtin *builtin = callee->identity;
    return builtin->takes_unions ? call_builtin(ev, arguments, builtin)
                                 : dispatch(ev, arguments, call_builtin, builtin);
  }
  if (callee->kind == VALUE_CLOSURE || is_captured(callee, SEEN_FUNCTION)) {
    Values results = call_function(ev, capture, callee->kind == VALUE_CLOSURE ? callee : NULL, arguments);
    if (ev->frame) {
      ev->frame->function->needs_constants |= capture->needs_constants;
    }
    return results;
  }
  if (is_captured(callee, SEEN_ROUTINE) || is_captured(callee, SEEN_SOURCE)) {
    return call_bound(ev, capture, arguments);
  }
  if (is_captured(callee, SEEN_OTHER) && strcmp(type_name(callee), "function") == 0) {
    refuse(ev, job_format(ev->job, "a call of %s, a C function that the device does not have",
                          capture_text(ev, capture, "this")));
  }
  Values with_self = values_new(ev, arguments.count + 1);
  for (int i = 0; i <= arguments.count; i++) {
    with_self.items[i] = i == 0 ? callee : arguments.items[i - 1];
  }
  return call_metamethod(ev, "__call", with_self, 1, cannot_call, &call->origin);
}

Values call_value(Evaluator *ev, Value *callee, Values arguments, Origin origin) {
  return dispatch(ev, (Values){&callee, 1}, call_plain, &(Call){callee, arguments, origin});
}
