// `..`, tostring, print and table.concat.
#include "compiler/front/strings/message.h"

#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/values/merge.h"
#include "compiler/front/values/operators.h"

#include <string.h>

// Joining strings that are each one of several constants gives constants again, up to this many.
enum { MAX_VARIANTS = 16, MAX_JOINED_IN_LINE = 64 };

static bool holds_for_all(const Value *value, bool (*test)(const Value *)) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (!test(alternative(value, i))) {
      return false;
    }
  }
  return true;
}

static bool can_join(const Value *value) {
  return is_string(value) || is_number(value);
}

static Values join(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  Draft draft = {0};
  for (int i = 0; i < operands.count; i++) {
    draft_add(ev, &draft, operands.items[i]);
  }
  return one_value(ev, draft_finish(ev, &draft));
}

static Values require_joinable(Evaluator *ev, Values operands, const void *origins) {
  int culprit = can_join(operands.items[0]);
  if (!can_join(operands.items[culprit])) {
    fault_on_type(ev, "concatenate", operands.items[culprit], ((const Origin *)origins)[culprit]);
  }
  return operands;
}

static Values concatenate_plain(Evaluator *ev, Values operands, const void *origins) {
  return can_join(operands.items[0]) && can_join(operands.items[1])
             ? join(ev, operands, NULL)
             : call_metamethod(ev, "__concat", operands, 2, require_joinable, origins);
}

Value *concatenate(Evaluator *ev, Value *a, Value *b, Origin a_origin, Origin b_origin) {
  Values operands = {(Value *[]){a, b}, 2};
  Origin origins[] = {a_origin, b_origin};
  if (!is_scalar(a) || !is_scalar(b)) {
    return value_at(ev, dispatch(ev, operands, concatenate_plain, origins), 0);
  }
  if (!holds_for_all(a, can_join) || !holds_for_all(b, can_join)) {
    operands = dispatch(ev, operands, require_joinable, origins);
    a = value_at(ev, operands, 0);
    b = value_at(ev, operands, 1);
  }
  bool stays_constant = holds_for_all(a, is_literal) && holds_for_all(b, is_literal) &&
                        alternative_count(a) * alternative_count(b) <= MAX_VARIANTS;
  return value_at(ev, stays_constant ? dispatch(ev, operands, join, NULL) : join(ev, operands, NULL), 0);
}

Value *formatted_message(Evaluator *ev, Value *scalar, const char *format) {
  Draft draft = {0};
  draft_open(ev, &draft, (Piece){PIECE_FORMAT, .text = format, .length = strlen(format)}, NULL);
  draft_add(ev, &draft, scalar);
  draft_close(&draft, 0);
  return draft_finish(ev, &draft);
}

Value *address_text(Evaluator *ev) {
  static const char address[] = "0x000000000000";
  return formatted_message(ev, string_value(ev, address, strlen(address)), "%s");
}

static Value *name_or_type(Evaluator *ev, Value *name, void *object) {
  return is_string(name) ? name : string_value(ev, type_name(object), strlen(type_name(object)));
}

static Values describe_by_name(Evaluator *ev, Values operands, const void *data) {
  Value *name =
      map_alternatives(ev, metafield(ev, operands.items[0], "__name"), name_or_type, operands.items[0]);
  return join(ev, (Values){(Value *[]){name, string_value(ev, ": ", 2), address_text(ev)}, 3}, data);
}

static Values require_text(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (!can_join(operands.items[0])) {
    fault(ev, NULL, "'__tostring' must return a string");
  }
  return operands;
}

static Values make_printable(Evaluator *ev, Values operands, const void *data) {
  if (is_scalar(operands.items[0])) {
    return operands;
  }
  // Its __tostring is a C function, and a message that mentions it should still compile.
  if (strcmp(type_name(operands.items[0]), "userdata") == 0) {
    return join(ev, (Values){(Value *[]){string_value(ev, "userdata: ", 10), address_text(ev)}, 2}, data);
  }
  return dispatch(ev, call_metamethod(ev, "__tostring", operands, 1, describe_by_name, data), require_text,
                  data);
}

Value *printable(Evaluator *ev, Value *value) {
  return is_scalar(value) ? value : value_at(ev, dispatch(ev, (Values){&value, 1}, make_printable, NULL), 0);
}

