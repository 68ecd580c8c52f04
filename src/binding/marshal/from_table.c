// Reads tables into arrays, refusing whatever would not arrive whole.
#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/devices/devices.h"
#include "binding/marshal/element.h"
#include "binding/marshal/marshal.h"

// Values read between two pops of the stack.
enum { BATCH = 64 };
// How many keys at the end of a sequence are looked at, one by one, for strays among them.
enum { TAIL = 16 };
enum { MANY_ELEMENTS = 1 << 22 };

typedef struct {
  lua_State *L;
  Context *context;
  const Shape *shape;
  Dtype dtype;
  bool guessed;     // the dtype comes from the first element
  Content *content; // takes each full chunk; NULL if the chunk holds everything
  char *chunk;
  int64_t capacity, filled, uploaded; // in elements
  double started;
  bool may_decline, declined; // what a composite array could hold
  lua_Integer path[MAX_RANK]; // the keys that lead to the value being read
} Reader;

// Pushes "the table", "element 2" or "element [2][3]", for the first `depth` keys of the path.
static const char *push_place(const Reader *reader, int depth) {
  lua_State *L = reader->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (depth == 0) {
    return lua_pushliteral(L, "the table");
  }
  if (depth == 1) {
    return lua_pushfstring(L, "element %I", reader->path[0]);
  }
  lua_pushliteral(L, "element ");
  for (int axis = 0; axis < depth; axis++) {
    lua_pushfstring(L, "[%I]", reader->path[axis]);
    lua_concat(L, 2);
  }
  return lua_tostring(L, -1);
}

// Declines or refuses the value at the top of the stack, which is where the first `depth` keys of the path
// lead. Returns false.
static bool reject_value(Reader *reader, int depth) {
  lua_State *L = reader->L;
  int type = lua_type(L, -1);
  bool is_other_scalar = type == LUA_TSTRING || type == LUA_TBOOLEAN || type == LUA_TNUMBER;
  reader->declined =
      reader->may_decline &&
      (type == LUA_TTABLE || (is_other_scalar && (reader->guessed || depth < reader->shape->rank)));
  if (reader->declined) {
    return false;
  }
  bool is_array = array_identify(L, reader->context, -1) || composite_test(L, reader->context, -1);
  const char *value = push_value_text(L, -1);
  const char *place = push_place(reader, depth);
  if (type == LUA_TNIL) {
    raise_error(L, "%s is nil: an array cannot have a hole", place);
  }
  if (is_array) {
    raise_error(L, "%s is an array: use gpu.stack to join arrays", place);
  }
  if (depth < reader->shape->rank) {
    raise_error(L, "%s is %s, but the first is a row", place, value);
  }
  if (reader->guessed && type != LUA_TNUMBER) {
    raise_error(L, "%s is %s, which an array cannot hold", place, value);
  }
  raise_error(L, "%s is %s, which %s cannot hold", place, value, dtype_info[reader->dtype].name);
}

static bool has_metamethod(lua_State *L, int index, const char *name) {
  if (luaL_getmetafield(L, index, name) == LUA_TNIL) {
    return false;
  }
  lua_pop(L, 1);
  return true;
}

// Whether `next` goes from `key` (0 for the start) of the table at the top of the stack to `expected` (0
// for the end).
static bool key_leads_to(lua_State *L, lua_Integer key, lua_Integer expected) {
  if (key == 0) {
    lua_pushnil(L);
  } else {
    lua_pushinteger(L, key);
  }
  if (!lua_next(L, -2)) {
    return expected == 0;
  }
  bool leads = expected != 0 && lua_isinteger(L, -2) && lua_tointeger(L, -2) == expected;
  lua_pop(L, 2);
  return leads;
}

// Looking at every key would double the time that a long sequence takes. `next` runs through a table's
// array part, whose size is a power of two once it has grown, and then through the rest; so another key
// shows as a break in the order at the start, at a power of two, or near the end.
bool looks_like_bare_sequence(lua_State *L, lua_Integer length) {
  bool bare = length > TAIL && key_leads_to(L, 0, 1) && key_leads_to(L, length, 0);
  for (lua_Integer key = 1; bare && key < length; key *= 2) {
    bare = key_leads_to(L, key, key + 1);
  }
  for (lua_Integer key = length - TAIL; bare && key < length; key++) {
    bare = key_leads_to(L, key, key + 1);
  }
  return bare;
}

// Refuses what the row at the top of the stack holds beyond 1..length. Named fields beside a sequence,
// such as table.pack's `n`, are not elements.
static void check_stray_keys(Reader *reader, int axis, lua_Integer length) {
  lua_State *L = reader->L;
  lua_pushnil(L);
  while (lua_next(L, -2)) {
    lua_Integer key;
    bool is_index = test_integer(L, -2, &key);
    if (is_index && key > length) {
      reader->path[axis] = length + 1;
      const char *hole = push_place(reader, axis + 1);
      reader->path[axis] = key;
      raise_error(L, "%s is nil but %s is not: an array cannot have a hole", hole,
                  push_place(reader, axis + 1));
    }
    if (is_index ? key < 1 : lua_type(L, -2) == LUA_TNUMBER) {
      const char *index = push_value_text(L, -2), *value = push_value_text(L, -2);
      raise_error(L, "%s holds %s at index %s, but an array's indices are 1, 2, 3 ...",
                  push_place(reader, axis), value, index);
    }
    if (length == 0) {
      const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : luaL_typename(L, -2);
      raise_error(L, "%s has only named fields, such as '%s', where a list of elements is expected",
                  push_place(reader, axis), name);
    }
    lua_pop(L, 1);
  }
}

