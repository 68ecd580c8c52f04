// The tables, closures and upvalue cells that a function makes. None of them exists at run time: a heap
// holds the abstract value of each field, and each open block has the heap as it is at its end. One that
// has moved to memory keeps a single field, which says what it became.
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"

#include <string.h>

const Value METATABLE_KEY = {VALUE_NIL}, WATCHER_KEY = {VALUE_NIL, .level = 1};

static const Value FORWARD_KEY = {VALUE_NIL, .level = 2};

const Heap *current_heap(const Evaluator *ev) {
  return ev->ir.block ? ev->ir.block->state : NULL;
}

const Fields *heap_fields(const Heap *heap, const Object *object) {
  for (int i = heap ? heap->count - 1 : -1; i >= 0; i--) {
    if (heap->items[i].object == object) {
      return &heap->items[i];
    }
  }
  return NULL;
}

bool same_key(const Value *a, const Value *b) {
  return same_class(a, b) && (!a->parts[0] || ir_same(a->parts[0], b->parts[0]));
}

int field_index(const Fields *fields, const Value *key) {
  for (int i = 0; fields && i < fields->count; i++) {
    if (same_key(fields->items[i].key, key)) {
      return i;
    }
  }
  return -1;
}

Object *object_new(Evaluator *ev, Object object) {
  object.serial = ev->object_count++;
  object.was_written = object.was_stored = false;
  return job_copy(ev->job, &object, sizeof object);
}

Value *object_value(Evaluator *ev, const Object *object) {
  return value_new(ev, (Value){object->kind, .identity = object});
}

bool is_object(const Value *value) {
  return value->kind == VALUE_TABLE || value->kind == VALUE_CLOSURE || value->kind == VALUE_CELL;
}

bool holds_object(const Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (is_object(alternative(value, i))) {
      return true;
    }
  }
  return false;
}

// Gives the current block a heap of its own, with room for one more object.
static Heap *own_heap(Evaluator *ev) {
  const Heap *old = current_heap(ev);
  Heap *heap = JOB_NEW(ev->job, Heap, 1);
  heap->count = old ? old->count : 0;
  heap->items = JOB_NEW(ev->job, Fields, heap->count + 1);
  if (old) {
    memcpy(heap->items, old->items, (size_t)old->count * sizeof(Fields));
  }
  spend_effort(ev, heap->count / 16);
  ev->ir.block->state = heap;
  return heap;
}

static bool is_forwarded(const Fields *fields) {
  return fields && fields->count == 1 && fields->items[0].key == &FORWARD_KEY;
}

Value *settled(const Heap *heap, const Value *value) {
  const Object *object = value->identity;
  const Fields *fields = is_object(value) && object->was_stored ? heap_fields(heap, object) : NULL;
  return is_forwarded(fields) ? fields->items[0].value : (Value *)value;
}

void heap_replace(Evaluator *ev, Fields fields) {
  if (ev->ir.block) {
    Heap *heap = own_heap(ev);
    Fields *old = (Fields *)heap_fields(heap, fields.object);
    *(old ? old : &heap->items[heap->count++]) = fields;
    Object *object = (Object *)fields.object;
    object->was_written = true;
    object->was_stored |= is_forwarded(&fields);
  }
}

void heap_forward(Evaluator *ev, const Object *object, Value *stored) {
  heap_replace(ev, (Fields){object, job_copy(ev->job, &(Field){&FORWARD_KEY, stored}, sizeof(Field)), 1});
}

Value *allocate(Evaluator *ev, Object description) {
  const Frame *frame = ev->frame;
  Birthplace place = frame ? hash_step(frame->context, (uint64_t)frame->pc) : (uint64_t)ev->object_count;
  description.birthplace = hash_step(place, description.birthplace);
  const Object *object = object_new(ev, description);
  if (ev->ir.block) {
    Heap *heap = own_heap(ev);
    heap->items[heap->count++] = (Fields){object};
  }
  return object_value(ev, object);
}

Fields fields_of(const Evaluator *ev, const Value *object) {
  const Fields *fields = heap_fields(current_heap(ev), object->identity);
  return fields ? *fields : (Fields){0};
}

Value *field_get(Evaluator *ev, const Value *object, const Value *key) {
  object = settled(current_heap(ev), object);
  if (is_stored(object)) {
    return member_get(ev, object, key);
  }
  Fields fields = fields_of(ev, object);
  int index = field_index(&fields, key);
  return index < 0 || !fields.items ? nil_value(ev) : fields.items[index].value;
}

static void change_field(Evaluator *ev, const Object *object, Field field) {
  Fields *fields = (Fields *)heap_fields(own_heap(ev), object);
  if (!fields) {
    fault(ev, NULL, "internal error in the compiler: a write to a table that this path never made");
    return;
  }
  int index = field_index(fields, field.key);
  Field *items = JOB_NEW(ev->job, Field, fields->count + 1);
  for (int i = 0; i < fields->count; i++) {
    items[i] = fields->items[i];
  }
  items[index < 0 ? fields->count++ : index] = field;
  fields->items = items;
  spend_effort(ev, fields->count / 16);
}

void field_set(Evaluator *ev, const Value *object, const Value *key, Value *value) {
  object = settled(current_heap(ev), object);
  if (is_stored(object)) {
    member_set(ev, object, key, value);
  } else if (ev->ir.block) {
    ((Object *)object->identity)->was_written = true;
    change_field(ev, object->identity, (Field){key, value});
  }
}

void narrow_heap_by_tag(Evaluator *ev, const IrValue *tag, TagSet kept) {
  const Heap *heap = current_heap(ev);
  for (int o = 0; heap && o < heap->count; o++) {
    for (int f = 0; f < heap->items[o].count; f++) {
      Field field = heap->items[o].items[f];
      Value *known = field.value;
      if (known->kind == VALUE_UNION) {
        narrow_related(ev, (Values){&known, 1}, tag, kept);
      }
      if (known != field.value) {
        change_field(ev, heap->items[o].object, (Field){field.key, known});
      }
    }
  }
}

void narrow_heap(Evaluator *ev, const Value *value, bool truth) {
  TagSet possible = tags_with_truth(ev, value, truth);
  if (possible) {
    narrow_heap_by_tag(ev, value->parts[0], possible);
  }
}
