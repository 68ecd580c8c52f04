// What a routine depends on in the live Lua state, and the arguments that it takes from there.
#ifndef LUAGPU_READS_H
#define LUAGPU_READS_H

#include "compiler/atlas.h"
#include "compiler/dtype.h"

// What one cell of an array of any holds.
typedef enum { CELL_NIL, CELL_BOOLEAN, CELL_INTEGER, CELL_FLOAT, CELL_KINDS } CellKind;

// Reading the live Lua state
//
// The evaluator learns about the state only through reads, each one step from an earlier one. What a
// read saw is its guard: a routine serves any call in which every read sees the same.

typedef enum {
  STEP_ROOT,    // value `index` of the call; the function is number 0
  STEP_LIBRARY, // Library `index`; like a root, it has no parent
  STEP_UPVALUE, // number `index`, from 0
  STEP_METATABLE,
  STEP_FIELD,      // `name`
  STEP_ELEMENT,    // `index`
  STEP_BOOLEAN,    // the key true if `index` is 1, else false
  STEP_LENGTH,     // #parent
  STEP_KEYS,       // the parent's, in one string, if they are a few names; `index` is 1 for a copy
  STEP_WALK,       // over the tables of the routine's atlas
  STEP_ENROL,      // whether the parent, as the root that is column `index`, leads only to what fits
  STEP_FORM,       // the first object of form `index` % MAX_FORMS in column `index` / MAX_FORMS
  STEP_STRINGS,    // those that the walk has stored, for STEP_RECODING; `index` counts the roots so far
  STEP_BYTES,      // the parent, a string, as an array of u8; or `name` so, if that is given
  STEP_PART,       // part `index` of an array that is not plain: a column, a constant, a dictionary or items
  STEP_DICTIONARY, // the parent's answer to the DictionaryQuestion `index`
  STEP_RECODING,   // the parent's code for the string of read `index`, or its codes for that dictionary's
  STEP_SAME,       // whether the parent is the value of read `index`
  STEP_SAME_UPVALUE, // whether the parent and the function of read `index` share these `upvalues`
  STEP_STAGE,        // the parent, a table, copied to an array of the Dtype `index`; nil if none can hold it
  STEP_EXTENT,       // axis `index` of the parent, an array
  STEP_ALIGNED,      // whether the parent, an array, starts at a whole pack
  STEP_PIN           // the parent, a number or a string, with its value in the guard
} Step;

typedef enum { LIBRARY_STRING_METATABLE, LIBRARY_STANDARD, LIBRARY_LOADED } Library;
// The name of the array's dtype. Part -n has the addresses of the tables that its nth record was made from.
enum { DTYPE_PART = 0 };

typedef enum {
  DICTIONARY_NEW, // an empty one, whatever the parent is
  DICTIONARY_BYTES,
  DICTIONARY_STARTS,
  DICTIONARY_COUNT,
  DICTIONARY_CODE,      // of `name`
  DICTIONARY_BYTE_CODES // of each string of one byte, and of the empty one
} DictionaryQuestion;

typedef enum {
  SEEN_NIL,
  SEEN_BOOLEAN,  // detail: its value
  SEEN_INTEGER,  // detail: its value if pinned
  SEEN_FLOAT,    // detail: its bits if pinned
  SEEN_STRING,   // text
  SEEN_TEXT,     // a string with any text: the compiler puts this in place of SEEN_STRING
  SEEN_FUNCTION, // detail: a hash of its code
  SEEN_BUILTIN,  // detail: its index for builtin_name
  SEEN_TABLE,    // detail: whether it has a metatable
  SEEN_ARRAY,    // dtype and rank; detail: whether it is small; text: its schema, unless it is plain
  SEEN_ROUTINE,  // detail: its serial number
  SEEN_SOURCE,   // detail: a hash of its chain
  SEEN_OTHER,    // text: the name of its type
  SEEN_PROBLEM   // a metamethod raised, or gave different values
} SeenKind;

