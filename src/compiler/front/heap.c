// The tables, closures and upvalue cells that a function makes. None of them exists at run time: a heap
// holds the abstract value of each field, and each open block has the heap as it is at its end.
#include "compiler/front/evaluator.h"

#include <string.h>

const Value METATABLE_KEY = {VALUE_NIL}, WATCHER_KEY = {VALUE_NIL, .level = 1};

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

Value *allocate(Evaluator *ev, Object description) {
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
  Fields fields = fields_of(ev, object);
  int index = field_index(&fields, key);
  return index < 0 ? nil_value(ev) : fields.items[index].value;
}

void field_set(Evaluator *ev, const Value *object, const Value *key, Value *value) {
  if (!ev->ir.block) {
    return;
  }
  Fields *fields = (Fields *)heap_fields(own_heap(ev), object->identity);
  if (!fields) {
    refuse(ev, "this use of a table: internal error, it is not in the heap");
  }
  int index = field_index(fields, key);
  Field *items = JOB_NEW(ev->job, Field, fields->count + 1);
  for (int i = 0; i < fields->count; i++) {
    items[i] = fields->items[i];
  }
  items[index < 0 ? fields->count++ : index] = (Field){key, value};
  fields->items = items;
  spend_effort(ev, fields->count / 16);
}

void narrow_heap(Evaluator *ev, const Value *value, bool truth) {
  const Heap *heap = current_heap(ev);
  for (int o = 0; heap && value->parts[0] && o < heap->count; o++) {
    for (int f = 0; f < heap->items[o].count; f++) {
      Field field = heap->items[o].items[f];
      Value *known = field.value;
      if (known->kind == VALUE_UNION) {
        narrow_by_truth(ev, (Values){&known, 1}, value, truth);
      }
      if (known != field.value) {
        field_set(ev, object_value(ev, heap->items[o].object), field.key, known);
      }
    }
  }
}
