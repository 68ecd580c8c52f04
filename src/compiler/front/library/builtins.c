// The list of builtins, and the checks of their arguments.
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/strings/message.h"
#include "compiler/front/threads/threads.h"
#include "compiler/front/values/operators.h"

#include <string.h>

static const Builtin *const libraries[] = {
    base_library,  object_library,   text_library,        math_library,   device_library,     attempt_library,
    array_library, position_library, local_array_library, atomic_library, collective_library, wide_library,
    NULL};

const Builtin *builtin_at(int index) {
  for (const Builtin *const *library = libraries; *library; library++) {
    for (const Builtin *builtin = *library; builtin->name; builtin++) {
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

int builtin_named(const char *name) {
  int index = 0;
  for (const Builtin *const *library = libraries; *library; library++) {
    for (const Builtin *builtin = *library; builtin->name; builtin++, index++) {
      if (strcmp(builtin->name, name) == 0) {
        return index;
      }
    }
  }
  return -1;
}

// As the running call names its function: " (method 'byte')", or "".
static const char *callee_text(Evaluator *ev) {
  const Frame *frame = ev->frame;
  const Instruction *call = frame && frame->builtin_depth == 1 ? &frame->proto->code[frame->pc] : NULL;
  return call && (call->op == OP_CALL || call->op == OP_TAILCALL) ? origin_text(ev, call->a) : "";
}

const char *bad_argument(Evaluator *ev, const Builtin *builtin, int index, const char *why) {
  const char *callee = callee_text(ev), *dot = strchr(builtin->name, '.'), *quote = strchr(callee, '\'');
  const char *name = quote ? job_format(ev->job, "%.*s", (int)strlen(quote) - 1, quote)
                           : job_format(ev->job, "'%s'", dot ? dot + 1 : builtin->name);
  int number = index + (strstr(callee, " (method") != callee);
  return number == 0 ? job_format(ev->job, "calling %s on bad self", name)
                     : job_format(ev->job, "bad argument #%d to %s (%s)", number, name, why);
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
  if (!ev->ir.block) {
    return NULL;
  }
  Value *value = arguments.items[index];
  TagSet given = 0;
  for (int i = 0; value->kind == VALUE_UNION && i < value->count; i++) {
    given |= (TagSet)(alternative(value, i)->kind != VALUE_ABSENT) << value->alternatives[i].tag;
  }
  narrow(ev, (Values){&value, 1}, value->parts[0], given);
  return value_at(ev, (Values){&value, 1}, 0);
}

Value *number_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index) {
  Value *value = index < arguments.count ? arguments.items[index] : value_new(ev, (Value){VALUE_ABSENT});
  if (is_string(value)) {
    Value *numeral = numeral_value(ev, constant_value(ev, constant_string(ev, value)));
    value = is_nil(numeral) ? value : numeral;
  }
  if (!is_number(value)) {
    fault_about(
        ev, value,
        bad_argument(ev, builtin, index, job_format(ev->job, "number expected, got %s", type_name(value))));
  }
  return ev->ir.block ? value : NULL;
}

IrValue *integer_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index) {
  const Value *number = number_argument(ev, builtin, arguments, index);
  if (!number) {
    return ir_undefined(&ev->ir, IR_INT);
  }
  IrValue *is_exact, *integer = integer_part(ev, number, &is_exact);
  fault(ev, is_exact, bad_argument(ev, builtin, index, "number has no integer representation"));
  return integer;
}

IrValue *optional_integer(Evaluator *ev, const Builtin *builtin, Values arguments, int index,
                          IrValue *otherwise) {
  return is_nil(value_at(ev, arguments, index)) ? otherwise : integer_argument(ev, builtin, arguments, index);
}

Value *string_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index) {
  Value *value = index < arguments.count ? arguments.items[index] : value_new(ev, (Value){VALUE_ABSENT});
  if (is_string(value) || is_number(value)) {
    return is_string(value) ? value : text_of(ev, value);
  }
  fault_about(
      ev, value,
      bad_argument(ev, builtin, index, job_format(ev->job, "string expected, got %s", type_name(value))));
  return string_value(ev, "", 0);
}
