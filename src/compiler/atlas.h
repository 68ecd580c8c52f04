// How the device sees the captured tables that it reaches at run time.
//
// Tables fall into classes, by where they are found and by what they inherit from, and each is a row of
// just one. A class has a column for each key that the code reads. At each call the host walks from the
// roots along those columns and packs them. The forms that a column's cells take are the routine's guard.
#ifndef LUAGPU_ATLAS_H
#define LUAGPU_ATLAS_H

#include "compiler/dtype.h"
#include "compiler/job.h"

#include <stdint.h>

enum { MAX_FORMS = 60, MAX_ATLAS_COLUMNS = 4096, MAX_ADVICE = 512, NO_COLUMN = -1 };
enum { OF_THE_WALK = -1, OF_THE_TEXT = -2, OF_THE_ROW = -1 };

typedef enum {
  // A cell for each row
  KEY_ROOT, // of no class: the table that read `index` saw
  KEY_FIELD,
  KEY_BOOLEAN,
  KEY_INDEX,
  KEY_METATABLE,
  KEY_ADDRESS,
  KEY_ITSELF, // as a FORM_OBJECT, while the rows are few; if `index` is 1, only if they are shared
  KEY_LENGTH,
  KEY_CONTENTS, // of a variable
  // No cells while all rows agree
  KEY_UPVALUE,
  KEY_SAME_LENGTH,
  KEY_NAMES, // its forms are all the rows' keys, with an integer in `sign`
  KEY_OTHER, // never read: writes at keys that are not constants or integers
  // A CellSpan for each row
  KEY_ELEMENTS, // the values at integer keys
  KEY_ORDER,    // every key, sorted: its KeyRank as the tag, and its bits, string or address
  KEY_KEYS,     // in that order
  KEY_VALUES
} KeyKind;

typedef enum { RANK_INTEGER, RANK_FLOAT, RANK_BOOLEAN, RANK_STRING, RANK_OBJECT } KeyRank;

typedef struct {
  KeyKind kind;
  int64_t index;
  const char *name;
  size_t length;
} Key;

// Key k, where 0 <= k - first < count, is in word base + k - first.
typedef struct {
  int64_t base, first, count;
} CellSpan;

typedef enum {
  FORM_NIL,
  FORM_BOOLEAN,
  FORM_INTEGER,
  FORM_FLOAT,
  FORM_STORED_STRING, // bits: its number among the walk's strings
  FORM_STRING,        // `text`
  FORM_ROW,           // of class `index`
  FORM_FUNCTION,      // one closure, whose code has the hash `sign`
  FORM_OBJECT,        // one table, C function or userdata, which was at the address `sign`
  // Only in a ledger
  FORM_READ,      // what read `index` saw
  FORM_BYTE,      // a string of one byte, or the empty one past 255
  FORM_SLICE,     // of the string at read `index`, OF_THE_WALK or OF_THE_TEXT; bits: as STRINGS_SLICED
  FORM_LISTED,    // a string of the dictionary at read `index`
  FORM_FRESH,     // bits: its number among the tables that the element made
  FORM_STASHED,   // bits: its key in fresh table 0; or 0, and the key is the entry's number
  FORM_METATABLE, // as a key
  FORM_GLOBAL,    // `text`, as a key for __newindex to assign
  FORM_UPVALUE    // number `index`, or OF_THE_ROW, as a key
} FormKind;

typedef struct {
  FormKind kind;
  int index;
  uint64_t sign;
  const char *text;
  size_t length;
} Form;

// The tables that meet in one place are a family. It is named by a hash, the same in each attempt.
typedef struct {
  uint64_t name;
  int depth, index_depth; // steps from the nearest field or root; those by constant indices
} Family;

typedef enum { CLASS_PLAIN, CLASS_WITH_METATABLE, CLASS_HEIR, CLASS_FUNCTION, CLASS_VARIABLE } ClassKind;

typedef struct {
  int number;
  ClassKind kind;
  uint64_t sign; // where an heir's __index table was; the hash of a function's code
  Family family;
  bool is_sole;     // a root, and nothing else
  int column, form; // where it was first met
} RowClass;

// Some of a root's elements, again: see front/captured/window.c.
typedef struct {
  Range keys_seen; // these two are of the table as it was when compiled, and are no guard
  Dtype dtype;
  bool is_used;
  Range keys;
} Window;