typedef struct {
  SeenKind kind;
  Dtype dtype;
  int rank;
  unsigned kinds; // of an array of any: a bit for each CellKind that it may hold
  int64_t detail;
  const char *text;
  size_t length;
  // No part of the guard, and valid only while compiling: a table's, function's or array's address,
  // or the Routine or Chain.
  const void *object;
} Seen;

typedef struct {
  Step step;
  int parent;
  int64_t index;
  const char *name;
  size_t name_length;
  uint8_t upvalues[2];
  Seen seen;
  bool asks_metamethod;   // of a key or a length, which are otherwise raw
  bool is_written;        // of an array
  bool is_assigned;       // of an upvalue or a key
  bool is_skipped;        // by a replay, since it cannot change and nothing needs its value
  bool is_result;         // the schema of a result names it
  bool indexes_itself;    // of a table that lacks `__index`: the function makes it its own
  unsigned written_kinds; // of the tags of an array of any
} Read;

// False unless the read is a raw one of a table.
bool key_read_by(const Read *read, Key *key);

typedef struct {
  Text bytecode;
  const char *source; // as Lua's messages name it; NULL for the module's own files
} Dump;

// Nils, booleans, numbers and strings, each with its value.
typedef struct {
  Seen *items;
  int count;
  const char *error; // in place of results
} Constants;

typedef struct Host Host;
struct Host {
  // Takes the step of read `number`, which is one more than the last, or 0 to start again.
  void (*read)(Host *host, int number, Read *read);
  // Of the function that read `number` saw.
  Dump (*dump)(Host *host, Job *job, int number);
  // What Lua's own function, a builtin that has no effects, gives for these arguments.
  Constants (*fold)(Host *host, Job *job, const char *builtin, Constants arguments);
  // Fills the atlas's new columns, and adds the forms and classes that it meets. Returns NULL, or a limit
  // that was passed, to follow "captured tables".
  const char *(*walk)(Host *host);
  Advice *advice;
  Atlas *atlas; // for the compiler to set before a STEP_WALK
};

// Builtins are named as in "math.sin", "type" and "gpu.f32". NULL past the last.
const char *builtin_name(int index);
// The inverse; -1 if there is none.
int builtin_named(const char *name);

// Where each call finds the value of an argument.
typedef enum {
  FROM_NUMBER,   // the number at `read`
  FROM_ELEMENTS, // the array at `read`
  FROM_EXTENT,   // its axis `index`, from 0
  FROM_STRIDE,   // its stride when broadcast along axis `index` of the call's shape
  FROM_SHAPE,    // axis `index` of the call's shape
  FROM_INVERSE,  // 2^63 over that, rounded up
  FROM_SKIPPED,  // how many rows come before the call's; for `index` 1, how many elements
  FROM_WALK,     // WalkPart `op`, of column `index`
  FROM_ADDRESS,  // of the object at `read`
  FROM_BOUND,    // argument `index` of the routine or source at `read`
  FROM_ITEMS,    // column `index`, from 1, of the items of the results' lists; for 0, their counts
  FROM_ROOM,     // how many items there is room for in list `index`
  FROM_STEPS,    // the option `steps`
  FROM_SEED,     // the option `seed`
  FROM_CALLER,   // the user's position at the call, for sites that have none; never sent to the device
  FROM_CONSTANT, // `constant`
  FROM_NOWHERE,  // private memory
  FROM_FORMULA   // routine_compute, from earlier arguments
} ArgumentSource;

typedef struct {
  ArgumentSource source;
  int read, index;
  IrType type;
  Dtype dtype; // of memory
  Range range; // of an integer
  bool is_used, is_written;
  bool is_small;     // memory whose offsets all fit 32 bits
  bool is_shared;    // the memory that follows is a group's, not a thread's
  int private_count; // of memory that each thread has to itself, and that no call supplies
  Scalar constant;
  int op, operands[3]; // of a formula; `op` also of FROM_WALK
} Argument;

#endif
