// Calls. A Lua function is evaluated in line, unless it has proved large or recursive (outline.c).
#include "compiler/front/evaluator.h"

#include <string.h>

enum { LARGE_FUNCTION = 400, MAX_RECURSION = 32 }; // IR values, constants included; levels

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

// How many calls of the function are open; past the limit if constants are not what ends them.
static int recursion_depth(const Evaluator *ev, const Capture *function, const Value *closure,
                           Values arguments) {
  int depth = 0;
  for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
    if (frame->function == function && (!closure || same_class(closure, frame->closure))) {
      depth += differs_statically(arguments, frame->arguments) ? 1 : MAX_RECURSION + 1;
    }
  }
  return depth;
}

static bool is_known_recursive(const Evaluator *ev, const Capture *function) {
  for (int i = 0; i < ev->lessons.recursive_functions.count; i++) {
    if (ev->lessons.recursive_functions.items[i] == function->read.seen.object) {
      return true;
    }
  }
  return false;
}

void refuse_recursion(Evaluator *ev, const Capture *function, const char *why) {
  refuse(ev, job_format(
                 ev->job,
                 "recursion in %s, which no constant ends within 32 levels and which %s: write it as a loop",
                 capture_text(ev, function, "a function"), why));
}

// Ends this pass over the code, and has the next give the function a stack.
static Values learn_recursion(Evaluator *ev, const Capture *function, const Value *closure) {
  if (closure) {
    refuse_recursion(ev, function, "is defined inside the device function");
  }
  LIST_APPEND(ev->job, ev->lessons.recursive_functions, function->read.seen.object);
  ev->must_restart = true;
  ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  return (Values){0};
}

bool is_tail_call(const Evaluator *ev) {
  return ev->frame && ev->frame->proto->code[ev->frame->pc].op == OP_TAILCALL &&
         ev->frame->builtin_depth == 0;
}

Values run_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments,
                    bool is_outlined) {
  Frame frame = {ev->frame,
                 function,
                 function->proto,
                 .closure = closure,
                 .arguments = arguments,
                 .is_outlined = is_outlined};
  frame.is_tail_call = is_tail_call(ev);
  Position position = ev->ir.position;
  descend(ev);
  ev->frame = &frame;
  Values results = run_frame(ev);
  ev->frame = frame.caller;
  ev->depth--;
  ev->ir.position = position;
  return results;
}

bool are_plain(Values values) {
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

static Values call_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments) {
  if (!function->proto) {
    Dump dump = ev->host->dump(ev->host, ev->job, function->number);
    function->proto = read_bytecode(ev->job, dump, (uint64_t)function->read.seen.detail);
    analyse_code(ev->job, function->proto);
  }
  const Instruction *site = ev->frame ? &ev->frame->proto->code[ev->frame->pc] : NULL;
  if (!closure && is_known_recursive(ev, function)) {
    return call_recursive(ev, function, arguments);
  }
  int depth = recursion_depth(ev, function, closure, arguments);
  if (depth > MAX_RECURSION) {
    return learn_recursion(ev, function, closure);
  }
  // The step counter, scratch state and a kernel's shared memory belong to the main function.
  bool must_inline = depth > 0 || closure || !are_plain(arguments) || function->blames_caller ||
                     function->must_inline || ev->steps_left || ev->scratch || ev->open_recursion ||
                     ev->request->purpose == PURPOSE_KERNEL;
  Values results;
  if (!must_inline && function->inlined_from && function->inlined_from != site &&
      call_outlined(ev, function, arguments, &results)) {
    return results;
  }
  int values_before = ev->ir.module->value_count;
  results = run_function(ev, function, closure, arguments, false);
  if (!function->inlined_from && ev->ir.module->value_count - values_before > LARGE_FUNCTION) {
    function->inlined_from = site;
  }
  return results;
}

static Values call_builtin(Evaluator *ev, Values arguments, const void *data) {
  while (arguments.count > 0 && arguments.items[arguments.count - 1]->kind == VALUE_ABSENT) {
    arguments.count--;
  }
  Frame *frame = ev->frame ? ev->frame : &(Frame){0};
  frame->builtin_depth++;
  Values results = ((const Builtin *)data)->handler(ev, arguments, data);
  frame->builtin_depth--;
  return results;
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
