// After `best = nearer(best, hit)` a variable is one of two objects, since the callee could not know that its
// caller would drop both. Each turn of a loop would add another. So the paths are parted by the variable's
// tag and merged again where more is known, which names its objects by their place.
#include "compiler/front/objects/objects.h"
#include "compiler/front/values/merge.h"

enum { MAX_FUSIONS = 8 };

typedef LIST(const Value *) Choices;

static void add_if_choice(Evaluator *ev, Choices *choices, const Value *value, int first_free) {
  int count = 0;
  for (int i = 0; i < alternative_count(value); i++) {
    const Value *member = alternative(value, i);
    count += is_object(member) && ((const Object *)member->identity)->serial >= first_free;
  }
  if (count > 1) {
    LIST_APPEND(ev->job, *choices, value);
  }
}

static Choices find_choices(Evaluator *ev, Values values, int first_free) {
  Choices choices = {0};
  const Heap *heap = current_heap(ev);
  for (int i = 0; heap && i < values.count; i++) {
    add_if_choice(ev, &choices, values.items[i], first_free);
  }
  for (int o = 0; heap && o < heap->count; o++) {
    for (int f = 0; f < heap->items[o].count; f++) {
      add_if_choice(ev, &choices, heap->items[o].items[f].value, first_free);
    }
  }
  return choices;
}

static Values part_and_merge(Evaluator *ev, Values values, const Value *choice, int first_free) {
  Edge *cases = NULL;
  for (int a = 0; a < choice->count; a++) {
    int tag = choice->alternatives[a].tag;
    IrBlock *rest = a + 1 < choice->count ? ir_branch(&ev->ir, tag_is(ev, choice->parts[0], tag)) : NULL;
    Values narrowed = values_copy(ev, values);
    narrow_related(ev, narrowed, choice->parts[0], (TagSet)1 << tag);
    narrow_heap_by_tag(ev, choice->parts[0], (TagSet)1 << tag);
    leave_to(ev, &cases, narrowed);
    ev->ir.block = rest;
  }
  return merge_renaming(ev, cases, NULL, first_free);
}

Values fuse_choices(Evaluator *ev, Values values, int first_free) {
  Choices choices = find_choices(ev, values, first_free);
  for (int tries = 0, next = 0; tries < MAX_FUSIONS && next < choices.count; tries++) {
    int count = choices.count;
    values = part_and_merge(ev, values, choices.items[next], first_free);
    choices = find_choices(ev, values, first_free);
    next += choices.count >= count;
  }
  return values;
}
