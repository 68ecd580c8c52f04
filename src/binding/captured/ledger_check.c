// Each element saw the tables as they were before the call, and its own writes. That is what a loop over the
// elements gives, unless one of them read what an earlier one changes.
#include "binding/captured/walk.h"

static _Noreturn void raise_carried(const Walk *walk, const char *what, const Column *column, int64_t writer,
                                    int64_t reader) {
  if (walk->atlas->has_barriers) {
    raise_error(
        walk->call->L,
        "kernel: thread %I changes %s'%s' and another reads it, but threads can share only arrays and "
        "sequences of numbers",
        (lua_Integer)writer, what, column->label);
  }
  raise_error(walk->call->L,
              "%s: the function carries %s'%s' from one element to the next, but elements run at once: "
              "element %I changes it and element %I reads it. Write to another table, or return a value from "
              "gpu.map and use a reduction",
              walk->call->request.purpose == PURPOSE_KERNEL ? "kernel" : "each", what, column->label,
              (lua_Integer)writer, (lua_Integer)reader);
}

// The last element, from 1, to read this cell; or 0. Across a barrier any other thread may come later.
static int64_t last_reader(const Ledger *ledger, const Column *column, const LedgerEntry *entry,
                           int64_t key) {
  uint32_t row = entry_row(entry);
  const WalkedColumn *walked = &ledger->walk->columns.items[column->number];
  uint64_t cell = row;
  if (column->key.kind == KEY_ELEMENTS) {
    CellSpan span = row < walked->spans.count ? walked->spans.items[row] : (CellSpan){0};
    uint64_t offset = (uint64_t)key - (uint64_t)span.first;
    cell = offset < (uint64_t)span.count ? (uint64_t)span.base + offset : UINT64_MAX;
  }
  int64_t reader = cell < walked->bits.count ? ledger->marks[(uint64_t)walked->marks_at + cell] : 0;
  return ledger->walk->atlas->has_barriers && reader > 0 && reader <= entry->element ? INT32_MAX : reader;
}

// Pushes the table, and what it holds at the entry's key.
static void push_old(const Ledger *ledger, const LedgerEntry *entry) {
  const Walk *walk = ledger->walk;
  const LedgerTarget *target = entry_target(ledger, entry);
  push_coded(walk, &walk->atlas->codes.items[target->table], entry_row(entry));
  if (walk->atlas->codes.items[target->key].kind == FORM_UPVALUE) {
    lua_getupvalue(walk->call->L, -1, entry_upvalue(ledger, entry));
  } else {
    push_coded(walk, &walk->atlas->codes.items[target->key], entry->key);
    lua_rawget(walk->call->L, -2);
  }
}

static bool changes_value(const Ledger *ledger, const LedgerEntry *entry) {
  const Walk *walk = ledger->walk;
  lua_State *L = walk->call->L;
  const Form *code = &walk->atlas->codes.items[entry_code(entry)];
  push_old(ledger, entry);
  push_coded(walk, code, entry->bits);
  bool is_float = lua_type(L, -2) == LUA_TNUMBER && !lua_isinteger(L, -2);
  bool is_same = code->kind == FORM_FLOAT
                     ? is_float && float_bits(walk, lua_tonumber(L, -2)) == entry->bits
                     : code->kind != FORM_STASHED && !is_float && lua_rawequal(L, -1, -2);
  lua_pop(L, 3);
  return !is_same;
}

static void check_length(const Ledger *ledger, const LedgerEntry *entry, const Column *lengths) {
  const Walk *walk = ledger->walk;
  lua_State *L = walk->call->L;
  int64_t reader = last_reader(ledger, lengths, entry, 0), writer = (int64_t)entry->element + 1;
  if (reader < writer || entry->key < 1) {
    return;
  }
  push_old(ledger, entry);
  bool was_nil = lua_isnil(L, -1), moves_border = was_nil != (entry_code(entry) == 0);
  bool fills_hole =
      moves_border && was_nil && entry->key < INT64_MAX && lua_rawgeti(L, -2, entry->key + 1) != LUA_TNIL;
  lua_settop(L, walk->anchors_index);
  if (fills_hole) {
    raise_error(L,
                "each: attempt to get the length of '%s', a table with a hole, which Lua leaves unspecified",
                lengths->label);
  }
  if (moves_border && reader > writer) {
    raise_carried(walk, "the length of ", lengths, writer, reader);
  }
}

