// What the files of the CUDA back end share.
#ifndef LUAGPU_CUDA_DRIVER_H
#define LUAGPU_CUDA_DRIVER_H

#include "runtime/cuda/cuda_api.h"
#include "runtime/cuda/relay.h"
#include "runtime/driver.h"

#define CUDA_DECLARE(name, suffix, ...) CudaResult (*name)(__VA_ARGS__);
typedef struct {
  CUDA_FUNCTIONS(CUDA_DECLARE)
  CUDA_OLDER_FUNCTIONS(CUDA_DECLARE)
} CudaApi;

typedef struct {
  CudaDevice handle;
  int capability;
} CudaGpu;

struct Connection {
  CudaContext context;
  bool is_hosts;
  CudaDevice device;
  int capability;
  char last_hand_written[128]; // the symbol of the last such kernel to be launched
  bool pushed;                 // over another context, for the length of one call
  Message *error;
  Relay *relay; // NULL until the first burst, or for good if there can be none
  bool has_sought_relay;
  CudaResult relay_failure; // of the launch at which the relay has stalled
  bool has_lost_launches;   // lasts, since results that were promised are missing
  int burst_length;
  double last_launch;
};

struct Stream {
  Connection *connection;
  CudaStream handle;
  bool is_hosts;
};

// cuda_loader.c

// Both are filled by cuda_load, and never change afterwards.
extern CudaApi cuda;
extern CudaGpu cuda_gpus[MAX_DEVICES];

const Inventory *cuda_load(void);
// The newest toolkit that the driver supports: 13 for CUDA 13.x.
int cuda_driver_major(void);
const char *cuda_error_text(CudaResult (*get)(CudaResult, const char **), CudaResult result);
// What to do about it, after a semicolon; or "".
const char *cuda_error_advice(CudaResult result);

// cuda.c

Status cuda_connect_in(int number, void *context, Message *error, Connection **connection);
// Whether the relay has made all its launches. If not, cuda_fail_late says why.
bool cuda_catch_up(Connection *connection);
Status cuda_fail_late(Connection *connection);
void cuda_prepare_release(Connection *connection);
bool cuda_enter(Connection *connection);
Status cuda_leave(Connection *connection, const char *function, CudaResult result);

// Makes a call in the connection's context, after the launches that the relay still has.
#define IN_TURN(connection, name, call)                                                       \
  (cuda_catch_up(connection)                                                                  \
       ? cuda_leave(connection, name, cuda_enter(connection) ? (call) : CUDA_INVALID_CONTEXT) \
       : cuda_fail_late(connection))

// Gives something back to the driver, whatever has failed.
#define RELEASE(connection, function, handle)                \
  (cuda_prepare_release(connection), cuda_enter(connection), \
   cuda_leave(connection, #function, cuda.function(handle)))

// Calls the driver, which ends a burst, and gives a Status.
#define CALL(connection, function, ...) \
  ((connection)->burst_length = 0, IN_TURN(connection, #function, cuda.function(__VA_ARGS__)))

// Evaluates `call`, of a vendor's library, in the same way. The Status says only whether it could be made.
#define CALL_LIBRARY(connection, name, call) \
  ((connection)->burst_length = 0, IN_TURN(connection, name, ((void)(call), 0U)))

// A place on the device, as such libraries take it.
static inline void *cuda_pointer(Location location) {
  return (void *)(uintptr_t)(location.memory.address + location.offset); // NOLINT(performance-no-int-to-ptr)
}

// cuda_kernels.c, for the driver's table

Status cuda_kernel_build(Connection *connection, const char *text, size_t length, Kernel **kernel);
Status cuda_kernel_load(Connection *connection, const void *binary, size_t size, Kernel **result);
void *cuda_kernel_take_binary(Kernel *kernel, size_t *size);
void cuda_kernel_free(Connection *connection, Kernel *kernel);
Status cuda_module_compile(Connection *connection, const char *text, Compiled *compiled);
Status cuda_module_load(Connection *connection, const void *binary, size_t size, Kernel **result);
Status cuda_module_kernel(Connection *connection, Kernel *module, const char *symbol, Kernel **result,
                          EntryLimits *limits);
Status cuda_launch(Stream *stream, Kernel *kernel, const Geometry *geometry, const KernelArgument *arguments,
                   int count);

// cuda_interop.c

extern const InteropDriver cuda_interop;

#endif
