// The partial evaluator: it runs bytecode on abstract values, and emits IR for what it cannot know.
//
// What is known (functions, strings, captured tables, types) is decided here and leaves no code. Where
// paths meet with different kinds of value the result is a tagged union, and `dispatch` later applies an
// operation to each alternative in turn. So an operation is written once, for plain values.
//
// Tables and closures made in the function are known too: each is an object in an abstract heap (heap.c),
// until the code needs it in the thread's memory (stored.h).
#ifndef LUAGPU_EVALUATOR_H
#define LUAGPU_EVALUATOR_H

#include "compiler/front/bytecode/bytecode.h"
#include "compiler/ir/ir.h"

typedef enum {
  VALUE_ABSENT, // a result that was not returned; nil once it is in a register
  VALUE_NIL,
  VALUE_MISSING, // the nil of a read out of range; parts: the index, and the first and last valid ones
  VALUE_BOOLEAN,
  VALUE_INTEGER,
  VALUE_FLOAT,
  VALUE_STRING,        // identity: a Constant
  VALUE_STORED_STRING, // identity: its Strings; part: its number there
  VALUE_MESSAGE,       // a string built at run time; part: its position in the notes (message.c)
  VALUE_CELL,          // identity: an Object, the variable that closures share
  VALUE_UPVALUE,       // upvalue `level` of the Capture at `identity`, in a closure's place for a cell
  VALUE_BUILTIN,       // identity: a Builtin
  VALUE_CLOSURE,       // identity: an Object
  VALUE_CAPTURED,      // identity: a Capture of a function, table, routine, source or foreign value
  VALUE_ARRAY,         // identity: an ArrayInfo; part: the row's number among those at axis `level`
  VALUE_SHAPE,         // the `shape` of such a row
  VALUE_ROW,           // a captured table that is chosen at run time; identity: its RowClass; part: its row
  VALUE_ROW_FUNCTION,  // a captured closure, likewise
  VALUE_ROW_UPVALUE,   // upvalue `level` of such a closure, in the place of a cell
  VALUE_RECORD,        // of an array; identity: its Schema; part: its index; `level`: an ElementAccess
  VALUE_LIST,          // the same; part: where it starts among the items, and its length
  VALUE_TABLE,         // identity: an Object
  VALUE_STORED_TABLE,  // these three are objects in memory; identity: a StoredClass; part: the handle
  VALUE_STORED_CLOSURE,
  VALUE_STORED_CELL,
  VALUE_UNION // part: the tag
} ValueKind;

// In the order in which they give way to each other. A plain float is a double that rounds to f32
// where it meets one.
typedef enum { PRECISION_PLAIN, PRECISION_F32, PRECISION_F64 } Precision;

typedef struct Value Value;

typedef struct {
  int tag;
  Value *value; // never a union
} Alternative;

// Never changed once made. Unions with the same tag are narrowed together.
struct Value {
  ValueKind kind;
  Precision precision;
  int level;
  int count; // of its alternatives
  const void *identity;
  IrValue *parts[3];
  Alternative *alternatives;
  // A float that stands for an integer too large to be one, as math.floor gives. It has no say in the
  // type of a result.
  bool overflowed;
};

typedef struct {
  Value **items;
  int count;
} Values;

typedef uint64_t TagSet;

// What several values have in common: one Value for each class among them, with NULL for a part that
// varies.
typedef struct {
  Value *items;
  int count, capacity;
  bool is_started;
} Pattern;

// A hash of the instruction that made an object and of the calls that led there, the same in each pass.
typedef uint64_t Birthplace;

typedef struct {
  ValueKind kind;           // a table, a closure or a cell
  int serial;               // PARAMETER_SERIAL if an IR function receives it
  struct Capture *function; // of a closure
  Birthplace birthplace;
  bool was_written, was_stored; // on any path
} Object;

enum { PARAMETER_SERIAL = -1 };
// Of a loop or a recursion, that bring new objects, before those are taken to grow without end.
enum { MAX_NAMING_ATTEMPTS = 4 };

