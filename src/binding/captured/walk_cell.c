// From a Lua value to a cell: which of its column's forms it has, and its bits.
#include "binding/calls/functions.h"
#include "binding/captured/walk.h"
#include "binding/marshal/element.h"

#include <string.h>

// More strings than this in a column are stored, and more kin in a family share a class.
enum { MAX_CONSTANT_STRINGS = 32, MAX_KIN = 24, MAX_KEPT_ROWS = 32, MAX_ROWS = 1 << 26 };

static WalkedColumn *walked_column(const Walk *walk, const Column *column) {
  return &walk->columns.items[column->number];
}

static bool meet(Walk *walk, const Column *column, int tag, Cell *cell) {
  walked_column(walk, column)->forms_met |= UINT64_C(1) << tag;
  cell->tag = (uint8_t)tag;
  return true;
}

static bool learn_form(Walk *walk, const Column *column, Form form, Cell *cell) {
  Job *job = walk->call->job;
  if (!job) {
    return false;
  }
  if (column->forms.count == MAX_FORMS) {
    walk->problem = "that hold more than 60 different functions, arrays or classes in one place";
    return false;
  }
  char *text = JOB_NEW(job, char, form.length + 1);
  form.text = form.length ? memcpy(text, form.text, form.length) : text;
  LIST_APPEND(job, ((Column *)column)->forms, form);
  return meet(walk, column, column->forms.count - 1, cell);
}

static bool find_form(Walk *walk, const Column *column, const Form *form, Cell *cell) {
  for (int tag = 0; tag < column->forms.count; tag++) {
    if (form_equals(&column->forms.items[tag], form)) {
      return meet(walk, column, tag, cell);
    }
  }
  return false;
}

static int count_forms(const Column *column, FormKind kind) {
  int count = 0;
  for (int tag = 0; tag < column->forms.count; tag++) {
    count += column->forms.items[tag].kind == kind;
  }
  return count;
}

bool plain_cell(Walk *walk, const Column *column, FormKind kind, Cell *cell) {
  uint8_t *known = &walked_column(walk, column)->plain_forms[kind];
  if (*known) {
    cell->tag = *known - 1;
    return true;
  }
  bool fits = find_form(walk, column, &(Form){kind}, cell) || learn_form(walk, column, (Form){kind}, cell);
  *known = fits ? cell->tag + 1 : 0;
  return fits;
}

int64_t float_bits(const Walk *walk, double value) {
  return walk->call->request.single_precision ? ELEMENT_AS(uint32_t, &(float){(float)value})
                                              : ELEMENT_AS(int64_t, &value);
}

int64_t store_string(Walk *walk, int index) {
  lua_State *L = walk->call->L;
  index = lua_absindex(L, index);
  lua_pushvalue(L, index);
  if (lua_rawget(L, walk->anchors_index) == LUA_TNIL) {
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    VECTOR_APPEND(L, walk->string_starts, (int64_t)walk->string_bytes.count);
    VECTOR_RESERVE(L, walk->string_bytes, length + 1);
    memcpy(walk->string_bytes.items + walk->string_bytes.count, text, length);
    walk->string_bytes.count += length;
    lua_pushvalue(L, index);
    lua_pushinteger(L, (lua_Integer)walk->string_starts.count - 1);
    lua_copy(L, -1, -3);
    lua_rawset(L, walk->anchors_index);
  }
  int64_t number = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return number;
}

static bool string_cell(Walk *walk, const Column *column, Cell *cell) {
  if (column->stores_strings) {
    cell->bits = store_string(walk, -1);
    return plain_cell(walk, column, FORM_STORED_STRING, cell);
  }
  Form form = {FORM_STRING};
  form.text = lua_tolstring(walk->call->L, -1, &form.length);
  if (find_form(walk, column, &form, cell)) {
    return true;
  }
  return count_forms(column, FORM_STRING) == MAX_CONSTANT_STRINGS
             ? walk_stop(walk, ADVICE_STRINGS, column->name)
             : learn_form(walk, column, form, cell);
}

static bool keep_first(Walk *walk, const Column *column, const Cell *cell) {
  WalkedColumn *walked = walked_column(walk, column);
  if (!walked->anchors[cell->tag]) {
    walked->anchors[cell->tag] = walk_anchor(walk);
    walked->addresses[cell->tag] = lua_topointer(walk->call->L, -1);
  }
  return true;
}

