// What the Lua files turn Lua values into columns with, and back.
#include "binding/arguments.h"
#include "binding/devices/devices.h"
#include "binding/marshal/element.h"
#include "binding/marshal/marshal.h"
#include "binding/module.h"
#include "compiler/reads.h"

// (tags [, kinds]): adds to the kinds of value that the column of tags may have, and returns them all.
static int note_kinds(lua_State *L) {
  Content *content = array_content(array_require(L, context_get(L), 1, "kinds"));
  content->kinds |= (unsigned)luaL_optinteger(L, 2, 0);
  lua_pushinteger(L, content->kinds);
  return 1;
}

// (values, count, dtype, device [, tables stand for their addresses]): an array of the values, with zeros for
// nils; or nil and the index of one that the dtype cannot hold.
static int new_column(lua_State *L) {
  Context *context = context_get(L);
  luaL_checktype(L, 1, LUA_TTABLE);
  Shape shape;
  check_shape(L, 2, &shape);
  Dtype dtype = check_dtype(L, 3);
  bool takes_addresses = lua_toboolean(L, 5);
  Content *content = array_content(array_push(L, context, check_device(L, context, 4), dtype, &shape));
  int64_t capacity, size = dtype_info[dtype].size;
  char *chunk = push_chunk(L, dtype, shape.count, &capacity);
  content_allocate(L, context, content);
  for (int64_t first = 0; first < shape.count; first += capacity) {
    int64_t count = shape.count - first < capacity ? shape.count - first : capacity;
    memset(chunk, 0, (size_t)(count * size));
    for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
      int type = lua_rawgeti(L, 1, first + i + 1);
      if (type == LUA_TTABLE && takes_addresses) {
        element_store_integer((lua_Integer)(uintptr_t)lua_topointer(L, -1), (int)size, chunk + i * size);
      } else if (type != LUA_TNIL && !element_store(L, -1, type, dtype, chunk + i * size)) {
        lua_pushnil(L);
        lua_pushinteger(L, first + i + 1);
        return 2;
      }
    }
    content_upload(L, context, content, first, count, chunk);
  }
  lua_pop(L, 1);
  return 1;
}

// (values, count): their type, as math.type or type gives it, if they have one and it is not nil.
static int only_type(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer count = luaL_checkinteger(L, 2);
  int type = lua_rawgeti(L, 1, 1), is_integer = lua_isinteger(L, -1);
  for (lua_Integer i = 2; i <= count; i++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, 1, i) != type || lua_isinteger(L, -1) != is_integer) {
      return 0;
    }
  }
  lua_pushstring(L, type != LUA_TNUMBER ? lua_typename(L, type) : is_integer ? "integer" : "float");
  return count > 0 && type != LUA_TNIL;
}

// (value, is single): the tag and the bits with which an array of any holds it, if it can.
static int to_cell(lua_State *L) {
  int type = lua_type(L, 1);
  CellKind kind = type == LUA_TNIL       ? CELL_NIL
                  : type == LUA_TBOOLEAN ? CELL_BOOLEAN
                  : lua_isinteger(L, 1)  ? CELL_INTEGER
                                         : CELL_FLOAT;
  lua_Integer bits = kind == CELL_INTEGER ? lua_tointeger(L, 1) : kind == CELL_BOOLEAN && lua_toboolean(L, 1);
  if (kind == CELL_FLOAT && !element_store(L, 1, type, lua_toboolean(L, 2) ? DTYPE_F32 : DTYPE_F64, &bits)) {
    return 0;
  }
  lua_pushinteger(L, kind);
  lua_pushinteger(L, bits);
  return 2;
}

// (tag, bits, is single)
static int from_cell(lua_State *L) {
  lua_Integer kind = lua_tointeger(L, 1), bits = lua_tointeger(L, 2);
  if (kind == CELL_NIL) {
    lua_pushnil(L);
  } else if (kind == CELL_BOOLEAN) {
    lua_pushboolean(L, bits != 0);
  } else {
    element_push(L, kind == CELL_INTEGER ? DTYPE_I64 : lua_toboolean(L, 3) ? DTYPE_F32 : DTYPE_F64, &bits);
  }
  return 1;
}

// (items, fields): an empty table with room for them.
static int new_record(lua_State *L) {
  lua_createtable(L, (int)luaL_checkinteger(L, 1), (int)luaL_checkinteger(L, 2));
  return 1;
}

// These two see past __metatable.
static int get_metatable(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  if (!lua_getmetatable(L, 1)) {
    lua_pushnil(L);
  }
  return 1;
}

static int set_metatable(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  luaL_argexpected(L, lua_isnil(L, 2) || lua_istable(L, 2), 2, "nil or table");
  lua_setmetatable(L, 1);
  return 0;
}

const luaL_Reg column_functions[] = {
    {"kinds", note_kinds},
    {"column", new_column},
    {"is_record", table_is_record},
    {"new_table", new_record},
    {"only_type", only_type},
    {"to_cell", to_cell},
    {"from_cell", from_cell},
    {"metatable_of", get_metatable},
    {"set_metatable", set_metatable},
    {NULL, NULL},
};
