// The OpenCL back end: kernels, and their launches.
#include "runtime/opencl/opencl_driver.h"
#include "runtime/opencl/opencl_hand_written.h"
#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

enum {
  // PoCL compiles a kernel again for grids of this width or more.
  WIDE_GRID = 65535,
};

struct Kernel {
  cl_program program;        // NULL for a kernel of a module
  cl_device_id device;       // that it was built for
  cl_kernel handle;          // NULL for a module
  size_t last_threads[2][3]; // of its last launch on a narrow grid, and on a wide one
};

static Status fail_build(const Connection *connection, cl_program program, cl_int code) {
  cl_device_id device = connection->device->id;
  size_t size = 0;
  opencl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = calloc(size + 1, 1);
  if (!log) {
    return fail_for_host_memory(connection->error);
  }
  opencl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  message_set(connection->error, "the OpenCL build failed (%s):\n%s", opencl_error_name(code), log);
  free(log);
  return STATUS_FAILED;
}

static Status build_program(const Connection *connection, cl_program program, const char *options) {
  system_save_signal_handlers();
  cl_int code = opencl.clBuildProgram(program, 1, &connection->device->id, options, NULL, NULL);
  system_restore_signal_handlers();
  return code == CL_SUCCESS ? STATUS_OK : fail_build(connection, program, code);
}

static Status find_kernel(const Connection *connection, cl_program program, const char *name,
                          cl_kernel *handle) {
  cl_int code;
  *handle = opencl.clCreateKernel(program, name, &code);
  return opencl_check(connection, "clCreateKernel", code);
}

// Takes over `program`. With no name it makes a module.
static Status kernel_new(const Connection *connection, cl_program program, const char *name,
                         Kernel **result) {
  Kernel *kernel = calloc(1, sizeof *kernel);
  Status status = kernel ? build_program(connection, program, connection->device->build_options)
                         : fail_for_host_memory(connection->error);
  status = status == STATUS_OK && name ? find_kernel(connection, program, name, &kernel->handle) : status;
  if (status != STATUS_OK) {
    opencl.clReleaseProgram(program);
    free(kernel);
    return status;
  }
  kernel->program = program;
  kernel->device = connection->device->id;
  *result = kernel;
  return STATUS_OK;
}

Status opencl_kernel_build(Connection *connection, const char *text, size_t length, Kernel **kernel) {
  cl_int code;
  cl_program program = opencl.clCreateProgramWithSource(connection->context, 1, &text, &length, &code);
  return code == CL_SUCCESS ? kernel_new(connection, program, KERNEL_NAME, kernel)
                            : opencl_check(connection, "clCreateProgramWithSource", code);
}

static Status load_binary(Connection *connection, const void *binary, size_t size, const char *name,
                          Kernel **kernel) {
  const unsigned char *bytes = binary;
  cl_int code;
  cl_program program = opencl.clCreateProgramWithBinary(connection->context, 1, &connection->device->id,
                                                        &size, &bytes, NULL, &code);
  return code == CL_SUCCESS ? kernel_new(connection, program, name, kernel)
                            : opencl_check(connection, "clCreateProgramWithBinary", code);
}

Status opencl_kernel_load(Connection *connection, const void *binary, size_t size, Kernel **kernel) {
  return load_binary(connection, binary, size, KERNEL_NAME, kernel);
}

// A program has a binary for each device of its context, and the host's context may have several.
static void *read_binary(cl_program program, cl_device_id device, size_t *size) {
  cl_device_id devices[MAX_DEVICES] = {0};
  size_t sizes[MAX_DEVICES] = {0};
  void *binaries[MAX_DEVICES] = {0};
  if (opencl.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL) != CL_SUCCESS ||
      opencl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL) != CL_SUCCESS) {
    return NULL;
  }
  // PoCL lists the binaries of only the devices that it was built for. All are fetched, as not every driver
  // skips a NULL.
  int own = 0;
  bool has_room = true;
  for (int i = 0; i < MAX_DEVICES && devices[i]; i++) {
    own = devices[i] == device && sizes[i] > 0 ? i : own;
    binaries[i] = malloc(sizes[i] + 1);
    has_room &= binaries[i] != NULL;
  }
  void *binary = NULL;
  if (has_room && sizes[own] > 0 &&
      opencl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL) == CL_SUCCESS) {
    binary = binaries[own];
    binaries[own] = NULL;
    *size = sizes[own];
  }
  for (int i = 0; i < MAX_DEVICES; i++) {
    free(binaries[i]);
  }
  return binary;
}

void *opencl_kernel_take_binary(Kernel *kernel, size_t *size) {
  system_save_signal_handlers(); // PoCL compiles here too
  void *binary = read_binary(kernel->program, kernel->device, size);
  system_restore_signal_handlers();
  return binary;
}

