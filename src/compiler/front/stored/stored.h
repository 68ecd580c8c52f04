// Objects in the thread's own memory (prelude/heap.inc), which is collected as Lua's is.
//
// An object moves there, with all that it refers to, at the point where the code first needs it to: when it
// is written at a key that is known only at run time, put into another that is there, or part of a
// structure that keeps growing. From then on the compiler knows only its class.
#ifndef LUAGPU_STORED_H
#define LUAGPU_STORED_H

#include "compiler/front/objects/objects.h"
#include "compiler/front/values/merge.h"

// As in prelude/heap.inc. A cell's tag is that of its kind, plus REFERENCE_TAG if it holds a handle.
enum { NIL_TAG, INTEGER_TAG, REFERENCE_TAG = 64 };

// The kinds of value that some cells may hold. Code that read them is remade if they grow.
typedef struct {
  LIST(Alternative) kinds; // their parts mean nothing
  bool may_be_nil;
  int version;
} Contents;

// A field with a constant key, which has the same cell in every object of a class.
typedef struct {
  const Value *key;
  int offset; // -1 until it is written
  Contents contents;
} Member;

// Objects that can meet in one variable or cell have one class, so no code is made for each in turn.
struct StoredClass {
  StoredClass *united_with;
  Birthplace birthplace;
  ValueKind kind;
  Capture *function;      // of a closure
  LIST(Member *) members; // each key that is read or written
  int member_cells;
  Contents keys, elements; // all other fields
  bool was_made;
  bool starts_at_zero; // the code shows that it may have the key 0
  int layout_version, member_version;
};

static inline bool is_stored(const Value *value) {
  return value->kind >= VALUE_STORED_TABLE && value->kind <= VALUE_STORED_CELL;
}

// stored_class.c

StoredClass *stored_class(const Value *value);
StoredClass *class_for(Evaluator *ev, const Object *object);
// Does nothing unless both are stored, and could be of one class.
void unite_classes(Evaluator *ev, const Value *a, const Value *b);
Member *class_member(Evaluator *ev, StoredClass *class, const Value *key);
// Gives it a cell.
void place_member(StoredClass *class, Member *member);
// The tag for a plain value that is not an object of the abstract heap.
int contents_admit(Evaluator *ev, Contents *contents, const Value *value);
// NIL_TAG if it has no such kind.
int contents_tag(Evaluator *ev, Contents *contents, const Value *value);

// memory.c

typedef struct {
  IrValue *tag, *bits;
} Cell;

// Of the first cell of a handle.
typedef enum { TABLE_START, TABLE_ROOM, TABLE_BORDER, TABLE_POSITIVES } TablePart;

// Makes the main function begin by emptying the heap.
void start_memory(Evaluator *ev, int root_count);
IrValue *heap_operation(Evaluator *ev, IrOp op, IrType type, int count, IrValue *const *operands);
// Faults unless the operation found memory.
void require_memory(Evaluator *ev, IrValue *was_found);
IrValue *table_part(Evaluator *ev, const Value *stored, TablePart part);
// Of a plain value that is not nil.
IrValue *bits_of(Evaluator *ev, const Value *value);
// Stores any objects that the value may be, which can move every address.
Cell encode(Evaluator *ev, Contents *contents, Value *value);
// `nil` is NULL if the cell cannot be.
Value *decode(Evaluator *ev, Contents *contents, Cell cell, Value *nil);
Cell cell_load(Evaluator *ev, IrValue *address);
void cell_store(Evaluator *ev, IrValue *address, Cell cell);
Value *member_get(Evaluator *ev, const Value *stored, const Value *key);
void member_set(Evaluator *ev, const Value *stored, const Value *key, Value *value);

// escape.c

// The value, with each object that it may be moved to memory.
Value *store_objects(Evaluator *ev, Value *value);
// The edges, once each object before `first_free` is in memory on all of them or on none.
const Edge *store_alike(Evaluator *ev, const Edge *edges, int first_free);
// Has objects from the same birthplace stored by store_unsettled, from now on.
void note_unsettled(Evaluator *ev, const Object *object);
// Told of a pattern that a loop or a recursion has just made grow.
void note_growth(Evaluator *ev, const Pattern *pattern);
// Of those that the values reach, and those before `first_free`.
void store_unsettled(Evaluator *ev, Values values, int first_free);

// stored_table.c, for plain keys that are not nil

Value *stored_table_get(Evaluator *ev, const Value *table, Value *key);
void stored_table_set(Evaluator *ev, const Value *table, Value *key, Value *value);
Value *stored_table_length(Evaluator *ev, const Value *table);
// Its constant strings, whatever other keys it has.
Values stored_member_keys(Evaluator *ev, const Value *table);
Values stored_table_keys(Evaluator *ev, const Value *table);
// Takes nil.
Values stored_table_next(Evaluator *ev, const Value *table, Value *previous);

#endif
