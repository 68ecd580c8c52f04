// Where paths meet, their heaps are laid out as one row of values, which then merge as registers do.
//
// An object that nothing outside the merged values can refer to may be renamed on each path, as long as
// no two get one name. So each is named after the place where it is first found, such as "field `pos` of
// register 3". Fresh tables in the same place then become one, and a loop that makes a table in each
// iteration has the same objects at every back edge. Where aliases differ, a union of objects remains.
#include "compiler/front/objects/layout.h"

#include "compiler/front/control/control.h"
#include "compiler/front/values/merge.h"

typedef struct {
  Evaluator *ev;
  Layout *layout;
  const Heap *from;
  Heap *to;
  Name place;
} Renamer;

static const void *class_of(const Heap *heap, const Object *object) {
  const Fields *fields = heap_fields(heap, object);
  int index = field_index(fields, &METATABLE_KEY);
  const Value *metatable = index < 0 ? NULL : fields->items[index].value;
  return metatable && metatable->kind == VALUE_CAPTURED ? metatable->identity
                                                        : (const void *)object->function;
}

static bool is_taken(const Renamer *renamer, const Object *name) {
  for (int i = 0; i < renamer->layout->renamings.count; i++) {
    if (renamer->layout->renamings.items[i].to == name) {
      return true;
    }
  }
  return false;
}

static const Object *name_for(Renamer *renamer, const Object *object) {
  Layout *layout = renamer->layout;
  Name wanted = renamer->place;
  wanted.class = class_of(renamer->from, object);
  spend_effort(renamer->ev, layout->names.count / 16);
  for (int i = 0; i < layout->names.count; i++) {
    const Name *name = &layout->names.items[i];
    if (name->parent == wanted.parent && name->root == wanted.root && name->class == wanted.class &&
        name->object->kind == object->kind && (!name->parent || same_key(name->key, wanted.key)) &&
        !is_taken(renamer, name->object)) {
      return name->object;
    }
  }
  wanted.object = object_new(renamer->ev, *object);
  if (layout->first_free == PARAMETER_SERIAL) {
    wanted.object->serial = PARAMETER_SERIAL;
  }
  LIST_APPEND(renamer->ev->job, layout->names, wanted);
  return wanted.object;
}

static void add_renaming(Renamer *renamer, const Object *from, const Object *to) {
  LIST_APPEND(renamer->ev->job, renamer->layout->renamings, ((Renaming){from, to}));
}

static bool keeps_name(const Layout *layout, const Object *object) {
  return object->serial < layout->first_free;
}

static Value *rename_object(Evaluator *ev, Value *value, void *data) {
  Renamer *renamer = data;
  value = settled(renamer->from, value);
  const Object *object = value->identity;
  if (!is_object(value) || keeps_name(renamer->layout, object)) {
    return value;
  }
  int i = 0;
  while (i < renamer->layout->renamings.count && renamer->layout->renamings.items[i].from != object) {
    i++;
  }
  if (i == renamer->layout->renamings.count) {
    add_renaming(renamer, object, name_for(renamer, object));
  }
  return object_value(ev, renamer->layout->renamings.items[i].to);
}

static Value *rename_value(Renamer *renamer, Value *value, Name place) {
  renamer->place = place;
  return map_alternatives(renamer->ev, value, rename_object, renamer);
}

// The fields are shared with the old heap unless one changes.
static void rename_fields(Renamer *renamer, const Fields *old, const Object *name) {
  Fields fields = {name, old->items, old->count};
  for (int f = 0; f < fields.count; f++) {
    Value *value = old->items[f].value;
    if (holds_object(value)) {
      value = rename_value(renamer, value, (Name){name, 0, old->items[f].key});
    }
    if (value != old->items[f].value) {
      if (fields.items == old->items) {
        fields.items = job_copy(renamer->ev->job, old->items, (size_t)old->count * sizeof(Field));
      }
      fields.items[f].value = value;
    }
  }
  spend_effort(renamer->ev, 1 + fields.count / 8);
  renamer->to->items[renamer->to->count++] = fields;
}

// Breadth first, so that names are short and do not depend on the order of deeper fields.
static void rename_heap(Renamer *renamer) {
  const Renamings *renamings = &renamer->layout->renamings;
  const Heap *from = renamer->from;
  int done = 0;
  for (int o = 0; o < from->count; o++) {
    if (keeps_name(renamer->layout, from->items[o].object)) {
      rename_fields(renamer, &from->items[o], renamings->items[done++].to);
    }
  }
  for (; done < renamings->count; done++) {
    const Fields *old = heap_fields(from, renamings->items[done].from);
    // An alternative that this path cannot take may name an object that it never made.
    if (old) {
      rename_fields(renamer, old, renamings->items[done].to);
    }
  }
}

Edge layout_rename(Evaluator *ev, Layout *layout, const Edge *edge) {
  const Heap *heap = edge->heap;
  if (!heap) {
    layout->renamings = (Renamings){0};
    return *edge;
  }
  layout->renamings = (Renamings){JOB_NEW(ev->job, Renaming, heap->count), 0, heap->count};
  Renamer renamer = {ev, layout, heap, JOB_NEW(ev->job, Heap, 1)};
  renamer.to->items = JOB_NEW(ev->job, Fields, heap->count);
  for (int i = 0; i < heap->count; i++) {
    if (keeps_name(layout, heap->items[i].object)) {
      add_renaming(&renamer, heap->items[i].object, heap->items[i].object);
    }
  }
  Edge renamed = {edge->block, values_copy(ev, edge->values), .heap = renamer.to};
  for (int r = 0; r < edge->values.count; r++) {
    if (holds_object(edge->values.items[r])) {
      renamed.values.items[r] = rename_value(&renamer, edge->values.items[r], (Name){.root = r});
    }
  }
  rename_heap(&renamer);
  renamed.heap = renamer.to->count > 0 ? renamer.to : NULL;
  return renamed;
}

