// Lua functions that become IR functions.
//
// The objects that a call can reach are passed by value: their fields are laid out as where paths meet
// (layout.c). Those that the function writes come back the same way, with the new ones that its results
// reach.
#ifndef LUAGPU_OUTLINE_H
#define LUAGPU_OUTLINE_H

#include "compiler/front/objects/layout.h"
#include "compiler/front/values/merge.h"

// What a function takes, or what it gives.
typedef struct {
  Layout layout;
  int root_count;
  LIST(Pattern) patterns; // for the roots, then the layout's slots
} Interface;

// The roots of what a function takes: these, then a closure and arguments for each of its bodies.
enum { SCRATCH_ROOT, BODY_ROOT, FIRST_CLOSURE_ROOT };

// Helpers that each call the next twice can run for ever with no loop, so a call that leads to so many is a
// step.
enum { CALLS_PER_STEP = 1024 };

// A recursion that ends in a call of another takes that in, so that their tail calls are all jumps.
typedef struct {
  Capture *source;
  int closure_root, argument_count;
} Body;

struct Outline {
  Capture *source;
  LIST(Body) bodies; // the source's first
  Interface in, out;
  Interface first_call; // of a recursive one: what it took before its own calls added to that
  IrFunction *function;
  bool returns;
  int nested_calls; // that one call leads to without a loop, up to CALLS_PER_STEP
  IrBlock *start;   // where a tail call goes
  // While a recursive one is being built.
  Outline *outer;
  int lengthenings; // attempts that gave more results than the last
  int call_count;
  bool grew;
};

// outline.c

Outline *outline_new(Evaluator *ev, Capture *function, int argument_count);
// Returns its number.
int outline_add_body(Evaluator *ev, Outline *outline, Capture *function, int argument_count);
// For body number `body`, whose closure goes at that root.
Values call_roots(Evaluator *ev, int body, int closure_root, Value *closure, Values arguments);
// The current block as an edge with these values, renamed for the interface.
Edge arrive_at(Evaluator *ev, Interface *interface, Values roots);
// Makes the interface take the edge too, and returns whether it had to grow. With `keep_uniform`, constants
// and arguments that it has always been given are built in.
bool cover(Evaluator *ev, Interface *interface, const Edge *edge, bool keep_uniform);
void send_edge(Evaluator *ev, const Interface *interface, const Edge *edge, IrValues *sent);
bool same_interface(const Interface *a, const Interface *b);
// Of the calls so far of the recursions that are being built.
int recursive_call_count(const Evaluator *ev);
// For later calls in this pass.
void keep_outline(Evaluator *ev, Outline *outline);
// Makes a new IR function for the outline, from what it takes. Returns whether what it gives had to grow.
bool build_outline(Evaluator *ev, Outline *outline);
// `edge` was renamed by these renamings, for what the outline takes.
Values call_outline(Evaluator *ev, const Outline *outline, const Edge *edge, Renamings renamings);

#endif
