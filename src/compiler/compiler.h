// The compiler as the binding sees it. It knows neither the Lua state nor any driver.
//
//   compile_routine   a Lua function and what it captured -> a Routine (IR, guards, arguments)
//   compile_kernel    a Chain of routines                 -> the text of one kernel
#ifndef LUAGPU_COMPILER_H
#define LUAGPU_COMPILER_H

#include "compiler/dtype.h"
#include "compiler/job.h"

typedef struct IrModule IrModule;
typedef struct Routine Routine;
typedef struct Chain Chain;
typedef struct Builtin Builtin;

enum {
  MAX_INPUTS = 24,
  MAX_RESULTS = 24,
  MAX_READS = 16384,
  // Arrays up to this size are indexed with 32 bits. The margin is for the last group's spare threads.
  SMALL_COUNT = INT32_MAX - (1 << 20),
  PACK_BYTES = 16,
  MAX_CHUNKS = 4096, // that an elementwise kernel is cut into on a CPU
  NO_ELEMENT = -1    // in the fault record of a kernel
};

typedef enum { IR_VOID, IR_BOOL, IR_INT, IR_F32, IR_F64, IR_MEMORY, IR_PACK } IrType;

// An f32 is held as the double of the same value, a boolean as 0 or 1.
typedef union {
  int64_t integer;
  double real;
} Scalar;

typedef struct {
  int64_t low, high;
} Range;

typedef enum { DIALECT_CUDA, DIALECT_OPENCL } Dialect;

typedef struct {
  Dialect dialect;
  int warp_size;
  int max_argument_bytes;
  bool is_gpu, has_fp64;
} Target;

// Reading the live Lua state
//
// The evaluator learns about the state only through reads, each one step from an earlier one. What a
// read saw is its guard: a routine serves any call in which every read sees the same.

typedef enum {
  STEP_ROOT,    // value `index` of the call; the function is number 0
  STEP_LIBRARY, // Library `index`; like a root, it has no parent
  STEP_UPVALUE, // number `index`, from 0
  STEP_METATABLE,
  STEP_FIELD,        // `name`; past any __index if `index` is RAW_FIELD
  STEP_ELEMENT,      // `index`
  STEP_BOOLEAN,      // the key true if `index` is 1, else false
  STEP_LENGTH,       // #parent
  STEP_SEQUENCE,     // the parent as a table to index at run time
  STEP_SAME,         // whether the parent is the value of read `index`
  STEP_SAME_UPVALUE, // whether the parent and the function of read `index` share these `upvalues`
  STEP_PIN           // the parent, a number, with its value in the guard
} Step;

typedef enum { LIBRARY_STRING_METATABLE, LIBRARY_STANDARD } Library;
enum { RAW_FIELD = 1 };

typedef enum {
  SEEN_NIL,
  SEEN_BOOLEAN,  // detail: its value
  SEEN_INTEGER,  // detail: its value if pinned
  SEEN_FLOAT,    // detail: its bits if pinned
  SEEN_STRING,   // text
  SEEN_FUNCTION, // detail: a hash of its code
  SEEN_BUILTIN,  // detail: its index for builtin_name
  SEEN_TABLE,    // detail: whether it has a metatable
  SEEN_SEQUENCE, // layout
  SEEN_ARRAY,    // dtype and rank; detail: whether it is small
  SEEN_ROUTINE,  // detail: its serial number
  SEEN_SOURCE,   // detail: a hash of its chain
  SEEN_OTHER,    // text: the name of its type
  SEEN_PROBLEM   // text: why the step cannot be taken
} SeenKind;

typedef struct {
  SeenKind kind;
  Dtype dtype;
  int rank;
  SequenceLayout layout;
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
  bool is_written; // of an array or a sequence
} Read;

typedef struct {
  Text bytecode;
  const char *source; // as Lua's messages name it; NULL for the module's own files
} Dump;

typedef struct Host Host;
struct Host {
  // Takes the step of read `number`, which is one more than the last, or 0 to start again.
  void (*read)(Host *host, int number, Read *read);
  // Of the function that read `number` saw.
  Dump (*dump)(Host *host, Job *job, int number);
};

// Builtins are named as in "math.sin", "type" and "gpu.f32". NULL past the last.
const char *builtin_name(int index);

// Routines

// Where each call finds the value of an argument.
typedef enum {
  FROM_NUMBER,   // the number at `read`
  FROM_ELEMENTS, // the array at `read`
  FROM_EXTENT,   // its axis `index`, from 0
  FROM_STRIDE,   // its stride when broadcast along axis `index` of the call's shape
  FROM_SHAPE,    // axis `index` of the call's shape
  FROM_ROOT_ROW, // field `index` of the first SequenceRow of the sequence at `read`
  FROM_ROWS,     // the parts of that sequence
  FROM_CELLS,
  FROM_TAGS,
  FROM_BOUND,    // argument `index` of the routine or source at `read`
  FROM_STEPS,    // the option `steps`
  FROM_SEED,     // the option `seed`
  FROM_CALLER,   // the user's position at the call, for sites that have none; never sent to the device
  FROM_CONSTANT, // `constant`
  FROM_FORMULA   // routine_compute, from earlier arguments
} ArgumentSource;

typedef struct {
  ArgumentSource source;
  int read, index;
  IrType type;
  Dtype dtype; // of memory
  Range range; // of an integer
  bool is_used, is_written;
  Scalar constant;
  int op, operands[3]; // of a formula
} Argument;

