// The driver names a parameter's type as the source does. What a typedef or a struct stands for is found
// by building the source again with one more kernel, which measures it.
#include "runtime/opencl/opencl_hand_written.h"

#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 1024, MAX_OWN_TYPES = 256, LANE_CODES = 32 };
enum { TYPE_PIPE = 1 << 3 }; // from OpenCL 2.0

#define NAME(ours, opencl) #opencl,
static const char *const scalar_names[] = {SCALAR_TYPES(NAME)};
static const unsigned scalar_bytes[SCALAR_COUNT] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, 1};
static const unsigned lane_counts[] = {1, 2, 3, 4, 8, 16};

typedef struct {
  cl_ulong code, bytes, alignment; // the code is scalar * LANE_CODES + lanes
} Facts;

// The types that the program defines.
typedef struct {
  int count;
  char *expressions[MAX_OWN_TYPES];
  Facts facts[MAX_OWN_TYPES];
} OwnTypes;

// Some of them.
typedef struct {
  char *const *expressions;
  Facts *facts;
  int count;
} Batch;

static void name_type(ScalarType scalar, unsigned lanes, char name[16]) {
  snprintf(name, 16, lanes > 1 ? "%s%u" : "%s", scalar_names[scalar], lanes);
}

static bool find_builtin(const char *name, ParameterType *type) {
  size_t length = strcspn(name, " *");
  if (name[length + strspn(name + length, " *")] != '\0') {
    return false;
  }
  for (ScalarType scalar = 0; scalar < SCALAR_COUNT; scalar++) {
    for (size_t i = 0; i < sizeof lane_counts / sizeof *lane_counts; i++) {
      char builtin[16];
      name_type(scalar, lane_counts[i], builtin);
      if (strlen(builtin) == length && strncmp(builtin, name, length) == 0) {
        type->scalar = scalar;
        type->lanes = lane_counts[i];
        type->bytes = type->alignment = (uint64_t)scalar_bytes[scalar] * (type->lanes == 3 ? 4 : type->lanes);
        return true;
      }
    }
  }
  return false;
}

// Adds it, with no facts, if it is new. False without memory.
static bool find_own(OwnTypes *own, const char *name, ParameterType *type) {
  char expression[NAME_BYTES + 32];
  // The star follows any type, as in "float[4]*", unless a typedef hides it.
  int length = (int)strlen(name);
  bool has_star = length > 0 && name[length - 1] == '*';
  snprintf(expression, sizeof expression,
           has_star || type->space == SPACE_VALUE ? "__typeof__(%.*s)" : "__typeof__(*(%.*s)0)",
           length - has_star, name);
  int i = 0;
  while (i < own->count && strcmp(own->expressions[i], expression) != 0) {
    i++;
  }
  if (i == own->count && i < MAX_OWN_TYPES) {
    own->expressions[i] = string_copy(expression);
    if (!own->expressions[i]) {
      return false;
    }
    own->count++;
  }
  if (i < own->count && own->facts[i].code / LANE_CODES < SCALAR_COUNT) {
    const Facts *facts = &own->facts[i];
    type->scalar = (ScalarType)(facts->code / LANE_CODES);
    type->lanes = facts->code ? facts->code % LANE_CODES : 1;
    type->bytes = facts->bytes;
    type->alignment = facts->alignment;
  }
  return true;
}

static cl_int describe_parameter(cl_kernel kernel, cl_uint index, OwnTypes *own, FILE *signatures) {
  cl_kernel_arg_address_qualifier space;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
  char type_name[NAME_BYTES] = "", name[NAME_BYTES] = "";
#define ASK(what, answer) opencl.clGetKernelArgInfo(kernel, index, what, sizeof(answer), &(answer), NULL)
  cl_int code = ASK(CL_KERNEL_ARG_ADDRESS_QUALIFIER, space);
  code = code ? code : ASK(CL_KERNEL_ARG_ACCESS_QUALIFIER, access);
  code = code ? code : ASK(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers);
  code = code ? code : ASK(CL_KERNEL_ARG_TYPE_NAME, type_name);
  code = code ? code : ASK(CL_KERNEL_ARG_NAME, name);
  if (code != CL_SUCCESS) {
    return code;
  }
  ParameterType type = {space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? SPACE_VALUE
                        : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? SPACE_SHARED
                                                               : SPACE_GLOBAL,
                        (qualifiers & CL_KERNEL_ARG_TYPE_CONST) || space == CL_KERNEL_ARG_ADDRESS_CONSTANT,
                        .lanes = 1};
  bool is_builtin = find_builtin(type_name, &type);
  bool is_image = !is_builtin && access != CL_KERNEL_ARG_ACCESS_NONE && !strchr(type_name, '*');
  if (is_image || (qualifiers & TYPE_PIPE) || strcmp(type_name, "sampler_t") == 0) {
    type.space = SPACE_UNSUPPORTED;
  } else if (!is_builtin && !find_own(own, type_name, &type)) {
    return CL_OUT_OF_HOST_MEMORY;
  }
  if (signatures) {
    write_parameter(signatures, &type, name);
  }
  return CL_SUCCESS;
}

// With no `signatures` it only collects the program's own types.
static cl_int describe_kernel(cl_kernel kernel, OwnTypes *own, FILE *signatures) {
  char name[NAME_BYTES] = "";
  cl_uint count = 0;
  cl_int code = opencl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  code = code ? code : opencl.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
  if (signatures) {
    write_kernel(signatures, name, name);
  }
  for (cl_uint i = 0; i < count && code == CL_SUCCESS; i++) {
    code = describe_parameter(kernel, i, own, signatures);
  }
  return code;
}

