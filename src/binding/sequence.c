#include "binding/sequence.h"

#include "binding/element.h"

// Holes take a cell each, so their number is bounded: by this many, plus so many for each value.
enum { FREE_HOLES = 1 << 22, HOLES_PER_VALUE = 8 };
// Stack slots that a walk takes at each level.
enum { SLOTS_PER_LEVEL = 4 };

static void reserve_stack(lua_State *L) {
  luaL_checkstack(L, MAX_RANK * SLOTS_PER_LEVEL + LUA_MINSTACK, NULL);
}

// CELL_KINDS for a value that is no cell.
static CellKind cell_kind(lua_State *L, int index) {
  switch (lua_type(L, index)) {
  case LUA_TNIL:
    return CELL_NIL;
  case LUA_TBOOLEAN:
    return CELL_BOOLEAN;
  case LUA_TNUMBER:
    return lua_isinteger(L, index) ? CELL_INTEGER : CELL_FLOAT;
  default:
    return CELL_KINDS;
  }
}

// The integer keys of one table.
typedef struct {
  lua_Integer least, greatest, count;
} Keys;

static void add_key(Keys *keys, lua_Integer key) {
  keys->least = keys->count == 0 || key < keys->least ? key : keys->least;
  keys->greatest = keys->count == 0 || key > keys->greatest ? key : keys->greatest;
  keys->count++;
}

// Describes the table at the top of the stack, but for `base`. Returns false if it is too sparse.
static bool measure_row(lua_State *L, const Keys *keys, SequenceRow *row) {
  *row = (SequenceRow){.first = 1, .length = (int64_t)lua_rawlen(L, -1)};
  if (keys->count == 0) {
    return true;
  }
  uint64_t span = (uint64_t)keys->greatest - (uint64_t)keys->least;
  if (span > FREE_HOLES + (uint64_t)keys->count * HOLES_PER_VALUE) {
    return false;
  }
  row->first = keys->least;
  row->count = (int64_t)span + 1;
  return true;
}

// Surveying

typedef struct {
  lua_State *L;
  SequenceSurvey *survey;
  int cell_level; // of the tables that hold cells; 0 until one is seen
  int64_t value_count;
} Surveyor;

static const char too_sparse[] = "has integer keys too far apart";
static const char uneven[] = "holds tables and plain values at the same depth";

static const char *refusal_of(int type) {
  switch (type) {
  case LUA_TSTRING:
    return "holds strings";
  case LUA_TFUNCTION:
    return "holds functions";
  case LUA_TTHREAD:
    return "holds coroutines";
  default:
    return "holds arrays or other userdata";
  }
}

static bool overrides_indexing(lua_State *L) {
  static const char *const names[] = {"__index", "__newindex", "__len"};
  for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
    if (luaL_getmetafield(L, -1, names[i]) != LUA_TNIL) {
      return true;
    }
  }
  return false;
}

static const char *survey_table(Surveyor *surveyor, int level, SequenceRow *row);

// The value is at the top of the stack, and its table is at `level`.
static const char *survey_value(Surveyor *surveyor, int level) {
  CellKind kind = cell_kind(surveyor->L, -1);
  if (kind != CELL_KINDS) {
    if (surveyor->cell_level != 0 && surveyor->cell_level != level) {
      return uneven;
    }
    surveyor->cell_level = level;
    surveyor->survey->layout.kinds |= 1U << kind;
    return NULL;
  }
  if (!lua_istable(surveyor->L, -1)) {
    return refusal_of(lua_type(surveyor->L, -1));
  }
  SequenceRow row;
  surveyor->survey->row_count++;
  return survey_table(surveyor, level + 1, &row);
}

// The table is at the top of the stack. A refusal leaves the stack to the caller.
static const char *survey_table(Surveyor *surveyor, int level, SequenceRow *row) {
  lua_State *L = surveyor->L;
  SequenceSurvey *survey = surveyor->survey;
  if (level > MAX_RANK) {
    return "is nested too deeply, or contains itself";
  }
  if (overrides_indexing(L)) {
    return "has an __index, __newindex or __len metamethod";
  }
  survey->layout.depth = level > survey->layout.depth ? level : survey->layout.depth;
  Keys keys = {0};
  bool has_fields = false;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2)) {
      add_key(&keys, lua_tointeger(L, -2));
      const char *refusal = survey_value(surveyor, level);
      if (refusal) {
        return refusal;
      }
    } else if (lua_type(L, -2) == LUA_TNUMBER) {
      return "has number keys that are not integers";
    } else {
      has_fields = true;
    }
  }
  if (level > 1 && has_fields && keys.count == 0) {
    return "holds records";
  }
  if (!measure_row(L, &keys, row)) {
    return too_sparse;
  }
  bool has_holes = row->count > keys.count;
  if (level != surveyor->cell_level) {
    return has_holes ? "has holes between its rows" : NULL;
  }
  survey->cell_count += row->count;
  surveyor->value_count += keys.count;
  survey->layout.kinds |= has_holes ? 1U << CELL_NIL : 0;
  return NULL;
}

