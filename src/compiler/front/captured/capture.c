// Values from the live Lua state. Each is found by a path of reads, which every later call replays.
#include "compiler/front/captured/capture.h"

#include "compiler/front/captured/staged.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"

#include <string.h>

static Capture *add_capture(Evaluator *ev, Read read, const char *name) {
  if (ev->captures.count == MAX_READS) {
    refuse(ev,
           "a function that reads more than 16384 captured values: index a table with a variable instead");
  }
  Capture *capture = JOB_NEW(ev->job, Capture, 1);
  *capture = (Capture){ev->captures.count, read, name};
  LIST_APPEND(ev->job, ev->captures, capture);
  ev->host->read(ev->host, capture->number, &capture->read);
  return capture;
}

static Capture *parentless(Evaluator *ev, Step step, int index) {
  for (int i = 0; i < ev->captures.count; i++) {
    if (ev->captures.items[i]->read.step == step && ev->captures.items[i]->read.index == index) {
      return ev->captures.items[i];
    }
  }
  return add_capture(ev, (Read){step, .index = index}, NULL);
}

Capture *capture_root(Evaluator *ev, int index) {
  return parentless(ev, STEP_ROOT, index);
}

Capture *known_step(const Capture *parent, const Read *step) {
  for (Capture *child = parent->first_child; child; child = child->sibling) {
    // Names are interned.
    if (child->read.step == step->step && child->read.index == step->index &&
        child->read.name == step->name && child->read.asks_metamethod == step->asks_metamethod &&
        memcmp(child->read.upvalues, step->upvalues, sizeof step->upvalues) == 0) {
      return child;
    }
  }
  return NULL;
}

Capture *capture_step(Evaluator *ev, Capture *parent, Read step, const char *name) {
  Capture *child = known_step(parent, &step);
  if (!child) {
    step.parent = parent->number;
    child = add_capture(ev, step, name);
    child->sibling = parent->first_child;
    parent->first_child = child;
  }
  return child;
}

bool same_captured(Evaluator *ev, Capture *a, Capture *b) {
  return a == b || capture_step(ev, a, (Read){STEP_SAME, .index = b->number}, NULL)->read.seen.detail;
}

const char *capture_text(Evaluator *ev, const Capture *capture, const char *fallback) {
  return capture->name ? job_format(ev->job, "'%s'", capture->name) : fallback;
}

IrValue *add_argument(Evaluator *ev, Argument argument) {
  return ir_add_argument(ev->ir.module, argument);
}

static Value *array_value(Evaluator *ev, Capture *capture) {
  const Seen *seen = &capture->read.seen;
  ArrayInfo *array = JOB_NEW(ev->job, ArrayInfo, 1);
  *array = (ArrayInfo){capture, NULL, seen->dtype, seen->rank};
  Range range = {0, seen->detail ? SMALL_COUNT : INT64_MAX};
  for (int axis = 0; axis < seen->rank; axis++) {
    array->extents[axis] =
        add_argument(ev, (Argument){FROM_EXTENT, capture->number, axis, IR_INT, .range = range});
  }
  return value_new(ev, (Value){VALUE_ARRAY, .identity = array, .parts = {ir_integer(&ev->ir, 0)}});
}

// An object has one Value, however many paths lead to it.
static Value *captured_object(Evaluator *ev, Capture *capture) {
  const Seen *seen = &capture->read.seen;
  for (int i = 0; seen->kind != SEEN_ROUTINE && seen->kind != SEEN_SOURCE && i < capture->number; i++) {
    Capture *earlier = ev->captures.items[i];
    if (earlier->value && earlier->read.seen.object == seen->object && same_captured(ev, capture, earlier)) {
      return earlier->value;
    }
  }
  Value *array = seen->kind == SEEN_ARRAY ? array_value(ev, capture) : staged_table(ev, capture);
  return array ? array : value_new(ev, (Value){VALUE_CAPTURED, .identity = capture});
}

static Value *make_value(Evaluator *ev, Capture *capture) {
  const Seen *seen = &capture->read.seen;
  switch (seen->kind) {
  case SEEN_NIL:
  case SEEN_BOOLEAN:
  case SEEN_STRING:
    return constant_value(ev, &(Constant){seen->kind, {seen->detail}, seen->text, seen->length});
  case SEEN_INTEGER:
    return integer_value(
        ev, add_argument(ev, (Argument){FROM_NUMBER, capture->number, .type = IR_INT, .range = FULL_RANGE}));
  case SEEN_FLOAT: {
    IrType type = precision_type(plain_precision(ev));
    return plain_float(ev, add_argument(ev, (Argument){FROM_NUMBER, capture->number, .type = type}));
  }
  case SEEN_BUILTIN:
    return value_new(ev, (Value){VALUE_BUILTIN, .identity = builtin_at((int)seen->detail)});
  default:
    return captured_object(ev, capture);
  }
}

Value *capture_value(Evaluator *ev, Capture *capture) {
  if (!capture->value) {
    capture->value = make_value(ev, capture);
  }
  return capture->value;
}

Capture *capture_library(Evaluator *ev, Library library) {
  return parentless(ev, STEP_LIBRARY, (int)library);
}

Value *pin_number(Evaluator *ev, Value *number) {
  const IrValue *part = is_number(number) ? number->parts[0] : NULL;
  if (!part || part->op != IR_ARGUMENT) {
    return part && part->op == IR_CONSTANT ? number : NULL;
  }
  const Argument *argument = &ev->ir.module->arguments.items[part->index];
  if (argument->source != FROM_NUMBER) {
    return NULL;
  }
  const Seen *seen = &capture_step(ev, ev->captures.items[argument->read], (Read){STEP_PIN}, NULL)->read.seen;
  return constant_value(ev, &(Constant){seen->kind, {seen->detail}});
}
