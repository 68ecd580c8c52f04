// One call of an operation with a user's function: which routine serves it, and with what arguments.
#ifndef LUAGPU_CALL_H
#define LUAGPU_CALL_H

#include "binding/arrays/array.h"
#include "binding/calls/caches.h"

// The value of a routine's argument.
typedef struct {
  Content *content; // held, if it is memory
  union {
    Scalar scalar; // for memory, the offset in bytes
    const char *caller;
  };
  size_t bytes; // of memory, from the offset; 0 for all of it
} Bound;

typedef struct {
  lua_State *L;
  Context *context;
  Device *device;
  const Target *target;    // in place of the device's, or NULL
  bool may_change_device;  // to that of a captured array
  bool has_fixed_function; // one of the module's own, whose helpers and constants never change
  bool ran_metamethod;
  bool must_read_again; // a read added to a dictionary that an earlier one had copied
  Request request;
  Shape shape;
  const Shape *shown;   // by which faults name an element: `shape`, or another of as many elements
  int64_t skipped_rows; // of `shown`, if the request is for a part
  int64_t steps, seed;
  bool has_seed;
  int function_index, first_input_index; // on the stack
  // Set by call_specialise, which leaves the value of each read on the stack, from `first_read_index`.
  Seen function;
  Routine *routine;
  int first_read_index;
  const Atlas *atlas;
  int walk_index; // of the STEP_WALK's value
  // While a routine is being compiled; else NULL.
  Job *job;
  Advice *advice;
  // If the routine builds lists: where their counts are on the stack, before their columns, and their room.
  int first_items_index;
  const uint32_t *item_room;
  const char *caller; // set by call_prepare
} Call;

// A routine or a chain, with its arguments' values: a user's function or a pending array, for a kernel
// to call. It lives in a box.
typedef struct {
  Device *device;
  Routine *routine; // held; or NULL, and
  Chain *chain;     // this holds its links
  int64_t identity;
  int count;
  Bound arguments[];
} Callable;

// call.c

void call_begin(Call *call, lua_State *L, Context *context, Purpose purpose, int function_index);
// Reads the options at `index`, which may be absent, into the request. `extra` is one more that is
// allowed, or NULL. Returns whether a table is there.
bool call_read_options(Call *call, int index, const char *extra);

// specialise.c

// Finds or compiles the routine. Something on the stack keeps it alive. On the `lua` device a refusal is
// no error, and leaves it NULL.
void call_specialise(Call *call);

// reads.c

// Says what the value at the top of the stack is.
void observe(Call *call, Seen *seen);
// Pushes the value of the next read, and says what it is.
void take_step(Call *call, const Read *read, Seen *seen);
bool seen_equal(const Seen *a, const Seen *b);

// captured/staged.c

// Pushes the value of a STEP_STAGE.
void push_staged(Call *call, int table, Dtype dtype);
// Raises if the routine has a way to a staged table, or to a row of one, that misses its array.
void check_staged_apart(const Call *call);
void copy_back_staged(Call *call);

// bind.c

void call_require_device(const Call *call, const Device *device);
// How many elements come before those of a part.
int64_t call_skipped_elements(const Call *call);
// Unless it has one.
void call_draw_seed(Call *call);
int64_t draw_seed(lua_State *L);
// Does all that can fail before the arguments are bound: stores captured arrays, uploads captured tables.
void call_prepare(Call *call);
// Fills in one Bound for each of the routine's arguments. Never raises.
void call_bind(const Call *call, Bound *arguments);
// The content is not yet held.
Bound array_bound(const Array *array);
void bound_release(Bound *arguments, int count);
// Copies back what the launched routine wrote to captured tables and upvalues. False if it must be prepared
// and launched again.
bool call_write_back(Call *call);
void callable_release(void *callable);

#endif
