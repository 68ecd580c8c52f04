// Abstract values.
#include "compiler/front/values/value.h"

#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"

#include <string.h>

Value *value_new(Evaluator *ev, Value value) {
  return job_copy(ev->job, &value, sizeof value);
}

Value *nil_value(Evaluator *ev) {
  return value_new(ev, (Value){VALUE_NIL});
}

Value *boolean_value(Evaluator *ev, IrValue *part) {
  return value_new(ev, (Value){VALUE_BOOLEAN, .parts = {part}});
}

Value *integer_value(Evaluator *ev, IrValue *part) {
  return value_new(ev, (Value){VALUE_INTEGER, .parts = {part}});
}

Value *integer_constant(Evaluator *ev, int64_t integer) {
  return integer_value(ev, ir_integer(&ev->ir, integer));
}

Value *float_value(Evaluator *ev, Precision precision, IrValue *part) {
  return value_new(ev, (Value){VALUE_FLOAT, precision, .parts = {part}});
}

Precision plain_precision(const Evaluator *ev) {
  return ev->request->single_precision ? PRECISION_F32 : PRECISION_PLAIN;
}

IrType precision_type(Precision precision) {
  return precision == PRECISION_F32 ? IR_F32 : IR_F64;
}

Value *plain_float(Evaluator *ev, IrValue *part) {
  Precision precision = plain_precision(ev);
  return float_value(ev, precision, ir_to_float(&ev->ir, precision_type(precision), part));
}

Value *element_value(Evaluator *ev, IrValue *part) {
  if (ir_is_float(part->type)) {
    return float_value(ev, part->type == IR_F32 ? PRECISION_F32 : PRECISION_F64, part);
  }
  return part->type == IR_BOOL ? boolean_value(ev, part) : integer_value(ev, part);
}

static const Constant *intern(Evaluator *ev, const char *text, size_t length) {
  spend_effort(ev, ev->strings.count / 64);
  for (int i = 0; i < ev->strings.count; i++) {
    if (ev->strings.items[i]->length == length && memcmp(ev->strings.items[i]->text, text, length) == 0) {
      return ev->strings.items[i];
    }
  }
  Constant *string = JOB_NEW(ev->job, Constant, 1);
  *string = (Constant){SEEN_STRING, .text = text, .length = length};
  LIST_APPEND(ev->job, ev->strings, string);
  return string;
}

Value *string_value(Evaluator *ev, const char *text, size_t length) {
  return value_new(ev, (Value){VALUE_STRING, .identity = intern(ev, text, length)});
}

Value *constant_value(Evaluator *ev, const Constant *constant) {
  switch (constant->kind) {
  case SEEN_BOOLEAN:
    return boolean_value(ev, ir_boolean(&ev->ir, constant->number.integer));
  case SEEN_INTEGER:
    return integer_constant(ev, constant->number.integer);
  case SEEN_FLOAT:
    return plain_float(ev, ir_float(&ev->ir, IR_F64, constant->number.real));
  case SEEN_STRING:
    return string_value(ev, constant->text, constant->length);
  default:
    return nil_value(ev);
  }
}

Value *either(Evaluator *ev, IrValue *condition, Value *when_true, Value *when_false) {
  if (condition->op == IR_CONSTANT) {
    return condition->constant.integer ? when_true : when_false;
  }
  Alternative pair[] = {{true, when_true}, {false, when_false}};
  return value_new(ev, (Value){VALUE_UNION, .parts = {condition}, .count = 2,
                               .alternatives = job_copy(ev->job, pair, sizeof pair)});
}

Values values_new(Evaluator *ev, int count) {
  return (Values){JOB_NEW(ev->job, Value *, count), count};
}

Values values_copy(Evaluator *ev, Values values) {
  return (Values){job_copy(ev->job, values.items, (size_t)values.count * sizeof(Value *)), values.count};
}

Values one_value(Evaluator *ev, Value *value) {
  return values_copy(ev, (Values){&value, 1});
}

static Value *absent_as_nil(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return value->kind == VALUE_ABSENT ? nil_value(ev) : value;
}

Value *value_at(Evaluator *ev, Values values, int index) {
  return index < values.count ? map_alternatives(ev, values.items[index], absent_as_nil, NULL)
                              : nil_value(ev);
}

bool is_nil(const Value *value) {
  return value->kind <= VALUE_MISSING;
}

bool is_out_of_range(const Value *value) {
  return value->kind == VALUE_MISSING && value->level == 0;
}

bool may_be_nil(const Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (is_nil(alternative(value, i))) {
      return true;
    }
  }
  return false;
}

bool is_number(const Value *value) {
  return value->kind == VALUE_INTEGER || value->kind == VALUE_FLOAT;
}