void opencl_kernel_free(Connection *connection, Kernel *kernel) {
  (void)connection;
  if (kernel->handle) {
    opencl.clReleaseKernel(kernel->handle);
  }
  if (kernel->program) {
    opencl.clReleaseProgram(kernel->program);
  }
  free(kernel);
}

Status opencl_module_compile(Connection *connection, const char *text, Compiled *compiled) {
  cl_int code;
  cl_program program = opencl.clCreateProgramWithSource(connection->context, 1, &text, NULL, &code);
  if (code != CL_SUCCESS) {
    return opencl_check(connection, "clCreateProgramWithSource", code);
  }
  char options[256];
  snprintf(options, sizeof options, "%s -cl-kernel-arg-info", connection->device->build_options);
  Status status = build_program(connection, program, options);
  if (status != STATUS_OK && strstr(message_text(connection->error), "Parsing error near '}'")) {
    message_set(connection->error,
                "%s\nNVIDIA's OpenCL cannot describe a kernel that has no parameters: give it one",
                message_text(connection->error));
  }
  if (status == STATUS_OK) {
    FILE *signatures = string_open_stream(&compiled->signatures, &compiled->length);
    code = signatures
               ? opencl_write_signatures(connection->context, connection->device, program, text, signatures)
               : code;
    status = close_text(signatures, opencl_check(connection, "reading the kernels' parameters", code),
                        connection->error);
  }
  if (status == STATUS_OK && compiled->length > 0 &&
      !(compiled->binary =
            opencl_kernel_take_binary(&(Kernel){program, connection->device->id}, &compiled->size))) {
    status = FAIL(connection->error, STATUS_FAILED,
                  "fetching the program's binary failed, in the driver or for lack of memory");
  }
  opencl.clReleaseProgram(program);
  return status;
}

Status opencl_module_load(Connection *connection, const void *binary, size_t size, Kernel **module) {
  return load_binary(connection, binary, size, NULL, module);
}

Status opencl_module_kernel(Connection *connection, Kernel *module, const char *symbol, Kernel **result,
                            EntryLimits *limits) {
  Kernel *kernel = calloc(1, sizeof *kernel);
  Status status = kernel ? find_kernel(connection, module->program, symbol, &kernel->handle)
                         : fail_for_host_memory(connection->error);
  if (status != STATUS_OK) {
    free(kernel);
    return status;
  }
  status = opencl_check(connection, "reading a kernel's limits",
                        opencl_entry_limits(connection->device, kernel->handle, limits));
  if (status != STATUS_OK) {
    opencl_kernel_free(connection, kernel);
    return status;
  }
  *result = kernel;
  return STATUS_OK;
}

static cl_int set_arguments(cl_kernel kernel, const KernelArgument *arguments, int count) {
  cl_int code = CL_SUCCESS;
  cl_uint position = 0;
  for (int i = 0; i < count && code == CL_SUCCESS; i++) {
    const KernelArgument *argument = &arguments[i];
    if (argument->size == 0) {
      code = opencl.clSetKernelArg(kernel, position++, sizeof(cl_mem), &argument->memory.object);
    }
    if (code == CL_SUCCESS) {
      code = opencl.clSetKernelArg(kernel, position++, argument->size ? argument->size : sizeof(cl_ulong),
                                   &argument->bits);
    }
  }
  return code;
}

Status opencl_launch(Stream *stream, Kernel *kernel, const Geometry *geometry,
                     const KernelArgument *arguments, int count) {
  Connection *connection = stream->connection;
  size_t threads[3];
  size_t grid[3];
  bool wide = false;
  for (int axis = 0; axis < 3; axis++) {
    threads[axis] = geometry->threads[axis];
    if (__builtin_mul_overflow(geometry->groups[axis], threads[axis], &grid[axis])) {
      return FAIL(connection->error, STATUS_FAILED, "a launch has too many threads");
    }
    wide = wide || grid[axis] >= WIDE_GRID;
  }
  Windows windows;
  windows.count = 0;
  Status status =
      opencl_check(connection, "clSetKernelArg",
                   kernel->program ? set_arguments(kernel->handle, arguments, count)
                                   : opencl_set_entry_arguments(kernel->handle, arguments, count, &windows));
  if (status == STATUS_OK) {
    status = ENQUEUE(stream, clEnqueueNDRangeKernel, kernel->handle, 3, NULL, grid, threads);
  }
  while (windows.count > 0) {
    opencl.clReleaseMemObject(windows.items[--windows.count]);
  }
  if (status != STATUS_OK) {
    return status;
  }
  // PoCL compiles for each new shape of launch on its own threads, and a process that exits meanwhile
  // crashes. Waiting here also puts that code in the binary.
  if (!connection->device->is_gpu && memcmp(kernel->last_threads[wide], threads, sizeof threads) != 0) {
    memcpy(kernel->last_threads[wide], threads, sizeof threads);
    return opencl_stream_wait(stream);
  }
  return opencl_check(connection, "clFlush", opencl.clFlush(stream->queue));
}
