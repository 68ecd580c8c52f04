// The table of functions that each back end fills. Drivers are thin: policy lives above them.
#ifndef LUAGPU_DRIVER_H
#define LUAGPU_DRIVER_H

#include "runtime/programs/hand_written.h"
#include "runtime/programs/signatures.h"
#include "runtime/system.h"

#define KERNEL_NAME "luagpu_main"

// Each driver defines these for itself.
typedef struct Connection Connection; // to one device
typedef struct Stream Stream;
typedef struct Kernel Kernel;
typedef struct Event Event;

typedef struct InteropDriver InteropDriver;

// One allocation on a device.
typedef union {
  uint64_t address; // CUDA
  void *object;     // OpenCL
} Memory;

// A place in an allocation.
typedef struct {
  Memory memory;
  size_t offset;
} Location;

// Host memory that the device copies to directly.
typedef struct {
  char *bytes;
  Memory memory;
} Pinned;

typedef struct {
  Memory memory;
  uint64_t bits; // a scalar, or an offset into `memory`
  unsigned size; // of the scalar; 0 for memory
  // For a hand-written kernel, which gets each as one parameter.
  union {
    size_t bytes;     // of the memory
    const void *data; // in place of `bits`; NULL for `size` bytes of shared memory
  };
} KernelArgument;

// What an event stands for. The last two come as a pair around one command, even if that fails.
typedef enum { MOMENT_UNTIMED, MOMENT_NOW, MOMENT_COMMAND_START, MOMENT_COMMAND_END } Moment;

// The default device is the first with the highest rank.
typedef enum { RANK_ONLY_BY_ID, RANK_SIMULATOR, RANK_CPU, RANK_INTEGRATED_GPU, RANK_GPU } Rank;

typedef struct {
  DeviceInfo info; // all but `id`
  Rank rank;
  const char *caveat;   // why the rank is low, or NULL
  const char *obstacle; // why it cannot be opened, or NULL
  char identity[1536];  // the driver, compiler and options that its binaries depend on
} DeviceDescription;

enum { MAX_DEVICES = 64 };

// What a driver found when it was loaded. A device's index here is its number.
typedef struct {
  int count;
  DeviceDescription devices[MAX_DEVICES];
  char report[2048]; // its versions, or what is missing and how to get it
  bool has_gap;      // a device may be missing, since a question about it failed
} Inventory;

// A failure leaves its message where `connect` was told to. Calls that take a stream queue their work.
typedef struct {
  const char *name;  // as in device ids
  const char *title; // as in prose
  const InteropDriver *interop;
  // Loads the driver, whatever the thread. What it returns never changes, but one with no devices may be
  // followed by one with some.
  const Inventory *(*load)(void);

  Status (*connect)(int number, Message *error, Connection **connection);
  void (*disconnect)(Connection *connection);

  Status (*stream_new)(Connection *connection, Stream **stream);
  void (*stream_free)(Stream *stream);
  Status (*wait)(Stream *stream);

  // Nothing may be freed while queued work uses it.
  Status (*memory_new)(Stream *stream, size_t bytes, Memory *memory);
  void (*memory_free)(Connection *connection, Memory memory);
  Status (*pinned_new)(Stream *stream, size_t bytes, Pinned *pinned);
  void (*pinned_free)(Stream *stream, Pinned pinned);

  // `bytes` is never 0. An upload has read `source` by the time it returns.
  Status (*upload)(Stream *stream, Location target, const void *source, size_t bytes);
  Status (*download)(Stream *stream, void *target, Location source, size_t bytes);
  Status (*copy)(Stream *stream, Location target, Location source, size_t bytes);
  Status (*zero)(Stream *stream, Location target, size_t bytes);

  Status (*kernel_build)(Connection *connection, const char *text, size_t length, Kernel **kernel);
  Status (*kernel_load)(Connection *connection, const void *binary, size_t size, Kernel **kernel);
  // Asked once of a built kernel, after its first launch. The caller frees the result, which may be NULL.
  void *(*kernel_take_binary)(Kernel *kernel, size_t *size);
  void (*kernel_free)(Connection *connection, Kernel *kernel);
  // No count in `geometry` is 0.
  Status (*launch)(Stream *stream, Kernel *kernel, const Geometry *geometry, const KernelArgument *arguments,
                   int count);

  // Hand-written programs; NULL if it has none. A module is a Kernel that holds others, and is freed last.
  Status (*module_compile)(Connection *connection, const char *text, Compiled *compiled);
  Status (*module_load)(Connection *connection, const void *binary, size_t size, Kernel **module);
  // `symbol` lasts as long as the kernel.
  Status (*module_kernel)(Connection *connection, Kernel *module, const char *symbol, Kernel **kernel,
                          EntryLimits *limits);

  // A driver that does its work at once leaves all the rest NULL.

  // Only the events of such a stream have times. NULL if those of any do.
  Status (*timed_stream_new)(Connection *connection, Stream **stream);
  // Reads `source` later. NULL if `upload` does so with pinned memory.
  Status (*pinned_upload)(Stream *stream, Location target, const void *source, size_t bytes);
  // Makes `*event` if it is NULL, and may do so even on failure. Else it was recorded for the same moment.
  Status (*event_record)(Stream *stream, Moment moment, Event **event);
  void (*event_free)(Connection *connection, Event *event);
  Status (*event_wait)(Connection *connection, Event *event);
  Status (*event_poll)(Connection *connection, Event *event, bool *is_reached);
  // Both are timed, and reached.
  Status (*event_seconds)(Connection *connection, Event *earlier, Event *later, double *seconds);
  // Holds the stream's later work back until the event, as it is recorded now.
  Status (*stream_follow)(Stream *stream, Event *event);
} Driver;

extern const Driver cuda_driver, opencl_driver, host_driver;
// By Backend, which is the order of preference.
extern const Driver *const backend_drivers[];

// Adds to the inventory's report, as far as there is room.
__attribute__((format(printf, 2, 3))) void inventory_report(Inventory *inventory, const char *format, ...);

// Keeps a driver that has failed for a moment from being lost to the whole process.
typedef struct {
  Inventory *inventory;
  void (*fill)(void);
  Lock lock;
  Inventory *first_failure; // zeroed, until there is one
} DeviceSearch;

// Fills the inventory afresh, unless it has devices. One with a gap stands only if a second try agrees.
const Inventory *inventory_search(DeviceSearch *search);

#endif
