// Constants can be joined. A string made from numbers at run time is a
// message: a template with holes, which only `error` and `assert` can use, and which the host fills in.
#include "compiler/front/evaluator.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_TEXT = 1 << 16, MAX_HOLES = 3 };

typedef struct {
  Text exact, template;
  bool is_exact;
  int hole_count;
  IrValue *holes[MAX_HOLES];
} Joiner;

static Joiner begin_joining(Evaluator *ev) {
  Joiner joiner = {.is_exact = true};
  text_append(ev->job, &joiner.exact, "", 0);
  text_append(ev->job, &joiner.template, "", 0);
  return joiner;
}

static void join_text(Evaluator *ev, Joiner *joiner, const char *text, size_t length) {
  if (joiner->template.length + length > MAX_TEXT) {
    refuse(ev, "a string of more than 65536 bytes made inside a device function");
  }
  text_append(ev->job, &joiner->exact, text, length);
  for (size_t i = 0; i < length; i++) {
    bool is_mark = text[i] == '\0' || text[i] == HOLE_START || text[i] == HOLE_END;
    text_append(ev->job, &joiner->template, is_mark ? " " : text + i, 1);
  }
}

// `hole` is the text between the marks.
static void join_hole(Evaluator *ev, Joiner *joiner, const char *hole, int length, IrValue *bits) {
  joiner->is_exact = false;
  if (joiner->hole_count == MAX_HOLES) {
    join_text(ev, joiner, "?", 1);
    return;
  }
  text_print(ev->job, &joiner->template, "%c%.*s%c", HOLE_START, length, hole, HOLE_END);
  joiner->holes[joiner->hole_count++] = bits;
}

static void join_number(Evaluator *ev, Joiner *joiner, IrValue *number, const char *format) {
  if (number->type == IR_INT && number->op == IR_CONSTANT && (!*format || strcmp(format, "d") == 0)) {
    const char *digits = job_format(ev->job, "%" PRId64, number->constant.integer);
    join_text(ev, joiner, digits, strlen(digits));
    return;
  }
  const char *hole = job_format(ev->job, "%c%s",
                                number->type == IR_INT   ? 'i'
                                : number->type == IR_F32 ? 's'
                                                         : 'd',
                                format);
  join_hole(ev, joiner, hole, (int)strlen(hole),
            number->type == IR_INT ? number : ir_unary(&ev->ir, IR_FLOAT_BITS, number));
}

static void join_message(Evaluator *ev, Joiner *joiner, const Value *message) {
  const char *text = ((const Constant *)message->identity)->text;
  joiner->is_exact = false;
  for (int hole = 0; *text; hole++) {
    size_t plain = strcspn(text, (char[]){HOLE_START, '\0'});
    join_text(ev, joiner, text, plain);
    text += plain;
    if (*text) {
      int length = (int)(strchr(text, HOLE_END) - text) - 1;
      join_hole(ev, joiner, text + 1, length, message->parts[hole]);
      text += length + 2;
    }
  }
}

// Takes a string or a number.
static void join(Evaluator *ev, Joiner *joiner, const Value *value) {
  if (value->kind == VALUE_STRING) {
    join_text(ev, joiner, ((const Constant *)value->identity)->text,
              ((const Constant *)value->identity)->length);
  } else if (value->kind == VALUE_MESSAGE) {
    join_message(ev, joiner, value);
  } else if (value->kind == VALUE_STORED_STRING) {
    joiner->is_exact = false;
    join_text(ev, joiner, "?", 1);
  } else {
    join_number(ev, joiner, value->parts[0], "");
  }
}

static Value *joined(Evaluator *ev, const Joiner *joiner) {
  const Text *text = joiner->is_exact ? &joiner->exact : &joiner->template;
  Value value = *string_value(ev, text->bytes, text->length);
  if (!joiner->is_exact) {
    value.kind = VALUE_MESSAGE;
    value.level = joiner->hole_count;
    memcpy(value.parts, joiner->holes, sizeof value.parts);
  }
  return value_new(ev, value);
}

static bool can_join(const Value *value) {
  return is_string(value) || is_number(value);
}

static Values cannot_concatenate(Evaluator *ev, Values operands, const void *origins) {
  int culprit = can_join(operands.items[0]);
  fault_on_type(ev, "concatenate", operands.items[culprit], ((const Origin *)origins)[culprit]);
  return (Values){0};
}

