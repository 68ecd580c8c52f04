// The guards that only a finished walk can check.
#include "binding/captured/walk.h"

static bool met_every_form(const Walk *walk) {
  for (size_t c = 0; c < walk->columns.count; c++) {
    if (walk->columns.items[c].forms_met != (UINT64_C(1) << walk->atlas->columns.items[c]->forms.count) - 1) {
      return false;
    }
  }
  return true;
}

// A table that constant keys reach may be a row too. Then a key that is written must go through the row.
static bool stays_apart(Walk *walk, const Read *read, const void *table) {
  Key key;
  uint64_t place = key_read_by(read, &key) ? map_get(&walk->rows, (uintptr_t)table) : 0;
  for (int c = 0; place && c < walk->atlas->columns.count; c++) {
    const Column *column = walk->atlas->columns.items[c];
    if (column->owner == (int)(place >> 32) - 1 && (column->is_written || read->is_assigned) &&
        keys_overlap(&key, &column->key)) {
      return walk_stop(walk, ADVICE_ROUTED, route_name(table, &key));
    }
  }
  return true;
}

static bool is_in_column(const Walk *walk, const Column *column, const void *upvalue) {
  lua_State *L = walk->call->L;
  const WalkedClass *class = &walk->classes.items[column->owner];
  bool is_found = false;
  for (size_t row = 0; row < class->anchors.count; row++) {
    lua_rawgeti(L, walk->anchors_index, class->anchors.items[row]);
    is_found |= lua_upvalueid(L, -1, (int)column->key.index + 1) == upvalue;
    lua_pop(L, 1);
  }
  return is_found;
}

// Whether an upvalue is read on the host and also through a column, and one of the two is written.
static bool is_reached_twice(const Walk *walk, const Read *read, const void *upvalue) {
  int class = (int)(map_get(&walk->rows, (uintptr_t)upvalue) >> 32) - 1;
  for (int c = 0; c < walk->atlas->columns.count; c++) {
    const Column *column = walk->atlas->columns.items[c];
    if (column->key.kind == KEY_CONTENTS ? column->owner == class && column->is_written
                                         : column->key.kind == KEY_UPVALUE && column->is_varied &&
                                               read->is_assigned && is_in_column(walk, column, upvalue)) {
      return true;
    }
  }
  return false;
}

bool walk_is_sound(Call *call, const Routine *routine) {
  lua_State *L = call->L;
  Walk *walk = call_walk(call);
  walk->atlas = routine->atlas;
  bool is_sound = walk_on(call) && met_every_form(walk);
  walk_push_anchors(call);
  for (int i = 0; (is_sound || call->advice) && i < routine->read_count; i++) {
    const Read *read = &routine->reads[i];
    int parent = call->first_read_index + read->parent;
    if (read->step == STEP_UPVALUE &&
        is_reached_twice(walk, read, lua_upvalueid(L, parent, (int)read->index + 1))) {
      raise_error(
          L, "cannot compile an assignment to a variable that the function reaches both through a closure "
             "that is chosen at run time and through one that is not: keep it in a table");
    }
    is_sound &= stays_apart(walk, read, lua_topointer(L, parent));
  }
  lua_pop(L, 1);
  return is_sound;
}
