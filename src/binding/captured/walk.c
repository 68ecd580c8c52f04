// Fills each column with the rows of its class, until that brings no more rows. Nothing recurses, so
// tables may be nested to any depth.
#include "binding/captured/walk.h"

#include <stdlib.h>

enum { MAX_CELLS = 1 << 28 };

static void release_walk(void *body) {
  Walk *walk = body;
  for (size_t i = 0; i < walk->columns.count; i++) {
    free(walk->columns.items[i].bits.items);
    free(walk->columns.items[i].tags.items);
    free(walk->columns.items[i].spans.items);
  }
  for (size_t i = 0; i < walk->classes.count; i++) {
    free(walk->classes.items[i].anchors.items);
    free(walk->classes.items[i].upvalues.items);
  }
  for (size_t i = 0; i < walk->backups.count; i++) {
    content_release(walk->backups.items[i]);
  }
  void *const owned[] = {walk->columns.items,       walk->classes.items,      walk->rows.slots,
                         walk->string_starts.items, walk->string_bytes.items, walk->strays.items,
                         walk->keys.items,          walk->backups.items,      walk->first_writers.slots,
                         walk->image.items};
  for (size_t i = 0; i < sizeof owned / sizeof owned[0]; i++) {
    free(owned[i]);
  }
}

void walk_push(Call *call) {
  lua_State *L = call->L;
  Walk *walk = box_push(L, call->context, sizeof *walk, release_walk);
  walk->call = call;
  walk->atlas = call->atlas;
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  call->walk_index = lua_gettop(L);
}

Walk *call_walk(const Call *call) {
  return box_at(call->L, call->walk_index);
}

int walk_push_anchors(const Call *call) {
  luaL_checkstack(call->L, LUA_MINSTACK, NULL);
  lua_getiuservalue(call->L, call->walk_index, 1);
  return call_walk(call)->anchors_index = lua_gettop(call->L);
}

int walk_anchor(Walk *walk) {
  lua_pushvalue(walk->call->L, -1);
  lua_rawseti(walk->call->L, walk->anchors_index, ++walk->anchor_count);
  return walk->anchor_count;
}

bool walk_stop(Walk *walk, AdviceKind kind, uint64_t subject) {
  if (walk->call->advice) {
    advise(walk->call->advice, kind, subject, true);
    walk->call->advice->wants_retry = true;
  }
  return false;
}

static bool append_value(Walk *walk, const Column *column) {
  Cell cell;
  bool fits = (column->key.kind == KEY_ITSELF ? own_cell
               : column->holds_variables      ? variable_cell
                                              : walk_cell)(walk, column, &cell);
  if (fits) {
    walk_append(walk, &walk->columns.items[column->number], cell);
  }
  return fits;
}

static bool check_shared_upvalue(Walk *walk, const Column *column) {
  WalkedColumn *walked = &walk->columns.items[column->number];
  const void *upvalue = lua_upvalueid(walk->call->L, -1, (int)column->key.index + 1);
  walked->upvalue = walked->upvalue ? walked->upvalue : upvalue;
  return walked->upvalue == upvalue || walk_stop(walk, ADVICE_VARIED, column->name);
}

static bool check_same_length(Walk *walk, const Column *column) {
  int64_t length = (int64_t)lua_rawlen(walk->call->L, -1);
  if (walk->call->advice && walk->columns.items[column->number].rows_done == 0) {
    ((Column *)column)->length = length;
  }
  return column->length == length || walk_stop(walk, ADVICE_VARIED, column->name);
}

// The row is at the top of the stack, and a field's name under it. May leave values above them.
static bool walk_row(Walk *walk, const Column *column) {
  lua_State *L = walk->call->L;
  const Key *key = &column->key;
  switch (key->kind) {
  case KEY_FIELD:
    lua_pushvalue(L, -2);
    lua_rawget(L, -2);
    break;
  case KEY_BOOLEAN:
    lua_pushboolean(L, (int)key->index);
    lua_rawget(L, -2);
    break;
  case KEY_INDEX:
    lua_rawgeti(L, -1, key->index);
    break;
  case KEY_METATABLE:
    if (!lua_getmetatable(L, -1)) {
      lua_pushnil(L);
    }
    break;
  case KEY_ADDRESS:
    lua_pushinteger(L, (lua_Integer)(uintptr_t)lua_topointer(L, -1));
    break;
  case KEY_ITSELF:
    return column->is_varied || append_value(walk, column);
  case KEY_LENGTH:
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1));
    break;
  case KEY_UPVALUE:
    if (!column->is_varied) {
      return check_shared_upvalue(walk, column);
    }
    if (!column->holds_variables) {
      lua_getupvalue(L, -1, (int)key->index + 1);
    }
    break;
  case KEY_CONTENTS:
    lua_getupvalue(
        L, -1,
        walk->classes.items[column->owner].upvalues.items[walk->columns.items[column->number].rows_done]);
    break;
  case KEY_NAMES:
    return column->is_varied || walk_names(walk, column);
  case KEY_SAME_LENGTH:
    return column->is_varied || check_same_length(walk, column);
  case KEY_ELEMENTS:
    return column->is_varied || walk_elements(walk, column);
  default:
    return walk_entries(walk, column);
  }
  return append_value(walk, column);
}

