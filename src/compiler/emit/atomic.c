// A function for each atomic operation, type and memory that a kernel uses. What a device has no instruction
// for is a loop round its compare-and-swap: see prelude/atomics.inc.
#include "compiler/emit/emit.h"

#include <string.h>

static const struct {
  const char *name, *cuda, *opencl;
  const char *result; // on floats, of `old`, `expected` and `value`
} kinds[ATOMIC_KINDS] = {
    [ATOMIC_ADD] = {"add", "atomicAdd", "add", "old + value"},
    [ATOMIC_MIN] = {"min", "atomicMin", "min", "value < old ? value : old"},
    [ATOMIC_MAX] = {"max", "atomicMax", "max", "old < value ? value : old"},
    [ATOMIC_AND] = {"and", "atomicAnd", "and"},
    [ATOMIC_OR] = {"or", "atomicOr", "or"},
    [ATOMIC_XOR] = {"xor", "atomicXor", "xor"},
    [ATOMIC_EXCHANGE] = {"exchange", "atomicExch", "xchg", "value"},
    [ATOMIC_CAS] = {"cas", "atomicCAS", "cmpxchg", "old == expected ? value : old"},
    [ATOMIC_LOAD] = {"load", NULL, "or", "old"}, // its value is 0
    [ATOMIC_STORE] = {"store", NULL, "xchg", "value"},
};

typedef struct {
  AtomicKind kind;
  Dtype dtype;
  const char *space; // "" for a thread's own memory
} Atomic;

static bool is_cuda(const Emitter *emitter) {
  return emitter->options->target->dialect == DIALECT_CUDA;
}

// The device's own function, on integers of that size.
static const char *instruction(Emitter *emitter, AtomicKind kind, Dtype dtype) {
  return is_cuda(emitter) ? kinds[kind].cuda
                          : job_format(emitter->job, "%s_%s", dtype_info[dtype].size == 8 ? "atom" : "atomic",
                                       kinds[kind].opencl);
}

static const char *integer_body(Emitter *emitter, Atomic atomic) {
  bool compares = atomic.kind == ATOMIC_MIN || atomic.kind == ATOMIC_MAX;
  const char *word = atomic.dtype == DTYPE_I64 && !compares ? "u64" : element_type(atomic.dtype);
  const char *expected = atomic.kind == ATOMIC_CAS ? job_format(emitter->job, "(%s)expected, ", word) : "";
  return job_format(emitter->job, "return %s((%s%s *)place, %s(%s)value);",
                    instruction(emitter, atomic.kind, atomic.dtype), atomic.space, word, expected, word);
}

static const char *float_body(Emitter *emitter, Atomic atomic) {
  const char *name = dtype_info[atomic.dtype].name, *word = atomic.dtype == DTYPE_F64 ? "u64" : "u32";
  bool has_adder = is_cuda(emitter) || (emitter->options->target->warp_size > 1 && *atomic.space == 'G');
  const char *quick =
      atomic.kind == ATOMIC_ADD && has_adder ? job_format(emitter->job, "ADD_AT_ONCE_%s ", name) : "";
  return job_format(emitter->job, "%sSWAP_UNTIL_STILL(%s, %s, %s, %s, bits_of_%s, %s_of_bits, %s)", quick,
                    instruction(emitter, ATOMIC_CAS, atomic.dtype), atomic.space, word,
                    element_type(atomic.dtype), name, name, kinds[atomic.kind].result);
}

// On NVIDIA's devices a volatile access is a relaxed atomic one.
static const char *volatile_body(Emitter *emitter, Atomic atomic) {
  return job_format(emitter->job, "return *(volatile %s%s *)place%s;", atomic.space,
                    element_type(atomic.dtype), atomic.kind == ATOMIC_STORE ? " = value, value" : "");
}

static const char *private_body(Emitter *emitter, Atomic atomic) {
  static const char *const results[ATOMIC_KINDS] = {[ATOMIC_ADD] = "(u64)old + (u64)value",
                                                    [ATOMIC_AND] = "old & value",
                                                    [ATOMIC_OR] = "old | value",
                                                    [ATOMIC_XOR] = "old ^ value"};
  const char *result = dtype_is_float(atomic.dtype) ? NULL : results[atomic.kind];
  return job_format(emitter->job, "%s old = *place; *place = %s; return old;", element_type(atomic.dtype),
                    result ? result : kinds[atomic.kind].result);
}

static const char *define(Emitter *emitter, Atomic atomic) {
  Job *job = emitter->job;
  const char *type = element_type(atomic.dtype);
  const char *name = job_format(job, "%s_%s_%s", kinds[atomic.kind].name, dtype_info[atomic.dtype].name,
                                !*atomic.space         ? "own"
                                : *atomic.space == 'G' ? "global"
                                                       : "shared");
  if (!emitter->atomics.bytes || !strstr(emitter->atomics.bytes, job_format(job, " %s(", name))) {
    bool is_volatile = atomic.kind >= ATOMIC_LOAD && emitter->options->target->warp_size > 1;
    const char *body = (!*atomic.space                 ? private_body
                        : is_volatile                  ? volatile_body
                        : dtype_is_float(atomic.dtype) ? float_body
                                                       : integer_body)(emitter, atomic);
    text_print(job, &emitter->atomics, "IN_LINE %s %s(%s%s *place, %s%s value) { %s }\n", type, name,
               atomic.space, type, atomic.kind == ATOMIC_CAS ? job_format(job, "%s expected, ", type) : "",
               type, body);
  }
  return name;
}

void emit_atomic(Emitter *emitter, const IrValue *value) {
  const IrValue *memory = value->operands[0];
  const char *space = memory_space(emitter, &emitter->module->arguments.items[memory->index]);
  EMIT(emitter, "%s(", define(emitter, (Atomic){(AtomicKind)value->index, memory->dtype, space}));
  for (int i = 0; i < value->operand_count; i++) {
    emit_text(emitter, i == 0 ? "" : i == 1 ? " + " : ", ");
    if (i > 1) {
      EMIT(emitter, "(%s)", element_type(memory->dtype));
    }
    emit_operand(emitter, value->operands[i]);
  }
  emit_text(emitter, ")");
}
