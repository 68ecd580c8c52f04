// The writes that gpu.each made to captured tables and upvalues, played back in the order of its elements.
#include "binding/captured/walk.h"
#include "binding/marshal/element.h"

#include <string.h>

// In entries. A ledger that proves too small grows, and the launch is repeated.
enum {
  LEAST_GUESS = 1 << 18,
  GREATEST_GUESS = 1 << 22,
  GUESS_PER_ELEMENT = 8,
  GROWTH = 8,
  MAX_ENTRIES = 1 << 28
};
enum { WORD = sizeof(int64_t) };

static int64_t head_words(const Walk *walk) {
  return LEDGER_HEADER + (walk->mark_count + 1) / 2;
}

static bool is_written_array(const Read *read) {
  return read->is_written && read->seen.kind == SEEN_ARRAY;
}

static void choose_capacity(Walk *walk) {
  const Call *call = walk->call;
  const Atlas *atlas = walk->atlas;
  int64_t wanted =
      call->shape.count * (atlas->writes_per_element + atlas->writes_in_loops * GUESS_PER_ELEMENT);
  wanted += atlas->writes_of_the_last + (atlas->writes_in_loops ? LEAST_GUESS + walk->mark_count : 0);
  // A launch that is repeated prints again.
  wanted = atlas->writes_in_loops && call->routine->prints ? GREATEST_GUESS : wanted;
  walk->ledger_capacity = wanted < GREATEST_GUESS ? wanted : GREATEST_GUESS;
  // While these are held, the launch writes copies.
  for (int i = 0; (atlas->writes_in_loops || wanted > GREATEST_GUESS) && i < call->routine->read_count; i++) {
    if (is_written_array(&call->routine->reads[i])) {
      Content *content =
          array_prepare(call->L, call->context, lua_touserdata(call->L, call->first_read_index + i));
      VECTOR_APPEND(call->L, walk->backups, content_retain(content));
    }
  }
}

static void *image_of_size(Walk *walk, size_t size) {
  VECTOR_RESERVE(walk->call->L, walk->image, size);
  return walk->image.items;
}

void ledger_prepare(Call *call) {
  lua_State *L = call->L;
  Walk *walk = call_walk(call);
  if (call->shape.count >= INT32_MAX) {
    raise_error(L,
                "each: a function that writes captured tables or variables takes fewer than 2^31 elements");
  }
  if (walk->ledger_capacity == 0) {
    choose_capacity(walk);
  }
  int64_t head = head_words(walk), words = head + walk->ledger_capacity * ENTRY_WORDS;
  walk_push_anchors(call);
  Array *ledger = array_push(L, call->context, call->device, DTYPE_I64, &(Shape){1, words, {words}});
  walk_anchor(walk);
  walk->ledger = ledger;
  int64_t *header = memset(image_of_size(walk, (size_t)head * WORD), 0, (size_t)head * WORD);
  header[LEDGER_CAPACITY] = walk->ledger_capacity;
  header[LEDGER_START] = head;
  content_upload(L, call->context, array_content(ledger), 0, head, header);
  lua_pop(L, 2);
}

static void undo_launch(Walk *walk) {
  const Call *call = walk->call;
  size_t restored = 0;
  for (int i = 0; restored < walk->backups.count; i++) {
    if (is_written_array(&call->routine->reads[i])) {
      array_share_content(call->L, lua_touserdata(call->L, call->first_read_index + i),
                          walk->backups.items[restored++]);
    }
  }
  if (walk->ledger_capacity == MAX_ENTRIES) {
    raise_error(call->L, "each: more than 2^28 writes to captured tables: write to arrays instead");
  }
  int64_t grown = (walk->ledger_capacity + 1) * GROWTH;
  walk->ledger_capacity = grown < MAX_ENTRIES ? grown : MAX_ENTRIES;
  array_release(walk->ledger);
}

// A counting sort by some bits of the element, which keeps the order of equals. `from` may be NULL.
static void sort_by_digit(const Ledger *ledger, int shift, uint32_t digits, const uint32_t *from,
                          uint32_t *to, uint32_t *starts) {
  memset(starts, 0, (digits + 1) * sizeof *starts);
  for (size_t i = 0; i < ledger->count; i++) {
    starts[(ledger->entries[i].element >> shift & (digits - 1)) + 1]++;
  }
  for (uint32_t digit = 0; digit < digits; digit++) {
    starts[digit + 1] += starts[digit];
  }
  for (size_t i = 0; i < ledger->count; i++) {
    uint32_t number = from ? from[i] : (uint32_t)i;
    to[starts[ledger->entries[number].element >> shift & (digits - 1)]++] = number;
  }
}