static inline uint64_t hash_step(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * UINT64_C(0x9E3779B97F4A7C15);
  return hash ^ hash >> 29;
}

typedef struct {
  const Value *key; // a constant
  Value *value;
} Field;

typedef struct {
  const Object *object;
  Field *items;
  int count;
} Fields;

// Never changed once a block has it. NULL is the empty one.
typedef struct {
  Fields *items;
  int count;
} Heap;

// The place where an object is first found.
typedef struct {
  const Object *parent; // NULL for one of the merged values,
  int root;             // which is this one
  const Value *key;
  const void *class; // objects of different classes stay apart, so that their methods stay known
  Object *object;
} Name;

typedef struct {
  const Object *from, *to;
} Renaming;

typedef LIST(Renaming) Renamings;

typedef struct {
  const Object *object;
  const Value *key;
} HeapSlot;

typedef struct {
  int first_free; // objects from this serial number on may be renamed
  LIST(Name) names;
  LIST(HeapSlot) slots;
  Renamings renamings; // of the edge last renamed
} Layout;

// An open block, and the values that it brings to where it will jump.
typedef struct Edge {
  IrBlock *block;
  Values values;
  struct Edge *next;
  const Heap *heap;
} Edge;

typedef struct Meeting Meeting;
typedef struct Outline Outline;
typedef struct Attempt Attempt;
typedef struct FirstCall FirstCall;
typedef struct StoredClass StoredClass;
typedef struct CapturedLessons CapturedLessons;

// One read of the live Lua state.
typedef struct Capture {
  int number;
  Read read;
  const char *name; // "os.time"; may be NULL
  Value *value;
  struct Capture *first_child, *sibling;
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
} Capture;

typedef struct ArrayInfo {
  Capture *capture; // NULL for shared or private memory
  IrValue *memory;
  Dtype dtype;
  int rank;
  IrValue *extents[MAX_RANK];
  struct Schema *schema; // see schema_of
  // Of the items of another array's lists: that array, and whether the function needs copies of them.
  struct ArrayInfo *outer;
  bool is_copied;
  bool is_made_in_loop; // of shared or private memory
} ArrayInfo;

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
  bool is_tail_call;
  int builtin_depth; // builtins that it has called and that are still running
} Frame;

// What one pass over the function learns for the next.
typedef struct {
  CapturedLessons *captured;
  LIST(StoredClass *) classes;
  LIST(Birthplace) unsettled;  // of objects that cannot stay out of memory at a loop's head or a call
  LIST(Birthplace) long_loops; // that proved too long to unroll
  struct LocalArray *local_arrays;
  int pass;
} Lessons;

// Something that stops the code as it is, but may not once a loop is unrolled.
typedef struct {
  const char *refusal;
  Position position;
} Obstacle;

// Code was made from something that is learnt, as it was then.
typedef struct {
  const int *version;
  int seen;
} Assumption;

typedef struct {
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
} Evaluator;

// Given plain values. After a fault, which leaves the builder with no block, its results are ignored.
typedef Values Handler(Evaluator *ev, Values operands, const void *data);

struct Builtin {
  const char *name;
  Handler *handler; // its data is the Builtin
  int detail;
  bool takes_unions;
};

// value.c

Value *value_new(Evaluator *ev, Value value);
Value *nil_value(Evaluator *ev);
Value *boolean_value(Evaluator *ev, IrValue *part);
Value *integer_value(Evaluator *ev, IrValue *part);
Value *integer_constant(Evaluator *ev, int64_t integer);
Value *float_value(Evaluator *ev, Precision precision, IrValue *part);
// Takes a double, which `precision = "f32"` rounds.
Value *plain_float(Evaluator *ev, IrValue *part);
// What an array of the part's type holds.
Value *element_value(Evaluator *ev, IrValue *part);
Value *string_value(Evaluator *ev, const char *text, size_t length);
Value *constant_value(Evaluator *ev, const Constant *constant);
// `when_true` where the condition holds, else `when_false`, without a branch. Neither is a union.
Value *either(Evaluator *ev, IrValue *condition, Value *when_true, Value *when_false);