static bool needs_no_digits(const Value *scalar) {
  return !is_number(scalar) || is_literal(scalar);
}

static Values exact_text(Evaluator *ev, Values operands, const void *data) {
  const Value *scalar = operands.items[0];
  if (scalar->kind == VALUE_BOOLEAN) {
    return one_value(ev,
                     either(ev, scalar->parts[0], string_value(ev, "true", 4), string_value(ev, "false", 5)));
  }
  return is_string(scalar) ? operands : join(ev, operands, data);
}

Value *text_of(Evaluator *ev, Value *value) {
  Value *scalar = printable(ev, value);
  Values operands = {&scalar, 1};
  if (holds_for_all(scalar, is_string)) {
    return scalar;
  }
  return value_at(ev,
                  holds_for_all(scalar, needs_no_digits) ? dispatch(ev, operands, exact_text, NULL)
                                                         : join(ev, operands, NULL),
                  0);
}

Values to_string(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  return value ? one_value(ev, text_of(ev, value)) : (Values){0};
}

Values print_values(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  Draft draft = {0};
  for (int i = 0; i < arguments.count; i++) {
    IrValue *is_there = is_given(ev, arguments.items[i]);
    Value *scalar = printable(ev, value_at(ev, arguments, i));
    int choice = draft.pieces.count;
    if (!ir_is_constant(is_there, true)) {
      draft_open(ev, &draft, (Piece){PIECE_CHOICE}, is_there);
      draft_open(ev, &draft, (Piece){PIECE_CASE, .tag = true}, NULL);
    }
    draft_add_text(ev, &draft, i > 0 ? "\t" : "");
    draft_add(ev, &draft, scalar);
    if (!ir_is_constant(is_there, true)) {
      draft_close(&draft, choice + 1);
      draft_close(&draft, choice);
    }
  }
  draft_append(ev, &draft, IR_PRINT, false);
  return (Values){0};
}

static Values integer_of_length(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  IrValue *is_exact = NULL,
          *length = is_number(operands.items[0]) ? integer_part(ev, operands.items[0], &is_exact) : NULL;
  fault(ev, is_exact, "object length is not an integer");
  return length ? one_value(ev, integer_value(ev, length)) : (Values){0};
}

static IrValue *list_length(Evaluator *ev, Value *list) {
  Value *length = length_of(ev, list, NO_ORIGIN), *pinned = pin_number(ev, length);
  Values integer = dispatch(ev, one_value(ev, pinned ? pinned : length), integer_of_length, NULL);
  return ev->ir.block ? integer.items[0]->parts[0] : ir_integer(&ev->ir, 0);
}

Values join_list(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Value *list = arguments.count > 0 ? arguments.items[0] : value_new(ev, (Value){VALUE_ABSENT});
  if (!is_table(list) && strcmp(type_name(list), "userdata") != 0) {
    fault_about(ev, list,
                bad_argument(ev, builtin, 0, job_format(ev->job, "table expected, got %s", type_name(list))));
    return (Values){0};
  }
  Value *text = string_value(ev, "", 0);
  IrValue *length = list_length(ev, list);
  Value *separator = is_nil(value_at(ev, arguments, 1)) ? text : string_argument(ev, builtin, arguments, 1);
  IrValue *first = optional_integer(ev, builtin, arguments, 2, ir_integer(ir, 1));
  IrValue *last = optional_integer(ev, builtin, arguments, 3, length);
  Value *step[] = {text, list, separator, integer_value(ev, first), integer_value(ev, last)};
  double span = (double)last->range.high - (double)first->range.low;
  if (first->op != IR_CONSTANT || last->op != IR_CONSTANT || span >= MAX_JOINED_IN_LINE ||
      last->range.high > INT32_MAX) {
    // A loop that starts with a constant would try many more before it gave them up.
    step[0] = formatted_message(ev, text, "%s");
    return call_standard(ev, "join_items", (Values){step, 5});
  }
  for (int64_t i = first->constant.integer; i <= last->constant.integer; i++) {
    step[3] = integer_constant(ev, i);
    step[0] = value_at(ev, call_standard(ev, "join_item", values_copy(ev, (Values){step, 5})), 0);
  }
  return one_value(ev, step[0]);
}
