// The results of a routine that are not all plain: their columns, put together by the Lua files.
#include "binding/arrays/composite.h"
#include "binding/captured/walk.h"
#include "binding/fusion/node.h"

#include <string.h>

enum { FIRST_GUESS = 16, MAX_GUESSED_ITEMS = 1 << 24, SPARE_ITEMS = 4096 }; // the first for each element

static Array *push_stored(Call *call, Dtype dtype, int64_t count) {
  Array *array = array_push(call->L, call->context, call->device, dtype, &(Shape){1, count, {count}});
  content_allocate(call->L, call->context, array_content(array));
  return array;
}

// Pushes the counts, the items' columns and the results' columns, all computed. Returns whether there was
// room for every item; either way `counts` then says how many each list has.
static bool try_to_build(Call *call, Array *const *inputs, uint32_t *counts) {
  lua_State *L = call->L;
  const Routine *routine = call->routine;
  uint32_t room[MAX_COLUMNS];
  memcpy(room, counts, (size_t)routine->list_count * sizeof *counts);
  memset(counts, 0, (size_t)routine->list_count * sizeof *counts);
  luaL_checkstack(L, routine->item_column_count + LUA_MINSTACK, NULL);
  Content *tally = array_content(push_stored(call, DTYPE_U32, routine->list_count));
  content_upload(L, call->context, tally, 0, routine->list_count, counts);
  call->first_items_index = lua_gettop(L);
  call->item_room = room;
  for (int i = 0; i < routine->item_column_count; i++) {
    push_stored(call, routine->item_columns[i].dtype, room[routine->item_columns[i].list]);
  }
  node_push(call, inputs);
  call->item_room = NULL;
  call->has_seed = true;
  content_download(L, call->context, array_content(lua_touserdata(L, -1)), 0, 0, NULL);
  content_download(L, call->context, tally, 0, routine->list_count, counts);
  bool had_room = true;
  for (int i = 0; i < routine->list_count; i++) {
    had_room &= counts[i] <= room[i];
  }
  return had_room;
}

static void release_from(const Call *call, int first, int last) {
  for (int index = first; index <= last; index++) {
    array_release(lua_touserdata(call->L, index));
  }
}

// How many items the lists have is known only by running, so this runs at once, and again if its guess was
// short. Pushes the results' columns, and adds the items' to the table at `items_index`.
static void build_lists(Call *call, Array *const *inputs, int items_index) {
  lua_State *L = call->L;
  Routine *routine = call->routine;
  double elements = (double)call->shape.count;
  double guess =
      elements * (routine->items_per_element > 0 ? 1.125 * routine->items_per_element : FIRST_GUESS);
  uint32_t counts[MAX_COLUMNS], most = 0;
  for (int i = 0; i < routine->list_count; i++) {
    counts[i] = (uint32_t)(guess < MAX_GUESSED_ITEMS ? guess : MAX_GUESSED_ITEMS) + SPARE_ITEMS;
  }
  while (!try_to_build(call, inputs, counts)) {
    release_from(call, call->first_items_index, lua_gettop(L));
    lua_settop(L, call->first_items_index - 1);
  }
  if (routine->atlas) {
    walk_release(call);
  }
  for (int i = 0; i < routine->item_column_count; i++) {
    int64_t count = counts[routine->item_columns[i].list];
    most = count > most ? (uint32_t)count : most;
    array_push_view(L, call->context, lua_touserdata(L, call->first_items_index + 1 + i), 0,
                    &(Shape){1, count, {count}});
    lua_rawseti(L, items_index, i + 1);
  }
  release_from(call, call->first_items_index, call->first_items_index + routine->item_column_count);
  routine->items_per_element = elements > 0 ? most / elements : 0;
  lua_rotate(L, call->first_items_index, routine->result_count);
  lua_pop(L, 1 + routine->item_column_count);
}

static bool is_of_own_element(const Call *call, const Read *read) {
  while (read->step != STEP_ROOT && read->step != STEP_LIBRARY) {
    read = &call->routine->reads[read->parent];
  }
  return read->step == STEP_ROOT && read->index >= 1 && read->index <= call->request.input_count &&
         call->request.input_kinds[read->index - 1] == INPUT_COLUMNS;
}

// Whether the results might have one list of an array twice. They cannot if each element sees only the lists
// of its own inputs, and has a place for just one in each column.
static bool may_repeat_lists(const Call *call) {
  for (int i = 0; i < call->routine->read_count; i++) {
    const Read *read = &call->routine->reads[i];
    if (read->seen.kind == SEEN_ARRAY && read->seen.length > 0 && !is_of_own_element(call, read)) {
      return true;
    }
  }
  return call->routine->list_count > 0;
}

int composite_push(Call *call, Array *const *inputs) {
  lua_State *L = call->L;
  const Routine *routine = call->routine;
  int before = lua_gettop(L);
  lua_pushlstring(L, routine->schemas.bytes, routine->schemas.length);
  lua_pushboolean(L, may_repeat_lists(call));
  lua_newtable(L);
  for (int i = 0; i < routine->read_count; i++) {
    if (routine->reads[i].is_result) {
      lua_pushvalue(L, call->first_read_index + i);
      lua_rawseti(L, -2, i);
    }
    if (routine->reads[i].is_result && routine->reads[i].indexes_itself) {
      lua_pushliteral(L, "__index");
      lua_pushvalue(L, call->first_read_index + i);
      lua_rawset(L, call->first_read_index + i);
    }
  }
  lua_newtable(L);
  if (routine->list_count > 0) {
    build_lists(call, inputs, lua_gettop(L));
  } else {
    node_push(call, inputs);
  }
  composite_call(L, call->context, "assemble", lua_gettop(L) - before, LUA_MULTRET);
  return lua_gettop(L) - before;
}
