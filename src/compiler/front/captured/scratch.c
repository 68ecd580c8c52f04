// Scratch state: upvalues, globals and fields of captured tables that a function writes before it reads
// them, as a forgotten `local` or a reused buffer does. Each element then needs only a copy of its own,
// which is a field of one object in the heap.
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"

#include <string.h>

static Value *place_key(Evaluator *ev, Capture *place) {
  return value_new(ev, (Value){VALUE_CAPTURED, .identity = place});
}

const char *carried_state(Evaluator *ev, const char *name) {
  return job_format(
      ev->job,
      "a function that carries %s from one element to the next, since elements run at once: make "
      "it a local, or return a value%s and use a reduction",
      name, ev->request->purpose == PURPOSE_MAP ? "" : " from gpu.map");
}

static _Noreturn void refuse_carried_state(Evaluator *ev, const Capture *place) {
  Key key;
  // Only the run can tell whether a buffer is written first, or in gpu.each that a field is one element's.
  if (key_read_by(&place->read, &key) && (ev->request->purpose != PURPOSE_MAP || key.kind == KEY_INDEX)) {
    retry_with(ev, ADVICE_ROUTED, route_name(ev->captures.items[place->read.parent]->read.seen.object, &key));
  }
  const char *what = carried_state(ev, capture_text(ev, place, "a captured variable"));
  bool was_unset = place->read.seen.kind == SEEN_NIL ||
                   (place->read.seen.kind == SEEN_BOOLEAN && !place->read.seen.detail);
  refuse(ev, was_unset
                 ? job_format(ev->job, "%s. If it is set up on first use, call the function once beforehand",
                              what)
                 : what);
}

// A field of nil was never written, so a written nil is kept as an absent value.
static Value *as_written(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return is_nil(value) ? value_new(ev, (Value){VALUE_ABSENT}) : value;
}

static Value *original_at(Evaluator *ev, Capture *place) {
  Value *value = capture_value(ev, place);
  bool is_walked = is_captured(value, SEEN_TABLE) &&
                   advised(ev->host->advice, ADVICE_WALKED, (uintptr_t)place->read.seen.object);
  return is_walked ? root_row(ev, (Capture *)value->identity) : value;
}

static Values read_if_unwritten(Evaluator *ev, Values operands, const void *data) {
  Capture *place = (Capture *)data;
  if (operands.items[0]->kind != VALUE_NIL) {
    place->is_read_back = true;
    return operands;
  }
  if (place->is_scratch) {
    refuse_carried_state(ev, place);
  }
  place->was_read = true;
  return one_value(ev, original_at(ev, place));
}

Value *place_written(Evaluator *ev, Capture *place) {
  return field_get(ev, ev->scratch, place_key(ev, place));
}

Value *place_get(Evaluator *ev, Capture *place) {
  if (!ev->scratch) {
    return original_at(ev, place);
  }
  Value *own = place_written(ev, place);
  return value_at(ev, dispatch(ev, (Values){&own, 1}, read_if_unwritten, place), 0);
}

void learn_scratch(Evaluator *ev) {
  ev->lessons.captured->has_scratch = ev->must_restart = true;
  ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
}

// As `self.__index = self` in a constructor does.
static bool restates(Evaluator *ev, Capture *place, const Value *value) {
  return !place->read.is_assigned && value->kind == VALUE_CAPTURED &&
         place->read.seen.object == ((const Capture *)value->identity)->read.seen.object &&
         same_class(capture_value(ev, place), value);
}

// The first object of a class that is made so would have no methods once it is back on the host.
static void note_own_index(Evaluator *ev, const Read *read, const Value *value) {
  Capture *table = ev->captures.items[read->parent];
  if (read->step == STEP_FIELD && read->seen.kind == SEEN_NIL && strcmp(read->name, "__index") == 0 &&
      value->kind == VALUE_CAPTURED && value->identity == table) {
    table->read.indexes_itself = true;
  }
}

void place_set(Evaluator *ev, Capture *place, Value *value) {
  if (restates(ev, place, value)) {
    place->was_restated = true;
    return;
  }
  if (!ev->scratch) {
    learn_scratch(ev);
    return;
  }
  if (place->was_read) {
    refuse_carried_state(ev, place);
  }
  // Earlier code has dropped a write that now matters, or in a loop has copied the table without its new key.
  ev->must_restart |= !place->read.is_assigned &&
                      (place->was_restated || (place->read.seen.kind == SEEN_NIL && is_in_loop(ev)));
  note_own_index(ev, &place->read, value);
  place->is_scratch = place->read.is_assigned = true;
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
  Value *value = place_get(ev, upvalue_place(ev, function, index));
  const char *name = upvalue_name(function->proto, index);
  if (is_captured(value, SEEN_TABLE) && name && strcmp(name, "_ENV") == 0) {
    ((Capture *)value->identity)->holds_globals = true;
  }
  return value;
}

void assign_captured_upvalue(Evaluator *ev, Capture *function, int index, Value *value) {
  place_set(ev, upvalue_place(ev, function, index), value);
}
