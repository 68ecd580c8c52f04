#include "runtime/programs/signatures.h"

#include <inttypes.h>

void write_kernel(FILE *signatures, const char *name, const char *symbol) {
  fprintf(signatures, "kernel %s %s\n", name, symbol);
}

void write_parameter(FILE *signatures, const ParameterType *type, const char *name) {
#define NAME(ours, opencl) #ours,
  static const char *const scalars[] = {SCALAR_TYPES(NAME)};
  static const char *const spaces[] = {"value", "global", "shared", "unsupported"};
  fprintf(signatures, "parameter %s %d %s %u %" PRIu64 " %" PRIu64 " %s\n", spaces[type->space],
          type->is_const, scalars[type->scalar], type->lanes, type->bytes, type->alignment, name);
}

void write_skipped(FILE *signatures, const char *name, const char *reason) {
  fprintf(signatures, "skipped %s %s\n", name, reason);
}

Status close_text(FILE *stream, Status status, Message *error) {
  bool is_whole = stream && !ferror(stream);
  is_whole &= stream && fclose(stream) == 0;
  return is_whole ? status : fail_for_host_memory(error);
}
