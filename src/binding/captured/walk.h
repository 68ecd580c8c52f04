// One call's walk over the captured tables that the device reaches at run time (compiler/atlas.h).
#ifndef LUAGPU_WALK_H
#define LUAGPU_WALK_H

#include "binding/calls/call.h"
#include "binding/captured/vector.h"

typedef struct {
  int64_t bits;
  uint8_t tag;
} Cell;

typedef struct {
  VECTOR(int64_t) bits;
  VECTOR(uint8_t) tags;
  VECTOR(CellSpan) spans;
  size_t rows_done, holes;
  uint64_t forms_met;
  uint8_t plain_forms[FORM_STRING]; // each one's tag plus one, once it is met
  int anchors[MAX_FORMS];           // of the first object of each form
  const void *addresses[MAX_FORMS];
  const void *upvalue;                                      // that all rows share
  int64_t cells_at, spans_at, tags_at, marks_at, window_at; // once it is laid out
  bool fits_window;                                         // likewise
} WalkedColumn;

typedef struct {
  VECTOR(int) anchors;  // of its rows; a variable has that of a closure,
  VECTOR(int) upvalues; // and its number there, from 1
  uint64_t sign;
  bool is_met;
  bool is_shared; // one of its rows was met twice
} WalkedClass;

typedef struct {
  int64_t key;
  Cell cell;
} StrayCell;

typedef struct {
  KeyRank rank;
  int64_t bits; // or a string's length
  const char *text;
  lua_Integer slot;
} SortedKey;

// Lives in a box, whose user value holds the objects that it has met at their anchors, and has each stored
// string's number.
typedef struct {
  Call *call;
  const Atlas *atlas;
  int anchors_index, anchor_count; // the former on the stack, while it walks
  VECTOR(WalkedColumn) columns;
  VECTOR(WalkedClass) classes;
  WordMap rows; // by address: the class plus one, in the high half, and the row
  VECTOR(int64_t) string_starts;
  VECTOR(char) string_bytes;
  VECTOR(StrayCell) strays;
  VECTOR(SortedKey) keys;
  size_t cell_count;
  const char *problem; // a limit that was passed, to follow "captured tables"
  bool is_laid_out;
  int64_t starts_at, claims_at, word_count, strings_at, byte_count, mark_count;
  VECTOR(uint8_t) image; // of what goes to the device, or comes back
  Array *packed, *ledger;
  int64_t ledger_capacity;
  VECTOR(Content *) backups; // of the arrays that a launch writes, if it may have to be repeated
  WordMap first_writers;
} Walk;

// walk.c. While a routine is being compiled its atlas learns from what is met. Otherwise, or if the atlas
// must be made again, what does not fit makes these return false.

void walk_push(Call *call);
Walk *call_walk(const Call *call);
// Makes the table at `index` the cell of a root's column.
bool walk_enrol(Call *call, int index, int column);
bool walk_on(Call *call);
// Pushes the first object of this form, or nil.
void walk_push_form(Call *call, int column, int form);
// Pushes a table whose field `strings` lists the stored strings, as a dictionary's does.
void walk_push_strings(Call *call);
void push_stored_string(const Walk *walk, size_t number);
// Pushes the table of anchors, and returns its index.
int walk_push_anchors(const Call *call);
// Keeps the value at the top of the stack, and returns its anchor.
int walk_anchor(Walk *walk);
bool walk_stop(Walk *walk, AdviceKind kind, uint64_t subject);

static inline void walk_append(Walk *walk, WalkedColumn *walked, Cell cell) {
  VECTOR_APPEND(walk->call->L, walked->bits, cell.bits);
  VECTOR_APPEND(walk->call->L, walked->tags, cell.tag);
}

// walk_cell.c

// Of the value at the top of the stack.
bool walk_cell(Walk *walk, const Column *column, Cell *cell);
// Of a KEY_ITSELF, for the row there.
bool own_cell(Walk *walk, const Column *column, Cell *cell);
// Of an upvalue of the closure there.
bool variable_cell(Walk *walk, const Column *column, Cell *cell);
// Meets a form for each key of the table there.
bool walk_names(Walk *walk, const Column *column);
bool plain_cell(Walk *walk, const Column *column, FormKind kind, Cell *cell);
int64_t float_bits(const Walk *walk, double value);
int64_t store_string(Walk *walk, int index);

// walk_spans.c: for the table at the top of the stack

bool walk_elements(Walk *walk, const Column *column);
bool walk_entries(Walk *walk, const Column *column);
// Pushes the keys of the table at `index` in one string, each after a byte of its length, if they are a few
// short strings; else nil.
void push_field_names(lua_State *L, int index);

// walk_window.c: for a root's elements

// Notes what window they would fit.
void window_survey(Window *window, const WalkedColumn *walked);
bool window_fits(const Window *window, const WalkedColumn *walked);
// From key 0.
int64_t window_bytes(const Window *window);
void window_fill(const Window *window, const WalkedColumn *walked, uint8_t *cells);

// walk_check.c

// Whether the finished walk met every form, and no read by constant keys misses a write.
bool walk_is_sound(Call *call, const Routine *routine);

// walk_pack.c

void walk_prepare(Call *call, const Argument *argument);
Bound walk_argument(const Call *call, const Argument *argument);
// Frees it, once the arguments are bound and nothing is left to write back.
void walk_release(const Call *call);

// ledger.c

// Before the arrays that the routine writes are made writable.
void ledger_prepare(Call *call);
// Plays it back; or, if it was too small, undoes the launch and returns false.
bool ledger_finish(Call *call);

// ledger_check.c

// The entries of a launch, as the host holds them.
typedef struct {
  Walk *walk;
  const LedgerEntry *entries;
  const uint32_t *order; // by element
  size_t count;
  const int32_t *marks;
} Ledger;

static inline uint32_t entry_row(const LedgerEntry *entry) {
  return (uint32_t)(entry->header >> ROW_SHIFT);
}

static inline unsigned entry_code(const LedgerEntry *entry) {
  return (uint16_t)entry->header;
}

static inline const LedgerTarget *entry_target(const Ledger *ledger, const LedgerEntry *entry) {
  return &ledger->walk->atlas->targets.items[entry->header >> TARGET_SHIFT];
}

_Noreturn void raise_damaged_ledger(lua_State *L);
// Raises if an element has read what an earlier one changes.
void ledger_check(const Ledger *ledger);
// The number, from 1, of the upvalue that an entry with a FORM_UPVALUE assigns.
int entry_upvalue(const Ledger *ledger, const LedgerEntry *entry);
// Of a code that is not of a fresh table.
void push_coded(const Walk *walk, const Form *code, int64_t bits);

#endif