// Whether the key and value at the top of the stack are the count that table.pack gives such a sequence.
static bool is_count(lua_State *L, lua_Integer length, bool allows_holes) {
  const char *name = test_name(L, -2);
  lua_Integer count;
  return name && strcmp(name, "n") == 0 && length > 0 && test_integer(L, -1, &count) &&
         (count == length || (allows_holes && count > length));
}

// Whether the table at the top of the stack is an object rather than a row. One that only stands for a row
// is empty, and has __len.
static bool is_record(lua_State *L, bool allows_holes) {
  int top = lua_gettop(L);
  lua_Integer length = (lua_Integer)lua_rawlen(L, top);
  bool found = false;
  if (lua_getmetatable(L, top)) {
    lua_pushnil(L);
    found = lua_next(L, top) || !has_metamethod(L, top, "__len");
  } else if (!looks_like_bare_sequence(L, length)) {
    for (lua_pushnil(L); !found && lua_next(L, top); lua_pop(L, 1)) {
      found = lua_type(L, -2) != LUA_TNUMBER && !is_count(L, length, allows_holes);
    }
  }
  lua_settop(L, top);
  return found;
}

static void charge_time(Reader *reader) {
  runtime_stats(reader->context->runtime)->seconds.marshal += runtime_clock() - reader->started;
}

static void upload_chunk(Reader *reader) {
  content_upload(reader->L, reader->context, reader->content, reader->uploaded, reader->filled,
                 reader->chunk);
  reader->uploaded += reader->filled;
  reader->filled = 0;
}

// Reads the elements of the row at the top of the stack. Returns false if a float disproves a guess of
// integers, or if the reader declines.
static bool read_elements(Reader *reader, int axis, bool raw) {
  lua_State *L = reader->L;
  const int row = lua_gettop(L), size = dtype_info[reader->dtype].size;
  const Dtype dtype = reader->dtype;
  const bool only_integers = reader->guessed && dtype == DTYPE_I64;
  const lua_Integer length = reader->shape->extent[axis];
  for (lua_Integer key = 1; key <= length;) {
    if (reader->filled == reader->capacity) {
      charge_time(reader);
      upload_chunk(reader);
      reader->started = runtime_clock();
    }
    int64_t count = length - key + 1 < BATCH ? length - key + 1 : BATCH;
    if (count > reader->capacity - reader->filled) {
      count = reader->capacity - reader->filled;
    }
    char *target = reader->chunk + reader->filled * size;
    for (lua_Integer end = key + count; key < end; key++, target += size) {
      int type = raw ? lua_rawgeti(L, row, key) : lua_geti(L, row, key);
      if (only_integers && type == LUA_TNUMBER && !lua_isinteger(L, -1)) {
        return false;
      }
      if (!element_store(L, -1, type, dtype, target)) {
        reader->path[axis] = key;
        return reject_value(reader, axis + 1);
      }
    }
    reader->filled += count;
    lua_settop(L, row);
  }
  return true;
}

static bool read_row(Reader *reader, int axis);

static bool read_rows(Reader *reader, int axis) {
  for (lua_Integer key = 1; key <= reader->shape->extent[axis]; key++) {
    reader->path[axis] = key;
    if (lua_geti(reader->L, -1, key) != LUA_TTABLE) {
      return reject_value(reader, axis + 1);
    }
    if (!read_row(reader, axis + 1)) {
      return false;
    }
    lua_pop(reader->L, 1);
  }
  return true;
}

// Reads the table at the top of the stack, as read_elements does.
static bool read_row(Reader *reader, int axis) {
  lua_State *L = reader->L;
  if (reader->may_decline && axis > 0 && is_record(L, false)) {
    reader->declined = true;
    return false;
  }
  bool raw = !has_metamethod(L, -1, "__index"), has_own_length = has_metamethod(L, -1, "__len");
  lua_Integer length = luaL_len(L, -1), expected = reader->shape->extent[axis];
  if (length != expected) {
    if (!has_own_length) {
      check_stray_keys(reader, axis, length);
    }
    if (reader->may_decline) {
      reader->declined = true;
      return false;
    }
    raise_error(L, "%s has length %I, but the first row has %I", push_place(reader, axis), length, expected);
  }
  if (!(axis + 1 < reader->shape->rank ? read_rows(reader, axis) : read_elements(reader, axis, raw))) {
    return false;
  }
  if (!has_own_length && !(raw && looks_like_bare_sequence(L, length))) {
    check_stray_keys(reader, axis, length);
  }
  return true;
}

