// The compiler as the binding sees it. It knows neither the Lua state nor any driver.
//
//   compile_routine   a Lua function and what it captured -> a Routine (IR, guards, arguments)
//   compile_kernel    a Chain of routines                 -> the text of one kernel
#ifndef LUAGPU_COMPILER_H
#define LUAGPU_COMPILER_H

#include "compiler/kernel.h"
#include "compiler/reads.h"

typedef struct IrModule IrModule;
typedef struct Routine Routine;
typedef struct Builtin Builtin;

enum {
  MAX_INPUTS = 24,
  MAX_RESULTS = 24,
  MAX_COLUMNS = 128, // the plain arrays that hold a routine's inputs, or its results
  PLAIN_INPUT = -1,
  MAX_READS = 16384,
  // Arrays up to this size are indexed with 32 bits. The margin is for the last group's spare threads.
  SMALL_COUNT = INT32_MAX - (1 << 20),
  MAX_CHUNKS = 4096,           // that an elementwise kernel is cut into on a CPU
  MAX_DIMENSIONS = 3,          // of a kernel's grid
  MAX_GROUP_COUNT = INT32_MAX, // along one of them
  NVIDIA_WARP = 32,
  NVIDIA_MAX_ROWS = 65535, // the same, along the second or third
  ROOMY_GROUP = 128, // threads that take turns share a stack, so in a larger group each has a smaller heap
  NO_ELEMENT = -1    // in the fault record of a kernel
};

#define MAX_THREAD_COUNT ((int64_t)1 << 48)

// Routines

typedef enum {
  INPUT_ELEMENT,  // an array's element, which a chain supplies
  INPUT_COLUMNS,  // an element of an array that is not plain, whose columns a chain supplies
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
  int capacity, depth; // a depth of 0 leaves it to the compiler
  uint8_t purpose;
  bool single_precision, fast, unchecked, counts_steps;
  bool indexed;  // the position's coordinates follow the inputs
  bool is_small; // the call's shape
  uint8_t rank;  // of the call's shape, if indexed or broadcast
  // Of a call on the later rows of an array, whose earlier ones are elsewhere.
  bool is_part;           // elements are numbered as in the whole array
  bool has_whole_indices; // and so are the coordinates that follow the inputs
  // Of a kernel, whose call's shape is its threads along each dimension.
  uint16_t threads[MAX_DIMENSIONS]; // of a group
  bool has_spare_threads;           // its last groups reach past that shape
  bool is_trusted;                  // the module's own, whose threads stay together
  uint8_t input_count, dtype_count;
  bool dtype_is_for_all;
  uint8_t dtype_root; // if not 0, this root is a text that stands for `dtypes`
  uint8_t input_kinds[MAX_INPUTS], input_dtypes[MAX_INPUTS]; // input i is root i + 1
  uint8_t dtypes[MAX_RESULTS];                               // asked for the results
} Request;

static inline int group_size(const Request *request) {
  return request->threads[0] * request->threads[1] * request->threads[2];
}

// A column of the items of the lists that a routine builds for its results.
typedef struct {
  uint8_t dtype, list;
} ItemColumn;

struct Routine {
  Arena arena;
  int holders;
  int64_t serial;  // for its owner to set
  char origin[80]; // the same: "file:line" of a user's function
  const IrModule *module;
  const Read *reads;
  const Argument *arguments;
  const Atlas *atlas; // NULL unless it walks or writes captured tables
  int read_count, argument_count, memory_count;
  int input_count, result_count; // of their columns
  Dtype inputs[MAX_COLUMNS], results[MAX_COLUMNS];
  int input_reads[MAX_COLUMNS]; // the read that sees each column, or PLAIN_INPUT
  ItemColumn item_columns[MAX_COLUMNS];
  int item_column_count, list_count;
  double items_per_element; // the most that any of those lists had in the last call; for its owner to set
  uint8_t unchanged[MAX_COLUMNS]; // for each result, one more than the input that it just is; or 0
  Text schemas;                   // of the results, unless all are plain
  int size;                       // in instructions
  int64_t private_bytes;          // for each thread
  bool has_loops;                 // of the user's; the module's own are short, and end whatever the data
  bool can_fault;
  bool reads_around; // it is given its coordinates, and loads more than one captured element
  // If it finds its element's row, the arguments that have the width of the rows and its inverse; else 0.
  int width_argument, inverse_argument;
  int height_argument, height_inverse_argument; // the same for its plane, and the rows in one
  bool compares_records;                        // of arrays, by identity
  bool always_faults, prints, stages_tables;
  // Of a kernel.
  uint16_t threads[MAX_DIMENSIONS];
  bool is_trusted;
};

// Returns a routine with one holder, or NULL with the refusal in the job.
Routine *compile_routine(Job *job, Host *host, const Request *request);
Routine *routine_retain(Routine *routine);
// Takes NULL.
void routine_release(Routine *routine);
// "add", "min", "max", "band", "bor" or "bxor" if the result is that operation on the first input and on
// something that does not depend on it; else NULL. On floats only the sum with a constant or an argument
// counts.
const char *routine_update(const Routine *routine);
// Calls `visit` with each constant or argument that the routine compares a number with: the places where
// its behaviour can turn. `argument` is -1 for a constant.
void routine_visit_thresholds(const Routine *routine,
                              void (*visit)(void *data, IrType type, int argument, Scalar constant),
                              void *data);
typedef struct {
  bool has_singles, has_doubles;
  bool approximates; // calls the device's library of mathematics
  bool jumps;        // compares or truncates floats, so that a small error can change much
  bool divides;      // by an integer that may be zero
  Position store;    // where it converts a result that may not fit
} Traits;
Traits routine_traits(const Routine *routine);
// The value of a FROM_FORMULA argument.
Scalar routine_compute(const Routine *routine, const Argument *formula, const Scalar operands[3]);

// Chains

enum { LONG_ROW = 256, BAND_LANES = 2 };
enum { MAX_LINKS = 64, MAX_LEAVES = MAX_COLUMNS, MAX_WIRES = 384, LEAF = 255 };

// Result `index` of an earlier link, or leaf `index` if the link is LEAF.
typedef struct {
  uint8_t link, index;
} Wire;

// Whether a CPU runs a chain in lockstep, where it can. Only the test suite says always.
typedef enum { LOCKSTEP_NEVER, LOCKSTEP_IF_FASTER, LOCKSTEP_ALWAYS } LockstepUse;

// Routines fused element by element, over stored arrays (the leaves). Its arguments are, in order:
// the count of elements, the leaves, each link's arguments, and in a kernel the outputs, the chunk and the
// group to start from.
struct Chain {
  int link_count, leaf_count, wire_count, output_count;
  bool is_small;
  // Some link reads around, and each that does has rows of LONG_ROW or more, in whole BAND_LANES.
  bool has_long_rows;
  bool is_kernel;  // one link of PURPOSE_KERNEL, and nothing else
  bool is_aliased; // memory that it writes is also another argument
  LockstepUse lockstep;
  Routine *links[MAX_LINKS];
  Wire wires[MAX_WIRES]; // each link's inputs in turn
  Wire outputs[MAX_COLUMNS];
  struct {
    uint8_t dtype;
    bool is_aligned; // to PACK_BYTES
  } leaves[MAX_LEAVES];
};

// How many elements a thread should take at once, so that its accesses are 16 bytes wide.
int chain_lanes(const Chain *chain);

#endif
