// What the module keeps for one Lua state.
#ifndef LUAGPU_CONTEXT_H
#define LUAGPU_CONTEXT_H

#include "binding/errors.h"
#include "runtime/runtime.h"

#include <lauxlib.h>
#include <lua.h>

typedef struct Caches Caches;
typedef struct Chain Chain;
typedef struct Lender Lender;
typedef struct StreamScope StreamScope;
typedef struct Storage Storage;

// What the host has set; see limits.h. The runtime keeps the limit on memory.
typedef struct {
  int64_t steps;      // 0 for none
  unsigned forbidden; // as for luagpu_forbid
  bool is_sealed;     // it has set one, at some time
} Limits;

typedef struct {
  Runtime *runtime;            // NULL once the state is closing
  Device *device;              // the current one; NULL until it is needed
  const void *array_metatable; // compared by address, which is quicker than a look-up by name
  Caches *caches;              // see caches.h; NULL until the first compilation
  bool single_precision;       // the default of the option `precision`
  bool debugs;                 // programs are built with Lua's files and lines
  int64_t steps;               // the default of the option `steps`; 0 for no limit
  bool verifies;               // results against the interpreter
  Storage *storages;           // every live one, since Lua finalizes no array made while it closes
  int array_metatable_ref;     // in the registry
  int box_metatable_ref;       // likewise
  const void *composite_metatable;
  int composite_metatable_ref, composite_hooks_ref;
  int device_tables_ref;       // in the registry: each Device to its Lua table, and back
  StreamScope *scopes, *scope; // see streams.h: every one, and the selected one or NULL
  uint64_t scope_clock;
  int profile_count;           // of the open ones
  lua_State *caller;           // the thread that last called the module while one was
  const Chain *launching;      // for the length of its launch
  const char *launching_entry; // likewise: the name of a hand-written kernel, or of a library's
  uint64_t pinned_survivors;   // the least that has been pinned since the collector was last run for that
  Limits limits;
  Lender *lender;                            // NULL until memory is shared with the host
  uint64_t wrapped_bytes, wrapped_survivors; // of its memory that awaits a release call, and as for pinned
  // Switches for the test suite.
  bool force_gpu_schedule, force_lockstep, simulates_warps, no_fusion, defers_printing;
} Context;

// Every C function of the module has the Context's userdata as its first upvalue. Raises once the
// state is closing.
Context *context_get(lua_State *L);
// The same, for a function that has no such upvalue.
Context *context_enter(lua_State *L, Context *context);
// Registers `functions` in the table at the top of the stack, each with that upvalue.
void context_set_functions(lua_State *L, int context_index, const luaL_Reg *functions);
// The current device, chosen on first use.
Device *context_device(lua_State *L, Context *context);
// Raises the runtime's message unless `status` is STATUS_OK.
void context_check(lua_State *L, Context *context, Status status);

// Whether a finalizer is running, which may have interrupted any call of the module that allocates.
bool inside_finalizer(lua_State *L);

// Pushes the registry's table at `key`, which is made with this `__mode` on first use.
void push_weak_table(lua_State *L, const void *key, const char *mode);

#endif
