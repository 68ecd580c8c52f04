// Values from the live Lua state.
#ifndef LUAGPU_FRONT_CAPTURE_H
#define LUAGPU_FRONT_CAPTURE_H

#include "compiler/front/evaluator.h"

// One read of the live Lua state.
struct Capture {
  int number;
  Read read;
  const char *name; // "os.time"; may be NULL
  Value *value;
  Capture *first_child, *sibling;
  bool is_scratch, was_read; // was written; was read where it may not have been
  bool was_restated;         // was given the value that it had
  bool is_read_back;         // was read where it had been written
  // Of a function
  Proto *proto;
  const Instruction *inlined_from; // the call at which it proved large
  int inlined_size, sized_in_pass;
  bool blames_caller, must_inline, is_recursive;
  bool needs_constants; // it might not compile with a variable in place of a constant argument
  bool holds_globals;   // of a table
  // Of a routine or source
  void *import;
  struct Strings *strings; // of a dictionary
};

Capture *capture_root(Evaluator *ev, int index);
// NULL if it has not been taken.
Capture *known_step(const Capture *parent, const Read *step);
Capture *capture_step(Evaluator *ev, Capture *parent, Read step, const char *name);
Value *capture_value(Evaluator *ev, Capture *capture);
Capture *capture_library(Evaluator *ev, Library library);
bool same_captured(Evaluator *ev, Capture *a, Capture *b);
// The number's value as a constant, if it is one or was captured as it is; else NULL.
Value *pin_number(Evaluator *ev, Value *number);
IrValue *add_argument(Evaluator *ev, Argument argument);
// "'os.time'", or the fallback if it has no name.
const char *capture_text(Evaluator *ev, const Capture *capture, const char *fallback);

#endif
