// `type`, `assert` and `error`, and what all builtins share.
#include "compiler/front/evaluator.h"

#include <string.h>

const Builtin *builtin_at(int index) {
  const Builtin *const libraries[] = {base_library, object_library, text_library,
                                      math_library, device_library, array_library};
  for (size_t l = 0; l < sizeof libraries / sizeof libraries[0]; l++) {
    for (const Builtin *builtin = libraries[l]; builtin->name; builtin++) {
      if (index-- == 0) {
        return builtin;
      }
    }
  }
  return NULL;
}

const char *builtin_name(int index) {
  const Builtin *builtin = builtin_at(index);
  return builtin ? builtin->name : NULL;
}

const char *bad_argument(Evaluator *ev, const Builtin *builtin, int index, const char *why) {
  const char *dot = strchr(builtin->name, '.');
  return job_format(ev->job, "bad argument #%d to '%s' (%s)", index + 1, dot ? dot + 1 : builtin->name, why);
}

static Value *presence(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return boolean_value(ev, ir_boolean(&ev->ir, value->kind != VALUE_ABSENT));
}

IrValue *is_given(Evaluator *ev, Value *value) {
  return truth_of(ev, map_alternatives(ev, value, presence, NULL));
}

Value *any_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index) {
  IrValue *is_there =
      index < arguments.count ? is_given(ev, arguments.items[index]) : ir_boolean(&ev->ir, false);
  if (!ir_is_constant(is_there, true)) {
    fault(ev, is_there, bad_argument(ev, builtin, index, "value expected"));
  }
  return ev->ir.block ? value_at(ev, arguments, index) : NULL;
}

Value *number_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index) {
  Value *value = index < arguments.count ? arguments.items[index] : value_new(ev, (Value){VALUE_ABSENT});
  if (is_string(value)) {
    refuse(ev, job_format(ev->job, "a string passed to %s: convert it with tonumber outside the function",
                          builtin->name));
  }
  if (!is_number(value)) {
    fault_about(
        ev, value,
        bad_argument(ev, builtin, index, job_format(ev->job, "number expected, got %s", type_name(value))));
  }
  return ev->ir.block ? value : NULL;
}

static Value *name_of_type(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return string_value(ev, type_name(value), strlen(type_name(value)));
}

static Values type_of(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  return value ? one_value(ev, map_alternatives(ev, value, name_of_type, NULL)) : (Values){0};
}

static Values raise_message(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  const Value *message = operands.items[0];
  if (message->kind == VALUE_STRING) {
    fault(ev, NULL, ((const Constant *)message->identity)->text);
  } else if (message->kind == VALUE_MESSAGE) {
    fault_with_message(ev, message);
  } else if (is_number(message)) {
    fault_with_number(ev, NULL, "", message);
  } else {
    fault(ev, NULL,
          job_format(ev->job, "(error object is a %s value)", is_nil(message) ? "nil" : type_name(message)));
  }
  return (Values){0};
}

// Level 2 and above blame a caller, as far as the calls are known.
static Values raise(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  const Value *level = value_at(ev, arguments, 1);
  bool has_level = level->kind == VALUE_INTEGER && level->parts[0]->op == IR_CONSTANT;
  Position position = ev->ir.position;
  Frame *frame = ev->frame;
  for (int64_t up = has_level ? level->parts[0]->constant.integer : 1; up > 1 && frame;
       up--, frame = frame->caller) {
    frame->function->blames_caller = true;
    if (frame->is_outlined || !frame->caller || !frame->caller->proto->source) {
      break;
    }
    ev->ir.position =
        (Position){frame->caller->proto->source, frame->caller->proto->code[frame->caller->pc].line};
  }
  dispatch(ev, one_value(ev, value_at(ev, arguments, 0)), raise_message, NULL);
  ev->ir.position = position;
  return (Values){0};
}

static Values require_truth(Evaluator *ev, Values operands, const void *data) {
  const Values *arguments = data;
  Value *value = operands.items[0];
  IrBlock *failed = ir_branch(&ev->ir, truth_of(ev, value)), *passed = ev->ir.block;
  ev->ir.block = failed;
  if (arguments->count > 1) {
    dispatch(ev, one_value(ev, arguments->items[1]), raise_message, NULL);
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
