// A small typed SSA form. Blocks take parameters where other forms have phis.
#ifndef LUAGPU_IR_H
#define LUAGPU_IR_H

#include "compiler/compiler.h"

typedef enum {
#define OP(name, operands, flags, spelling, float_spelling) IR_##name,
#include "compiler/ir/ops.def"
#undef OP
} IrOp;

enum {
  IR_EFFECT = 1,       // kept even if its value is unused
  IR_PURE = 2,         // equal operands give equal values
  IR_ON_HOST = 4,      // ir_compute knows it
  IR_UNIFORM_TYPE = 8, // its operands have its type
  IR_COLLECTS = 16     // it may free the tables that are not kept as roots
};

typedef struct {
  const char *name;
  int operand_count;
  unsigned flags;
  const char *spelling, *float_spelling;
} IrOpInfo;

extern const IrOpInfo ir_ops[];

typedef enum {
  ATOMIC_ADD,
  ATOMIC_MIN,
  ATOMIC_MAX,
  ATOMIC_AND,
  ATOMIC_OR,
  ATOMIC_XOR,
  ATOMIC_EXCHANGE,
  ATOMIC_CAS,
  ATOMIC_LOAD,
  ATOMIC_STORE,
  ATOMIC_KINDS
} AtomicKind;

// The threads that must run an instruction together.
typedef enum { SCOPE_THREAD, SCOPE_WARP, SCOPE_GROUP } IrScope;

typedef struct IrValue IrValue;
typedef struct IrBlock IrBlock;
typedef struct IrFunction IrFunction;
typedef LIST(IrValue *) IrValues;
typedef LIST(IrBlock *) IrBlocks;

struct IrValue {
  IrOp op;
  IrType type;
  Dtype dtype; // of memory or a pack
  int id;      // unique in its module
  int operand_count;
  bool cannot_wrap;    // of integer arithmetic, once ranges are known
  bool stays_in_range; // of a load: at every turn up to its loop's last, whether or not that is reached
  bool outlives_turn;  // see emit/turns.c
  IrValue **operands;
  union {
    Scalar constant;
    int64_t index;
    IrFunction *callee;
    const Site *site;
  };
  Range range;    // of an integer or boolean
  IrBlock *block; // NULL for a constant or an argument
  IrValue *replacement;
  Position position;
};

struct IrBlock {
  int id; // unique in its module
  IrValues parameters, instructions;
  IrValue *exit;
  IrBlock *targets[2]; // a branch goes to the first when true
  bool is_versioned;
  const void *state; // the front end's, at the block's end; a target starts with that of its first jump
  // Set by ir_analyse_flow.
  int order; // in the function's blocks; -1 if unreachable
  IrBlocks predecessors;
  IrBlock *dominator;
  int dominated_first, dominated_count; // its subtree, in a preorder of the dominator tree
};

// The entry block's parameters are the function's; the first is the element being computed.
struct IrFunction {
  int id;
  IrBlocks blocks; // the entry first; in reverse postorder once analysed
  LIST(IrType) results;
  bool may_recur;
  int lanes; // if not 0, it runs in lockstep for so many elements: see passes/lockstep.h
};

struct IrModule {
  Job *job;
  LIST(IrFunction *) functions; // the main one first
  LIST(Argument) arguments;
  IrValues argument_values;
  int value_count, block_count;
};

typedef struct {
  IrModule *module;
  IrFunction *function;
  IrBlock *block; // NULL where no control can arrive: what is emitted there is dropped
  Position position;
} IrBuilder;

static const Range FULL_RANGE = {INT64_MIN, INT64_MAX};

static inline bool ir_is_float(IrType type) {
  return type == IR_F32 || type == IR_F64;
}

static inline bool range_within(Range inner, int64_t low, int64_t high) {
  return inner.low >= low && inner.high <= high;
}

static inline bool ir_has_site(const IrValue *value) {
  return value->op >= IR_REPORT && value->op <= IR_NOTE;
}

static inline bool ir_is_local_id(const IrValue *value) {
  return value->op >= IR_LOCAL_ID && value->op <= IR_LOCAL_ID_3;
}

static inline IrScope ir_scope(const IrValue *value) {
  return value->op == IR_BARRIER || value->op == IR_VOTE        ? SCOPE_GROUP
         : value->op >= IR_SHUFFLE && value->op <= IR_WARP_SYNC ? SCOPE_WARP
                                                                : SCOPE_THREAD;
}

static inline int ir_target_count(const IrBlock *block) {
  return block->exit->op == IR_BRANCH ? 2 : block->exit->op == IR_JUMP;
}

// ir.c

IrModule *ir_new_module(Job *job);
// Adds a function, and returns a builder at its entry.
IrBuilder ir_new_function(IrModule *module);
IrBlock *ir_new_block(IrBuilder *builder);
// Moves the block's instructions from `first` on, and its exit, to a new block, and leaves the builder at the
// end of the old one.
IrBlock *ir_split_block(IrBuilder *builder, IrBlock *block, int first);
IrValue *ir_add_parameter(IrModule *module, IrBlock *block, IrType type);
IrValue *ir_add_argument(IrModule *module, Argument argument);
// In no block yet.
IrValue *ir_new_value(IrModule *module, IrOp op, IrType type, int count, IrValue *const *operands);
// Appends it, unless it simplifies to another value, which is returned instead.
IrValue *ir_append(IrBuilder *builder, IrValue *value);