typedef enum { DETAIL_NONE, DETAIL_RANGE, DETAIL_INTEGER, DETAIL_F32, DETAIL_F64, DETAIL_HOLES } SiteDetail;

// With DETAIL_HOLES the values go in holes in the text: HOLE_START; i, s or d for an integer, an f32 or an
// f64; what follows the % of a format, if there is one; HOLE_END.
enum { HOLE_START = 1, HOLE_END = 2, MAX_FORMAT_FLAGS = 6 };

// A place that can fault. Its message is `text`, then the detail: an index with the first and last
// that are valid, or a number.
typedef struct {
  Position position;
  int caller; // the argument that holds the position when `position` has no source
  const char *text;
  SiteDetail detail;
} Site;

typedef enum {
  INPUT_ELEMENT,  // an array's element, which a chain supplies
  INPUT_VALUE,    // the call's value itself
  INPUT_BROADCAST // the element of that array which falls at this position of the call's shape
} InputKind;

typedef enum {
  PURPOSE_MAP,   // its results are stored, and it writes nothing
  PURPOSE_EACH,  // run for its writes, once an element
  PURPOSE_KERNEL // run for its writes, once a thread, with the device library
} Purpose;

// All that a routine depends on, besides its reads. Compared as bytes, so it starts zeroed.
typedef struct {
  Target target;
  int capacity, depth;
  uint8_t purpose;
  bool single_precision, fast, unchecked, counts_steps;
  bool indexed;  // the position's coordinates follow the inputs
  bool is_small; // the call's shape
  uint8_t rank;  // of the call's shape, if indexed or broadcast
  uint8_t input_count, dtype_count;
  bool dtype_is_for_all;
  uint8_t input_kinds[MAX_INPUTS], input_dtypes[MAX_INPUTS]; // input i is root i + 1
  uint8_t dtypes[MAX_RESULTS];                               // asked for the results
} Request;

struct Routine {
  Arena arena;
  int holders;
  int64_t serial; // for its owner to set
  const IrModule *module;
  const Read *reads;
  const Argument *arguments;
  int read_count, argument_count, memory_count;
  int input_count, result_count; // of element inputs and results
  Dtype inputs[MAX_INPUTS], results[MAX_RESULTS];
  int size;       // in instructions
  bool has_loops; // of the user's; the module's own are short, and end whatever the data
  bool always_faults;
};

// Returns a routine with one holder, or NULL with the refusal in the job.
Routine *compile_routine(Job *job, Host *host, const Request *request);
Routine *routine_retain(Routine *routine);
// Takes NULL.
void routine_release(Routine *routine);
// Calls `visit` with each constant or argument that the routine compares a number with: the places where
// its behaviour can turn. `argument` is -1 for a constant.
void routine_visit_thresholds(const Routine *routine,
                              void (*visit)(void *data, IrType type, int argument, Scalar constant),
                              void *data);
// The value of a FROM_FORMULA argument.
Scalar routine_compute(const Routine *routine, const Argument *formula, const Scalar operands[3]);

// Chains and kernels

enum { MAX_LINKS = 64, MAX_LEAVES = 32, MAX_WIRES = 192, LEAF = 255 };

// Result `index` of an earlier link, or leaf `index` if the link is LEAF.
typedef struct {
  uint8_t link, index;
} Wire;

// Routines fused element by element, over stored arrays (the leaves). Its arguments are, in order:
// the count of elements, the leaves, each link's arguments, and in a kernel the outputs and the chunk.
struct Chain {
  int link_count, leaf_count, wire_count, output_count;
  bool is_small;
  bool is_kernel;  // one link of PURPOSE_KERNEL, and nothing else
  bool is_aliased; // memory that it writes is also another argument
  Routine *links[MAX_LINKS];
  Wire wires[MAX_WIRES]; // each link's inputs in turn
  Wire outputs[MAX_RESULTS];
  struct {
    uint8_t dtype;
    bool is_aligned; // to PACK_BYTES
  } leaves[MAX_LEAVES];
};

// How many elements a thread should take at once, so that its accesses are 16 bytes wide.
int chain_lanes(const Chain *chain);

// How the host fills in one of a kernel's parameters.
typedef struct {
  int argument; // of the chain
  IrType type;
  bool is_narrow;  // an integer or boolean of 4 bytes
  bool is_spilled; // goes in the next 8-byte cell of the spill buffer instead
} Parameter;

// The kernel takes its parameters, then the spill buffer if any is spilled, then a fault slot if it has
// sites. Site k is reported as k + 1.
typedef struct {
  Arena arena;
  int holders;
  Text text;
  const Parameter *parameters;
  const Site *sites;
  int parameter_count, spilled_count, site_count;
  // Of an elementwise kernel for a GPU. On a CPU each thread is a group, and takes one chunk.
  int threads, elements_per_thread;
  bool has_loops; // in the users' functions
} Kernel;

typedef enum { TEXT_PLAIN, TEXT_WITH_LINES, TEXT_IR } TextStyle;

// Returns a kernel with one holder, or NULL with the refusal in the job.
Kernel *compile_kernel(Job *job, const Chain *chain, const Target *target, TextStyle style);
// Takes NULL.
void kernel_release(Kernel *kernel);

#endif
