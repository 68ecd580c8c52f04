// Where paths meet, and where they part by the tag of a union.
#ifndef LUAGPU_FRONT_MERGE_H
#define LUAGPU_FRONT_MERGE_H

#include "compiler/front/evaluator.h"

// What several values have in common: one Value for each class among them, with NULL for a part that
// varies.
typedef struct {
  Value *items;
  int count, capacity;
  bool is_started;
} Pattern;

// An open block, and the values that it brings to where it will jump.
struct Edge {
  IrBlock *block;
  Values values;
  Edge *next;
  const Heap *heap;
};

// pattern.c

int part_count(const Value *value);
bool same_class(const Value *a, const Value *b);
bool has_class(const Value *value, const Value *member);
// Returns whether the pattern had to grow.
bool pattern_add(Evaluator *ev, Pattern *pattern, const Value *value);
// Lets every part vary; with `keep_uniform`, all but constants and arguments.
void pattern_loosen(Pattern *pattern, bool keep_uniform);
bool pattern_equals(const Pattern *a, const Pattern *b);
// Adds a parameter to `block` for whatever varies, and returns the value made of them.
Value *pattern_receive(Evaluator *ev, const Pattern *pattern, IrBlock *block);
// Appends the arguments for those parameters.
void pattern_send(Evaluator *ev, const Pattern *pattern, const Value *value, IrValues *arguments);
// `part` if the value is its alternative `index`, else `otherwise`, which may be NULL.
IrValue *either_part(Evaluator *ev, const Value *value, int index, IrValue *part, IrValue *otherwise);

// merge.c and dispatch.c

// Suspends the current block, if there is one, as an edge on the list.
void leave_to(Evaluator *ev, Edge **edges, Values values);
// Absent if the edge brings too few.
Value *edge_value(const Edge *edge, int index);
// Goes on where the edges meet. Values outside `live`, if that is given, are forgotten.
Values merge(Evaluator *ev, const Edge *edges, const RegisterSet *live);
// The same, where only the edges' values and heaps can refer to objects from `first_free` on.
Values merge_renaming(Evaluator *ev, const Edge *edges, const RegisterSet *live, int first_free);
Values live_values(Evaluator *ev, Values values, const RegisterSet *live);
// Merges a union's alternatives of one class into one.
Value *unify(Evaluator *ev, Value *value);
// Applies the handler to each combination of alternatives, and merges the results.
Values dispatch(Evaluator *ev, Values operands, Handler *handler, const void *data);

// correlation.c

// Remembers which edge brought what to `block`, where they became `merged`.
void note_meeting(Evaluator *ev, const IrBlock *block, const Edge *edges, Values merged);
// As `narrow`, and also for the unions that were merged together with this tag.
void narrow_related(Evaluator *ev, Values values, const IrValue *tag, TagSet kept);
// What its first part may be, if it is a union or a boolean that has this truth; else none.
TagSet tags_with_truth(Evaluator *ev, const Value *value, bool truth);
// Narrows by what follows from `value` having this truth.
void narrow_by_truth(Evaluator *ev, Values values, const Value *value, bool truth);

#endif
