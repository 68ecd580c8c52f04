// Devices, their memory, programs and launches. The runtime knows neither Lua nor the compiler.
//
// One Runtime belongs to one Lua state. A call that can fail returns a Status and leaves its
// message in runtime_error. Work goes to the device's current queue, in order; see streams.h.
#ifndef LUAGPU_RUNTIME_H
#define LUAGPU_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Runtime Runtime;
typedef struct Device Device;
typedef struct Buffer Buffer;
typedef struct Program Program;
typedef struct Verdict Verdict;

typedef enum { STATUS_OK, STATUS_FAILED, STATUS_NO_HOST_MEMORY, STATUS_NO_DEVICE_MEMORY } Status;

typedef struct {
  uint64_t builds, disk_hits, launches, bytes_up, bytes_down;
  uint64_t bytes_live;     // asked for by the buffers that are alive
  uint64_t bytes_reserved; // held from the drivers: live and pooled
  uint64_t bytes_pinned;
  struct {
    double setup, translate, build, marshal, allocate, transfer;
    double kernel; // only while profiling
  } seconds;
} Stats;

// Opens no driver. NULL without memory.
Runtime *runtime_new(void);
// Waits for all work, then releases every device, buffer, program and verdict that remains.
void runtime_free(Runtime *runtime);
const char *runtime_error(const Runtime *runtime);
Stats *runtime_stats(Runtime *runtime);
// Seconds on a monotonic clock.
double runtime_clock(void);
// Says that all of this fresh memory is about to be written, which is quicker in huge pages.
void runtime_advise_huge(void *memory, size_t bytes);
// Bytes of live buffers allowed on each device; 0 for no limit.
void runtime_set_memory_limit(Runtime *runtime, uint64_t bytes);
// Bytes that may be held from all the drivers together, pooled and pinned ones included; 0 for no limit.
void runtime_set_memory_quota(Runtime *runtime, uint64_t bytes);
// UINT64_MAX for none.
uint64_t runtime_memory_quota(const Runtime *runtime);
// When vendors' libraries are used. It starts as LUAGPU_LIBRARIES says: "off", "always", or else where they
// pay.
typedef enum { VENDORS_NEVER, VENDORS_WHERE_THEY_PAY, VENDORS_ALWAYS } VendorPolicy;
VendorPolicy *runtime_vendor_policy(Runtime *runtime);
// NULL turns the disk cache off.
Status runtime_set_cache_dir(Runtime *runtime, const char *path);
void runtime_set_cache_limit(Runtime *runtime, uint64_t bytes);

// Devices

typedef enum { BACKEND_CUDA, BACKEND_OPENCL, BACKEND_LUA } Backend;

typedef struct {
  char id[24]; // "cuda:0"
  char name[256];
  Backend backend;
  bool is_gpu, has_fp64;
  bool is_nvidia; // takes inline PTX, and has warps of 32
  uint64_t memory, max_allocation, shared_memory;
  int compute_units, max_threads;
  int max_argument_bytes;
} DeviceInfo;

// Loads every back end. The list lives as long as the runtime, and may be empty.
Status runtime_list_devices(Runtime *runtime, Device *const **devices, int *count);
// Finds "cuda:0", "opencl:cpu" and the like, loading only the back end named. NULL asks for the
// default: LUAGPU_DEVICE, else the best there is. A device is opened by its first use.
Status runtime_find_device(Runtime *runtime, const char *id, Device **device);
// Each back end, its versions, and why any is missing. The text lasts until the next such call.
Status runtime_describe(Runtime *runtime, const char **text);
const DeviceInfo *device_info(const Device *device);

// Memory

// Every buffer starts at a multiple of this.
enum { BUFFER_ALIGNMENT = 256 };

// Called when the owner should release the buffers that it no longer needs. It must return.
typedef struct {
  void (*collect)(void *data);
  void *data;
} Collector;

static inline void collect_nothing(void *data) {
  (void)data;
}

#define NO_COLLECTOR ((Collector){collect_nothing})

