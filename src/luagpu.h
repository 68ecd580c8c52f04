// lua-gpu, for C and C++ programs that embed Lua 5.4. All that a host needs is
//
//     luaL_requiref(L, "gpu", luaopen_gpu, 1);
//
// whichever of Lua's standard libraries it has opened. docs/embedding.md has examples of the rest.
//
// Errors. A function that returns a status reports as lua_pcall does, and never raises: it returns LUA_OK, or
// it returns another status and pushes one value, the message, in place of any result. Outputs that are
// pointers are then NULL. A NULL argument is an error unless it is said to be allowed, or stands for no
// elements. Each needs one free stack slot, and opens the module if need be. Only the luaopen_ functions and
// those under "Limits" raise.
//
// Threads. As with Lua itself, one thread at a time uses a state, and `L` must not be a suspended coroutine.
#ifndef LUAGPU_H
#define LUAGPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <lua.h>

#if LUA_VERSION_NUM != 504
#error "lua-gpu needs Lua 5.4, and this lua.h is of another version"
#endif

#define LUAGPU_API __attribute__((visibility("default")))

// cl_context, cl_command_queue, cl_mem, CUcontext, CUstream and cudaStream_t are pointers to these, so a host
// passes its own with no cast, and one that uses none needs none of their headers.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier)
struct CUctx_st;
struct CUstream_st;
struct DLManagedTensor;
struct DLManagedTensorVersioned;

// Pushes the module's table, which is the same one each time for one Lua state. Opens no driver. Like any
// luaopen_ function, it raises if Lua runs out of memory.
LUAGPU_API int luaopen_gpu(lua_State *L);
// The same for "gpu.image". It raises if libpng was missing when the library was built, or is now.
LUAGPU_API int luaopen_gpu_image(lua_State *L);

// Arrays
//
// Elements are contiguous and row-major. A shape is `rank` counts, from 1 to LUAGPU_MAX_RANK of them. Only
// arrays of these dtypes cross the API: of records, take each field with a:field(name).

typedef enum luagpu_dtype {
  LUAGPU_F64 = 0,
  LUAGPU_F32 = 1,
  LUAGPU_I64 = 2,
  LUAGPU_I32 = 3,
  LUAGPU_I16 = 4,
  LUAGPU_I8 = 5,
  LUAGPU_U32 = 6,
  LUAGPU_U16 = 7,
  LUAGPU_U8 = 8,
  LUAGPU_BOOL = 9 // one byte; anything but 0 is true
} luagpu_dtype;

// The memory of the last, the interpreter, is the host's ordinary memory.
typedef enum luagpu_backend { LUAGPU_CUDA = 0, LUAGPU_OPENCL = 1, LUAGPU_LUA = 2 } luagpu_backend;

#define LUAGPU_MAX_RANK 32

// Flags. One that a function does not name is an error there.
#define LUAGPU_READ_ONLY 1U
#define LUAGPU_NO_WAIT 2U

typedef struct luagpu_info {
  luagpu_dtype dtype;
  int rank;
  int64_t shape[LUAGPU_MAX_RANK];
  size_t count, bytes; // of all the elements
  luagpu_backend backend;
  int device;     // the number in its id, such as "cuda:0"
  unsigned flags; // LUAGPU_READ_ONLY, and any that a later version adds
} luagpu_info;

// Pushes an array on the current device, with a copy of `elements`, which are the host's again on return.
LUAGPU_API int luagpu_push_array(lua_State *L, luagpu_dtype dtype, int rank, const int64_t *shape,
                                 const void *elements);
// Waits for the array at `index`, and copies it to `elements`. It must have this dtype and exactly `count`
// elements. A fault in the work that made it is an error, and leaves `elements` undefined.
LUAGPU_API int luagpu_read(lua_State *L, int index, luagpu_dtype dtype, size_t count, void *elements);
// Describes the array at `index`, without computing it. Any other value is an error.
LUAGPU_API int luagpu_describe(lua_State *L, int index, luagpu_info *info);
// Waits for all work that has been started. A fault that nothing has reported yet is an error, as for
// gpu.sync.
LUAGPU_API int luagpu_sync(lua_State *L);

// The shared queue
//
// On each device there is one queue that the host may use beside the library: the host's own, once adopted,
// or else the one that luagpu_get_opencl or luagpu_get_cuda gives. By the time that Lua or a function here
// returns, the script's work on wrapped and lent memory is in that queue's order, even if it ran in a
// gpu.stream. So it follows what the host has queued, and what the host queues next follows it, with no other
// call. A host that uses another queue, or none, finishes its own work before it calls Lua, and calls
// luagpu_sync afterwards.

// Makes the queue's device the current one, and has it work in `context`, on `queue`, which must be in-order.
// Both are retained. A NULL `context` is the queue's. It is an error if the state already uses the device in
// another context. Adopting another queue of the same context waits for the work so far.
LUAGPU_API int luagpu_adopt_opencl(lua_State *L, struct _cl_context *context,
                                   struct _cl_command_queue *queue);
// The same. A NULL `context` is the thread's current one, and a NULL `stream` is the legacy default stream;
// the per-thread one is refused. The stream must last until lua_close or the next adoption, and the context
// until lua_close and the end of every loan.
LUAGPU_API int luagpu_adopt_cuda(lua_State *L, struct CUctx_st *context, struct CUstream_st *stream);
// Give the context and shared queue of the current device if it is of that kind; else of one in use, or of
// the best. That becomes the current device if there is none yet. They are not retained for the host, and
// last until lua_close or the next adoption. Either output may be NULL.
LUAGPU_API int luagpu_get_opencl(lua_State *L, struct _cl_context **context,
                                 struct _cl_command_queue **queue);
