// Tables of the live Lua state: a VALUE_CAPTURED table, or a VALUE_ROW. Each takes plain values.
#ifndef LUAGPU_CAPTURED_TABLE_H
#define LUAGPU_CAPTURED_TABLE_H

#include "compiler/front/captured/capture.h"
#include "compiler/front/values/merge.h"

// captured_table.c

Value *captured_index(Evaluator *ev, Value *table, Value *key);
void captured_assign(Evaluator *ev, Value *table, Value *key, Value *value);
Value *captured_length(Evaluator *ev, Value *table);
// Of any value: its length as a constant, if it is a captured table and the guard can hold that; else NULL.
Value *captured_constant_length(Evaluator *ev, Value *table);
Value *captured_raw_get(Evaluator *ev, Value *table, Value *key);
void captured_raw_set(Evaluator *ev, Value *table, Value *key, Value *value);
Value *captured_raw_length(Evaluator *ev, Value *table);
Values captured_next(Evaluator *ev, Value *table, Value *previous);
// The constants that may be its keys; a count of -1 if it may have others.
Values captured_keys(Evaluator *ev, Value *table);
Value *captured_metatable(Evaluator *ev, Value *table);
// Of two tables or two functions.
IrValue *captured_same(Evaluator *ev, const Value *a, const Value *b);

// linked.c

// Told of a pattern that a loop or a recursion has just made grow. If that follows links among captured
// tables, the compilation starts again, and walks them at run time.
void captured_tables_multiply(Evaluator *ev, const Pattern *pattern);
// The same for a place, if the path to it goes round and round.
void notice_links(Evaluator *ev, const Capture *place);
// Of two values of different classes that are keys of one table: whether both are rows, which then differ. A
// captured table that might be the other, a row, is walked in a new compilation.
bool are_rows_apart(Evaluator *ev, const Value *a, const Value *b);

// column.c

// The walk's strings, listed on the host, if the stored string is one of them; else NULL.
Capture *listed_strings(Evaluator *ev, const Value *string);

// row.c

// A union of the captured tables that a row may be. NULL if they are many, or if `only_shared` and each has
// just one holder.
Value *row_itself(Evaluator *ev, const Value *row, bool only_shared);
// The same, if an earlier call has asked and had an answer; else NULL.
Value *known_row_itself(Evaluator *ev, const Value *row);
// What stands for the code of a VALUE_ROW_FUNCTION.
Capture *row_function(Evaluator *ev, const Value *function);
// A VALUE_UPVALUE, or a VALUE_ROW_UPVALUE if the closures do not share it.
Value *row_upvalue(Evaluator *ev, const Value *function, int index);
Value *row_upvalue_get(Evaluator *ev, const Value *upvalue);
void row_upvalue_set(Evaluator *ev, const Value *upvalue, Value *value);

// scratch.c

Value *captured_upvalue(Evaluator *ev, Capture *function, int index);
void assign_captured_upvalue(Evaluator *ev, Capture *function, int index, Value *value);
// A place is a read of an upvalue or a field.
Value *place_get(Evaluator *ev, Capture *place);
void place_set(Evaluator *ev, Capture *place, Value *value);

// captured_state.c

CapturedLessons *captured_lessons_new(Job *job);
// The start and the end of each pass over the function. Captures outlast a pass.
void begin_captured_state(Evaluator *ev);
void end_captured_state(Evaluator *ev);
// A copy for the routine to keep, or NULL if it has none.
const Atlas *keep_atlas(const Evaluator *ev);

#endif
