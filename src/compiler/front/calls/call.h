// Calls of Lua functions, and of the routines and sources that a kernel was given.
#ifndef LUAGPU_FRONT_CALL_H
#define LUAGPU_FRONT_CALL_H

#include "compiler/front/evaluator.h"

Values call_value(Evaluator *ev, Value *callee, Values arguments, Origin origin);
Values run_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments,
                    const Outline *outline);
// Whether the running function returns just what the call that it is making does.
bool is_tail_call(const Evaluator *ev);
// Each of these takes NULL for the closure of a captured function.
// False, with no call made, if the function turns out to need its caller.
bool call_outlined(Evaluator *ev, Capture *function, Value *closure, Values arguments, Values *results);
Values call_recursive(Evaluator *ev, Capture *function, Value *closure, Values given);
// A routine or a source that a kernel was given.
Values call_bound(Evaluator *ev, Capture *bound, Values arguments);
Value *source_field(Evaluator *ev, Capture *source, const Value *key);
Value *source_length(Evaluator *ev, Capture *source);

#endif