Values values_new(Evaluator *ev, int count);
Values values_copy(Evaluator *ev, Values values);
Values one_value(Evaluator *ev, Value *value);
// Nil if there are too few.
Value *value_at(Evaluator *ev, Values values, int index);

Precision plain_precision(const Evaluator *ev);
IrType precision_type(Precision precision);
bool is_nil(const Value *value);
// A missing value that may not be stored or returned: one that did not come from a table made in the
// function.
bool is_out_of_range(const Value *value);
bool may_be_nil(const Value *value);
bool is_number(const Value *value);
bool is_captured(const Value *value, SeenKind kind);
bool string_equals(const Value *value, const char *text);
// As `type` gives it.
const char *type_name(const Value *value);

// A plain value is its own one alternative.
int alternative_count(const Value *value);
Value *alternative(const Value *value, int index);
IrValue *tag_is(Evaluator *ev, IrValue *tag, int number);
// Applies `change`, which can neither fault nor branch, to each alternative, and keeps the tag.
Value *map_alternatives(Evaluator *ev, Value *value, Value *(*change)(Evaluator *, Value *, void *),
                        void *data);
// Drops from each union with this tag the alternatives outside `kept`.
void narrow(Evaluator *ev, Values values, const IrValue *tag, TagSet kept);
IrValue *truth_of(Evaluator *ev, Value *value);

// pattern.c

int part_count(const Value *value);
bool same_class(const Value *a, const Value *b);
bool has_class(const Value *value, const Value *member);
// Returns whether the pattern had to grow.
bool pattern_add(Evaluator *ev, Pattern *pattern, const Value *value);
// Lets every part vary; with `keep_uniform`, all but constants and arguments.
void pattern_loosen(Pattern *pattern, bool keep_uniform);
bool pattern_equals(const Pattern *a, const Pattern *b);
// Adds a parameter to `block` for whatever varies, and returns the value made of them.
Value *pattern_receive(Evaluator *ev, const Pattern *pattern, IrBlock *block);
// Appends the arguments for those parameters.
void pattern_send(Evaluator *ev, const Pattern *pattern, const Value *value, IrValues *arguments);
// `part` if the value is its alternative `index`, else `otherwise`, which may be NULL.
IrValue *either_part(Evaluator *ev, const Value *value, int index, IrValue *part, IrValue *otherwise);

// merge.c and dispatch.c

// Suspends the current block, if there is one, as an edge on the list.
void leave_to(Evaluator *ev, Edge **edges, Values values);
// Absent if the edge brings too few.
Value *edge_value(const Edge *edge, int index);
// Goes on where the edges meet. Values outside `live`, if that is given, are forgotten.
Values merge(Evaluator *ev, const Edge *edges, const RegisterSet *live);
// The same, where only the edges' values and heaps can refer to objects from `first_free` on.
Values merge_renaming(Evaluator *ev, const Edge *edges, const RegisterSet *live, int first_free);
Values live_values(Evaluator *ev, Values values, const RegisterSet *live);
// Merges a union's alternatives of one class into one.
Value *unify(Evaluator *ev, Value *value);
// Applies the handler to each combination of alternatives, and merges the results.
Values dispatch(Evaluator *ev, Values operands, Handler *handler, const void *data);

// correlation.c

// Remembers which edge brought what to `block`, where they became `merged`.
void note_meeting(Evaluator *ev, const IrBlock *block, const Edge *edges, Values merged);
// As `narrow`, and also for the unions that were merged together with this tag.
void narrow_related(Evaluator *ev, Values values, const IrValue *tag, TagSet kept);
// What its first part may be, if it is a union or a boolean that has this truth; else none.
TagSet tags_with_truth(Evaluator *ev, const Value *value, bool truth);
// Narrows by what follows from `value` having this truth.
void narrow_by_truth(Evaluator *ev, Values values, const Value *value, bool truth);

// fault.c

