// The IR as OpenCL C or CUDA C. The two differ only in their preludes and their pack types.
#ifndef LUAGPU_EMIT_H
#define LUAGPU_EMIT_H

#include "compiler/ir/ir.h"

typedef struct {
  const Target *target;
  bool with_lines, is_aliased;
} EmitOptions;

// Fills in the kernel's text, parameters and sites.
void emit_kernel(IrModule *module, const EmitOptions *options, Kernel *kernel);

// The rest is shared by the emitter's files.

typedef struct {
  bool is_reached, can_report;
  bool *uses; // by argument, through its callees too
  int64_t expanded_size;
} FunctionUse;

typedef struct {
  Job *job;
  IrModule *module;
  const EmitOptions *options;
  Text text;
  FunctionUse *uses; // by function
  LIST(Site) sites;
  bool packs[DTYPE_NONE][PACK_BYTES + 1]; // which pack types the text names
  Position position;                      // of the last #line
} Emitter;

#define EMIT(emitter, ...) text_print((emitter)->job, &(emitter)->text, __VA_ARGS__)

// expression.c

// An integer that fits 32 bits is declared as an int.
bool is_narrow(const IrValue *value);
const char *value_type(Emitter *emitter, const IrValue *value);
const char *scalar_type(IrType type);
const char *element_type(Dtype dtype);
const char *pack_type(Emitter *emitter, Dtype dtype, int lanes);
void emit_operand(Emitter *emitter, const IrValue *value);
// Of an instruction that has a spelling in ops.def.
void emit_expression(Emitter *emitter, const IrValue *value);

// function.c

void emit_body(Emitter *emitter, const IrFunction *function);

// prelude.c

// Puts before the text the helpers and pack types that it names.
Text add_prelude(Emitter *emitter);

#endif
