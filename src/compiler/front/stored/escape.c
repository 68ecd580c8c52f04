// Moving an object from the abstract heap to the thread's memory.
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/layout.h"
#include "compiler/front/stored/stored.h"

enum { MAX_ALIASES = 8 }; // the objects that a variable of a loop may be

static bool is_member_key(const Object *object, const Value *key) {
  return object->kind != VALUE_TABLE || key->kind == VALUE_STRING || is_nil(key);
}

// Whether the key goes among the elements that a new table has room for.
static bool is_listed(const Evaluator *ev, const Fields *fields, const Value *key) {
  int most = fields->count > ev->request->capacity ? fields->count : ev->request->capacity;
  return fields->object->kind == VALUE_TABLE && key->kind == VALUE_INTEGER &&
         range_within(key->parts[0]->range, 0, most);
}

static Value *allocate_stored(Evaluator *ev, const Fields *fields) {
  IrBuilder *ir = &ev->ir;
  StoredClass *class = class_for(ev, fields->object);
  int64_t room = 0;
  for (const Field *field = fields->items; field && field < fields->items + fields->count; field++) {
    if (is_member_key(fields->object, field->key) && !is_nil(field->value)) {
      place_member(class, class_member(ev, class, field->key));
    } else if (is_listed(ev, fields, field->key) && field->key->parts[0]->constant.integer >= room) {
      room = field->key->parts[0]->constant.integer + 1;
    }
  }
  for (int i = 0; i < class->members.count; i++) {
    if (field_index(fields, class->members.items[i]->key) < 0) {
      contents_admit(ev, &class->members.items[i]->contents, nil_value(ev));
    }
  }
  class->was_made = true;
  assume_version(ev, &class->layout_version);
  IrValue *sizes[] = {ir_integer(ir, class->member_cells), ir_integer(ir, room)};
  IrValue *handle = heap_operation(ev, IR_HEAP_NEW, IR_INT, 2, sizes);
  require_memory(ev, ir_binary(ir, IR_LT, ir_integer(ir, 0), handle));
  return value_new(ev, (Value){class->kind, .identity = class, .parts = {handle}});
}

static void store_listed(Evaluator *ev, const Value *stored, const Fields *fields) {
  bool has_any = false;
  for (const Field *field = fields->items; field && field < fields->items + fields->count; field++) {
    if (is_listed(ev, fields, field->key)) {
      contents_admit(ev, &stored_class(stored)->keys, field->key);
      stored_class(stored)->starts_at_zero |= ir_is_constant(field->key->parts[0], 0);
      Cell cell = encode(ev, &stored_class(stored)->elements, field->value);
      cell_store(ev, ir_binary(&ev->ir, IR_ADD, table_part(ev, stored, TABLE_START), field->key->parts[0]),
                 cell);
      has_any = true;
    }
  }
  if (has_any) {
    heap_operation(ev, IR_HEAP_COUNT, IR_VOID, 1, stored->parts);
  }
}

// In the order of `next`, which may have begun on the table as it was.
static void store_pairs(Evaluator *ev, const Value *stored, const Fields *fields) {
  for (const Field *last = NULL, *next; fields->items; last = next) {
    next = NULL;
    for (const Field *field = fields->items; field < fields->items + fields->count; field++) {
      if (!is_member_key(fields->object, field->key) && !is_listed(ev, fields, field->key) &&
          (!last || key_precedes(last->key, field->key)) && (!next || key_precedes(field->key, next->key))) {
        next = field;
      }
    }
    if (!next) {
      return;
    }
    stored_table_set(ev, stored, (Value *)next->key, next->value);
  }
}

static Value *store_object(Evaluator *ev, Value *value, void *data) {
  (void)data;
  value = settled(current_heap(ev), value);
  const Fields *fields = is_object(value) ? heap_fields(current_heap(ev), value->identity) : NULL;
  if (!fields) {
    return value;
  }
  descend_into_table(ev);
  spend_effort(ev, 1 + fields->count);
  Value *stored = allocate_stored(ev, fields);
  // First, since its fields may lead back to it.
  heap_forward(ev, fields->object, stored);
  for (int f = 0; f < fields->count; f++) {
    if (is_member_key(fields->object, fields->items[f].key)) {
      member_set(ev, stored, fields->items[f].key, fields->items[f].value);
    }
  }
  store_listed(ev, stored, fields);
  store_pairs(ev, stored, fields);
  ev->depth--;
  return stored;
}

Value *store_objects(Evaluator *ev, Value *value) {
  return holds_object(value) ? map_alternatives(ev, value, store_object, NULL) : value;
}

// Stores on `edge` what is stored on `other`. Returns whether there was any.
static bool catch_up(Evaluator *ev, Edge *edge, const Edge *other, int first_free) {
  const Heap *before = edge->heap;
  ev->ir.block = edge->block;
  for (int o = 0; other->heap && o < other->heap->count; o++) {
    const Object *object = other->heap->items[o].object;
    if (object->was_stored && object->serial < first_free &&
        is_stored(settled(other->heap, object_value(ev, object)))) {
      store_objects(ev, object_value(ev, object));
    }
  }
  edge->block = ev->ir.block;
  edge->heap = current_heap(ev);
  return edge->heap != before;
}

const Edge *store_alike(Evaluator *ev, const Edge *edges, int first_free) {
  if (!ev->memory[0]) {
    return edges;
  }
  Edge *copies = NULL, **last = &copies;
  for (; edges; edges = edges->next, last = &(*last)->next) {
    *last = job_copy(ev->job, edges, sizeof *edges);
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (Edge *edge = copies; edge; edge = edge->next) {
      // Once round gives the first edge all, and once more gives it to the rest.
      changed |= catch_up(ev, copies, edge, first_free);
      changed |= catch_up(ev, edge, copies, first_free);
    }
  }
  return copies;
}

static bool is_unsettled(const Evaluator *ev, const Object *object) {
  for (int i = 0; i < ev->lessons.unsettled.count; i++) {
    if (ev->lessons.unsettled.items[i] == object->birthplace) {
      return true;
    }
  }
  return false;
}

void note_unsettled(Evaluator *ev, const Object *object) {
  if (!is_unsettled(ev, object)) {
    LIST_APPEND(ev->job, ev->lessons.unsettled, object->birthplace);
  }
}

void note_growth(Evaluator *ev, const Pattern *pattern) {
  int object_count = 0;
  for (int c = 0; c < pattern->count; c++) {
    object_count += is_object(&pattern->items[c]);
  }
  for (int c = 0; object_count > MAX_ALIASES && c < pattern->count; c++) {
    if (is_object(&pattern->items[c])) {
      note_unsettled(ev, pattern->items[c].identity);
    }
  }
  captured_tables_multiply(ev, pattern);
}

void store_unsettled(Evaluator *ev, Values values, int first_free) {
  if (ev->lessons.unsettled.count == 0) {
    return;
  }
  Layout reached = {first_free};
  layout_rename(ev, &reached, &(Edge){ev->ir.block, values, .heap = current_heap(ev)});
  for (int i = 0; i < reached.renamings.count; i++) {
    const Object *object = reached.renamings.items[i].from;
    if (is_unsettled(ev, object)) {
      store_objects(ev, object_value(ev, object));
    }
  }
}