// An address only hints at which form is meant: what the code assumes of the object has guards of its own.
static bool object_cell(Walk *walk, const Column *column, Cell *cell) {
  const WalkedColumn *walked = walked_column(walk, column);
  const void *address = lua_topointer(walk->call->L, -1);
  int unmet = -1;
  for (int tag = 0; tag < column->forms.count; tag++) {
    const Form *form = &column->forms.items[tag];
    if (form->kind == FORM_OBJECT && walked->anchors[tag] && walked->addresses[tag] == address) {
      return meet(walk, column, tag, cell);
    }
    if (form->kind == FORM_OBJECT && !walked->anchors[tag] &&
        (unmet < 0 || form->sign == (uintptr_t)address)) {
      unmet = tag;
    }
  }
  int most = column->key.kind == KEY_ITSELF ? MAX_KEPT_ROWS : 1;
  if (unmet < 0 && lua_istable(walk->call->L, -1) && count_forms(column, FORM_OBJECT) >= most) {
    return walk_stop(walk, ADVICE_VARIED, column->name);
  }
  return (unmet >= 0 ? meet(walk, column, unmet, cell)
                     : learn_form(walk, column, (Form){FORM_OBJECT, .sign = (uintptr_t)address}, cell)) &&
         keep_first(walk, column, cell);
}

// Returns the number of the family's class for this sign, or -1.
static int choose_class(Walk *walk, const Column *column, ClassKind kind, uint64_t sign) {
  const Call *call = walk->call;
  int unmet = -1, kin = 0;
  for (int c = 0; c < walk->atlas->classes.count; c++) {
    const RowClass *class = walk->atlas->classes.items[c];
    const WalkedClass *walked = &walk->classes.items[c];
    if (class->family.name != column->family.name || class->kind != kind) {
      continue;
    }
    if (walked->is_met && walked->sign == sign) {
      return c;
    }
    kin++;
    unmet = !walked->is_met && (class->sign == sign || (unmet < 0 && kind == CLASS_HEIR)) ? c : unmet;
  }
  if (unmet < 0 && kind == CLASS_HEIR && kin == MAX_KIN) {
    walk_stop(walk, ADVICE_MANY_KIN, column->family.name);
  } else if (unmet < 0 && call->job) {
    VECTOR_APPEND(call->L, walk->classes, (WalkedClass){0});
    unmet = add_class(call->job, (Atlas *)walk->atlas, call->advice, column, kind, sign)->number;
  }
  if (unmet >= 0) {
    walk->classes.items[unmet].is_met = true;
    walk->classes.items[unmet].sign = sign;
  }
  return unmet;
}

// By the table that it inherits from, since many programs make a metatable for each object.
static int table_class(Walk *walk, const Column *column) {
  lua_State *L = walk->call->L;
  if (!lua_getmetatable(L, -1)) {
    return choose_class(walk, column, CLASS_PLAIN, 0);
  }
  lua_pushliteral(L, "__index");
  bool is_heir = lua_rawget(L, -2) == LUA_TTABLE && !column->ignores_inheritance;
  uint64_t sign = is_heir ? (uintptr_t)lua_topointer(L, -1) : 0;
  lua_pop(L, 2);
  return choose_class(walk, column, is_heir ? CLASS_HEIR : CLASS_WITH_METATABLE, sign);
}

static int class_of(Walk *walk, const Column *column, uint64_t code) {
  if (column->holds_variables) {
    return choose_class(walk, column, CLASS_VARIABLE, 0);
  }
  return lua_istable(walk->call->L, -1) ? table_class(walk, column)
                                        : choose_class(walk, column, CLASS_FUNCTION, code);
}

// `code` is of a function.
static bool row_cell(Walk *walk, const Column *column, uint64_t code, Cell *cell) {
  lua_State *L = walk->call->L;
  int upvalue = (int)column->key.index + 1;
  uint64_t address =
      (uintptr_t)(column->holds_variables ? lua_upvalueid(L, -1, upvalue) : lua_topointer(L, -1));
  uint64_t place = map_get(&walk->rows, address);
  if (place) {
    walk->classes.items[(place >> 32) - 1].is_shared = true;
  } else {
    int class = class_of(walk, column, code);
    if (walk->rows.count == MAX_ROWS) {
      walk->problem = "that lead to more than 2^26 others: keep their values in arrays";
    }
    if (class < 0 || walk->problem) {
      return false;
    }
    place = (uint64_t)(class + 1) << 32 | walk->classes.items[class].anchors.count;
    map_add(L, &walk->rows, address, place);
    VECTOR_APPEND(L, walk->classes.items[class].anchors, walk_anchor(walk));
    if (column->holds_variables) {
      VECTOR_APPEND(L, walk->classes.items[class].upvalues, upvalue);
    }
  }
  Form form = {FORM_ROW, (int)(place >> 32) - 1};
  uint64_t family = walk->atlas->classes.items[form.index]->family.name;
  if (family != column->family.name) {
    if (walk->call->advice) {
      advise_merge(walk->call->advice, walk->atlas, column->family.name, family);
    }
    return false;
  }
  cell->bits = (uint32_t)place;
  return (find_form(walk, column, &form, cell) || learn_form(walk, column, form, cell)) &&
         keep_first(walk, column, cell);
}

