// What the files of the OpenCL back end share.
#ifndef LUAGPU_OPENCL_DRIVER_H
#define LUAGPU_OPENCL_DRIVER_H

#include "runtime/opencl/opencl_loader.h"

struct Connection {
  const OpenclDevice *device;
  cl_context context;
  Message *error;
};

struct Stream {
  Connection *connection;
  cl_command_queue queue;
  int queued;     // commands since the last wait
  cl_mem scratch; // NULL until its first timed event
  Event *watcher; // takes the event of the next command
};

struct Event {
  cl_event handle;
  cl_profiling_info moment;
};

// opencl.c

const char *opencl_error_name(cl_int code);
Status opencl_check(const Connection *connection, const char *function, cl_int code);
Status opencl_check_queued(Stream *stream, const char *function, cl_int code);
Status opencl_stream_wait(Stream *stream);
// Starts a command that is made of several, which a library is about to queue.
Status opencl_begin_several(Stream *stream);

// Queues a command that waits for no event, and gives a Status.
#define ENQUEUE(stream, function, ...)                                       \
  opencl_check_queued(stream, #function,                                     \
                      opencl.function((stream)->queue, __VA_ARGS__, 0, NULL, \
                                      (stream)->watcher ? &(stream)->watcher->handle : NULL))

// opencl_kernels.c, for the driver's table

Status opencl_kernel_build(Connection *connection, const char *text, size_t length, Kernel **kernel);
Status opencl_kernel_load(Connection *connection, const void *binary, size_t size, Kernel **kernel);
void *opencl_kernel_take_binary(Kernel *kernel, size_t *size);
void opencl_kernel_free(Connection *connection, Kernel *kernel);
Status opencl_module_compile(Connection *connection, const char *text, Compiled *compiled);
Status opencl_module_load(Connection *connection, const void *binary, size_t size, Kernel **module);
Status opencl_module_kernel(Connection *connection, Kernel *module, const char *symbol, Kernel **result,
                            EntryLimits *limits);
Status opencl_launch(Stream *stream, Kernel *kernel, const Geometry *geometry,
                     const KernelArgument *arguments, int count);

// opencl_interop.c

extern const InteropDriver opencl_interop;

#endif