// One pass if there are about as many entries as elements; else two.
static int digit_bits(int64_t elements, size_t count) {
  int bits = 0;
  while (INT64_C(1) << bits < elements) {
    bits++;
  }
  return (size_t)elements <= 2 * count ? bits : (bits + 1) / 2;
}

// Only code without range checks, which can write anywhere, leads here.
_Noreturn void raise_damaged_ledger(lua_State *L) {
  raise_error(L, "each: the function wrote out of range with the option 'checks' off");
}

static void push_slice(const Walk *walk, const Form *code, size_t start, size_t length) {
  lua_State *L = walk->call->L;
  size_t size = code->index == OF_THE_WALK ? walk->string_bytes.count : code->length;
  const char *text = code->index == OF_THE_WALK ? walk->string_bytes.items
                     : code->index == OF_THE_TEXT
                         ? code->text
                         : lua_tolstring(L, walk->call->first_read_index + code->index, &size);
  if (length > 0 && start + length > size) {
    raise_damaged_ledger(L);
  }
  lua_pushlstring(L, length > 0 ? text + start : "", length);
}

int entry_upvalue(const Ledger *ledger, const LedgerEntry *entry) {
  const LedgerTarget *target = entry_target(ledger, entry);
  const Form *codes = ledger->walk->atlas->codes.items;
  return codes[target->key].index == OF_THE_ROW
             ? ledger->walk->classes.items[codes[target->table].index].upvalues.items[entry_row(entry)]
             : codes[target->key].index + 1;
}

void push_coded(const Walk *walk, const Form *code, int64_t bits) {
  const Call *call = walk->call;
  lua_State *L = call->L;
  size_t number = (size_t)bits;
  switch (code->kind) {
  case FORM_BOOLEAN:
    lua_pushboolean(L, bits != 0);
    break;
  case FORM_INTEGER:
    lua_pushinteger(L, bits);
    break;
  case FORM_FLOAT:
    lua_pushnumber(L, call->request.single_precision ? ELEMENT_AS(float, &(uint32_t){(uint32_t)bits})
                                                     : ELEMENT_AS(double, &bits));
    break;
  case FORM_STRING:
  case FORM_GLOBAL:
    lua_pushlstring(L, code->text, code->length);
    break;
  case FORM_STORED_STRING:
    if (number >= walk->string_starts.count) {
      raise_damaged_ledger(L);
    }
    push_stored_string(walk, number);
    break;
  case FORM_BYTE:
    lua_pushlstring(L, &(char){(char)bits}, number <= UINT8_MAX);
    break;
  case FORM_SLICE:
    push_slice(walk, code, number >> 32, (uint32_t)number);
    break;
  case FORM_LISTED:
    lua_getfield(L, call->first_read_index + code->index, "strings");
    lua_rawgeti(L, -1, (lua_Integer)(uint32_t)number + 1);
    lua_replace(L, -2);
    break;
  case FORM_ROW:
    if (number >= walk->classes.items[code->index].anchors.count) {
      raise_damaged_ledger(L);
    }
    lua_rawgeti(L, walk->anchors_index, walk->classes.items[code->index].anchors.items[number]);
    break;
  case FORM_READ:
    lua_pushvalue(L, call->first_read_index + code->index);
    break;
  default:
    lua_pushnil(L);
  }
}

// The element's fresh tables are in a table above the anchors, once it has any.
static void push_fresh(const Walk *walk, int64_t number) {
  lua_State *L = walk->call->L;
  int fresh = walk->anchors_index + 1;
  if (lua_isnil(L, fresh)) {
    lua_newtable(L);
    lua_replace(L, fresh);
  }
  if (lua_rawgeti(L, fresh, number) == LUA_TNIL) {
    lua_newtable(L);
    lua_copy(L, -1, -2);
    lua_rawseti(L, fresh, number);
  }
}

static void push_value(const Walk *walk, const Form *code, int64_t bits) {
  if (code->kind == FORM_FRESH) {
    push_fresh(walk, bits);
  } else {
    push_coded(walk, code, bits);
  }
}

static void push_written(const Ledger *ledger, uint32_t number) {
  const Walk *walk = ledger->walk;
  const LedgerEntry *entry = &ledger->entries[number];
  const Form *code = &walk->atlas->codes.items[entry_code(entry)];
  if (code->kind != FORM_STASHED) {
    push_value(walk, code, entry->bits);
    return;
  }
  push_fresh(walk, 0);
  lua_rawgeti(walk->call->L, -1, entry->bits ? entry->bits : (lua_Integer)number + 1);
  lua_remove(walk->call->L, -2);
}

