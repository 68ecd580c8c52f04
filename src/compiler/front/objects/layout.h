// The heaps of several paths, laid out as one row of values.
#ifndef LUAGPU_FRONT_LAYOUT_H
#define LUAGPU_FRONT_LAYOUT_H

#include "compiler/front/objects/objects.h"

// The place where an object is first found.
typedef struct {
  const Object *parent; // NULL for one of the merged values,
  int root;             // which is this one
  const Value *key;
  const void *class; // objects of different classes stay apart, so that their methods stay known
  Object *object;
} Name;

typedef struct {
  const Object *from, *to;
} Renaming;

typedef LIST(Renaming) Renamings;

typedef struct {
  const Object *object;
  const Value *key;
} HeapSlot;

typedef struct {
  int first_free; // objects from this serial number on may be renamed
  LIST(Name) names;
  LIST(HeapSlot) slots;
  Renamings renamings; // of the edge last renamed
} Layout;

// The edge with its objects named by place, and those that it cannot reach dropped.
Edge layout_rename(Evaluator *ev, Layout *layout, const Edge *edge);
// Adds a slot for each field of a renamed heap. Returns whether any was new.
bool layout_admit(Evaluator *ev, Layout *layout, const Heap *heap);
// The renamed edge's first `root_count` values, then its value in each slot.
Values layout_flatten(Evaluator *ev, const Layout *layout, const Edge *edge, int root_count);
const Heap *layout_rebuild(Evaluator *ev, const Layout *layout, Value *const *slots);
// Undoes a renaming: brings values, and the heap that they refer to, into the current heap. Objects that
// are not parameters become new ones.
Values layout_restore(Evaluator *ev, Renamings renamings, Values values, const Heap *heap);

#endif