LUAGPU_API int luagpu_get_cuda(lua_State *L, struct CUctx_st **context, struct CUstream_st **stream);

// Wrapping the host's memory
//
// The array is that memory. A script's writes land in it, and its reads see the host's writes. A result or
// copy that the script has made keeps the values of that moment, because operations on such an array start at
// once. Each a[i] is a transfer. The memory must be aligned to its element's size, and is quickest at 16
// bytes. Of two wrappings that overlap, one operation other than `assign` must not write one and read the
// other; nor must `assign`, if they are of different cl_mems, such as a buffer and its sub-buffer.
//
// A fault in a write leaves the elements undefined. The array then raises it at every read, whatever the host
// writes, until the script replaces all the elements; a new wrapping of the same memory has no fault.
//
// `flags` may have LUAGPU_READ_ONLY, which makes a write an error.
//
// If the call succeeds, `release(data)` is called exactly once: after the array, its views and its loans are
// gone, and the library's work on the memory is over. That happens inside a later call of Lua or of this API,
// luagpu_sync and lua_close at the latest, or in the luagpu_end_loan of a loan that outlasts the state. It
// must not use the Lua state. If the call fails it is never called. It may be NULL.

typedef void luagpu_release(void *data);

// Pushes an array over `memory`, from `offset` bytes. The buffer is retained, and must belong to a context
// that has been adopted or given out. One that is CL_MEM_READ_ONLY gives a read-only array.
LUAGPU_API int luagpu_wrap_opencl(lua_State *L, struct _cl_mem *memory, size_t offset, luagpu_dtype dtype,
                                  int rank, const int64_t *shape, unsigned flags, luagpu_release *release,
                                  void *data);
// The same, on the device that `pointer` is on; cast a CUdeviceptr. If the host has no shared queue there,
// this waits for the context.
LUAGPU_API int luagpu_wrap_cuda(lua_State *L, void *pointer, luagpu_dtype dtype, int rank,
                                const int64_t *shape, unsigned flags, luagpu_release *release, void *data);

// Lending the library's memory
//
// Until the loan ends the memory stays where it is, even if the script frees the array or the state is
// closed, and the array and its views behave as wrapped ones do. The host may read and write the array's own
// elements, unless it is read-only. Copies that the script made earlier are unaffected.
//
// A pending array is started, and is ready in the shared queue's order; if the host has no shared queue, the
// call waits. It also waits if the array's work can fault, and a fault is an error. LUAGPU_NO_WAIT in `flags`
// leaves that to luagpu_sync.

typedef struct luagpu_loan luagpu_loan;

// Lends the array at `index`. `*offset`, in bytes, is 0 unless the array is a slice or a row, or was wrapped
// at an offset. `*memory` is not retained for the host, and may hold other arrays too.
LUAGPU_API int luagpu_lend_opencl(lua_State *L, int index, unsigned flags, struct _cl_mem **memory,
                                  size_t *offset, luagpu_loan **loan);
LUAGPU_API int luagpu_lend_cuda(lua_State *L, int index, unsigned flags, void **pointer, luagpu_loan **loan);
// Call it once for each loan, when the host's work on the memory is finished or in the shared queue. It may
// be called on any thread, during a call of Lua, or after lua_close. It cannot fail, and takes NULL.
LUAGPU_API void luagpu_end_loan(luagpu_loan *loan);

// DLPack
//
// An import wraps the tensor, with its deleter as the release call; if it fails, the tensor is still the
// host's to delete. The tensor must be contiguous and row-major, of one of the dtypes above, and on CUDA, on
// OpenCL (`data` is a cl_mem), or on the CPU, which gives an array of the `lua` device. One of no dimensions
// gives the shape {1}.
LUAGPU_API int luagpu_import_dlpack(lua_State *L, struct DLManagedTensor *tensor);
LUAGPU_API int luagpu_import_dlpack_versioned(lua_State *L, struct DLManagedTensorVersioned *tensor);
// An export lends the array at `index`, with the same `flags`, and the tensor's deleter ends the loan. Only a
// versioned tensor can be of a read-only array.
LUAGPU_API int luagpu_export_dlpack(lua_State *L, int index, unsigned flags, struct DLManagedTensor **tensor);
LUAGPU_API int luagpu_export_dlpack_versioned(lua_State *L, int index, unsigned flags,
                                              struct DLManagedTensorVersioned **tensor);

// Limits
//
// They hold for the whole Lua state, and a script cannot lift them; docs/limits.md says what they cover. Set
// them before any script runs. A later call replaces the earlier one's value. Each opens the module if need
// be, so like luaL_requiref it raises if Lua runs out of memory.

// Bytes of arrays on all devices together, pinned ones included; 0 for no limit.
LUAGPU_API void luagpu_limit_memory(lua_State *L, uint64_t bytes);
// The default and the greatest value of the option `steps`; 0 for no limit.
LUAGPU_API void luagpu_limit_steps(lua_State *L, uint64_t steps);

#define LUAGPU_FORBID_PROGRAMS 1U  // gpu.program
#define LUAGPU_FORBID_UNCHECKED 2U // the option `checks = false`
#define LUAGPU_FORBID_FILES 4U     // whatever takes a path, and the cache's size
#define LUAGPU_FORBID_ALL (~0U)    // those, and any that a later version adds

// Takes any of those, joined with `|`; 0 allows everything.
LUAGPU_API void luagpu_forbid(lua_State *L, unsigned what);

#ifdef __cplusplus
}
#endif

#endif