static bool read_table(Reader *reader, int index) {
  lua_State *L = reader->L;
  int top = lua_gettop(L);
  luaL_checkstack(L, MAX_RANK + BATCH + LUA_MINSTACK, NULL);
  reader->started = runtime_clock();
  lua_pushvalue(L, index);
  bool complete = read_row(reader, 0);
  lua_settop(L, top);
  charge_time(reader);
  return complete;
}

// Follows first elements down, and pushes the one at the bottom: nil if there is none.
static void push_first_element(lua_State *L, int index, Shape *shape, bool stops_at_record) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  shape->rank = 0;
  lua_pushvalue(L, index);
  while (lua_istable(L, -1) && !(stops_at_record && shape->rank > 0 && is_record(L, false))) {
    if (shape->rank == MAX_RANK) {
      raise_error(L, "the table is nested more than %d deep at element [1][1]..., or contains itself",
                  MAX_RANK);
    }
    lua_Integer length = luaL_len(L, -1);
    if (length < 0) {
      raise_error(L, "the table's __len gave %I", length);
    }
    shape->extent[shape->rank++] = length;
    if (length > 0) {
      lua_geti(L, -1, 1);
    } else {
      lua_pushnil(L);
    }
    lua_remove(L, -2);
  }
  count_shape(L, shape);
}

void table_shape(lua_State *L, int index, Shape *shape) {
  push_first_element(L, index, shape, false);
  lua_pop(L, 1);
}

void table_read(lua_State *L, Context *context, int index, const Shape *shape, Dtype dtype, void *target) {
  Reader reader = {L, context, shape, dtype, .chunk = target, .capacity = shape->count};
  read_table(&reader, index);
}

// Pushes the array, or returns NULL with nothing pushed if the guess of integers was wrong or the reader
// declined.
static Array *try_upload(Reader *reader, int index, Device *device) {
  lua_State *L = reader->L;
  Array *array = array_push(L, reader->context, device, reader->dtype, reader->shape);
  reader->content = array_content(array);
  reader->chunk = push_chunk(L, reader->dtype, array->count, &reader->capacity);
  reader->filled = reader->uploaded = 0;
  if (!read_table(reader, index)) {
    array_release(array);
    lua_pop(L, 2);
    return NULL;
  }
  upload_chunk(reader);
  lua_pop(L, 1);
  return array;
}

// A few tables that hold each other can stand for a vast array, and even an empty one takes time to read.
static void check_repeats(lua_State *L, Context *context, int index, const Shape *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    count *= shape->extent[axis] > 0 ? shape->extent[axis] : 1;
  }
  if (shape->rank > 3 && count > MANY_ELEMENTS) {
    lua_pushvalue(L, index);
    lua_pushinteger(L, count);
    composite_call(L, context, "check_repeats", 2, 0);
  }
}

static Array *upload(Reader reader, int index, Device *device, bool single) {
  lua_State *L = reader.L;
  Shape shape;
  Dtype floats = single ? DTYPE_F32 : DTYPE_F64;
  reader.shape = &shape;
  reader.guessed = reader.dtype == DTYPE_NONE;
  push_first_element(L, index, &shape, reader.may_decline);
  if (reader.guessed) {
    reader.dtype = lua_isboolean(L, -1) ? DTYPE_BOOL : lua_isinteger(L, -1) ? DTYPE_I64 : floats;
  }
  lua_pop(L, 1);
  check_repeats(L, reader.context, index, &shape);
  Array *array = try_upload(&reader, index, device);
  if (!array && !reader.declined) {
    reader.dtype = floats;
    array = try_upload(&reader, index, device);
  }
  return array;
}

Array *table_upload(lua_State *L, Context *context, int index, Device *device, Dtype dtype, bool single) {
  return upload((Reader){L, context, .dtype = dtype}, index, device ? device : context_device(L, context),
                single);
}

Array *table_convert(lua_State *L, Context *context, int index, Device *device, Dtype dtype, bool single,
                     bool is_input) {
  device = device ? device : context_device(L, context);
  if (!upload((Reader){L, context, .dtype = dtype, .may_decline = true}, index, device, single)) {
    lua_pushvalue(L, index);
    lua_pushstring(L, dtype == DTYPE_NONE ? NULL : dtype_info[dtype].name);
    push_device(L, context, device);
    lua_pushboolean(L, single);
    lua_pushboolean(L, is_input);
    Stats *stats = runtime_stats(context->runtime);
    double start = runtime_clock() - stats->seconds.transfer - stats->seconds.allocate;
    composite_call(L, context, "from_table", 5, 1);
    stats->seconds.marshal += runtime_clock() - stats->seconds.transfer - stats->seconds.allocate - start;
  }
  return lua_touserdata(L, -1);
}

// (table)
int table_is_record(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  bool allows_holes = lua_toboolean(L, 2);
  lua_settop(L, 1);
  lua_pushboolean(L, is_record(L, allows_holes));
  return 1;
}
