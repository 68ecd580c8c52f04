// Columns with many cells for each row: a table's elements, or all its entries in order.
#include "binding/captured/walk.h"

#include <stdlib.h>
#include <string.h>

// Holes take a cell each, so a column may have this many, plus so many for each value.
enum { FREE_HOLES = 1 << 16, HOLES_PER_VALUE = 8, MAX_NAMED_FIELDS = 32, MAX_EXPECTED = 1 << 12 };

// Spreads out the span's run of cells from key 1, to make room for the strays.
static bool place_strays(Walk *walk, const Column *column, CellSpan *span) {
  lua_State *L = walk->call->L;
  WalkedColumn *walked = &walk->columns.items[column->number];
  const StrayCell *strays = walk->strays.items;
  size_t run = (size_t)span->count, values = run + walk->strays.count;
  int64_t least = run ? 1 : strays[0].key, greatest = run ? span->count : least;
  for (size_t i = 0; i < walk->strays.count; i++) {
    least = strays[i].key < least ? strays[i].key : least;
    greatest = strays[i].key > greatest ? strays[i].key : greatest;
  }
  uint64_t holes = (uint64_t)greatest - (uint64_t)least - (values - 1);
  size_t allowed = FREE_HOLES + (walked->bits.count - walked->holes + walk->strays.count) * HOLES_PER_VALUE;
  if (holes > allowed - walked->holes) {
    return walk_stop(walk, ADVICE_VARIED, column->name);
  }
  Cell nil = {0};
  if (holes > 0 && !plain_cell(walk, column, FORM_NIL, &nil)) {
    return false;
  }
  size_t count = values + holes, shift = run ? (size_t)(1 - least) : 0;
  VECTOR_RESERVE(L, walked->bits, count - run);
  VECTOR_RESERVE(L, walked->tags, count - run);
  int64_t *bits = walked->bits.items + span->base;
  uint8_t *tags = walked->tags.items + span->base;
  for (size_t i = count; i-- > 0;) {
    bool is_run = i - shift < run;
    bits[i] = is_run ? bits[i - shift] : 0;
    tags[i] = is_run ? tags[i - shift] : nil.tag;
  }
  for (size_t i = 0; i < walk->strays.count; i++) {
    bits[strays[i].key - least] = strays[i].cell.bits;
    tags[strays[i].key - least] = strays[i].cell.tag;
  }
  walked->holes += holes;
  walked->bits.count = walked->tags.count = (size_t)span->base + count;
  *span = (CellSpan){span->base, least, (int64_t)count};
  return true;
}

bool walk_elements(Walk *walk, const Column *column) {
  lua_State *L = walk->call->L;
  WalkedColumn *walked = &walk->columns.items[column->number];
  CellSpan span = {(int64_t)walked->bits.count, 1, 0};
  walk->strays.count = 0;
  // A border may lie far past most of a table's keys.
  size_t expected = lua_rawlen(L, -1) < MAX_EXPECTED ? lua_rawlen(L, -1) : MAX_EXPECTED;
  VECTOR_RESERVE(L, walked->bits, expected);
  VECTOR_RESERVE(L, walked->tags, expected);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2)) {
      int64_t key = lua_tointeger(L, -2);
      Cell cell;
      if (!walk_cell(walk, column, &cell)) {
        return false;
      }
      if (key == span.count + 1) {
        walk_append(walk, walked, cell);
        span.count++;
      } else {
        VECTOR_APPEND(L, walk->strays, ((StrayCell){key, cell}));
      }
    } else if (lua_type(L, -2) == LUA_TNUMBER) {
      return walk_stop(walk, ADVICE_VARIED, column->name);
    }
  }
  if (walk->strays.count > 0 && !place_strays(walk, column, &span)) {
    return false;
  }
  VECTOR_APPEND(L, walked->spans, span);
  if (walk->call->advice && walked->spans.count == 1) {
    window_survey(&((Column *)column)->window, walked);
  }
  return true;
}