const char *sequence_survey(lua_State *L, int index, SequenceSurvey *survey) {
  int top = lua_gettop(L);
  reserve_stack(L);
  *survey = (SequenceSurvey){0};
  Surveyor surveyor = {.L = L, .survey = survey};
  lua_pushvalue(L, index);
  const char *refusal = survey_table(&surveyor, 1, &survey->root);
  lua_settop(L, top);
  if (refusal) {
    return refusal;
  }
  if (surveyor.cell_level != 0 && surveyor.cell_level != survey->layout.depth) {
    return uneven;
  }
  return survey->cell_count > FREE_HOLES + surveyor.value_count * (HOLES_PER_VALUE + 1) ? too_sparse : NULL;
}

// Packing and writing back

// The host's copy of a packed sequence.
typedef struct {
  lua_State *L;
  const SequenceSurvey *survey;
  bool single;
  SequenceRow *rows;
  uint64_t *cells;
  uint8_t *tags; // NULL if there are none
  int64_t rows_used, cells_used;
} Image;

static Image push_image(lua_State *L, const SequenceSurvey *survey, const SequenceParts *parts, size_t bytes,
                        bool single, bool tagged) {
  reserve_stack(L);
  uint8_t *memory = lua_newuserdatauv(L, bytes, 0);
  return (Image){L,
                 survey,
                 single,
                 .rows = (SequenceRow *)(memory + parts->rows),
                 .cells = (uint64_t *)(memory + parts->cells),
                 .tags = tagged ? memory + parts->tags : NULL};
}

// Only a finalizer can do this, between the survey and the copy.
static _Noreturn void raise_changed(lua_State *L) {
  raise_error(L, "a captured table changed while it was being copied");
}

// The cell for the value of that kind at the top of the stack.
static uint64_t encode_cell(const Image *image, CellKind kind) {
  if (kind != CELL_FLOAT) {
    return (uint64_t)(kind == CELL_INTEGER ? lua_tointeger(image->L, -1) : lua_toboolean(image->L, -1));
  }
  double value = lua_tonumber(image->L, -1);
  return image->single ? ELEMENT_AS(uint32_t, &(float){(float)value}) : ELEMENT_AS(uint64_t, &value);
}

static void push_cell(const Image *image, CellKind kind, uint64_t cell) {
  if (kind == CELL_FLOAT) {
    lua_pushnumber(image->L, image->single ? ELEMENT_AS(float, &(uint32_t){(uint32_t)cell})
                                           : ELEMENT_AS(double, &cell));
  } else if (kind == CELL_INTEGER) {
    lua_pushinteger(image->L, (lua_Integer)cell);
  } else if (kind == CELL_BOOLEAN) {
    lua_pushboolean(image->L, cell != 0);
  } else {
    lua_pushnil(image->L);
  }
}

static void pack_cell(Image *image, int64_t position) {
  CellKind kind = cell_kind(image->L, -1);
  if (!(image->survey->layout.kinds & 1U << kind)) {
    raise_changed(image->L);
  }
  image->cells[position] = encode_cell(image, kind);
  if (image->tags) {
    image->tags[position] = (uint8_t)kind;
  }
}

static void measure_again(lua_State *L, SequenceRow *row) {
  if (!lua_istable(L, -1)) {
    raise_changed(L);
  }
  Keys keys = {0};
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2)) {
      add_key(&keys, lua_tointeger(L, -2));
    }
  }
  if (!measure_row(L, &keys, row)) {
    raise_changed(L);
  }
}

