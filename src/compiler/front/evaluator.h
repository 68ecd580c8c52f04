// The partial evaluator: it runs bytecode on abstract values, and emits IR for what it cannot know.
//
// What is known (functions, strings, captured tables, types) is decided here and leaves no code. Where
// paths meet with different kinds of value the result is a tagged union, and `dispatch` later applies an
// operation to each alternative in turn. So an operation is written once, for plain values.
//
// Tables and closures made in the function are known too: each is an object in an abstract heap (objects/),
// until the code needs it in the thread's memory (stored/).
//
// This header has the state that every folder shares. Each declares its own functions.
#ifndef LUAGPU_EVALUATOR_H
#define LUAGPU_EVALUATOR_H

#include "compiler/front/values/value.h"

// A hash of the instruction that made an object and of the calls that led there, the same in each pass.
typedef uint64_t Birthplace;

typedef struct Attempt Attempt;
typedef struct Capture Capture;
typedef struct CapturedLessons CapturedLessons;
typedef struct Edge Edge;
typedef struct FirstCall FirstCall;
typedef struct Heap Heap;
typedef struct Link Link;
typedef struct Meeting Meeting;
typedef struct Outline Outline;
typedef struct StoredClass StoredClass;

typedef struct Frame {
  struct Frame *caller;
  Capture *function;
  const Proto *proto;
  int pc;
  Birthplace context;
  int first_value;      // the IR's count when it was called
  const Value *closure; // NULL if the function was captured
  int first_object;     // no caller can refer to the objects from this serial number on
  Values arguments, registers;
  Values open_results; // of a call whose results all go to the next instruction
  int open_base;
  Edge **pending; // by block
  Edge *returns;
  int open_splits;        // dispatches that are in one of their several cases
  const Outline *outline; // NULL if it is evaluated in line
  const Link *chain;      // the tables whose __index or __newindex its instruction has followed
  bool is_tail_call;
  int builtin_depth; // builtins that it has called and that are still running
} Frame;

// What one pass over the function learns for the next.
typedef struct {
  CapturedLessons *captured;
  LIST(StoredClass *) classes;
  LIST(Birthplace) unsettled;    // of objects that cannot stay out of memory at a loop's head or a call
  LIST(Birthplace) long_loops;   // that proved too long to unroll
  LIST(Birthplace) cut_messages; // instructions that are refused, and serve only an error
  struct LocalArray *local_arrays;
  int pass;
} Lessons;

// Something that stops the code as it is, but may not once a loop is unrolled.
typedef struct {
  const char *refusal;
  Position position;
  Birthplace message; // that it is part of
} Obstacle;

// Code was made from something that is learnt, as it was then.
typedef struct {
  const int *version;
  int seen;
} Assumption;

struct Evaluator {
  Job *job;
  Host *host;
  const Request *request;
  IrBuilder ir;
  IrValue *element; // in the IR function being built
  IrValue *steps, *steps_left;
  Frame *frame;
  LIST(Capture *) captures; // these two, the lessons and the module's arguments outlast a pass
  LIST(Constant *) strings;
  LIST(const Meeting *) meetings; // by block id
  Lessons lessons;
  LIST(Obstacle) obstacles;
  IrValue *item_counts; // of the lists in the results
  bool has_origins;     // some table is a copy of an array's record
  bool compares_records;
  IrValues any_tags; // that were read from arrays of any
  LIST(Assumption) assumptions;
  int lasting_assumptions; // so many are of outlines, which outlast an abandoned attempt
  int constants_wanted;    // counts the places where a constant would have made better code
  int object_count;
  Value *scratch;
  IrValue *seed, *draws;
  IrValue *memory[3]; // the heap's cells, tags and roots, once an object is stored
  LIST(Outline *) outlines;
  Outline *open_recursion; // the innermost of each
  FirstCall *first_call;
  Attempt *attempt;
  jmp_buf *next_pass;
  bool must_restart; // what was learnt contradicts the code already made
  bool is_compact;   // small code comes before fast code: few loops are unrolled, and more is outlined
  bool has_user_loops, has_barriers;
  IrValue *exchange_cells;          // shared memory, through which a group passes values
  const struct Builtin *collective; // that is running, for its refusals to name
  int caller_argument;
  Position return_position;
  int effort, depth;
  int nested_calls; // that the outline being built makes so far, with those of its callees
};

// Given plain values. After a fault, which leaves the builder with no block, its results are ignored.
typedef Values Handler(Evaluator *ev, Values operands, const void *data);

struct Builtin {
  const char *name;
  Handler *handler; // its data is the Builtin
  int detail;
  bool takes_unions;
};

#endif