static uint64_t location(const LedgerEntry *entry, const Column *column) {
  int64_t parts[] = {column->number, entry_row(entry), entry->key};
  return hash_bytes(parts, sizeof parts) | 1;
}

static void check_write(const Ledger *ledger, const LedgerEntry *entry, const Column *column,
                        bool has_probes) {
  Walk *walk = ledger->walk;
  int64_t writer = (int64_t)entry->element + 1, reader = last_reader(ledger, column, entry, entry->key);
  if (reader > writer && (walk->atlas->has_barriers || changes_value(ledger, entry))) {
    raise_carried(walk, "", column, writer, reader);
  }
  if (has_probes && reader == 0 && !map_get(&walk->first_writers, location(entry, column)) &&
      changes_value(ledger, entry)) {
    map_add(walk->call->L, &walk->first_writers, location(entry, column), (uint64_t)writer);
  }
}

static bool check_entries(const Ledger *ledger) {
  const Atlas *atlas = ledger->walk->atlas;
  bool has_probes = false;
  for (size_t i = 0; i < ledger->count; i++) {
    const LedgerEntry *entry = &ledger->entries[i];
    if (entry->header >> TARGET_SHIFT >= (uint64_t)atlas->targets.count ||
        entry_code(entry) >= (unsigned)atlas->codes.count) {
      raise_damaged_ledger(ledger->walk->call->L);
    }
    has_probes |= entry_target(ledger, entry)->is_probe;
  }
  return has_probes;
}

static uint64_t spot(const LedgerEntry *entry, const LedgerTarget *target) {
  int64_t parts[] = {target->table, target->key, entry_row(entry), entry->key};
  return hash_bytes(parts, sizeof parts) | 1;
}

// The ledger does not say on which side of a barrier an entry was made, so that must not matter. The first
// round takes the writes, and the second the probes.
static void check_threads_apart(const Ledger *ledger) {
  Walk *walk = ledger->walk;
  for (size_t i = 0; i < 2 * ledger->count; i++) {
    const LedgerEntry *entry = &ledger->entries[i < ledger->count ? i : i - ledger->count];
    const LedgerTarget *target = entry_target(ledger, entry);
    if (target->is_probe != (i >= ledger->count) ||
        walk->atlas->codes.items[target->table].kind == FORM_FRESH) {
      continue;
    }
    uint64_t number = map_get(&walk->first_writers, spot(entry, target));
    const LedgerEntry *first = number ? &ledger->entries[number - 1] : entry;
    if (!number && !target->is_probe) {
      map_add(walk->call->L, &walk->first_writers, spot(entry, target), i + 1);
    }
    if (first->element != entry->element && (first->header != entry->header || first->bits != entry->bits)) {
      raise_error(
          walk->call->L,
          "kernel: thread %I changes a captured variable or field that thread %I also uses, but threads "
          "can share only arrays and sequences of numbers",
          (lua_Integer)first->element + 1, (lua_Integer)entry->element + 1);
    }
  }
}

void ledger_check(const Ledger *ledger) {
  const Walk *walk = ledger->walk;
  const Atlas *atlas = walk->atlas;
  bool has_probes = check_entries(ledger);
  if (atlas->has_barriers) {
    check_threads_apart(ledger);
  }
  for (size_t i = 0; i < ledger->count; i++) {
    const LedgerEntry *entry = &ledger->entries[has_probes ? ledger->order[i] : i];
    const LedgerTarget *target = entry_target(ledger, entry);
    if (target->column == NO_COLUMN) {
      continue;
    }
    const Column *column = atlas->columns.items[target->column];
    if (target->is_probe) {
      int64_t writer = (int64_t)map_get(&walk->first_writers, location(entry, column));
      if (writer && writer <= entry->element) {
        raise_carried(walk, "", column, writer, (int64_t)entry->element + 1);
      }
      continue;
    }
    if (column->is_read) {
      check_write(ledger, entry, column, has_probes);
    }
    if (column->lengths != NO_COLUMN) {
      check_length(ledger, entry, atlas->columns.items[column->lengths]);
    }
  }
}
