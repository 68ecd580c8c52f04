// Calls. A Lua function is evaluated in line, unless it has proved large or recursive (outline.c).
#include "compiler/front/calls/call.h"

#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/values/operators.h"

#include <string.h>

// In IR values, constants included. A large function is outlined where it is called from a second place with
// no objects, and a huge one always.
enum { LARGE_FUNCTION = 400, HUGE_FUNCTION = 8000, LARGE_RECURSION = 4000 };
enum { MAX_RECURSION = 32 };

// Recursion ends at compile time only if it is driven by a constant, or walks down a structure.
static bool differs_statically(Values a, Values b) {
  for (int i = 0; i < a.count && i < b.count; i++) {
    const Value *x = a.items[i], *y = b.items[i];
    if (is_number(x) && is_number(y) ? x->parts[0]->op == IR_CONSTANT && !ir_same(x->parts[0], y->parts[0])
                                     : x->kind != VALUE_UNION && !same_class(x, y)) {
      return true;
    }
  }
  return false;
}

// Varargs that get fewer always end.
static bool needs_stack(const Evaluator *ev, const Capture *function, const Value *closure,
                        Values arguments) {
  int depth = 0, size = 0;
  for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
    if (frame->function == function && frame->arguments.count == arguments.count) {
      if (!differs_statically(arguments, frame->arguments) &&
          (!closure || same_class(closure, frame->closure))) {
        return true;
      }
      depth++;
      size = ev->ir.module->value_count - frame->first_value;
    }
  }
  // The module's own kernels recur only to unroll.
  return depth > MAX_RECURSION || (depth > 1 && size > LARGE_RECURSION && !ev->request->is_trusted);
}

bool is_tail_call(const Evaluator *ev) {
  return ev->frame && ev->frame->proto->code[ev->frame->pc].op == OP_TAILCALL &&
         ev->frame->builtin_depth == 0;
}

Values run_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments,
                    const Outline *outline) {
  Frame frame = {ev->frame,          function,
                 function->proto,    .first_value = ev->ir.module->value_count,
                 .closure = closure, .arguments = arguments,
                 .outline = outline, .is_tail_call = is_tail_call(ev)};
  Birthplace site = ev->frame ? hash_step(ev->frame->context, (uint64_t)ev->frame->pc) : 0;
  frame.context = hash_step(site, function->proto->identity);
  Position position = ev->ir.position;
  descend(ev);
  ev->frame = &frame;
  Values results = run_frame(ev);
  ev->frame = frame.caller;
  ev->depth--;
  ev->ir.position = position;
  return results;
}

static const Instruction *call_site(const Evaluator *ev) {
  return ev->frame ? &ev->frame->proto->code[ev->frame->pc] : NULL;
}

static bool should_outline(const Evaluator *ev, const Capture *function, const Value *closure,
                           Values arguments) {
  bool is_cheap_to_call = !closure && !ev->scratch && function->inlined_from != call_site(ev);
  for (int i = 0; i < arguments.count; i++) {
    is_cheap_to_call = is_cheap_to_call && !holds_object(arguments.items[i]);
  }
  return function->inlined_size > (is_cheap_to_call || ev->is_compact ? LARGE_FUNCTION : HUGE_FUNCTION) &&
         ev->frame && !function->blames_caller && !function->must_inline && !ev->request->is_trusted;
}

static Values call_without_stack(Evaluator *ev, Capture *function, Value *closure, Values arguments) {
  Values results;
  if (should_outline(ev, function, closure, arguments) &&
      call_outlined(ev, function, closure, arguments, &results)) {
    return results;
  }
  int values_before = ev->ir.module->value_count;
  results = run_function(ev, function, closure, arguments, NULL);
  int size = ev->ir.module->value_count - values_before;
  function->inlined_from = function->inlined_size > LARGE_FUNCTION ? function->inlined_from : call_site(ev);
  function->inlined_size = size > function->inlined_size ? size : function->inlined_size;
  return results;
}

// The outermost call of a function that is not known to be recursive, and what is needed to make it again.
struct FirstCall {
  FirstCall *outer;
  const Capture *function;
  jmp_buf again;
  IrBuilder ir;
  IrBlock block;
  IrValue *element;
  Frame *frame;
  Value *scratch;
  Outline *open_recursion;
  int depth, obstacle_count, assumption_count;
};

static void take_back(Evaluator *ev, const FirstCall *call) {
  ev->ir = call->ir;
  *ev->ir.block = call->block;
  ev->element = call->element;
  ev->frame = call->frame;
  ev->scratch = call->scratch;
  ev->open_recursion = call->open_recursion;
  ev->depth = call->depth;
  ev->obstacles.count = call->obstacle_count;
  forget_assumptions(ev, call->assumption_count);
}

