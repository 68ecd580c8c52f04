// Captured tables and closures that are known only at run time, as rows of a class (compiler/atlas.h).
#ifndef LUAGPU_ROWS_H
#define LUAGPU_ROWS_H

#include "compiler/front/captured/captured_table.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/operators.h"

// The evaluator's side of a column.
typedef struct {
  int forms_used; // by the code of this pass
  // The classes of value that the function writes there, and their codes in the ledger.
  LIST(Alternative) written;
  bool needs_overlay, has_overlay, was_written; // the last two in this pass
  bool is_traversed;                            // of KEY_ORDER, as the next is
  unsigned ranks_sought;
  const IrValue *first_length; // of elements: one that was read before any write
  int claims_end;              // of its words among the claims; 0 if no absent key is read
  Position position;           // of its first read, or else of its first write
} ColumnUse;

struct CapturedLessons {
  Atlas atlas;
  bool has_walk, has_scratch;
  LIST(const void *) better_walked; // tables, to be advised of before the next pass
  LIST(ColumnUse *) uses;           // by column
  Strings *strings;
  bool has_listed_strings; // in this pass
  int root_count;
  IrValue *buckets; // of the element's entries in the ledger
  int bucket_count, stash_count;
};

// A cell of a column, or the key that might have one.
typedef struct {
  const Value *row;
  Column *column;
  IrValue *key; // of KEY_ELEMENTS; else NULL
} Spot;

// column.c

Atlas *atlas_of(Evaluator *ev);
// Ends this attempt to compile. The next has the advice.
_Noreturn void retry(Evaluator *ev);
_Noreturn void retry_with(Evaluator *ev, AdviceKind kind, uint64_t subject);
ColumnUse *column_use(Evaluator *ev, const Column *column);
// NULL if nothing has asked for it.
Column *known_column(Evaluator *ev, const Value *row, Key key);
Column *column_of(Evaluator *ev, const Value *row, Key key);
// The same, and the host fills it.
Column *column_to_read(Evaluator *ev, const Value *row, Key key);
IrValue *walk_part(Evaluator *ev, WalkPart part, const Column *column);
const Strings *walk_strings(Evaluator *ev);
// Of a table that constant keys reach.
Value *root_row(Evaluator *ev, Capture *table);
IrValue *row_number(Evaluator *ev, const Value *row);
// The first object that had this form.
Capture *form_capture(Evaluator *ev, const Column *column, int form);
// Of nil, a boolean or a number.
Value *value_of_bits(Evaluator *ev, FormKind kind, IrValue *bits);
IrValue *bits_of_number(Evaluator *ev, const Value *number);
Value *form_value(Evaluator *ev, const Column *column, int tag, IrValue *bits);
// Its offset is in words. `key` is NULL in a column with a cell for each row.
Slot cell_slot(Evaluator *ev, Spot at);
// What the cell held at the call; `slot.missing` unless it is inside.
Value *column_value(Evaluator *ev, const Column *column, Slot slot);
IrValue *cell_tag(Evaluator *ev, const Column *column, Slot slot);
IrValue *cell_bits(Evaluator *ev, Slot slot);
// Of a captured table, function or array, or of a row.
IrValue *address_of(Evaluator *ev, const Value *object);

// window.c

// As column_value, at a key of KEY_ELEMENTS.
Value *element_in_column(Evaluator *ev, Spot at);

// row.c, for plain keys

// Whether the plain value is a string or a boolean that is known.
bool constant_key(const Value *value, Key *key);
Value *row_get(Evaluator *ev, const Value *row, Value *key);
void row_set(Evaluator *ev, const Value *row, Value *key, Value *value);
// The constants that may be its keys; a count of -1 if it may have others.
Values row_keys(Evaluator *ev, const Value *row);
Value *row_length(Evaluator *ev, const Value *row);
// What was there at the call.
Value *original_value(Evaluator *ev, Spot at);
IrValue *original_length(Evaluator *ev, const Value *row);

// entries.c

Value *entry_value(Evaluator *ev, const Value *row, const Value *key);
Values entry_after(Evaluator *ev, const Value *row, const Value *key);

// captured_state.c

// An own table: in gpu.map all that the element has written to the column; in gpu.each, the own tables among
// that. If this pass has none it ends, and the next has one.
Value *overlay_of(Evaluator *ev, const Column *column);
// Of the table whose column it is.
const char *table_label(Evaluator *ev, const Column *column);
// Whether the running code is inside a loop, of its own function or a caller.
bool is_in_loop(const Evaluator *ev);
_Noreturn void refuse_at_column(Evaluator *ev, const Column *column, const char *what);

// overlay.c: writes in gpu.map

Value *overlay_get(Evaluator *ev, Spot at);
Value *overlay_length(Evaluator *ev, const Value *row, const Column *elements);
void overlay_set(Evaluator *ev, Spot at, Value *value);
// Refuses a table whose elements are only written.
void check_overlay(Evaluator *ev, const Column *column);

// ledger.c: writes in gpu.each

// A value as the ledger holds it.
typedef struct {
  int code;
  IrValue *bits;
} Coded;

void begin_ledger(Evaluator *ev);
int code_of(Evaluator *ev, Form form);
// Of any plain value but an own table. The code is -1 if the host cannot make such a value.
Coded coded_of(Evaluator *ev, const Value *value);
_Noreturn void refuse_to_write_back(Evaluator *ev, const Value *value, const char *where);
// Adds an entry that nothing on the device looks for.
void ledger_append(Evaluator *ev, Coded table, Coded key, Coded value);
Value *ledger_get(Evaluator *ev, Spot at);
void ledger_set(Evaluator *ev, Spot at, Value *value);
void ledger_set_other(Evaluator *ev, const Value *row, const Value *key, Value *value);
IrValue *ledger_length(Evaluator *ev, const Value *row, const Column *elements);

// write_back.c

// Ends an element of gpu.each: its variables, and the tables that it made and stored, go in the ledger.
void write_back(Evaluator *ev);

// scratch.c

// What the element has written there. An alternative is nil where it has not, and absent where it wrote nil.
Value *place_written(Evaluator *ev, Capture *place);
// Ends this pass, and has the next give each element a place for its writes.
void learn_scratch(Evaluator *ev);
// "a function that carries ...", for a refusal.
const char *carried_state(Evaluator *ev, const char *name);

#endif