// Heaps that meet mostly have their fields in one order, so each search starts where the last ended.
static int slot_index(const Layout *layout, int guess, const Object *object, const Value *key) {
  for (int n = 0, index = guess; n < layout->slots.count; n++, index++) {
    index = index < layout->slots.count ? index : 0;
    if (layout->slots.items[index].object == object && same_key(layout->slots.items[index].key, key)) {
      return index;
    }
  }
  return -1;
}

bool layout_admit(Evaluator *ev, Layout *layout, const Heap *heap) {
  int before = layout->slots.count, index = 0;
  for (int o = 0; heap && o < heap->count; o++) {
    const Fields *fields = &heap->items[o];
    bool is_known = false;
    // Every object has a slot for its metatable, so an empty one is not forgotten.
    for (int f = -1; f < fields->count; f++) {
      const Value *key = f < 0 ? &METATABLE_KEY : fields->items[f].key;
      if (f < 0 || key != &METATABLE_KEY) {
        index = before > 0 && (f < 0 || is_known) ? slot_index(layout, index + 1, fields->object, key) : -1;
        is_known |= index >= 0;
        index = index >= 0 ? index : LIST_APPEND(ev->job, layout->slots, ((HeapSlot){fields->object, key}));
      }
    }
    spend_effort(ev, 1 + fields->count / 16);
  }
  return layout->slots.count > before;
}

Values layout_flatten(Evaluator *ev, const Layout *layout, const Edge *edge, int root_count) {
  // A union of nothing: the field of an object that this path does not have.
  static const Value vacant = {VALUE_UNION}, nil = {VALUE_NIL};
  Values row = values_new(ev, root_count + layout->slots.count);
  for (int r = 0; r < root_count; r++) {
    row.items[r] = edge_value(edge, r);
  }
  const Fields *fields = NULL;
  for (int s = 0, index = -1; s < layout->slots.count; s++) {
    const HeapSlot *slot = &layout->slots.items[s];
    fields = fields && fields->object == slot->object ? fields : heap_fields(edge->heap, slot->object);
    bool is_next = fields && index + 1 < fields->count && same_key(fields->items[index + 1].key, slot->key);
    index = is_next ? index + 1 : field_index(fields, slot->key);
    row.items[root_count + s] = !fields     ? (Value *)&vacant
                                : index < 0 ? (Value *)&nil
                                            : fields->items[index].value;
  }
  return row;
}

const Heap *layout_rebuild(Evaluator *ev, const Layout *layout, Value *const *slots) {
  LIST(Fields) objects = {0};
  int *capacities = JOB_NEW(ev->job, int, layout->slots.count);
  for (int s = 0; s < layout->slots.count; s++) {
    const HeapSlot *slot = &layout->slots.items[s];
    if (alternative_count(slots[s]) == 0) {
      continue;
    }
    Fields *fields = (Fields *)heap_fields(&(Heap){objects.items, objects.count}, slot->object);
    if (!fields) {
      int index = LIST_APPEND(ev->job, objects, (Fields){slot->object});
      fields = &objects.items[index];
    }
    if (slots[s]->kind != VALUE_NIL) {
      int *capacity = &capacities[fields - objects.items];
      fields->items = job_make_room(ev->job, fields->items, fields->count, capacity, sizeof(Field));
      fields->items[fields->count++] = (Field){slot->key, slots[s]};
    }
  }
  return objects.count > 0 ? job_copy(ev->job, &(Heap){objects.items, objects.count}, sizeof(Heap)) : NULL;
}

// What a name stands for here; NULL if this path has no such object.
static const Object *original_of(const Renamings *renamings, const Object *name) {
  for (int i = 0; i < renamings->count; i++) {
    if (renamings->items[i].to == name) {
      return renamings->items[i].from;
    }
  }
  return NULL;
}

static Value *restore_object(Evaluator *ev, Value *value, void *renamings) {
  if (!is_object(value)) {
    return value;
  }
  const Object *original = original_of(renamings, value->identity);
  return object_value(ev, original ? original : object_new(ev, *(const Object *)value->identity));
}

static Value *restore_value(Evaluator *ev, Renamings *renamings, Value *value) {
  if (!holds_object(value)) {
    return value;
  }
  TagSet possible = 0;
  for (int i = 0; value->kind == VALUE_UNION && i < value->count; i++) {
    const Value *member = alternative(value, i);
    possible |= (TagSet)(!is_object(member) || original_of(renamings, member->identity))
                << value->alternatives[i].tag;
  }
  narrow(ev, (Values){&value, 1}, value->parts[0], possible);
  return map_alternatives(ev, value, restore_object, renamings);
}

Values layout_restore(Evaluator *ev, Renamings renamings, Values values, const Heap *heap) {
  for (int o = 0; heap && o < heap->count; o++) {
    const Object *name = heap->items[o].object;
    if (name->serial != PARAMETER_SERIAL) {
      LIST_APPEND(ev->job, renamings, ((Renaming){object_new(ev, *name), name}));
    }
  }
  for (int o = 0; heap && o < heap->count; o++) {
    Fields fields = heap->items[o];
    fields.object = original_of(&renamings, fields.object);
    for (int f = 0; fields.object && f < fields.count; f++) {
      fields.items[f].value = restore_value(ev, &renamings, fields.items[f].value);
    }
    if (fields.object) {
      heap_replace(ev, fields);
    }
  }
  Values restored = values_new(ev, values.count);
  for (int i = 0; i < values.count; i++) {
    restored.items[i] = restore_value(ev, &renamings, values.items[i]);
  }
  return restored;
}
