// The IR as OpenCL C or CUDA C. The two differ only in their preludes and their pack types.
#ifndef LUAGPU_EMIT_H
#define LUAGPU_EMIT_H

#include "compiler/passes/lockstep.h"

typedef struct {
  const Target *target;
  bool with_lines, is_aliased;
  const uint16_t *threads; // of a group, if they are fixed; else NULL
  bool is_bounded;         // told that size, ptxas trades loads in flight for occupancy
  bool takes_turns;
  bool is_explicit; // a kernel that was written as one, and not a schedule of elements
} EmitOptions;

// Fills in the kernel's text, parameters and sites.
void emit_kernel(IrModule *module, const EmitOptions *options, Kernel *kernel);

bool can_emit_lockstep(const Lockstep *lockstep);
// Whether it is likely to beat the plain loop.
bool lockstep_pays(const Lockstep *lockstep);

// The rest is shared by the emitter's files.

enum { MAX_NOTE_CELLS = 1024 };

typedef struct {
  bool is_reached, can_report, uses_journal, uses_notes, uses_thread;
  bool *uses; // by argument, through its callees too
  int64_t expanded_size;
} FunctionUse;

typedef struct {
  Job *job;
  IrModule *module;
  const EmitOptions *options;
  Text text;
  FunctionUse *uses;  // by function
  const char **names; // by value, once it has been named
  LIST(Site) sites;
  // The most cells that a fault puts in the journal, less its notes; the cells of all the notes that it
  // writes.
  int fault_cells, noted_cells;
  bool prints, faults_cite_notes, notes_cite_notes;
  bool has_barriers, has_votes, has_fences;
  int resident_groups;
  int64_t group_bytes;                    // that threads keep while they wait for their turns
  Text atomics;                           // their functions
  bool packs[DTYPE_NONE][PACK_BYTES + 1]; // which pack types the text names
  Position position;                      // of the last #line
  // Of the function in lockstep, if there is one; and by value, which are used after their ragged loops.
  const Lockstep *lockstep;
  const bool *is_kept;
} Emitter;

#define EMIT(emitter, ...) text_print((emitter)->job, &(emitter)->text, __VA_ARGS__)

// expression.c

// An integer that fits 32 bits is declared as an int.
bool is_narrow(const IrValue *value);
const char *value_type(Emitter *emitter, const IrValue *value);
const char *scalar_type(IrType type);
const char *element_type(Dtype dtype);
// With a space after it, unless it is empty.
const char *memory_space(const Emitter *emitter, const Argument *memory);
const char *pack_type(Emitter *emitter, Dtype dtype, int lanes);
// For the text that is written most often, since EMIT's formats would take a sixth of a translation.
void emit_text(Emitter *emitter, const char *text);
void emit_variable(Emitter *emitter, const IrValue *value);
void emit_operand(Emitter *emitter, const IrValue *value);
typedef void OperandEmitter(Emitter *emitter, const IrValue *user, int index);
// Fills in a spelling as those of ops.def. With NULL, operands are written by emit_operand.
void emit_spelling(Emitter *emitter, const IrValue *value, const char *spelling, OperandEmitter *emit_other);
// Of an instruction that has a spelling in ops.def.
void emit_expression(Emitter *emitter, const IrValue *value);

// atomic.c

void emit_atomic(Emitter *emitter, const IrValue *value);

// function.c

void emit_instruction(Emitter *emitter, const IrValue *value);
void emit_body(Emitter *emitter, const IrFunction *function);

// lanes.c

// The vector that holds the value, and the mask that chooses between two such.
const char *lanes_type(const IrValue *value);
const char *mask_type(const IrValue *value);
// The value as a block sees it, in a vector of that type.
void emit_lanes(Emitter *emitter, const IrValue *value, const IrBlock *user, const char *type);
// Whether the instruction works on whole vectors, and not on each lane in turn.
bool has_vector_form(const IrValue *value);
// Whether the instruction is cheap, and safe even if no lane wants it.
bool is_harmless(const Emitter *emitter, const IrValue *value);
void emit_lanes_instruction(Emitter *emitter, const IrValue *value);

// lockstep.c

void emit_lockstep_body(Emitter *emitter, const IrFunction *function);

// message.c

// Adds to `use` what an instruction with a site needs.
void use_site(FunctionUse *use, const IrValue *value);
void emit_site(Emitter *emitter, const IrValue *value);
// These are known once all functions are emitted.
int note_capacity(const Emitter *emitter);
int journal_fault_cells(const Emitter *emitter);

// turns.c

// Starts a block at each barrier, and marks the values that must outlive a turn.
void plan_turns(Emitter *emitter);
// A variable; or, if `count` is not 0, an array. Each element has `size` bytes.
void declare_for_each_thread(Emitter *emitter, const char *type, const char *name, int64_t count, int size);
// What comes before the main function's blocks, in place of a barrier or a vote, and after the blocks.
void emit_first_turn(Emitter *emitter, const IrFunction *main);
void emit_end_of_turn(Emitter *emitter, const IrValue *meeting);
void emit_next_turn(Emitter *emitter);
void emit_place_in_turn(Emitter *emitter, int axis);

// prelude.c

// Puts before the text the helpers and pack types that it names.
Text add_prelude(Emitter *emitter);

#endif
