// Compiles only if src/runtime/opencl/clblast_api.h agrees with CLBlast's header.
#include "runtime/opencl/clblast_api.h"

#include <clblast_c.h>

#define CHECK_CONSTANT(ours, theirs, value) _Static_assert((int)(theirs) == (value), "value of " #theirs);
CLBLAST_CONSTANTS(CHECK_CONSTANT)

// The header declares CLBlastClearCache without a prototype, which is compatible with ours.
#define CHECK_FUNCTION(name, ...)                                                                   \
  _Static_assert(__builtin_types_compatible_p(__typeof__(&(name)), ClblastResult (*)(__VA_ARGS__)), \
                 "type of " #name);
CLBLAST_FUNCTIONS(CHECK_FUNCTION)
