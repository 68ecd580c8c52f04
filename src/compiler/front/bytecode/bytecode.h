// A Lua 5.4 function, as read from lua_dump's output.
#ifndef LUAGPU_BYTECODE_H
#define LUAGPU_BYTECODE_H

#include "compiler/compiler.h"

// clang-format off
typedef enum {
  OP_MOVE, OP_LOADI, OP_LOADF, OP_LOADK, OP_LOADKX, OP_LOADFALSE, OP_LFALSESKIP, OP_LOADTRUE, OP_LOADNIL,
  OP_GETUPVAL, OP_SETUPVAL, OP_GETTABUP, OP_GETTABLE, OP_GETI, OP_GETFIELD,
  OP_SETTABUP, OP_SETTABLE, OP_SETI, OP_SETFIELD, OP_NEWTABLE, OP_SELF,
  OP_ADDI, OP_ADDK, OP_SUBK, OP_MULK, OP_MODK, OP_POWK, OP_DIVK, OP_IDIVK, OP_BANDK, OP_BORK, OP_BXORK,
  OP_SHRI, OP_SHLI,
  OP_ADD, OP_SUB, OP_MUL, OP_MOD, OP_POW, OP_DIV, OP_IDIV, OP_BAND, OP_BOR, OP_BXOR, OP_SHL, OP_SHR,
  OP_MMBIN, OP_MMBINI, OP_MMBINK, OP_UNM, OP_BNOT, OP_NOT, OP_LEN, OP_CONCAT, OP_CLOSE, OP_TBC, OP_JMP,
  OP_EQ, OP_LT, OP_LE, OP_EQK, OP_EQI, OP_LTI, OP_LEI, OP_GTI, OP_GEI, OP_TEST, OP_TESTSET,
  OP_CALL, OP_TAILCALL, OP_RETURN, OP_RETURN0, OP_RETURN1, OP_FORLOOP, OP_FORPREP,
  OP_TFORPREP, OP_TFORCALL, OP_TFORLOOP, OP_SETLIST, OP_CLOSURE, OP_VARARG, OP_VARARGPREP, OP_EXTRAARG
} Opcode;
// clang-format on

typedef struct {
  Opcode op;
  int a, b, c;
  bool k;
  int wide;   // Bx, or Ax of EXTRAARG
  int target; // of a jump, a loop instruction, or a test that skips
  int line;   // 0 if stripped
} Instruction;

enum { SIGNED_BIAS = 127, SIGNED_WIDE_BIAS = 65535, MAX_REGISTERS = 256 };

typedef struct {
  SeenKind kind; // nil, boolean, integer, float or string
  Scalar number;
  const char *text; // ends with a NUL
  size_t length;
} Constant;

typedef struct {
  const char *name;
  int start, end;
} Local;

typedef struct {
  uint64_t words[MAX_REGISTERS / 64];
} RegisterSet;

// A basic block. A loop is the run of blocks from its head to `loop_last`; loops nest.
typedef struct {
  int first, last; // instructions
  int loop_last;   // -1 unless it heads a loop
  RegisterSet live, assigned_in_loop;
} CodeBlock;

typedef struct {
  bool is_register; // of the enclosing function; else one of its upvalues
  int index;
} UpvalueSource;

typedef struct Proto {
  uint64_t identity;  // the same in each pass over a function
  const char *source; // NULL if it has no lines, or is the module's own
  bool is_library, is_vararg;
  int first_line, parameter_count, register_count;
  int code_count, constant_count, local_count, upvalue_name_count;
  Instruction *code;
  Constant *constants;
  Local *locals;
  const char **upvalue_names;
  int upvalue_count, nested_count;
  UpvalueSource *upvalues;
  struct Proto **nested;
  RegisterSet captured;     // by the nested functions
  struct Capture *function; // stands for all closures of a nested function
  // Set by analyse_code.
  CodeBlock *blocks;
  int block_count;
  int *block_at; // by instruction
} Proto;

static inline bool register_set_has(const RegisterSet *set, int index) {
  return set->words[index / 64] >> (index % 64) & 1;
}

// bytecode.c

Proto *read_bytecode(Job *job, Dump dump, uint64_t identity);

// code_flow.c

void analyse_code(Job *job, Proto *proto);
RegisterSet registers_written(const Instruction *instruction);
// Whether no jump or return leaves the instructions between the two.
bool always_reaches(const Proto *proto, int from, int to);
// The call for which the register holds the function at `pc`; -1 if it holds a variable or anything else.
int call_awaited(const Proto *proto, int pc, int index);

// names.c

// Where an operand came from: a register, an upvalue, or nowhere that has a name.
typedef int Origin;
enum { NO_ORIGIN = -1 };

static inline Origin upvalue_origin(int index) {
  return -2 - index;
}

// NULL if stripped.
const char *upvalue_name(const Proto *proto, int index);
// " (local 'x')" or "", as Lua's messages put it.
const char *describe_origin(Job *job, const Proto *proto, int pc, Origin origin);

#endif
