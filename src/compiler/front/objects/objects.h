// The tables, closures and cells that a function makes, in an abstract heap.
#ifndef LUAGPU_FRONT_OBJECTS_H
#define LUAGPU_FRONT_OBJECTS_H

#include "compiler/front/evaluator.h"

typedef struct {
  ValueKind kind;    // a table, a closure or a cell
  int serial;        // PARAMETER_SERIAL if an IR function receives it
  Capture *function; // of a closure
  Birthplace birthplace;
  bool was_written, was_stored; // on any path
} Object;

enum { PARAMETER_SERIAL = -1 };
// Of a loop or a recursion, that bring new objects, before those are taken to grow without end.
enum { MAX_NAMING_ATTEMPTS = 4 };

static inline uint64_t hash_step(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * UINT64_C(0x9E3779B97F4A7C15);
  return hash ^ hash >> 29;
}

typedef struct {
  const Value *key; // a constant
  Value *value;
} Field;

typedef struct {
  const Object *object;
  Field *items;
  int count;
} Fields;

// Never changed once a block has it. NULL is the empty one.
struct Heap {
  Fields *items;
  int count;
};

// heap.c

// A table's watcher is a function that is called with the key and the value before each raw write to it.
extern const Value METATABLE_KEY, WATCHER_KEY;
// One that is not in memory.
bool is_object(const Value *value);
bool holds_object(const Value *value);
Object *object_new(Evaluator *ev, Object object);
Value *object_value(Evaluator *ev, const Object *object);
// A new object, in the current heap. The description's birthplace tells apart those made at one place.
Value *allocate(Evaluator *ev, Object description);
const Heap *current_heap(const Evaluator *ev);
// NULL if the heap lacks the object.
const Fields *heap_fields(const Heap *heap, const Object *object);
// The value, or what it became if it is an object that has moved to memory.
Value *settled(const Heap *heap, const Value *value);
// Gives the object these fields instead of its own, or adds it.
void heap_replace(Evaluator *ev, Fields fields);
void heap_forward(Evaluator *ev, const Object *object, Value *stored);
// Of a settled object.
Fields fields_of(const Evaluator *ev, const Value *object);
bool same_key(const Value *a, const Value *b);
// -1 if there is none.
int field_index(const Fields *fields, const Value *key);
// These take objects in memory too.
Value *field_get(Evaluator *ev, const Value *object, const Value *key);
void field_set(Evaluator *ev, const Value *object, const Value *key, Value *value);
// As narrow_related and narrow_by_truth, for every field.
void narrow_heap_by_tag(Evaluator *ev, const IrValue *tag, TagSet kept);
void narrow_heap(Evaluator *ev, const Value *value, bool truth);

// aliases.c

// Makes one object of those that a value, or a field, may be, where nothing else refers to them. Only the
// values and the heap can refer to objects from `first_free` on.
Values fuse_choices(Evaluator *ev, Values values, int first_free);

// closure.c

Value *register_get(Evaluator *ev, int index);
void register_set(Evaluator *ev, int index, Value *value);
Value *upvalue_get(Evaluator *ev, int index);
void upvalue_set(Evaluator *ev, int index, Value *value);
// For that register.
Value *cell_new(Evaluator *ev, int index, Value *contents);
bool is_closure(const Value *value);
Capture *closure_function(const Value *closure);
Value *closure_new(Evaluator *ev, Proto *proto);
void close_upvalues(Evaluator *ev, int first);

// table.c, for plain keys

#define HOLE_MESSAGE "attempt to get length of a table with a hole, which Lua leaves unspecified"

Value *table_new(Evaluator *ev);
// An empty one that no instruction makes. `maker` tells it from other such tables, the same in each pass.
Value *table_new_for(Evaluator *ev, uint64_t maker);
Value *table_get(Evaluator *ev, Value *table, Value *given);
void table_set(Evaluator *ev, Value *table, Value *given, Value *value);
Value *table_length(Evaluator *ev, Value *table);
// The constants that may be its keys; a count of -1 if it may have others.
Values table_keys(Evaluator *ev, const Value *table);
Values table_next(Evaluator *ev, Value *table, Value *previous);

int count_numbered(Fields fields);
// The order of constant keys: integers first, as Lua gives a sequence.
bool key_precedes(const Value *a, const Value *b);

#endif
