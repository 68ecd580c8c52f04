// Between arrays and a file of items, each of which has one element of every array. A chunk passes at a time.
#include "binding/files/file.h"
#include "binding/marshal/marshal.h"
#include "binding/module.h"

#include <string.h>

enum { FILE_INDEX = 1, COLUMNS_INDEX, ITEM_SIZE_INDEX, OFFSET_INDEX };

// A gpu.Column.
typedef struct {
  Array *array;
  Dtype dtype;
  size_t offset, size;
  bool is_swapped;
  int texts; // its index on the stack, or 0
} Column;

typedef struct {
  File *file;
  Column *columns;
  int column_count;
  size_t item_size;
  int64_t count, capacity; // in all, and in a chunk
  char *items, *elements;  // a chunk of the file, and of one column
} Passage;

static size_t size_field(lua_State *L, int index, const char *name) {
  lua_getfield(L, index, name);
  size_t size = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return size;
}

// Leaves its parts on the stack, which keeps the array's storage alive.
static Column push_column(lua_State *L, Context *context, int number) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_geti(L, COLUMNS_INDEX, number);
  int index = lua_gettop(L);
  Column column = {.offset = size_field(L, index, "offset"), .size = size_field(L, index, "size")};
  lua_getfield(L, index, "is_swapped");
  column.is_swapped = lua_toboolean(L, -1);
  column.texts = lua_getfield(L, index, "texts") == LUA_TTABLE ? lua_gettop(L) : 0;
  lua_getfield(L, index, "array");
  column.array = array_require(L, context, lua_gettop(L), "column");
  column.dtype = array_content(column.array)->dtype;
  return column;
}

static Passage push_passage(lua_State *L, Context *context) {
  Passage passage = {.file = file_at(L, context, FILE_INDEX),
                     .column_count = (int)lua_rawlen(L, COLUMNS_INDEX),
                     .item_size = (size_t)luaL_checkinteger(L, ITEM_SIZE_INDEX)};
  luaL_argcheck(L, passage.item_size > 0, ITEM_SIZE_INDEX, "items must have bytes");
  passage.columns = lua_newuserdatauv(L, (size_t)passage.column_count * sizeof(Column), 0);
  size_t widest = 0;
  for (int i = 0; i < passage.column_count; i++) {
    Column column = passage.columns[i] = push_column(L, context, i + 1);
    size_t element_size = (size_t)dtype_info[column.dtype].size;
    passage.count = passage.columns[0].array->count;
    bool fits = column.offset + column.size <= passage.item_size && column.array->count == passage.count &&
                (column.texts ? column.dtype == DTYPE_I32 : column.size == element_size);
    luaL_argcheck(L, fits, COLUMNS_INDEX, "a column does not fit");
    widest = element_size > widest ? element_size : widest;
  }
  int64_t most = passage.item_size < CHUNK_BYTES ? (int64_t)(CHUNK_BYTES / passage.item_size) : 1;
  passage.capacity = passage.count < most ? passage.count : most;
  passage.items = lua_newuserdatauv(L, (size_t)passage.capacity * passage.item_size, 0);
  passage.elements = lua_newuserdatauv(L, (size_t)passage.capacity * widest, 0);
  return passage;
}

static size_t chunk_length(const Passage *passage, int64_t first) {
  return (size_t)(passage->count - first < passage->capacity ? passage->count - first : passage->capacity);
}

static void copy_spaced(char *to, size_t to_step, const char *from, size_t from_step, size_t size,
                        size_t count) {
  if (to_step == size && from_step == size) {
    memcpy(to, from, size * count);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    memcpy(to + i * to_step, from + i * from_step, size);
  }
}

static void reverse_bytes(char *elements, size_t size, size_t count) {
  for (char *element = elements; element < elements + size * count; element += size) {
    for (char *low = element, *high = element + size - 1; low < high; low++, high--) {
      char byte = *low;
      *low = *high;
      *high = byte;
    }
  }
}

static void extract(lua_State *L, const Passage *passage, const Column *column, size_t count) {
  const char *fields = passage->items + column->offset;
  if (column->texts) {
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
      lua_pushlstring(L, fields + i * passage->item_size, column->size);
      lua_gettable(L, column->texts);
      memcpy(passage->elements + i * sizeof(int32_t), &(int32_t){(int32_t)lua_tointeger(L, -1)},
             sizeof(int32_t));
    }
    return;
  }
  copy_spaced(passage->elements, column->size, fields, passage->item_size, column->size, count);
  if (column->is_swapped) {
    reverse_bytes(passage->elements, column->size, count);
  }
  // A file's true may be any byte but 0.
  for (size_t i = 0; column->dtype == DTYPE_BOOL && i < count; i++) {
    passage->elements[i] = passage->elements[i] ? 1 : 0;
  }
}

static void insert(lua_State *L, const Passage *passage, const Column *column, size_t count) {
  char *fields = passage->items + column->offset;
  if (!column->texts) {
    copy_spaced(fields, passage->item_size, passage->elements, column->size, column->size, count);
    return;
  }
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    int32_t code;
    size_t length;
    memcpy(&code, passage->elements + i * sizeof code, sizeof code);
    lua_rawgeti(L, column->texts, code);
    const char *text = lua_tolstring(L, -1, &length);
    if (!text || length > column->size) {
      file_refuse(L, FILE_INDEX, "the array changed while it was being saved");
    }
    memset(fields + i * passage->item_size, 0, column->size);
    memcpy(fields + i * passage->item_size, text, length);
  }
}

// (file, columns, item size, offset)
static int read_columns(lua_State *L) {
  Context *context = context_get(L);
  uint64_t offset = (uint64_t)luaL_checkinteger(L, OFFSET_INDEX);
  Passage passage = push_passage(L, context);
  for (int64_t first = 0; first < passage.count; first += passage.capacity) {
    size_t count = chunk_length(&passage, first), bytes = count * passage.item_size;
    file_check(L, FILE_INDEX, file_read(passage.file, offset, passage.items, bytes));
    offset += bytes;
    for (const Column *column = passage.columns; column < passage.columns + passage.column_count; column++) {
      extract(L, &passage, column, count);
      content_upload(L, context, array_content(column->array), first, (int64_t)count, passage.elements);
    }
  }
  return 0;
}

// (file, columns, item size): the columns cover the item.
static int write_columns(lua_State *L) {
  Context *context = context_get(L);
  Passage passage = push_passage(L, context);
  int64_t first = 0;
  do { // even an empty array can have a fault to raise
    size_t count = chunk_length(&passage, first);
    for (const Column *column = passage.columns; column < passage.columns + passage.column_count; column++) {
      const Array *array = column->array;
      content_download(L, context, array_content(array), array->offset + first, (int64_t)count,
                       passage.elements);
      insert(L, &passage, column, count);
    }
    file_check(L, FILE_INDEX, file_write(passage.file, passage.items, count * passage.item_size));
    first += passage.capacity;
  } while (first < passage.count);
  return 0;
}

const luaL_Reg item_functions[] = {
    {"read_columns", read_columns},
    {"write_columns", write_columns},
    {NULL, NULL},
};