static Values call_first(Evaluator *ev, Capture *function, Value *closure, Values arguments) {
  FirstCall call = {
      ev->first_call, function,           .ir = ev->ir, *ev->ir.block,       ev->element,          ev->frame,
      ev->scratch,    ev->open_recursion, ev->depth,    ev->obstacles.count, ev->assumptions.count};
  if (setjmp(call.again)) {
    take_back(ev, &call);
    ev->first_call = call.outer;
    function->is_recursive = true;
    return call_recursive(ev, function, closure, arguments);
  }
  ev->first_call = &call;
  Values results = call_without_stack(ev, function, closure, arguments);
  ev->first_call = call.outer;
  return results;
}

static Values call_function(Evaluator *ev, Capture *function, Value *closure, Values arguments) {
  if (!function->proto) {
    Dump dump = ev->host->dump(ev->host, ev->job, function->number);
    function->proto = read_bytecode(ev->job, dump, (uint64_t)function->read.seen.detail);
    analyse_code(ev->job, function->proto);
  }
  if (!function->proto->is_vararg) {
    Values named = values_new(ev, function->proto->parameter_count);
    for (int i = 0; i < named.count; i++) {
      named.items[i] = value_at(ev, arguments, i);
    }
    arguments = named;
  }
  if (function->sized_in_pass != ev->lessons.pass) {
    function->sized_in_pass = ev->lessons.pass;
    function->inlined_size = 0;
  }
  if (function->is_recursive) {
    return call_recursive(ev, function, closure, arguments);
  }
  FirstCall *first = ev->first_call;
  while (first && first->function != function) {
    first = first->outer;
  }
  if (first && needs_stack(ev, function, closure, arguments)) {
    longjmp(first->again, 1);
  }
  return first ? run_function(ev, function, closure, arguments, NULL)
               : call_first(ev, function, closure, arguments);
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

// What to write for a C function that the code knows by this name, which may be NULL.
static const char *instead_of(const char *name) {
  static const char NO_COROUTINES[] = "write the iterator as a closure, or as a loop";
  static const struct {
    const char *part, *advice;
  } ADVICE[] = {
      {"pcall", "test for the bad case with 'if', or put the pcall round the whole operation"},
      {"coroutine", NO_COROUTINES},
      {"wrap", NO_COROUTINES},
      {"yield", NO_COROUTINES},
      {"randomseed", "give the operation the option 'seed'"},
      {"load", "load the code beforehand, and call the function that it gives"},
      {"collectgarbage", "leave it out, since the device collects by itself"},
      {"debug", "leave it out, since an error names its line and element anyway"},
      {"exit", "call 'error'"},
      {"utf8", "read the bytes with s:byte(i), or make a table of the codes beforehand"},
  };
  for (size_t i = 0; name && i < sizeof ADVICE / sizeof ADVICE[0]; i++) {
    if (strstr(name, ADVICE[i].part)) {
      return ADVICE[i].advice;
    }
  }
  return "call it beforehand and keep its result in a variable, or write it in Lua";
}

static Values call_plain(Evaluator *ev, Values operands, const void *data) {
  const Call *call = data;
  Value *callee = operands.items[0];
  Values arguments = arguments_for(ev, call, callee);
  bool has_upvalues = is_closure(callee) || callee->kind == VALUE_ROW_FUNCTION;
  Capture *capture = is_closure(callee) ? closure_function(callee)
                     : has_upvalues     ? row_function(ev, callee)
                                        : (Capture *)callee->identity;
  if (callee->kind == VALUE_BUILTIN) {
    const Builtin *builtin = callee->identity;
    return builtin->takes_unions ? call_builtin(ev, arguments, builtin)
                                 : dispatch(ev, arguments, call_builtin, builtin);
  }
  if (has_upvalues || is_captured(callee, SEEN_FUNCTION)) {
    Values results = call_function(ev, capture, has_upvalues ? callee : NULL, arguments);
    if (ev->frame) {
      ev->frame->function->needs_constants |= capture->needs_constants;
    }
    return results;
  }
  if (is_captured(callee, SEEN_ROUTINE) || is_captured(callee, SEEN_SOURCE)) {
    return call_bound(ev, capture, arguments);
  }
  if (is_captured(callee, SEEN_OTHER) && strcmp(type_name(callee), "function") == 0) {
    refuse(ev, job_format(ev->job, "a call of %s, a C function that the device does not have: %s",
                          capture_text(ev, capture, "this"), instead_of(capture->name)));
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