// The innermost line of the user's.
Position current_position(const Evaluator *ev);
// Ends the compilation with "cannot compile " and the rest, or just the pass if another must follow.
_Noreturn void refuse(Evaluator *ev, const char *what);
// Ends the block. Unless its code is abandoned, `what` is refused.
void obstruct(Evaluator *ev, const char *what);
void assume_version(Evaluator *ev, const int *version);
// Those after the first `count`, whose code is abandoned.
void forget_assumptions(Evaluator *ev, int count);
// Whether what this pass has learnt contradicts its code.
bool is_outdated(const Evaluator *ev);
// Refuses if obstacles are left.
void resolve_obstacles(Evaluator *ev);
// Raises a string or a number, or a union of those.
void fault_with_message(Evaluator *ev, Value *message, bool hides_position);
// Each ends the current block, unless `unless` is given and holds.
void fault(Evaluator *ev, IrValue *unless, const char *text);
// The text is followed by the number.
void fault_with_number(Evaluator *ev, IrValue *unless, const char *text, const Value *number);
// About a value of the wrong type; the text is followed by its index and range if it is missing.
void fault_about(Evaluator *ev, const Value *culprit, const char *text);
// "attempt to index a nil value (local 'x')"
void fault_on_type(Evaluator *ev, const char *action, const Value *culprit, Origin origin);
const char *origin_text(Evaluator *ev, Origin origin);

// capture.c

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
IrValue *array_memory(Evaluator *ev, ArrayInfo *array);
// "'os.time'", or the fallback if it has no name.
const char *capture_text(Evaluator *ev, const Capture *capture, const char *fallback);

// heap.c

// A table's watcher is a function that is called with the key and the value before each raw write to it.
extern const Value METATABLE_KEY, WATCHER_KEY;
// One that is not in memory.
bool is_object(const Value *value);
bool holds_object(const Value *value);
Object *object_new(Evaluator *ev, Object object);
Value *object_value(Evaluator *ev, const Object *object);
// A new object, in the current heap. The description's birthplace tells apart those made at one place.
Value *allocate(Evaluator *ev, Object description);
const Heap *current_heap(const Evaluator *ev);
// NULL if the heap lacks the object.
const Fields *heap_fields(const Heap *heap, const Object *object);
// The value, or what it became if it is an object that has moved to memory.
Value *settled(const Heap *heap, const Value *value);
// Gives the object these fields instead of its own, or adds it.
void heap_replace(Evaluator *ev, Fields fields);
void heap_forward(Evaluator *ev, const Object *object, Value *stored);
// Of a settled object.
Fields fields_of(const Evaluator *ev, const Value *object);
bool same_key(const Value *a, const Value *b);
// -1 if there is none.
int field_index(const Fields *fields, const Value *key);
// These take objects in memory too.
Value *field_get(Evaluator *ev, const Value *object, const Value *key);
void field_set(Evaluator *ev, const Value *object, const Value *key, Value *value);
// As narrow_related and narrow_by_truth, for every field.
void narrow_heap_by_tag(Evaluator *ev, const IrValue *tag, TagSet kept);
void narrow_heap(Evaluator *ev, const Value *value, bool truth);

// layout.c

// The edge with its objects named by place, and those that it cannot reach dropped.
Edge layout_rename(Evaluator *ev, Layout *layout, const Edge *edge);
// Adds a slot for each field of a renamed heap. Returns whether any was new.
bool layout_admit(Evaluator *ev, Layout *layout, const Heap *heap);
// The renamed edge's first `root_count` values, then its value in each slot.
Values layout_flatten(Evaluator *ev, const Layout *layout, const Edge *edge, int root_count);
const Heap *layout_rebuild(Evaluator *ev, const Layout *layout, Value *const *slots);
// Undoes a renaming: brings values, and the heap that they refer to, into the current heap. Objects that
// are not parameters become new ones.
Values layout_restore(Evaluator *ev, Renamings renamings, Values values, const Heap *heap);

// aliases.c

// Makes one object of those that a value, or a field, may be, where nothing else refers to them. Only the
// values and the heap can refer to objects from `first_free` on.
Values fuse_choices(Evaluator *ev, Values values, int first_free);