// The entry's table, or function, is at the top of the stack.
static void play(const Ledger *ledger, uint32_t number) {
  const Walk *walk = ledger->walk;
  lua_State *L = walk->call->L;
  const LedgerEntry *entry = &ledger->entries[number];
  const Form *key = &walk->atlas->codes.items[entry_target(ledger, entry)->key];
  if (key->kind != FORM_INTEGER && key->kind != FORM_UPVALUE && key->kind != FORM_METATABLE) {
    push_value(walk, key, entry->key);
  }
  push_written(ledger, number);
  switch (key->kind) {
  case FORM_INTEGER:
    lua_rawseti(L, -2, entry->key);
    break;
  case FORM_UPVALUE:
    lua_setupvalue(L, -2, entry_upvalue(ledger, entry));
    break;
  case FORM_METATABLE:
    if (!lua_istable(L, -1)) {
      raise_damaged_ledger(L);
    }
    lua_setmetatable(L, -2);
    break;
  case FORM_GLOBAL:
    lua_settable(L, -3);
    break;
  default:
    lua_rawset(L, -3);
  }
}

// Plays the writes among these entries to fresh tables, or else those to all others.
static void play_run(const Ledger *ledger, size_t first, size_t end, bool to_fresh) {
  const Walk *walk = ledger->walk;
  uint64_t pushed = UINT64_MAX;
  for (size_t i = first; i < end; i++) {
    const LedgerEntry *entry = &ledger->entries[ledger->order[i]];
    const LedgerTarget *target = entry_target(ledger, entry);
    const Form *table = &walk->atlas->codes.items[target->table];
    if (target->is_probe || (table->kind == FORM_FRESH) != to_fresh) {
      continue;
    }
    uint64_t wanted = (uint64_t)target->table << 32 | entry_row(entry);
    if (pushed != wanted) {
      lua_settop(walk->call->L, walk->anchors_index + 1);
      push_value(walk, table, entry_row(entry));
      pushed = wanted;
    }
    play(ledger, ledger->order[i]);
  }
}

static bool has_fresh_tables(const Atlas *atlas) {
  for (int i = 0; i < atlas->codes.count; i++) {
    if (atlas->codes.items[i].kind == FORM_FRESH) {
      return true;
    }
  }
  return false;
}

// An element's fresh tables are filled first, since they come last in its entries.
static void play_all(const Ledger *ledger) {
  const Walk *walk = ledger->walk;
  bool by_element = has_fresh_tables(walk->atlas);
  for (size_t first = 0, end = by_element ? 0 : ledger->count; first < ledger->count; first = end) {
    uint32_t element = ledger->entries[ledger->order[first]].element;
    while (end < ledger->count && ledger->entries[ledger->order[end]].element == element) {
      end++;
    }
    lua_settop(walk->call->L, walk->anchors_index);
    lua_pushnil(walk->call->L);
    if (by_element) {
      play_run(ledger, first, end, true);
    }
    play_run(ledger, first, end, false);
  }
}

bool ledger_finish(Call *call) {
  lua_State *L = call->L;
  Walk *walk = call_walk(call);
  if (!walk->ledger) {
    return true;
  }
  Content *content = array_content(walk->ledger);
  uint32_t counter[2];
  content_download(L, call->context, content, LEDGER_COUNT, 1, counter);
  size_t count = counter[0], head = (size_t)head_words(walk), words = head + count * ENTRY_WORDS;
  if ((int64_t)count > walk->ledger_capacity) {
    undo_launch(walk);
    return false;
  }
  int bits = digit_bits(call->shape.count, count);
  uint32_t digits = UINT32_C(1) << bits;
  int64_t *image = image_of_size(walk, words * WORD + (2 * count + digits + 1) * sizeof(uint32_t));
  content_download(L, call->context, content, 0, count ? (int64_t)words : 0, image);
  double started = runtime_clock();
  Ledger ledger = {walk, (const LedgerEntry *)(image + head), NULL, count,
                   (const int32_t *)(image + LEDGER_HEADER)};
  uint32_t *order = (uint32_t *)(image + words), *spare = order + count, *starts = spare + count;
  bool is_one_pass = digits >= call->shape.count;
  sort_by_digit(&ledger, 0, digits, NULL, is_one_pass ? order : spare, starts);
  if (!is_one_pass) {
    sort_by_digit(&ledger, bits, digits, spare, order, starts);
  }
  ledger.order = order;
  walk_push_anchors(call);
  ledger_check(&ledger);
  play_all(&ledger);
  lua_settop(L, walk->anchors_index - 1);
  runtime_stats(call->context->runtime)->seconds.marshal += runtime_clock() - started;
  return true;
}