typedef struct {
  int number, owner; // a class
  Key key;
  const char *label; // "bodies[].pos"
  uint64_t name;
  Family family; // of the tables in it
  LIST(Form) forms;
  bool is_read, is_written;
  // Its rows differ in their upvalue, length, metatable or __index; or its keys are sparse or fractional.
  bool is_varied;
  bool holds_variables; // of upvalues: in place of their values
  bool stores_strings, ignores_inheritance;
  int64_t length; // of KEY_SAME_LENGTH
  int lengths;    // of written elements: the column of their lengths, if those are read
  Window window;
} Column;

// In gpu.each an element's writes go to a ledger, which the host plays back in the elements' order. The
// ledger is a header, marks of 32 bits for the last element that read each cell, and entries.
enum { LEDGER_COUNT, LEDGER_CAPACITY, LEDGER_START, LEDGER_HEADER };
enum { ENTRY_WORDS = 4, ROW_SHIFT = 16, TARGET_SHIFT = 48, MAX_CODES = 1 << 15 };

typedef struct {
  uint64_t header; // its target, the table's bits, and the value's code
  int64_t key, bits;
  uint32_t next, element;
} LedgerEntry;

typedef struct {
  int table, key; // codes
  int column;
  bool is_probe; // not a write, but a read of a key that has no cell to mark
} LedgerTarget;

typedef struct {
  LIST(RowClass *) classes;
  LIST(Column *) columns;
  LIST(Form) codes; // the first is nil
  LIST(LedgerTarget) targets;
  int writes_per_element, writes_of_the_last; // outside loops; the latter are its alone
  bool writes_in_loops;
  bool has_barriers; // so its threads cannot be played back one after another
  int walk_read;
  int claim_count; // words, all zero, in which the elements of gpu.map say which keys they write or find
                   // absent
} Atlas;

// What a call supplies from its walk. An offset is in words, and a shift leads from a cell's word.
typedef enum {
  PART_WORDS,
  PART_BYTES,
  PART_STRING_STARTS,
  PART_STRING_BYTES,
  PART_CLAIMS,
  PART_LEDGER,
  PART_STRING_COUNT,
  PART_LAST_ELEMENT,
  // Of a column
  PART_WINDOW,
  PART_WINDOW_FITS,
  PART_CELLS,
  PART_SPANS,
  PART_TAG_SHIFT,
  PART_MARK_SHIFT,
  PART_CELL_COUNT,
  PART_FIRST_CELL,
  PART_FIRST_KEY
} WalkPart;

// What shows an atlas to be wrong ends the attempt to compile, and advises the next.
typedef enum {
  ADVICE_MERGE,     // of a family: its new name, which may be its own
  ADVICE_VARIED,    // of a column, or of a function's code that has several closures
  ADVICE_STRINGS,   // of a column that has too many for constants
  ADVICE_MANY_KIN,  // of a family whose tables inherit from too many others
  ADVICE_WALKED,    // of a table that constant keys reach: it is a row
  ADVICE_ROUTED,    // of such a table and a key, which goes through its row
  ADVICE_ELEMENTS,  // of a class whose constant indices go through KEY_ELEMENTS
  ADVICE_VARIABLES, // the upvalues of rows are rows too, since one is assigned
  ADVICE_STAGED,    // of a table that an array stands for
  ADVICE_FLOATS,    // of such a table: its array holds floats
  ADVICE_COMPACT,   // the fastest code would be too large
  ADVICE_METAMETHOD // they are compiled, not run on the host
} AdviceKind;

typedef struct {
  int count;
  bool wants_retry;
  struct {
    uint64_t subject, value;
  } items[MAX_ADVICE];
} Advice;

// 0 if there is none.
uint64_t advised(const Advice *advice, AdviceKind kind, uint64_t subject);
void advise(Advice *advice, AdviceKind kind, uint64_t subject, uint64_t value);
void advise_merge(Advice *advice, const Atlas *atlas, uint64_t family, uint64_t other);

bool key_is_numeric(const Key *key);
// Whether a write at one may change what the other reads.
bool keys_overlap(const Key *a, const Key *b);
// The subject of ADVICE_ROUTED.
uint64_t route_name(const void *table, const Key *key);
uint64_t class_name(const RowClass *class);

// NULL if there is none.
Column *find_column(const Atlas *atlas, const RowClass *owner, const Key *key);
// A root has no owner, and is the table at `address`.
Column *add_column(Job *job, Atlas *atlas, const Advice *advice, const RowClass *owner, Key key,
                   const void *address);
// Of the tables or closures that are about to be the column's next form.
RowClass *add_class(Job *job, Atlas *atlas, const Advice *advice, const Column *column, ClassKind kind,
                    uint64_t sign);
bool form_equals(const Form *a, const Form *b);
Atlas *atlas_copy(Job *job, const Atlas *atlas);

#endif