static Values concatenate_plain(Evaluator *ev, Values operands, const void *origins) {
  if (!can_join(operands.items[0]) || !can_join(operands.items[1])) {
    return call_metamethod(ev, "__concat", operands, 2, cannot_concatenate, origins);
  }
  Joiner joiner = begin_joining(ev);
  join(ev, &joiner, operands.items[0]);
  join(ev, &joiner, operands.items[1]);
  return one_value(ev, joined(ev, &joiner));
}

Value *concatenate(Evaluator *ev, Value *a, Value *b, Origin a_origin, Origin b_origin) {
  return value_at(
      ev, dispatch(ev, (Values){(Value *[]){a, b}, 2}, concatenate_plain, (Origin[]){a_origin, b_origin}), 0);
}

static Value *literal(Evaluator *ev, const char *text) {
  return string_value(ev, text, strlen(text));
}

static Values describe_plainly(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  Value *value = operands.items[0];
  if (value->kind == VALUE_BOOLEAN || is_nil(value)) {
    return one_value(ev, is_nil(value)
                             ? literal(ev, "nil")
                             : either(ev, value->parts[0], literal(ev, "true"), literal(ev, "false")));
  }
  Joiner joiner = begin_joining(ev);
  // An object's address is nothing that a program could rely on.
  joiner.is_exact = can_join(value);
  join(ev, &joiner, can_join(value) ? value : literal(ev, type_name(value)));
  return one_value(ev, joined(ev, &joiner));
}

Values to_string(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  return value ? call_metamethod(ev, "__tostring", (Values){&value, 1}, 1, describe_plainly, NULL)
               : (Values){0};
}

typedef struct {
  const Builtin *builtin;
  const char *format; // what follows the %, the conversion included
  int index;
} Conversion;

static Values convert_for_format(Evaluator *ev, Values operands, const void *data) {
  const Conversion *conversion = data;
  char letter = conversion->format[strlen(conversion->format) - 1];
  Values arguments = values_new(ev, conversion->index + 1);
  arguments.items[conversion->index] = operands.items[0];
  Joiner joiner = begin_joining(ev);
  if (strchr("dixXoc", letter)) {
    join_number(ev, &joiner, integer_argument(ev, conversion->builtin, arguments, conversion->index),
                conversion->format);
  } else if (strchr("aAeEfFgG", letter)) {
    const Value *number = number_argument(ev, conversion->builtin, arguments, conversion->index);
    join_number(ev, &joiner,
                number ? float_part(ev, number, common_precision(ev, number, number))
                       : ir_integer(&ev->ir, 0),
                conversion->format);
  } else {
    Values text = to_string(ev, operands, conversion->builtin);
    // Padding and quoting are left out, so the result is no longer exact.
    joiner.is_exact = strcmp(conversion->format, "s") == 0;
    return one_value(ev, concatenate(ev, joined(ev, &joiner), value_at(ev, text, 0), NO_ORIGIN, NO_ORIGIN));
  }
  return one_value(ev, joined(ev, &joiner));
}

static Values format_with(Evaluator *ev, Values operands, const void *data) {
  static const Builtin builtin = {"string.format"};
  const Values *arguments = data;
  const Constant *format = constant_string(ev, operands.items[0]);
  Value *result = literal(ev, "");
  int index = 0;
  for (const char *next = format->text, *end = next + format->length; next < end && ev->ir.block;) {
    size_t flags = *next == '%' ? strspn(next + 1, "-+ #0123456789.") : 0,
           plain = *next ? strcspn(next, "%") : 1;
    Value *piece =
        plain > 0 ? string_value(ev, job_format(ev->job, "%.*s", (int)plain, next), plain) : literal(ev, "%");
    if (plain == 0 && next[1] != '%') {
      if (flags > MAX_FORMAT_FLAGS || !next[flags + 1] || !strchr("dixXocaAeEfFgGsq", next[flags + 1])) {
        refuse(ev, "this conversion in string.format");
      }
      Conversion conversion = {&builtin, job_format(ev->job, "%.*s", (int)flags + 1, next + 1), ++index};
      Value *argument = any_argument(ev, &builtin, *arguments, index);
      piece = value_at(ev, dispatch(ev, (Values){&argument, 1}, convert_for_format, &conversion), 0);
    }
    result = concatenate(ev, result, piece, NO_ORIGIN, NO_ORIGIN);
    next += plain > 0 ? plain : flags + 2;
  }
  return one_value(ev, result);
}

Values format_text(Evaluator *ev, Values arguments, const void *builtin) {
  return any_argument(ev, builtin, arguments, 0)
             ? dispatch(ev, (Values){arguments.items, 1}, format_with, &arguments)
             : (Values){0};
}