// closure.c

Value *register_get(Evaluator *ev, int index);
void register_set(Evaluator *ev, int index, Value *value);
Value *upvalue_get(Evaluator *ev, int index);
void upvalue_set(Evaluator *ev, int index, Value *value);
// For that register.
Value *cell_new(Evaluator *ev, int index, Value *contents);
bool is_closure(const Value *value);
Capture *closure_function(const Value *closure);
Value *closure_new(Evaluator *ev, Proto *proto);
void close_upvalues(Evaluator *ev, int first);

// scratch.c

Value *captured_upvalue(Evaluator *ev, Capture *function, int index);
void assign_captured_upvalue(Evaluator *ev, Capture *function, int index, Value *value);

// table.c, for plain keys

#define HOLE_MESSAGE "attempt to get length of a table with a hole, which Lua leaves unspecified"

Value *table_new(Evaluator *ev);
// An empty one that no instruction makes. `maker` tells it from other such tables, the same in each pass.
Value *table_new_for(Evaluator *ev, uint64_t maker);
Value *table_get(Evaluator *ev, Value *table, Value *given);
void table_set(Evaluator *ev, Value *table, Value *given, Value *value);
Value *table_length(Evaluator *ev, Value *table);
// The constants that may be its keys; a count of -1 if it may have others.
Values table_keys(Evaluator *ev, const Value *table);
Values table_next(Evaluator *ev, Value *table, Value *previous);

int count_numbered(Fields fields);
// The order of constant keys: integers first, as Lua gives a sequence.
bool key_precedes(const Value *a, const Value *b);

// One integer for each element, which starts with that value.
IrValue *element_variable(Evaluator *ev, IrValue *initial);

// metatable.c, for plain values

bool is_table(const Value *value);
// One made in the function.
bool is_own_table(const Value *value);
Value *metatable_of(Evaluator *ev, Value *value);
Value *metafield(Evaluator *ev, Value *value, const char *name);
// Calls the metamethod of the first of `candidates` arguments that has one; else `otherwise`.
Values call_metamethod(Evaluator *ev, const char *name, Values arguments, int candidates, Handler *otherwise,
                       const void *data);
// Of a table, by raw_get and raw_set; or of a string.
Value *index_with_metatable(Evaluator *ev, Value *object, Value *key);
void assign_with_metatable(Evaluator *ev, Value *table, Value *key, Value *value);

// control.c and loop.c

void run_loop(Evaluator *ev, int head);
// Goes on at the start of a block, from all the edges that wait for it.
void enter_block(Evaluator *ev, int block);
// One iteration from the current block. Its back edges are left waiting at the head.
void run_body(Evaluator *ev, int head);
// Runs the frame's function from its first block, and merges what it returns.
Values run_frame(Evaluator *ev);
void go_to(Evaluator *ev, int pc);
// Ends the block by the truth of `value`. If `copy_to` is a register, it takes the value on the way to
// the next instruction.
void branch_on(Evaluator *ev, Value *value, int pc_if_true, int pc_if_false, int copy_to);
// Counts an iteration against the option `steps`.
void count_step(Evaluator *ev);
// Counts work against the limit on translation.
void spend_effort(Evaluator *ev, int amount);
void descend(Evaluator *ev);

// instructions.c and numeric_for.c

void execute(Evaluator *ev, const Instruction *instruction);
void start_numeric_for(Evaluator *ev, const Instruction *instruction);
void repeat_numeric_for(Evaluator *ev, const Instruction *instruction);
// Whether the integer is 0, or the variable of a running `for i = 0, ...`.
bool counts_from_zero(const Evaluator *ev, const IrValue *integer);

// arithmetic.c

typedef struct {
  Opcode op; // one of OP_ADD to OP_SHR, or OP_UNM or OP_BNOT with the operand twice
  Origin origins[2];
  // Lua's compiler turns `2 * x` into `x * 2` and `x - 1` into `x + -1`. A metamethod sees what was written.
  Opcode written_op;
  bool was_flipped;
  Value *written_constant; // or NULL
} Operation;