// Contents are undefined, and `bytes` may be 0. The collector runs on a pool miss past a watermark
// and again before exhaustion is reported; it may call back into the runtime.
Status buffer_new(Device *device, size_t bytes, Collector collector, Buffer **buffer);
// For when the device is busy: collects now if making the latest buffers again would have to.
void device_collect_ahead(Device *device, Collector collector);
// Safe while work that uses the buffer is still running.
void buffer_free(Buffer *buffer);
// `source` may be reused as soon as this returns.
Status buffer_upload(Buffer *buffer, size_t offset, const void *source, size_t bytes);
// Waits for the data, and settles the current queue's verdicts with the same wait.
Status buffer_download(Buffer *buffer, size_t offset, void *target, size_t bytes);
// On one device; the two ranges do not overlap.
Status buffer_copy(Buffer *target, size_t target_offset, Buffer *source, size_t source_offset, size_t bytes);

// Programs

// The kernel named "luagpu_main" in `text`: from memory, else from disk, else built. Arithmetic is
// built exact: no contraction on CUDA, denormals kept, division and roots correctly rounded.
Status program_acquire(Device *device, const char *text, size_t length, Program **program);
// Safe while the program is still running.
void program_release(Program *program);

// A buffer reaches a CUDA kernel as one pointer, with the offset added, and an OpenCL kernel as two
// parameters: the pointer, then a ulong offset in bytes. A scalar is the first `size` bytes of `bits`.
typedef struct {
  Buffer *buffer; // NULL for a scalar
  uint64_t bits;  // a buffer's offset in bytes
  unsigned size;
  // What the kernel does with a buffer, which orders it among queues. Left zero, it may write all of it.
  bool only_reads;
  size_t bytes; // from the offset
} LaunchArgument;

// Whether anything looks at `only_reads` and `bytes` now.
bool device_watches_uses(const Device *device);

enum { LAUNCH_MAX_ARGUMENTS = 256 };

typedef struct {
  uint64_t groups[3];
  unsigned threads[3];
} Geometry;

Status program_launch(Program *program, const Geometry *geometry, const LaunchArgument *arguments, int count);

// Faults

// What a faulting kernel writes into its launch's slot. The thread that turns `site` from 0 fills in
// the rest.
typedef struct {
  uint32_t site, padding;
  int64_t element;
  int64_t values[3];
} FaultRecord;

// What the owner needs to put a record into words; `release` is called when no one can ask any more.
typedef struct {
  void *data;
  void (*release)(void *data);
} FaultLegend;

typedef struct {
  FaultRecord record;
  FaultLegend legend;
  bool raised; // set by the owner
} Fault;

// A Verdict says whether a launch, or any work that it depends on, faulted. It is counted, and NULL
// is the verdict "no fault". Unsettled verdicts are bounded: making one more may wait for the device.
//
// Makes the verdict of work about to be launched. `parents` may hold NULLs and repeats. With a legend
// the work can fault itself: `*slot` is then its kernel's argument, a zeroed FaultRecord, and the
// legend is released even if this fails. Without one nothing is allocated unless two parents matter.
// The launch must come before any other call that waits for the device.
Status verdict_new(Device *device, Verdict *const *parents, int count, const FaultLegend *legend,
                   LaunchArgument *slot, Verdict **verdict);
// Both take NULL.
Verdict *verdict_retain(Verdict *verdict);
void verdict_release(Verdict *verdict);
// True for NULL.
bool verdict_is_settled(const Verdict *verdict);
// The fault of a settled verdict, a parent's before its own; NULL if there is none or it is unsettled.
Fault *verdict_fault(const Verdict *verdict);

// Waits for the work that the verdict is about, unless it is settled. Takes NULL.
Status verdict_settle(Verdict *verdict);

// Waits for the device and settles its verdicts.
Status device_finish(Device *device);
// Does so for every open device. `*fault` is the earliest that has not been raised, or NULL; it lasts
// until the next such call, and the other unraised ones of its queue are not offered again. With NULL for
// `fault` all are kept.
Status runtime_finish(Runtime *runtime, Fault **fault);

#endif
