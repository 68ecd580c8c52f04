// `type`, `assert` and `error`.
#include "compiler/front/captured/capture.h"
#include "compiler/front/captured/staged.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/message.h"
#include "compiler/front/values/merge.h"

#include <string.h>

enum { MAX_FIELDS_SHOWN = 8 };

static Value *name_of_type(Evaluator *ev, Value *value, void *data) {
  (void)data;
  const char *name = is_staged(value) ? "table" : type_name(value);
  return string_value(ev, name, strlen(name));
}

static Values type_of(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  return value ? one_value(ev, map_alternatives(ev, value, name_of_type, NULL)) : (Values){0};
}

static Value *shown_in_error(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return is_scalar(value) ? value : string_value(ev, type_name(value), strlen(type_name(value)));
}

// An error has to be a string, so a table's fields go in its text.
static Values describe_error_object(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  Value *object = operands.items[0];
  Values keys = object->kind == VALUE_TABLE ? table_keys(ev, object) : (Values){0};
  keys.count = keys.count < MAX_FIELDS_SHOWN ? keys.count : MAX_FIELDS_SHOWN;
  Values fields = values_new(ev, keys.count > 0 ? keys.count : 0);
  for (int i = 0; i < keys.count; i++) {
    fields.items[i] = map_alternatives(ev, raw_get(ev, object, keys.items[i]), shown_in_error, NULL);
  }
  Draft draft = {0};
  draft_add_text(
      ev, &draft,
      job_format(ev->job, "(error object is a %s value)", is_nil(object) ? "nil" : type_name(object)));
  for (int i = 0; i < keys.count; i++) {
    draft_add_text(ev, &draft, i == 0 ? " {" : ", ");
    draft_add(ev, &draft, shown_in_error(ev, keys.items[i], NULL));
    draft_add_text(ev, &draft, " = ");
    draft_add(ev, &draft, fields.items[i]);
  }
  draft_add_text(ev, &draft, fields.count > 0 ? "}" : "");
  return one_value(ev, draft_finish(ev, &draft));
}

static Values raise_message(Evaluator *ev, Value *message, bool hides_position) {
  Values operands = {&message, 1};
  if (!is_string(message) && !is_number(message)) {
    Values text = is_table(message)
                      ? call_metamethod(ev, "__tostring", operands, 1, describe_error_object, NULL)
                      : describe_error_object(ev, operands, NULL);
    message = printable(ev, value_at(ev, text, 0));
  }
  fault_with_message(ev, message, hides_position);
  return (Values){0};
}

// The line of the call `level` - 1 up, as far as the calls are known. A tail call leaves no level behind.
static Position blamed_position(Evaluator *ev, int64_t level) {
  Position position = ev->ir.position;
  for (Frame *frame = ev->frame; level > 1 && frame; level -= !frame->is_tail_call, frame = frame->caller) {
    frame->function->blames_caller = true;
    if (frame->outline || !frame->caller) {
      break;
    }
    const Proto *caller = frame->caller->proto;
    position = caller->source ? (Position){caller->source, caller->code[frame->caller->pc].line} : position;
  }
  return position;
}

static Values raise_at_level(Evaluator *ev, Values operands, const void *builtin) {
  Value *pinned = pin_number(ev, operands.items[1]);
  IrValue *level =
      optional_integer(ev, builtin, (Values){(Value *[]){NULL, pinned ? pinned : operands.items[1]}, 2}, 1,
                       ir_integer(&ev->ir, 1));
  int64_t known = level->op == IR_CONSTANT ? level->constant.integer : 1;
  Position position = ev->ir.position;
  ev->ir.position = blamed_position(ev, known);
  raise_message(ev, operands.items[0], known < 1);
  ev->ir.position = position;
  return (Values){0};
}

static Values raise(Evaluator *ev, Values arguments, const void *builtin) {
  Value *operands[] = {value_at(ev, arguments, 0), value_at(ev, arguments, 1)};
  return dispatch(ev, (Values){operands, 2}, raise_at_level, builtin);
}

static Values raise_failure(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (operands.items[0]->kind == VALUE_ABSENT) {
    fault(ev, NULL, "assertion failed!");
    return (Values){0};
  }
  return raise_message(ev, operands.items[0], false);
}

static Values require_truth(Evaluator *ev, Values operands, const void *data) {
  const Values *arguments = data;
  Value *value = operands.items[0];
  IrBlock *failed = ir_branch(&ev->ir, truth_of(ev, value)), *passed = ev->ir.block;
  ev->ir.block = failed;
  if (arguments->count > 1) {
    dispatch(ev, one_value(ev, arguments->items[1]), raise_failure, NULL);
  } else {
    fault(ev, NULL, "assertion failed!");
  }
  ev->ir.block = passed;
  return value->kind == VALUE_BOOLEAN ? one_value(ev, boolean_value(ev, ir_boolean(&ev->ir, true)))
                                      : operands;
}

static Values assertion(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  if (!value) {
    return (Values){0};
  }
  Values results = values_copy(ev, arguments);
  results.items[0] = value_at(ev, dispatch(ev, (Values){&value, 1}, require_truth, &arguments), 0);
  narrow_by_truth(ev, results, value, true);
  if (ev->frame && ev->frame->open_splits == 0) {
    narrow_by_truth(ev, ev->frame->registers, value, true);
  }
  return results;
}

const Builtin base_library[] = {
    {"type", type_of, .takes_unions = true},
    {"error", raise, .takes_unions = true},
    {"assert", assertion, .takes_unions = true},
    {NULL},
};