Value *arithmetic(Evaluator *ev, const Operation *operation, Value *a, Value *b);
Value *less_than(Evaluator *ev, Value *a, Value *b, bool or_equal);
Value *equals(Evaluator *ev, Value *a, Value *b);
IrValue *raw_equals(Evaluator *ev, const Value *a, const Value *b);
// The precision at which two plain numbers meet as floats.
Precision common_precision(const Evaluator *ev, const Value *a, const Value *b);
IrValue *float_part(Evaluator *ev, const Value *number, Precision precision);
// A number's integer value, which means something only where `*is_exact` holds.
IrValue *integer_part(Evaluator *ev, const Value *number, IrValue **is_exact);
IrValue *fits_integer(Evaluator *ev, IrValue *real);

// index.c

Value *index_value(Evaluator *ev, Value *object, Value *key, Origin origin);
void assign_index(Evaluator *ev, Value *object, Value *key, Value *value, Origin origin);
Value *length_of(Evaluator *ev, Value *object, Origin origin);
// Of a plain table and key.
Value *raw_get(Evaluator *ev, Value *table, Value *key);
void raw_set(Evaluator *ev, Value *table, Value *key, Value *value);
Value *raw_length(Evaluator *ev, Value *table);
Value *length_with_metatable(Evaluator *ev, Value *table);

typedef Value *IntegerReader(Evaluator *ev, const Value *object, IrValue *key);
// Nil where the key has no integer value.
Value *read_at_number(Evaluator *ev, const Value *object, const Value *key, IntegerReader *read);
// Faults and returns NULL if the key cannot be an integer.
IrValue *key_to_write_at(Evaluator *ev, const Value *key);

// An integer key, checked against `count` keys from `first`.
typedef struct {
  IrValue *offset, *is_inside;
  Value *missing;
} Slot;

Slot find_slot(Evaluator *ev, IrValue *key, IrValue *first, IrValue *count);
// What a table made in the function gives for an integer key that it lacks.
Value *own_missing(Evaluator *ev, IrValue *key, IrValue *length);
// Faults unless the slot is inside.
void require_slot(Evaluator *ev, Slot slot);

// call.c and the libraries

Values call_value(Evaluator *ev, Value *callee, Values arguments, Origin origin);
Values run_function(Evaluator *ev, Capture *function, const Value *closure, Values arguments,
                    const Outline *outline);
// Whether the running function returns just what the call that it is making does.
bool is_tail_call(const Evaluator *ev);
// Each of these takes NULL for the closure of a captured function.
// False, with no call made, if the function turns out to need its caller.
bool call_outlined(Evaluator *ev, Capture *function, Value *closure, Values arguments, Values *results);
Values call_recursive(Evaluator *ev, Capture *function, Value *closure, Values given);
// Ends the block where an outlined function has aborted.
void abort_after_call(Evaluator *ev);
// A routine or a source that a kernel was given.
Values call_bound(Evaluator *ev, Capture *bound, Values arguments);
Value *source_field(Evaluator *ev, Capture *source, const Value *key);
Value *source_length(Evaluator *ev, Capture *source);

// Each ends with a NULL name.
extern const Builtin base_library[], object_library[], text_library[], math_library[], device_library[],
    array_library[], attempt_library[];
// A field of lua/gpu/standard.lua, and a call of one.
Value *standard_value(Evaluator *ev, const char *name);
Values call_standard(Evaluator *ev, const char *name, Values arguments);
Handler written_in_lua;

// builtins.c

const Builtin *builtin_at(int index);
// Faults, as Lua's argument checks do, and returns NULL unless argument `index` is a number.
Value *number_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
// Faults and returns NULL unless there is an argument `index`.
Value *any_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
IrValue *integer_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index);
// False where the value is a result that was not returned.
IrValue *is_given(Evaluator *ev, Value *value);
const char *bad_argument(Evaluator *ev, const Builtin *builtin, int index, const char *why);

#include "compiler/front/strings/text.h"

#endif
