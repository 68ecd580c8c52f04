// Writes arrays out as tables.
#include "binding/marshal/element.h"
#include "binding/marshal/marshal.h"

#include <limits.h>

enum { HUGE_TABLE = 8 << 20 }; // bytes

typedef struct {
  lua_State *L;
  Context *context;
  const Array *array;
  int array_index;
  int reused_index; // the set of tables refilled so far; 0 if all are new
  Dtype dtype;
  char *chunk;
  int64_t capacity, filled, taken, downloaded; // in elements
  double started;
} Writer;

static void charge_time(Writer *writer) {
  runtime_stats(writer->context->runtime)->seconds.marshal += runtime_clock() - writer->started;
}

static void download_chunk(Writer *writer) {
  // Looked up again, because a metamethod of the table being filled may have freed it.
  Array *array = array_test(writer->L, writer->context, writer->array_index);
  int64_t left = array->count - writer->downloaded;
  writer->filled = left < writer->capacity ? left : writer->capacity;
  writer->taken = 0;
  content_download(writer->L, writer->context, array_content(array), array->offset + writer->downloaded,
                   writer->filled, writer->chunk);
  writer->downloaded += writer->filled;
  writer->started = runtime_clock();
}

static inline void write_run(lua_State *L, int row, lua_Integer key, int64_t count, const char *source,
                             Dtype dtype, bool raw) {
  const int size = dtype_info[dtype].size;
  for (lua_Integer end = key + count; key < end; key++, source += size) {
    element_push(L, dtype, source);
    if (raw) {
      lua_rawseti(L, row, key);
    } else {
      lua_seti(L, row, key);
    }
  }
}

// Fills the row at the top of the stack.
static void write_elements(Writer *writer, lua_Integer length, bool raw) {
  lua_State *L = writer->L;
  const Dtype dtype = writer->dtype;
  const int row = lua_gettop(L), size = dtype_info[dtype].size;
  for (lua_Integer key = 1; key <= length;) {
    if (writer->taken == writer->filled) {
      charge_time(writer);
      download_chunk(writer);
    }
    int64_t ready = writer->filled - writer->taken;
    int64_t count = length - key + 1 < ready ? length - key + 1 : ready;
    const char *source = writer->chunk + writer->taken * size;
    // The commonest case is compiled apart, with nothing left to decide for each element.
    if (raw && dtype == DTYPE_F64) {
      write_run(L, row, key, count, source, DTYPE_F64, true);
    } else {
      write_run(L, row, key, count, source, dtype, raw);
    }
    key += count;
    writer->taken += count;
  }
}

// Clears the table at the top of the stack past `length`, holes or not.
static void clear_tail(lua_State *L, lua_Integer length, bool raw) {
  if (raw && looks_like_bare_sequence(L, length)) {
    return;
  }
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2) && lua_tointeger(L, -2) > length) {
      lua_pushnil(L);
      lua_rawseti(L, -4, lua_tointeger(L, -3));
    }
  }
}

typedef struct {
  lua_State *L;
  lua_Alloc allocate;
  void *data;
} Allocator;

// Stands in for the state's allocator until it has made one large block, or has failed.
static void *allocate_and_advise(void *data, void *old, size_t old_size, size_t size) {
  const Allocator *own = data;
  void *block = own->allocate(own->data, old, old_size, size);
  if (size >= HUGE_TABLE || (size > 0 && !block)) {
    lua_setallocf(own->L, own->allocate, own->data);
  }
  if (size >= HUGE_TABLE && block) {
    runtime_advise_huge(block, size);
  }
  return block;
}

// Page faults are a third of the cost of filling a long table, and only the allocator sees its address.
static void push_row_table(lua_State *L, lua_Integer length) {
  Allocator own = {L};
  if (length >= HUGE_TABLE / (lua_Integer)sizeof(lua_Number)) {
    own.allocate = lua_getallocf(L, &own.data);
    lua_setallocf(L, allocate_and_advise, &own);
  }
  lua_createtable(L, (int)length, 0);
}

// Adds the table at the top of the stack to a set. Returns false if it was there already.
static bool claim(lua_State *L, int set) {
  lua_pushvalue(L, -1);
  bool is_new = lua_rawget(L, set) == LUA_TNIL;
  lua_pop(L, 1);
  lua_pushvalue(L, -1);
  lua_pushboolean(L, true);
  lua_rawset(L, set);
  return is_new;
}

// Replaces the value at the top of the stack with the filled row, which is that value if it can be.
static void write_row(Writer *writer, int axis) {
  lua_State *L = writer->L;
  lua_Integer length = writer->array->extent[axis];
  // A table that appears twice can be refilled only once.
  bool reused = writer->reused_index && lua_istable(L, -1) && claim(L, writer->reused_index);
  bool raw = true;
  if (!reused) {
    lua_pop(L, 1);
    push_row_table(L, length);
  } else if (lua_getmetatable(L, -1)) {
    lua_pop(L, 1);
    raw = false;
  }
  if (axis + 1 == writer->array->rank) {
    write_elements(writer, length, raw);
  } else {
    for (lua_Integer key = 1; key <= length; key++) {
      lua_geti(L, -1, key);
      write_row(writer, axis + 1);
      lua_seti(L, -2, key);
    }
  }
  if (reused) {
    clear_tail(L, length, raw);
  }
}

void table_download(lua_State *L, Context *context, int array_index, int into_index) {
  const Array *array = array_test(L, context, array_index);
  for (int axis = 0; axis < array->rank; axis++) {
    if (array->extent[axis] > INT_MAX) {
      raise_error(L, "totable: an array of shape %s is too large for Lua's tables",
                  push_shape_text(L, array->rank, array->extent));
    }
  }
  luaL_checkstack(L, MAX_RANK + 2 * LUA_MINSTACK, NULL);
  int result = lua_gettop(L) + 1;
  Writer writer = {L, context, array, array_index, .dtype = array_content(array)->dtype};
  writer.chunk = push_chunk(L, writer.dtype, array->count, &writer.capacity);
  download_chunk(&writer); // first, so that a fault leaves the table untouched
  if (into_index) {
    lua_newtable(L);
    writer.reused_index = lua_gettop(L);
    lua_pushvalue(L, into_index);
  } else {
    lua_pushnil(L);
  }
  write_row(&writer, 0);
  charge_time(&writer);
  lua_replace(L, result);
  lua_settop(L, result);
}