static void write_code_macro(FILE *probe, ScalarType scalar) {
  const char *extension = scalar == SCALAR_f16 ? "cl_khr_fp16" : scalar == SCALAR_f64 ? "cl_khr_fp64" : NULL;
  if (extension) {
    fprintf(probe,
            "#ifndef %s\n#define luagpu_code%u(luagpu_type) 0\n#else\n#pragma OPENCL EXTENSION %s : enable\n",
            extension, scalar, extension);
  }
  fprintf(probe, "#define luagpu_code%u(luagpu_type) 0", scalar);
  for (size_t i = 0; i < (scalar == SCALAR_boolean ? 1 : sizeof lane_counts / sizeof *lane_counts); i++) {
    char name[16];
    name_type(scalar, lane_counts[i], name);
    fprintf(probe, " + __builtin_types_compatible_p(luagpu_type, %s) * %u", name,
            scalar * LANE_CODES + lane_counts[i]);
  }
  fputs(extension ? "\n#endif\n" : "\n", probe);
}

static void write_probe(FILE *probe, const char *text, Batch batch) {
  fprintf(probe, "%s\n\n", text);
  for (ScalarType scalar = SCALAR_i8; scalar < SCALAR_COUNT; scalar++) {
    write_code_macro(probe, scalar);
  }
  fputs("__kernel void luagpu_probe(__global unsigned long *luagpu_facts) {\n", probe);
  for (int i = 0; i < batch.count; i++) {
    const char *type = batch.expressions[i];
    fputs("*luagpu_facts++ = 0", probe);
    for (ScalarType scalar = SCALAR_i8; scalar < SCALAR_COUNT; scalar++) {
      fprintf(probe, " + luagpu_code%u(%s)", scalar, type);
    }
    fprintf(probe, ";\n*luagpu_facts++ = sizeof(%s);\n*luagpu_facts++ = __alignof__(%s);\n", type, type);
  }
  fputs("}\n", probe);
}

static cl_int run_probe(cl_context context, const OpenclDevice *device, cl_kernel kernel, Batch batch) {
  const size_t one = 1, bytes = (size_t)batch.count * sizeof(Facts);
  cl_int code;
  cl_command_queue queue = opencl.clCreateCommandQueue(context, device->id, 0, &code);
  if (code != CL_SUCCESS) {
    return code;
  }
  cl_mem facts = opencl.clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, &code);
  code = code ? code : opencl.clSetKernelArg(kernel, 0, sizeof(cl_mem), &facts);
  code = code ? code : opencl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
  code =
      code ? code : opencl.clEnqueueReadBuffer(queue, facts, CL_TRUE, 0, bytes, batch.facts, 0, NULL, NULL);
  opencl.clFinish(queue);
  if (facts) {
    opencl.clReleaseMemObject(facts);
  }
  opencl.clReleaseCommandQueue(queue);
  return code;
}

// A type that cannot be measured, such as an incomplete one, is found by halves, and stays bytes of unknown
// size. Any other failure is reported, since what is found goes in the cache.
static cl_int measure(cl_context context, const OpenclDevice *device, const char *text, Batch batch) {
  char *source = NULL;
  size_t length = 0;
  FILE *probe = string_open_stream(&source, &length);
  if (!probe) {
    return CL_OUT_OF_HOST_MEMORY;
  }
  write_probe(probe, text, batch);
  cl_int code = CL_OUT_OF_HOST_MEMORY;
  cl_program program =
      fclose(probe) == 0
          ? opencl.clCreateProgramWithSource(context, 1, (const char *[]){source}, &length, &code)
          : NULL;
  free(source);
  if (!program) {
    return code;
  }
  system_save_signal_handlers();
  code = opencl.clBuildProgram(program, 1, &device->id, device->build_options, NULL, NULL);
  bool is_refused = code != CL_SUCCESS && code != CL_OUT_OF_HOST_MEMORY && code != CL_OUT_OF_RESOURCES;
  cl_kernel kernel = code == CL_SUCCESS ? opencl.clCreateKernel(program, "luagpu_probe", &code) : NULL;
  if (kernel) {
    code = run_probe(context, device, kernel, batch);
    opencl.clReleaseKernel(kernel);
  }
  system_restore_signal_handlers();
  opencl.clReleaseProgram(program);
  int half = batch.count / 2;
  if (!is_refused || half == 0) {
    return is_refused ? CL_SUCCESS : code;
  }
  code = measure(context, device, text, (Batch){batch.expressions, batch.facts, half});
  return code ? code
              : measure(context, device, text,
                        (Batch){batch.expressions + half, batch.facts + half, batch.count - half});
}

cl_int opencl_write_signatures(cl_context context, const OpenclDevice *device, cl_program program,
                               const char *text, FILE *signatures) {
  cl_uint count = 0;
  cl_int code = opencl.clCreateKernelsInProgram(program, 0, NULL, &count);
  if (code != CL_SUCCESS || count == 0) {
    return code;
  }
  cl_kernel *kernels = calloc(count, sizeof(cl_kernel));
  code = kernels ? opencl.clCreateKernelsInProgram(program, count, kernels, NULL) : CL_OUT_OF_HOST_MEMORY;
  count = code == CL_SUCCESS ? count : 0;
  OwnTypes own = {0};
  for (cl_uint i = 0; i < count && code == CL_SUCCESS; i++) {
    code = describe_kernel(kernels[i], &own, NULL);
  }
  if (code == CL_SUCCESS && own.count > 0) {
    code = measure(context, device, text, (Batch){own.expressions, own.facts, own.count});
  }
  for (cl_uint i = 0; i < count; i++) {
    code = code ? code : describe_kernel(kernels[i], &own, signatures);
    opencl.clReleaseKernel(kernels[i]);
  }
  for (int i = 0; i < own.count; i++) {
    free(own.expressions[i]);
  }
  free(kernels);
  return code;
}