static int compare_keys(const void *first, const void *second) {
  const SortedKey *a = first, *b = second;
  if (a->rank != b->rank) {
    return a->rank < b->rank ? -1 : 1;
  }
  int order =
      a->text && b->text ? memcmp(a->text, b->text, (size_t)(a->bits < b->bits ? a->bits : b->bits)) : 0;
  return order ? order : (a->bits > b->bits) - (a->bits < b->bits);
}

static SortedKey string_key(lua_State *L, int index) {
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  return (SortedKey){RANK_STRING, (int64_t)length, text};
}

// Of the key under the top of the stack.
static SortedKey sorted_key(Walk *walk) {
  lua_State *L = walk->call->L;
  switch (lua_type(L, -2)) {
  case LUA_TNUMBER:
    if (lua_isinteger(L, -2)) {
      return (SortedKey){RANK_INTEGER, lua_tointeger(L, -2)};
    }
    if (walk->call->request.single_precision && (float)lua_tonumber(L, -2) != lua_tonumber(L, -2)) {
      walk->problem = "with float keys that f32 cannot hold, under the option precision = \"f32\"";
    }
    return (SortedKey){RANK_FLOAT, float_bits(walk, lua_tonumber(L, -2))};
  case LUA_TBOOLEAN:
    return (SortedKey){RANK_BOOLEAN, lua_toboolean(L, -2)};
  case LUA_TSTRING:
    return string_key(L, -2);
  default:
    return (SortedKey){RANK_OBJECT, (int64_t)(uintptr_t)lua_topointer(L, -2)};
  }
}

// Pushes a list of the keys and values, which walk->keys puts in order.
static void sort_entries(Walk *walk) {
  lua_State *L = walk->call->L;
  bool is_sorted = true;
  walk->keys.count = 0;
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, -3);) {
    SortedKey key = sorted_key(walk);
    key.slot = 2 * (lua_Integer)walk->keys.count + 1;
    is_sorted &= walk->keys.count == 0 || compare_keys(&walk->keys.items[walk->keys.count - 1], &key) < 0;
    VECTOR_APPEND(L, walk->keys, key);
    lua_pushvalue(L, -2);
    lua_rawseti(L, -4, key.slot);
    lua_rawseti(L, -3, key.slot + 1);
  }
  if (!is_sorted) {
    qsort(walk->keys.items, walk->keys.count, sizeof(SortedKey), compare_keys);
  }
}

bool walk_entries(Walk *walk, const Column *column) {
  lua_State *L = walk->call->L;
  WalkedColumn *walked = &walk->columns.items[column->number];
  sort_entries(walk);
  CellSpan span = {(int64_t)walked->bits.count, 0, (int64_t)walk->keys.count};
  for (size_t i = 0; i < walk->keys.count; i++) {
    const SortedKey *key = &walk->keys.items[i];
    Cell cell = {key->bits, (uint8_t)key->rank};
    lua_rawgeti(L, -1, key->slot + (column->key.kind == KEY_VALUES));
    if (column->key.kind == KEY_ORDER) {
      cell.bits = key->text ? store_string(walk, -1) : cell.bits;
    } else if (!walk_cell(walk, column, &cell)) {
      return false;
    }
    walk_append(walk, walked, cell);
    lua_pop(L, 1);
  }
  VECTOR_APPEND(L, walked->spans, span);
  return !walk->problem;
}

void push_field_names(lua_State *L, int index) {
  SortedKey keys[MAX_NAMED_FIELDS];
  size_t count = 0, length = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (count == MAX_NAMED_FIELDS || lua_type(L, -2) != LUA_TSTRING || lua_rawlen(L, -2) > UINT8_MAX) {
      lua_pop(L, 2);
      lua_pushnil(L);
      return;
    }
    keys[count++] = string_key(L, -2);
  }
  qsort(keys, count, sizeof *keys, compare_keys);
  char names[MAX_NAMED_FIELDS * (UINT8_MAX + 1)];
  for (size_t i = 0; i < count; i++) {
    names[length++] = (char)keys[i].bits;
    memcpy(names + length, keys[i].text, (size_t)keys[i].bits);
    length += (size_t)keys[i].bits;
  }
  lua_pushlstring(L, count ? names : "", length);
}
