// The parts of CLBlast that we use. tools/check_clblast_api.c compares them with its header.
#ifndef LUAGPU_CLBLAST_API_H
#define LUAGPU_CLBLAST_API_H

#include <CL/cl.h>

typedef int ClblastResult; // 0 is success; it shares OpenCL's errors

// X(our name, CLBlast's name, value)
#define CLBLAST_CONSTANTS(X)                       \
  X(CLBLAST_ROW_MAJOR, CLBlastLayoutRowMajor, 101) \
  X(CLBLAST_NOT_TRANSPOSED, CLBlastTransposeNo, 111)

#define CLBLAST_DEFINE_CONSTANT(ours, theirs, value) ours = (value),
enum { CLBLAST_CONSTANTS(CLBLAST_DEFINE_CONSTANT) };

#define CLBLAST_GEMM_PARAMETERS(Real)                                                                 \
  unsigned, unsigned, unsigned, size_t, size_t, size_t, Real, cl_mem, size_t, size_t, cl_mem, size_t, \
      size_t, Real, cl_mem, size_t, size_t, cl_command_queue *, cl_event *

// X(name, parameters)
#define CLBLAST_FUNCTIONS(X)                      \
  X(CLBlastClearCache, void)                      \
  X(CLBlastSgemm, CLBLAST_GEMM_PARAMETERS(float)) \
  X(CLBlastDgemm, CLBLAST_GEMM_PARAMETERS(double))

#endif