static bool has_rows_left(const Walk *walk, const Column *column) {
  return column->is_read && column->owner >= 0 &&
         walk->columns.items[column->number].rows_done < walk->classes.items[column->owner].anchors.count;
}

static bool walk_column(Walk *walk, const Column *column) {
  lua_State *L = walk->call->L;
  WalkedColumn *walked = &walk->columns.items[column->number];
  if (column->key.kind == KEY_FIELD) {
    lua_pushlstring(L, column->key.name, column->key.length);
  }
  for (int top = lua_gettop(L); has_rows_left(walk, column); walked->rows_done++) {
    size_t before = walked->bits.count;
    lua_rawgeti(L, walk->anchors_index, walk->classes.items[column->owner].anchors.items[walked->rows_done]);
    if (!walk_row(walk, column)) {
      return false;
    }
    lua_settop(L, top);
    walk->cell_count += walked->bits.count - before;
    if (walk->cell_count > MAX_CELLS) {
      walk->problem = "with more than 2^28 values to read: keep them in arrays";
      return false;
    }
  }
  lua_settop(L, walk->anchors_index);
  return true;
}

static Walk *resume(Call *call) {
  Walk *walk = call_walk(call);
  walk_push_anchors(call);
  while (walk->columns.count < (size_t)walk->atlas->columns.count) {
    VECTOR_APPEND(call->L, walk->columns, (WalkedColumn){0});
  }
  while (walk->classes.count < (size_t)walk->atlas->classes.count) {
    VECTOR_APPEND(call->L, walk->classes, (WalkedClass){0});
  }
  return walk;
}

bool walk_on(Call *call) {
  double started = runtime_clock();
  Walk *walk = resume(call);
  bool fits = true;
  for (bool is_busy = true; fits && is_busy;) {
    is_busy = false;
    for (int c = 0; fits && c < walk->atlas->columns.count; c++) {
      if (has_rows_left(walk, walk->atlas->columns.items[c])) {
        is_busy = true;
        fits = walk_column(walk, walk->atlas->columns.items[c]);
      }
    }
  }
  lua_settop(call->L, walk->anchors_index - 1);
  runtime_stats(call->context->runtime)->seconds.marshal += runtime_clock() - started;
  return fits;
}

bool walk_enrol(Call *call, int index, int column) {
  Walk *walk = resume(call);
  lua_pushvalue(call->L, index);
  bool fits = append_value(walk, walk->atlas->columns.items[column]);
  lua_settop(call->L, walk->anchors_index - 1);
  return fits && walk_on(call);
}

void walk_push_form(Call *call, int column, int form) {
  const Walk *walk = resume(call);
  lua_rawgeti(call->L, -1, walk->columns.items[column].anchors[form]);
  lua_remove(call->L, -2);
}

void push_stored_string(const Walk *walk, size_t number) {
  const int64_t *starts = walk->string_starts.items + number;
  size_t end = number + 1 < walk->string_starts.count ? (size_t)starts[1] : walk->string_bytes.count;
  lua_pushlstring(walk->call->L, walk->string_bytes.items + starts[0], end - (size_t)starts[0]);
}

void walk_push_strings(Call *call) {
  lua_State *L = call->L;
  const Walk *walk = call_walk(call);
  lua_createtable(L, 0, 1);
  lua_createtable(L, (int)walk->string_starts.count, 0);
  for (size_t i = 0; i < walk->string_starts.count; i++) {
    push_stored_string(walk, i);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "strings");
  // The compiler may yet ask for columns that bring more.
  call->must_read_again |= call->job != NULL;
}
