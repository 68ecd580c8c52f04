// Scratch state: upvalues, globals and fields of captured tables that a function writes before it reads
// them, as a forgotten `local` or a reused buffer does. Each element then needs only a copy of its own,
// which is a field of one object in the heap.
#include "compiler/front/captured_table.h"

#include <string.h>

static Value *place_key(Evaluator *ev, Capture *place) {
  return value_new(ev, (Value){VALUE_CAPTURED, .identity = place});
}

static _Noreturn void refuse_carried_state(Evaluator *ev, const Capture *place) {
  refuse(ev, job_format(ev->job,
                        "a function that carries %s from one element to the next, since elements run at "
                        "once: make it a local, or return a value and use a reduction",
                        capture_text(ev, place, "a captured variable")));
}

// A field of nil was never written, so a written nil is kept as an absent value.
static Value *as_written(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return is_nil(value) ? value_new(ev, (Value){VALUE_ABSENT}) : value;
}

static Values read_if_unwritten(Evaluator *ev, Values operands, const void *data) {
  Capture *place = (Capture *)data;
  if (operands.items[0]->kind != VALUE_NIL) {
    return operands;
  }
  if (place->is_scratch) {
    refuse_carried_state(ev, place);
  }
  place->was_read = true;
  return one_value(ev, capture_value(ev, place));
}

Value *place_get(Evaluator *ev, Capture *place) {
  if (!ev->scratch) {
    return capture_value(ev, place);
  }
  Value *own = field_get(ev, ev->scratch, place_key(ev, place));
  return value_at(ev, dispatch(ev, (Values){&own, 1}, read_if_unwritten, place), 0);
}

void place_set(Evaluator *ev, Capture *place, Value *value) {
  if (ev->request->purpose != PURPOSE_MAP) {
    refuse(ev,
           job_format(ev->job,
                      "an assignment to %s in gpu.each: make it a local, or write to an array or a sequence",
                      capture_text(ev, place, "a captured variable")));
  }
  if (!ev->scratch) {
    // What follows would read the old value, so this pass ends here.
    ev->lessons.captured->has_scratch = ev->must_restart = true;
    ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
    return;
  }
  if (place->was_read) {
    refuse_carried_state(ev, place);
  }
  place->is_scratch = true;
  field_set(ev, ev->scratch, place_key(ev, place), map_alternatives(ev, value, as_written, NULL));
}

// Closures can share an upvalue, which then has one name in all of them, unless they were stripped.
static Capture *upvalue_place(Evaluator *ev, Capture *function, int index) {
  const char *name = upvalue_name(function->proto, index);
  name = name && strcmp(name, "_ENV") == 0 ? NULL : name;
  Capture *place = capture_step(ev, function, (Read){STEP_UPVALUE, .index = index}, name);
  for (int i = 0; ev->scratch && i < place->number; i++) {
    Capture *other = ev->captures.items[i];
    if (other->read.step == STEP_UPVALUE && other->read.parent != function->number &&
        other->read.seen.kind == place->read.seen.kind &&
        (!name || !other->name || strcmp(other->name, name) == 0) &&
        capture_step(ev, function,
                     (Read){STEP_SAME_UPVALUE, .index = other->read.parent,
                            .upvalues = {(uint8_t)index, (uint8_t)other->read.index}},
                     NULL)
            ->read.seen.detail) {
      return other;
    }
  }
  return place;
}

Value *captured_upvalue(Evaluator *ev, Capture *function, int index) {
  return place_get(ev, upvalue_place(ev, function, index));
}

void assign_captured_upvalue(Evaluator *ev, Capture *function, int index, Value *value) {
  place_set(ev, upvalue_place(ev, function, index), value);
}

// Whether any field of the table is scratch state, or with `only_elements`, any at an integer key.
static const Capture *scratch_field(const Capture *table, bool only_elements) {
  for (const Capture *child = table->first_child; child; child = child->sibling) {
    if (child->is_scratch && (!only_elements || child->read.step == STEP_ELEMENT)) {
      return child;
    }
  }
  return NULL;
}

static bool has_scratch_named(const Capture *table, const Capture *field) {
  for (const Capture *child = table->first_child; child; child = child->sibling) {
    if (child->is_scratch && child->read.name == field->read.name) {
      return true;
    }
  }
  return false;
}

void begin_captured_state(Evaluator *ev) {
  for (int i = 0; i < ev->captures.count; i++) {
    Capture *capture = ev->captures.items[i];
    capture->is_scratch = capture->was_read = false;
    capture->sequence = NULL;
  }
  if (ev->lessons.captured->has_scratch) {
    ev->scratch = allocate(ev, (Object){VALUE_CELL});
  }
}

// Refuses what could read a written table on the host, and guards against new aliases of it.
void end_captured_state(Evaluator *ev) {
  for (int t = 0, count = ev->captures.count; ev->scratch && t < count; t++) {
    Capture *table = ev->captures.items[t];
    const Capture *field = table->read.seen.kind == SEEN_TABLE ? scratch_field(table, false) : NULL;
    for (int i = 0; field && i < count; i++) {
      Capture *other = ev->captures.items[i];
      // Any other table must stay another.
      if (other->read.seen.kind == SEEN_TABLE && other->read.seen.object != table->read.seen.object) {
        same_captured(ev, table, other);
      }
      // These read on the host, where the writes are not.
      bool is_own = other->read.parent == t && other->read.step != STEP_ROOT;
      bool reads_elements =
          other->read.step == STEP_SEQUENCE || (is_own && other->read.step == STEP_LENGTH && other->was_read);
      bool is_inherited = other->read.step == STEP_FIELD && !other->is_scratch &&
                          has_scratch_named(table, other) &&
                          (is_own || ev->captures.items[other->read.parent]->read.seen.detail);
      if ((reads_elements && scratch_field(table, true)) || is_inherited) {
        refuse(ev, job_format(
                       ev->job,
                       "a function that writes %s, and also indexes captured tables in ways that would miss "
                       "the write: make the table inside the function",
                       capture_text(ev, field, "a captured table")));
      }
    }
  }
}