bool is_constant_integer(const Value *value) {
  return value->kind == VALUE_INTEGER && value->parts[0]->op == IR_CONSTANT;
}

bool is_captured(const Value *value, SeenKind kind) {
  return value->kind == VALUE_CAPTURED && ((const Capture *)value->identity)->read.seen.kind == kind;
}

bool string_equals(const Value *value, const char *text) {
  const Constant *string = value->identity;
  return value->kind == VALUE_STRING && string->length == strlen(text) && strcmp(string->text, text) == 0;
}

const char *type_name(const Value *value) {
  if (value->kind == VALUE_CAPTURED) {
    const Seen *seen = &((const Capture *)value->identity)->read.seen;
    return seen->kind == SEEN_OTHER      ? seen->text
           : seen->kind == SEEN_FUNCTION ? "function"
           : seen->kind == SEEN_TABLE    ? "table"
                                         : "userdata";
  }
  static const char *const names[] = {[VALUE_ABSENT] = "no value",
                                      [VALUE_NIL] = "nil",
                                      [VALUE_MISSING] = "nil",
                                      [VALUE_BOOLEAN] = "boolean",
                                      [VALUE_INTEGER] = "number",
                                      [VALUE_FLOAT] = "number",
                                      [VALUE_STRING] = "string",
                                      [VALUE_BUILTIN] = "function",
                                      [VALUE_ARRAY] = "userdata",
                                      [VALUE_SHAPE] = "table",
                                      [VALUE_ROW] = "table",
                                      [VALUE_RECORD] = "table",
                                      [VALUE_LIST] = "table",
                                      [VALUE_TABLE] = "table",
                                      [VALUE_STORED_TABLE] = "table",
                                      [VALUE_CLOSURE] = "function",
                                      [VALUE_ROW_FUNCTION] = "function",
                                      [VALUE_MESSAGE] = "string",
                                      [VALUE_STORED_STRING] = "string",
                                      [VALUE_STORED_CLOSURE] = "function"};
  return names[value->kind];
}

int alternative_count(const Value *value) {
  return value->kind == VALUE_UNION ? value->count : 1;
}

Value *alternative(const Value *value, int index) {
  return value->kind == VALUE_UNION ? value->alternatives[index].value : (Value *)value;
}

IrValue *tag_is(Evaluator *ev, IrValue *tag, int number) {
  if (tag->type == IR_BOOL) {
    return number ? tag : ir_unary(&ev->ir, IR_NOT, tag);
  }
  return ir_binary(&ev->ir, IR_EQ, tag, ir_integer(&ev->ir, number));
}

Value *map_alternatives(Evaluator *ev, Value *value, Value *(*change)(Evaluator *, Value *, void *),
                        void *data) {
  if (value->kind != VALUE_UNION) {
    return change(ev, value, data);
  }
  Value *result = value_new(ev, *value);
  result->alternatives = JOB_NEW(ev->job, Alternative, value->count);
  for (int i = 0; i < value->count; i++) {
    result->alternatives[i] =
        (Alternative){value->alternatives[i].tag, change(ev, alternative(value, i), data)};
  }
  return result;
}

void narrow(Evaluator *ev, Values values, const IrValue *tag, TagSet kept) {
  for (int v = 0; v < values.count; v++) {
    const Value *value = values.items[v];
    if (value->kind != VALUE_UNION || value->parts[0] != tag) {
      continue;
    }
    Value narrowed = {VALUE_UNION, .parts = {value->parts[0]},
                      .alternatives = JOB_NEW(ev->job, Alternative, value->count)};
    for (int i = 0; i < value->count; i++) {
      if (kept >> value->alternatives[i].tag & 1) {
        narrowed.alternatives[narrowed.count++] = value->alternatives[i];
      }
    }
    // With none left this path cannot be taken, and any value will do.
    if (narrowed.count > 0 && narrowed.count < value->count) {
      values.items[v] = narrowed.count == 1 ? narrowed.alternatives[0].value : value_new(ev, narrowed);
    }
  }
}

IrValue *truth_of(Evaluator *ev, Value *value) {
  if (value->kind != VALUE_UNION) {
    return value->kind == VALUE_BOOLEAN ? value->parts[0] : ir_boolean(&ev->ir, !is_nil(value));
  }
  IrValue *truth = truth_of(ev, alternative(value, value->count - 1));
  for (int i = value->count - 2; i >= 0; i--) {
    IrValue *is_this = tag_is(ev, value->parts[0], value->alternatives[i].tag);
    truth = ir_ternary(&ev->ir, IR_SELECT, is_this, truth_of(ev, alternative(value, i)), truth);
  }
  return truth;
}