IrValue *ir_constant(IrModule *module, IrType type, Scalar constant);
IrValue *ir_integer(IrBuilder *builder, int64_t value);
IrValue *ir_boolean(IrBuilder *builder, bool value);
IrValue *ir_float(IrBuilder *builder, IrType type, double value);
IrValue *ir_undefined(IrBuilder *builder, IrType type);
bool ir_is_constant(const IrValue *value, int64_t integer);
// The same value, or equal constants.
bool ir_same(const IrValue *a, const IrValue *b);

// These work out the result's type.
IrValue *ir_unary(IrBuilder *builder, IrOp op, IrValue *a);
IrValue *ir_binary(IrBuilder *builder, IrOp op, IrValue *a, IrValue *b);
IrValue *ir_ternary(IrBuilder *builder, IrOp op, IrValue *a, IrValue *b, IrValue *c);
IrValue *ir_offset(IrBuilder *builder, IrValue *integer, int64_t offset);
IrValue *ir_to_float(IrBuilder *builder, IrType type, IrValue *number);
IrValue *ir_indexed(IrBuilder *builder, IrOp op, IrType type, int64_t index, IrValue *operand);
IrValue *ir_position(IrBuilder *builder, IrOp op, int64_t limit);

// Of the coordinates of a position other than the element's own, which a schedule cannot supply.
enum { NOT_OWN_AXIS = -1 };

// Returns the IR_ROW, and gives the IR_COLUMN.
IrValue *ir_unravel(IrBuilder *builder, IrValue *position, IrValue *width, IrValue *inverse, int index,
                    IrValue **column);

IrType ir_type_of(Dtype dtype);
// One that holds every value of the type.
Dtype ir_dtype_of(IrType type);
IrValue *ir_memory(IrBuilder *builder, IrOp op, Dtype dtype, int64_t count);
// `guard` may be NULL.
IrValue *ir_load(IrBuilder *builder, IrValue *memory, IrValue *offset, IrValue *guard);
void ir_store(IrBuilder *builder, IrValue *memory, IrValue *offset, IrValue *value);
IrValue *ir_load_pack(IrBuilder *builder, IrOp op, IrValue *memory, IrValue *pack, int lanes);
IrValue *ir_lane(IrBuilder *builder, IrValue *pack, int lane);
void ir_store_pack(IrBuilder *builder, IrValue *memory, IrValue *pack, int lanes, IrValue *const *elements);

// These end the current block, and leave the builder with none.
void ir_exit(IrBuilder *builder, IrOp op, int count, IrValue *const *operands);
void ir_jump(IrBuilder *builder, IrBlock *target, int count, IrValue *const *arguments);
// Goes on where `condition` holds, and returns the block where it does not. Either may be NULL.
IrBlock *ir_branch(IrBuilder *builder, IrValue *condition);
// Goes on where `condition` holds, and jumps to `target` where it does not.
void ir_jump_unless(IrBuilder *builder, IrValue *condition, IrBlock *target, int count,
                    IrValue *const *arguments);

// fold.c

// Total: an operation outside its domain gives some value.
Scalar ir_compute(IrOp op, IrType type, IrType operand_type, const Scalar *operands);
// Returns an equal, simpler value; or `value`, perhaps rewritten.
IrValue *ir_fold(IrModule *module, IrValue *value);

// flow.c

// Drops unreachable blocks, orders the rest, and finds predecessors and dominators.
void ir_analyse_flow(IrModule *module, IrFunction *function);
bool ir_dominates(const IrBlock *a, const IrBlock *b);
bool ir_is_loop_header(const IrBlock *block);
// The blocks of the loop with this header, which is the first.
IrBlocks ir_loop_blocks(Job *job, const IrFunction *function, IrBlock *header);
// A block's instructions and then its exit, for i from 0 to instructions.count.
IrValue *ir_statement(const IrBlock *block, int i);
int ir_function_size(const IrFunction *function);
// By function: whether a call of this one can lead to a call of it. Analyses them on the way.
bool *ir_find_callees(IrModule *module, IrFunction *function);
// Drops the functions that the main one never calls.
void ir_drop_uncalled(IrModule *module);
// Takes the ids of dropped code back, since passes size their tables by them. Constants share the id 0.
void ir_renumber(IrModule *module);

// liveness.c

// By block, in the analysed order: the values from other blocks that it or a later block uses. Lists only
// those that are wanted, by id, unless that is NULL.
const IrValues *ir_find_live(IrModule *module, const IrFunction *function, const bool *is_wanted);

// verify.c and dump.c

// Fails the job if the analysed module breaks a rule of this file or of ops.def.
void ir_verify(IrModule *module);
const char *ir_dump(IrModule *module);

#endif
