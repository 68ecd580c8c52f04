// What the files behind luagpu.h share.
#ifndef LUAGPU_BINDING_API_H
#define LUAGPU_BINDING_API_H

#include "binding/arrays/array.h"
#include "luagpu.h"
#include "runtime/interop/interop.h"

// api.c

// Raises its errors. The value that the host named, if any, is at index 1.
typedef void ApiBody(lua_State *L, Context *context, void *request);

// Runs `body` in a protected call, and returns its status. `index` is 0 for no value. With `has_result` the
// value that it leaves at the top is pushed.
int api_call(lua_State *L, int index, ApiBody *body, void *request, bool has_result);

#define SET_OUTPUT(output, value) ((output) ? (void)(*(output) = (value)) : (void)0)

// An array as the host describes it.
typedef struct {
  luagpu_dtype dtype;
  int rank;
  const int64_t *shape;
} HostLayout;

Dtype check_host_layout(lua_State *L, const HostLayout *layout, Shape *shape);
void check_host_flags(lua_State *L, unsigned flags, unsigned known);
// `name` is its name in luagpu.h.
void check_host_pointer(lua_State *L, const void *pointer, const char *name);
// The array at index 1, which must have a plain dtype.
Array *check_host_array(lua_State *L, Context *context);
// NULL if none has been chosen yet.
Device *chosen_device(const Context *context);

// wrap.c

typedef struct {
  Backend backend;
  HostMemory memory;
  HostLayout layout;
  unsigned flags;
  luagpu_release *release;
  void *data;
  Device *device; // for an empty array; NULL for the likeliest
} WrapRequest;

// Pushes the array. Nothing can raise once it has taken `release`.
void wrap_push(lua_State *L, Context *context, const WrapRequest *request);

// loans.c

// Lends the array. `extra` bytes, at loan_extra, last as long as the loan. The caller must not raise
// afterwards.
luagpu_loan *loan_new(lua_State *L, Context *context, Array *array, unsigned flags, size_t extra,
                      HostMemory *memory);
void *loan_extra(luagpu_loan *loan);
// Starts looking after the memory that is shared with the host.
void lender_open(lua_State *L, Context *context);
// Takes back what the host has returned, and makes the release calls that are due. Never raises.
void lender_follow(Context *context);
// Before the arrays are released. The loans that are still out then keep only their memory.
void lender_close(Context *context);

#endif