// Packs what the table at the top of the stack holds, and sets the base of its measured `row`.
static void pack_table(Image *image, int level, SequenceRow *row) {
  lua_State *L = image->L;
  bool holds_cells = level == image->survey->layout.depth;
  int64_t *used = holds_cells ? &image->cells_used : &image->rows_used;
  row->base = *used;
  *used += row->count;
  if (*used > (holds_cells ? image->survey->cell_count : image->survey->row_count)) {
    raise_changed(L);
  }
  for (int64_t i = 0; i < row->count; i++) {
    lua_rawgeti(L, -1, row->first + i);
    if (holds_cells) {
      pack_cell(image, row->base + i);
    } else {
      measure_again(L, &image->rows[row->base + i]);
      pack_table(image, level + 1, &image->rows[row->base + i]);
    }
    lua_pop(L, 1);
  }
}

Array *sequence_upload(lua_State *L, Context *context, int index, const SequenceSurvey *survey,
                       Device *device, bool single, bool tagged, SequenceParts *parts) {
  index = lua_absindex(L, index);
  *parts = (SequenceParts){.root = survey->root, .cells = (size_t)survey->row_count * sizeof(SequenceRow)};
  parts->tags = parts->cells + (size_t)survey->cell_count * sizeof(uint64_t);
  int64_t bytes = (int64_t)parts->tags + (tagged ? survey->cell_count : 0);
  reserve_stack(L);
  Array *packed = array_push(L, context, device, DTYPE_U8, &(Shape){1, bytes, {bytes}});
  Image image = push_image(L, survey, parts, (size_t)bytes, single, tagged);
  double started = runtime_clock();
  lua_pushvalue(L, index);
  pack_table(&image, 1, &parts->root);
  runtime_stats(context->runtime)->seconds.marshal += runtime_clock() - started;
  content_upload(L, context, array_content(packed), 0, bytes, image.rows);
  lua_pop(L, 2);
  return packed;
}

// Stores into the table under the top of the stack, whose present value for `key` is at the top. A cell
// that still matches is left alone, so that under `single` an untouched double keeps its digits.
static void write_back_cell(const Image *image, lua_Integer key, int64_t position) {
  CellKind kind = image->tags[position];
  uint64_t cell = image->cells[position];
  if (kind == CELL_FLOAT && image->single) {
    cell = (uint32_t)cell;
  }
  if (cell_kind(image->L, -1) != kind || encode_cell(image, kind) != cell) {
    push_cell(image, kind, cell);
    lua_rawseti(image->L, -3, key);
  }
}

static void write_back_table(const Image *image, int level, const SequenceRow *row) {
  lua_State *L = image->L;
  bool holds_cells = level == image->survey->layout.depth;
  // The rows have been on the device, where code without range checks can write anywhere.
  uint64_t limit = (uint64_t)(holds_cells ? image->survey->cell_count : image->survey->row_count);
  if (!lua_istable(L, -1) || (uint64_t)row->base > limit ||
      (uint64_t)row->count > limit - (uint64_t)row->base) {
    raise_changed(L);
  }
  for (int64_t i = 0; i < row->count; i++) {
    lua_rawgeti(L, -1, row->first + i);
    if (holds_cells) {
      write_back_cell(image, row->first + i, row->base + i);
    } else {
      write_back_table(image, level + 1, &image->rows[row->base + i]);
    }
    lua_pop(L, 1);
  }
}

void sequence_write_back(lua_State *L, Context *context, int index, Array *packed,
                         const SequenceSurvey *survey, const SequenceParts *parts, bool single) {
  index = lua_absindex(L, index);
  Image image = push_image(L, survey, parts, (size_t)packed->count, single, true);
  content_download(L, context, array_content(packed), 0, packed->count, image.rows);
  double started = runtime_clock();
  lua_pushvalue(L, index);
  write_back_table(&image, 1, &parts->root);
  runtime_stats(context->runtime)->seconds.marshal += runtime_clock() - started;
  lua_pop(L, 2);
}

// The table is at the top of the stack.
static bool claim_table(lua_State *L, int depth, int set_index) {
  lua_pushvalue(L, -1);
  bool fresh = lua_rawget(L, set_index) == LUA_TNIL;
  lua_pop(L, 1);
  if (fresh) {
    lua_pushvalue(L, -1);
    lua_pushboolean(L, true);
    lua_rawset(L, set_index);
  }
  if (depth > 1) {
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
      if (lua_isinteger(L, -2) && lua_istable(L, -1) && !claim_table(L, depth - 1, set_index)) {
        fresh = false;
      }
    }
  }
  return fresh;
}

bool sequence_claim(lua_State *L, int index, int depth, int set_index) {
  set_index = lua_absindex(L, set_index);
  reserve_stack(L);
  lua_pushvalue(L, index);
  bool fresh = claim_table(L, depth, set_index);
  lua_pop(L, 1);
  return fresh;
}
