// string.format. Lua's own function checks each conversion, and does those of constants.
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/strings/message.h"
#include "compiler/front/values/merge.h"
#include "compiler/front/values/operators.h"

#include <string.h>

typedef struct {
  const Builtin *builtin;
  const char *format; // as "%5.2f"
  char letter;
  int index; // of its argument
} Conversion;

static Values checked_number(Evaluator *ev, Values operands, const void *data) {
  const Conversion *conversion = data;
  Values arguments = values_new(ev, conversion->index + 1);
  arguments.items[conversion->index] = operands.items[0];
  if (strchr("aAeEfFgG", conversion->letter)) {
    return one_value(ev, number_argument(ev, conversion->builtin, arguments, conversion->index));
  }
  return one_value(
      ev, integer_value(ev, integer_argument(ev, conversion->builtin, arguments, conversion->index)));
}

static Values checked_literal(Evaluator *ev, Values operands, const void *data) {
  const Conversion *conversion = data;
  if (!is_scalar(operands.items[0])) {
    fault(ev, NULL, bad_argument(ev, conversion->builtin, conversion->index, "value has no literal form"));
  }
  return operands;
}

static Value *format_constant(Evaluator *ev, const char *format, Value *literal, const char **error) {
  Value *operands[] = {string_value(ev, format, strlen(format)), literal};
  return fold_value(ev, "string.format", (Values){operands, 2}, error);
}

// Of a plain scalar that suits the conversion.
static Value *convert(Evaluator *ev, Value *value, void *data) {
  const Conversion *conversion = data;
  Value *constant =
      is_literal(value) ? format_constant(ev, conversion->format, value, &(const char *){NULL}) : NULL;
  if (constant) {
    return constant;
  }
  if (!is_number(value) || conversion->letter == 's') {
    return formatted_message(ev, value,
                             conversion->letter == 'q' && !is_string(value) ? "%s" : conversion->format);
  }
  bool wants_float = strchr("aAeEfFgG", conversion->letter);
  Draft draft = {0};
  draft_add_number(ev, &draft,
                   wants_float ? float_part(ev, value, common_precision(ev, value, value)) : value->parts[0],
                   strcmp(conversion->format, "%d") == 0 ? NULL : conversion->format);
  return draft_finish(ev, &draft);
}

static Value *converted(Evaluator *ev, Conversion *conversion, Value *argument) {
  const char *error = NULL;
  if (!format_constant(ev, conversion->format, integer_constant(ev, 0), &error)) {
    fault(ev, NULL, error);
    return argument;
  }
  if (conversion->letter == 'p') {
    return address_text(ev);
  }
  if (strcmp(conversion->format, "%s") == 0) {
    return text_of(ev, argument);
  }
  if (conversion->letter == 's') {
    argument = printable(ev, argument);
  } else if (conversion->letter != 'q' || !is_scalar(argument)) {
    Handler *check = conversion->letter == 'q' ? checked_literal : checked_number;
    argument = value_at(ev, dispatch(ev, (Values){&argument, 1}, check, conversion), 0);
  }
  return ev->ir.block ? map_alternatives(ev, argument, convert, conversion) : argument;
}

typedef struct {
  const Builtin *builtin;
  Values arguments;
} Call;

static Values format_with(Evaluator *ev, Values operands, const void *data) {
  const Call *call = data;
  const Constant *format = constant_string(ev, string_argument(ev, call->builtin, operands, 0));
  Value *result = string_value(ev, "", 0);
  int index = 0;
  for (const char *next = format->text, *end = next + format->length; next < end && ev->ir.block;) {
    const char *percent = memchr(next, '%', (size_t)(end - next));
    size_t length = percent == next ? 2 + strspn(next + 1, "-+ #0123456789.")
                                    : (size_t)((percent ? percent : end) - next);
    Text part = {0};
    text_append(ev->job, &part, next, length);
    Value *piece = string_value(ev, part.bytes, length);
    if (percent == next && next[1] == '%') {
      piece = string_value(ev, "%", 1);
    } else if (percent == next) {
      Conversion conversion = {call->builtin, part.bytes, next[length - 1], ++index};
      fault(ev, index < call->arguments.count ? is_given(ev, call->arguments.items[index]) : NULL,
            bad_argument(ev, call->builtin, index, "no value"));
      piece = converted(ev, &conversion, value_at(ev, call->arguments, index));
    }
    result = concatenate(ev, result, piece, NO_ORIGIN, NO_ORIGIN);
    next += length;
  }
  return one_value(ev, result);
}

Values format_text(Evaluator *ev, Values arguments, const void *builtin) {
  return dispatch(ev, (Values){arguments.items, arguments.count > 0}, format_with,
                  &(Call){builtin, arguments});
}