// Of the table at the top of the stack: it is inherited from, or it is called to make objects.
static bool is_class(lua_State *L) {
  int top = lua_gettop(L);
  lua_pushliteral(L, "__index");
  bool is_found = lua_rawget(L, top) != LUA_TNIL || luaL_getmetafield(L, top, "__call") != LUA_TNIL;
  lua_settop(L, top);
  return is_found;
}

bool own_cell(Walk *walk, const Column *column, Cell *cell) {
  *cell = (Cell){0};
  bool is_first = walk->call->advice && column->forms.count == 0;
  if (is_first && column->key.index && !walk->classes.items[column->owner].is_shared &&
      !is_class(walk->call->L)) {
    return walk_stop(walk, ADVICE_VARIED, column->name);
  }
  return object_cell(walk, column, cell);
}

bool variable_cell(Walk *walk, const Column *column, Cell *cell) {
  return row_cell(walk, column, 0, cell);
}

bool walk_names(Walk *walk, const Column *column) {
  lua_State *L = walk->call->L;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    Form form = {FORM_INTEGER};
    Cell cell;
    if (lua_isinteger(L, -2)) {
      form.sign = (uint64_t)lua_tointeger(L, -2);
    } else if (lua_type(L, -2) == LUA_TSTRING) {
      form.kind = FORM_STRING;
      form.text = lua_tolstring(L, -2, &form.length);
    } else {
      return walk_stop(walk, ADVICE_VARIED, column->name);
    }
    if (!find_form(walk, column, &form, &cell) &&
        (column->forms.count == MAX_FORMS || !learn_form(walk, column, form, &cell))) {
      return walk_stop(walk, ADVICE_VARIED, column->name);
    }
  }
  return true;
}

static bool function_cell(Walk *walk, const Column *column, Cell *cell) {
  const Call *call = walk->call;
  const WalkedColumn *walked = walked_column(walk, column);
  const void *address = lua_topointer(call->L, -1);
  for (int tag = 0; tag < column->forms.count; tag++) {
    if (walked->addresses[tag] == address && column->forms.items[tag].kind == FORM_FUNCTION) {
      return meet(walk, column, tag, cell);
    }
  }
  Form form = {FORM_FUNCTION, .sign = (uint64_t)function_hash(call->L, call->context->caches)};
  if (find_form(walk, column, &form, cell)) {
    return walked->anchors[cell->tag] ? walk_stop(walk, ADVICE_VARIED, form.sign)
                                      : keep_first(walk, column, cell);
  }
  return !call->advice || advised(call->advice, ADVICE_VARIED, form.sign)
             ? row_cell(walk, column, form.sign, cell)
             : learn_form(walk, column, form, cell) && keep_first(walk, column, cell);
}

// What all rows inherit from is read by constant keys, so that its methods are known.
static bool is_inherited(const Column *column) {
  const Key *key = &column->key;
  return !column->is_varied &&
         (key->kind == KEY_METATABLE || (key->kind == KEY_FIELD && strcmp(key->name, "__index") == 0));
}

bool walk_cell(Walk *walk, const Column *column, Cell *cell) {
  lua_State *L = walk->call->L;
  *cell = (Cell){0};
  if (lua_isinteger(L, -1)) {
    cell->bits = lua_tointeger(L, -1);
    return plain_cell(walk, column, FORM_INTEGER, cell);
  }
  switch (lua_type(L, -1)) {
  case LUA_TNUMBER:
    cell->bits = float_bits(walk, lua_tonumber(L, -1));
    return plain_cell(walk, column, FORM_FLOAT, cell);
  case LUA_TNIL:
    return plain_cell(walk, column, FORM_NIL, cell);
  case LUA_TBOOLEAN:
    cell->bits = lua_toboolean(L, -1);
    return plain_cell(walk, column, FORM_BOOLEAN, cell);
  case LUA_TSTRING:
    return string_cell(walk, column, cell);
  case LUA_TTABLE:
    return is_inherited(column) ? object_cell(walk, column, cell) : row_cell(walk, column, 0, cell);
  default:
    return lua_isfunction(L, -1) && !lua_iscfunction(L, -1) ? function_cell(walk, column, cell)
                                                            : object_cell(walk, column, cell);
  }
}
