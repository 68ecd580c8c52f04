// Tables of the live Lua state: a VALUE_CAPTURED table, or a VALUE_ROW. Each takes plain values.
#ifndef LUAGPU_CAPTURED_TABLE_H
#define LUAGPU_CAPTURED_TABLE_H

#include "compiler/front/evaluator.h"

// A captured table that the function writes, and the kinds of cell that it writes.
typedef struct {
  const void *table;
  unsigned kinds;
} WrittenTable;

// What one pass over the function learns for the next.
struct CapturedLessons {
  LIST(WrittenTable) written_tables;
  bool has_scratch;
};

// captured_table.c

Value *captured_index(Evaluator *ev, Value *table, Value *key);
void captured_assign(Evaluator *ev, Value *table, Value *key, Value *value, Origin origin);
Value *captured_length(Evaluator *ev, Value *table);
Value *captured_raw_get(Evaluator *ev, Value *table, Value *key);
void captured_raw_set(Evaluator *ev, Value *table, Value *key, Value *value);
Value *captured_raw_length(Evaluator *ev, Value *table);
Values captured_next(Evaluator *ev, Value *table, Value *previous);
Value *captured_metatable(Evaluator *ev, Value *table);
IrValue *captured_same(Evaluator *ev, const Value *a, const Value *b);
// Told of a pattern that a loop or a recursion has just made grow. Returns whether the next pass should
// walk its captured tables at run time.
bool captured_tables_multiply(Evaluator *ev, const Pattern *pattern);

// sequence.c

// These take a captured table or a row of one.
bool is_written_table(const Evaluator *ev, const Capture *table);
// Why the device cannot hold the table as a sequence, or NULL.
const char *sequence_problem(Evaluator *ev, Capture *table);
Value *sequence_read(Evaluator *ev, const Value *object, IrValue *key);
void sequence_write(Evaluator *ev, const Value *object, IrValue *key, Value *value);
Value *sequence_length(Evaluator *ev, const Value *object);

// scratch.c

// A place is a read of an upvalue or a field.
Value *place_get(Evaluator *ev, Capture *place);
void place_set(Evaluator *ev, Capture *place, Value *value);
// The start and the end of each pass over the function. Captures outlast a pass.
void begin_captured_state(Evaluator *ev);
void end_captured_state(Evaluator *ev);

#endif
