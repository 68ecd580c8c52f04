// Measuring, reading and comparing strings, whether they are constants or in the device's memory.
#include "compiler/front/strings/text.h"

#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/strings/message.h"
#include "compiler/front/values/merge.h"

enum {
  WORD = 8,
  // Constants up to these lengths are indexed, and compared, as words in the code.
  MAX_INDEXED_IN_CODE = 64,
  MAX_COMPARED_IN_CODE = 1024,
  MAX_CAPTURED_AS_DATA = 8 // each takes one of a kernel's few arrays
};

static const Strings strings_of_a_byte = {.kind = STRINGS_OF_A_BYTE};

bool is_string(const Value *value) {
  return value->kind >= VALUE_STRING && value->kind <= VALUE_MESSAGE;
}

bool is_stored_as(const Value *value, StringsKind kind) {
  return value->kind == VALUE_STORED_STRING && ((const Strings *)value->identity)->kind == kind;
}

static const Constant *pin_text(Evaluator *ev, Capture *capture) {
  if (capture->read.step == STEP_BYTES) {
    return string_value(ev, capture->read.name, capture->read.name_length)->identity;
  }
  return capture_value(ev, capture_step(ev, capture, (Read){STEP_PIN}, NULL))->identity;
}

const Constant *known_string(Evaluator *ev, const Value *string) {
  if (is_stored_as(string, STRINGS_CAPTURED)) {
    return pin_text(ev, ((const Strings *)string->identity)->capture);
  }
  return string->kind == VALUE_MESSAGE  ? pin_message(ev, string)
         : string->kind == VALUE_STRING ? string->identity
                                        : NULL;
}

const Constant *constant_string(Evaluator *ev, const Value *value) {
  const Constant *constant = known_string(ev, value);
  if (constant) {
    return constant;
  }
  ev->constants_wanted++;
  obstruct(
      ev,
      value->kind == VALUE_STORED_STRING
          ? "this use of a string that is chosen at run time: compare it, or read it with # and 'byte'"
          : "this use of a string that is built at run time: it can only be printed, or be the message of "
            "'error' or 'assert'. Work with numbers here, and make strings of them outside the function");
  return string_value(ev, "", 0)->identity;
}

Value *text_as_key(Evaluator *ev, Value *key) {
  bool must_be_known = key->kind == VALUE_MESSAGE || is_stored_as(key, STRINGS_CAPTURED);
  return must_be_known ? constant_value(ev, constant_string(ev, key)) : key;
}

Value *stored_string(Evaluator *ev, const Strings *strings, IrValue *number) {
  return value_new(ev, (Value){VALUE_STORED_STRING, .identity = strings, .parts = {number}});
}

Value *byte_string(Evaluator *ev, IrValue *code) {
  return stored_string(ev, &strings_of_a_byte, code);
}

// `bytes` is a STEP_BYTES.
static Value *uploaded_string(Evaluator *ev, Capture *string, const Capture *bytes) {
  Range lengths = {0, bytes->read.seen.detail ? SMALL_COUNT : INT64_MAX};
  Strings strings = {.kind = STRINGS_CAPTURED, .capture = string};
  strings.bytes =
      add_argument(ev, (Argument){FROM_ELEMENTS, bytes->number, .type = IR_MEMORY, .dtype = DTYPE_U8});
  strings.count = add_argument(ev, (Argument){FROM_EXTENT, bytes->number, 0, IR_INT, .range = lengths});
  return stored_string(ev, job_copy(ev->job, &strings, sizeof strings), ir_integer(&ev->ir, 0));
}

static Value *constant_in_memory(Evaluator *ev, const Constant *constant) {
  Read read = {STEP_BYTES, .name = constant->text, .name_length = constant->length};
  Capture *bytes = capture_step(ev, capture_root(ev, 0), read, NULL);
  if (!bytes->value) {
    bytes->value = uploaded_string(ev, bytes, bytes);
  }
  return bytes->value;
}

// A variable or a field that holds this constant, and that could as well hold any other text.
static Capture *holder_of(const Evaluator *ev, const Value *string) {
  Capture *holder = NULL;
  int data_count = 0;
  for (int i = 0; i < ev->captures.count; i++) {
    Capture *capture = ev->captures.items[i];
    Step step = capture->read.step;
    data_count += capture->read.seen.kind == SEEN_TEXT;
    if (!holder && capture->value && same_class(capture->value, string) && !capture->is_scratch &&
        (step == STEP_ROOT || step == STEP_UPVALUE || step == STEP_FIELD || step == STEP_ELEMENT)) {
      holder = capture;
    }
  }
  return data_count < MAX_CAPTURED_AS_DATA ? holder : NULL;
}

Value *readable_string(Evaluator *ev, Value *string) {
  if (string->kind == VALUE_STORED_STRING) {
    return string;
  }
  const Constant *constant = constant_string(ev, string);
  Value *known = constant_value(ev, constant);
  Capture *holder = holder_of(ev, known);
  if (holder) {
    // The code so far took the text for granted. The next pass does not, so the guard can let go of it.
    holder->value = uploaded_string(ev, holder, capture_step(ev, holder, (Read){STEP_BYTES}, NULL));
    holder->read.seen = (Seen){SEEN_TEXT};
    ev->must_restart = true;
    return holder->value;
  }
  // The code of a pass that will be repeated is never run.
  return constant->length > MAX_INDEXED_IN_CODE && !ev->must_restart ? constant_in_memory(ev, constant)
                                                                     : known;
}

Value *text_slice(Evaluator *ev, Value *string, IrValue *offset, IrValue *length) {
  IrBuilder *ir = &ev->ir;
  if (is_stored_as(string, STRINGS_OF_A_BYTE)) {
    IrValue *is_empty = ir_binary(ir, IR_EQ, length, ir_integer(ir, 0));
    return byte_string(ev, ir_ternary(ir, IR_SELECT, is_empty, ir_integer(ir, NO_BYTE), string->parts[0]));
  }
  string = string->kind == VALUE_STRING ? constant_in_memory(ev, string->identity) : string;
  Strings *whole = (Strings *)string->identity;
  if (!whole->slices) {
    whole->slices = job_copy(ev->job, &(Strings){whole->bytes, .kind = STRINGS_SLICED}, sizeof(Strings));
    whole->slices->slices = whole->slices;
  }
  IrValue *start = ir_binary(ir, IR_ADD, text_span(ev, string, NULL).start, offset);
  fault(ev, ir_binary(ir, IR_LE, ir_binary(ir, IR_ADD, start, length), ir_integer(ir, UINT32_MAX)),
        "string.sub reaches only the first 4 GiB of text on the device");
  return stored_string(ev, whole->slices,
                       ir_binary(ir, IR_OR, ir_binary(ir, IR_SHL, start, ir_integer(ir, 32)), length));
}

static Span listed_span(Evaluator *ev, const Strings *strings, IrValue *number, IrValue *guard) {
  IrBuilder *ir = &ev->ir;
  if (strings->count) {
    IrValue *is_listed = ir_binary(ir, IR_BELOW, number, strings->count);
    guard = guard ? ir_binary(ir, IR_AND, guard, is_listed) : is_listed;
  }
  IrValue *start = ir_load(ir, strings->starts, number, guard);
  IrValue *end = ir_load(ir, strings->starts, ir_offset(ir, number, 1), guard);
  return (Span){strings->bytes, start, ir_binary(ir, IR_SUB, end, start)};
}

static Span stored_span(Evaluator *ev, const Strings *strings, IrValue *number, IrValue *guard) {
  IrBuilder *ir = &ev->ir;
  IrValue *zero = ir_integer(ir, 0);
  switch (strings->kind) {
  case STRINGS_LISTED:
    return listed_span(ev, strings, number, guard);
  case STRINGS_CAPTURED:
    return (Span){strings->bytes, zero, strings->count};
  case STRINGS_SLICED:
    number = guard ? ir_ternary(ir, IR_SELECT, guard, number, zero) : number;
    return (Span){strings->bytes, ir_binary(ir, IR_SHR, number, ir_integer(ir, 32)),
                  ir_binary(ir, IR_AND, number, ir_integer(ir, UINT32_MAX))};
  default:
    return (Span){NULL, number,
                  ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_EQ, number, ir_integer(ir, NO_BYTE)), zero,
                             ir_integer(ir, 1))};
  }
}

Span text_span(Evaluator *ev, const Value *string, IrValue *guard) {
  if (string->kind == VALUE_STORED_STRING) {
    return stored_span(ev, string->identity, string->parts[0], guard);
  }
  const Constant *constant = constant_string(ev, string);
  return (Span){.length = ir_integer(&ev->ir, (int64_t)constant->length), .constant = constant};
}

Value *text_length(Evaluator *ev, const Value *string) {
  return integer_value(ev, text_span(ev, string, NULL).length);
}

// Eight bytes from `offset`, padded with zeros. Words are ordered as their bytes are.
static IrValue *word_at(Evaluator *ev, Span text, size_t offset) {
  IrBuilder *ir = &ev->ir;
  if (text.bytes) {
    IrValue *operands[] = {text.bytes, ir_offset(ir, text.start, (int64_t)offset),
                           ir_offset(ir, text.length, -(int64_t)offset)};
    return ir_append(ir, ir_new_value(ir->module, IR_TEXT_WORD, IR_INT, 3, operands));
  }
  if (!text.constant) {
    return offset == 0 ? ir_binary(ir, IR_SHL, text.start, ir_integer(ir, 56)) : ir_integer(ir, 0);
  }
  uint64_t word = 0;
  for (size_t i = offset; i < offset + WORD; i++) {
    word = word << 8 | (i < text.constant->length ? (unsigned char)text.constant->text[i] : 0);
  }
  return ir_integer(ir, (int64_t)word);
}

IrValue *text_byte(Evaluator *ev, Span text, IrValue *offset, IrValue *is_inside) {
  IrBuilder *ir = &ev->ir;
  if (text.bytes) {
    return ir_load(ir, text.bytes, ir_binary(ir, IR_ADD, text.start, offset), is_inside);
  }
  if (!text.constant) {
    return text.start;
  }
  if (offset->op == IR_CONSTANT) {
    uint64_t at = (uint64_t)offset->constant.integer;
    return ir_integer(ir, at < text.constant->length ? (unsigned char)text.constant->text[at] : 0);
  }
  IrValue *first = ir_binary(ir, IR_AND, offset, ir_integer(ir, -WORD)), *word = ir_integer(ir, 0);
  for (size_t start = 0; start < text.constant->length && start < MAX_INDEXED_IN_CODE; start += WORD) {
    word = ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_EQ, first, ir_integer(ir, (int64_t)start)),
                      word_at(ev, text, start), word);
  }
  IrValue *from_last = ir_binary(ir, IR_SUB, ir_integer(ir, WORD - 1),
                                 ir_binary(ir, IR_AND, offset, ir_integer(ir, WORD - 1)));
  IrValue *shift = ir_binary(ir, IR_MUL, from_last, ir_integer(ir, 8));
  return ir_binary(ir, IR_AND, ir_binary(ir, IR_SHR, word, shift), ir_integer(ir, UINT8_MAX));
}

static size_t longest(Span text) {
  return text.bytes ? SIZE_MAX : text.constant ? text.constant->length : 1;
}

// A count of words that holds all of one of the two, if one is not in memory.
static size_t words_to_compare(Span a, Span b) {
  return ((longest(a) < longest(b) ? longest(a) : longest(b)) + WORD - 1) / WORD;
}

static Span span_to_compare(Evaluator *ev, const Value *string, const Value *other) {
  Span text = text_span(ev, string, NULL);
  bool is_long = text.constant && text.constant->length > MAX_COMPARED_IN_CODE;
  return is_long && other->kind == VALUE_STORED_STRING
             ? text_span(ev, constant_in_memory(ev, text.constant), NULL)
             : text;
}

// `op` is IR_EQ, IR_LT or IR_LE.
static IrValue *compare(Evaluator *ev, IrOp op, Span a, Span b) {
  IrBuilder *ir = &ev->ir;
  if (a.bytes && b.bytes) {
    IrValue *operands[] = {a.bytes, a.start, a.length, b.bytes, b.start, b.length};
    IrValue *order = ir_append(ir, ir_new_value(ir->module, IR_TEXT_ORDER, IR_INT, 6, operands));
    return ir_binary(ir, op, order, ir_integer(ir, 0));
  }
  if (op == IR_EQ && !a.bytes && !a.constant && b.constant) {
    int code = b.constant->length == 1 ? (unsigned char)b.constant->text[0] : NO_BYTE;
    return b.constant->length > 1 ? ir_boolean(ir, false)
                                  : ir_binary(ir, IR_EQ, a.start, ir_integer(ir, code));
  }
  IrValue *result = ir_binary(ir, op, a.length, b.length);
  for (size_t word = words_to_compare(a, b); word-- > 0;) {
    IrValue *x = word_at(ev, a, word * WORD), *y = word_at(ev, b, word * WORD);
    IrValue *tie = ir_binary(ir, IR_EQ, x, y);
    result = op == IR_EQ ? ir_binary(ir, IR_AND, tie, result)
                         : ir_ternary(ir, IR_SELECT, tie, result, ir_binary(ir, IR_BELOW, x, y));
  }
  return result;
}

IrValue *text_equals(Evaluator *ev, const Value *a, const Value *b) {
  if (a->kind == VALUE_STRING && b->kind == VALUE_STRING) {
    return ir_boolean(&ev->ir, a->identity == b->identity);
  }
  if (a->kind == VALUE_STORED_STRING && same_class(a, b) &&
      ((const Strings *)a->identity)->kind != STRINGS_SLICED) {
    return ir_binary(&ev->ir, IR_EQ, a->parts[0], b->parts[0]);
  }
  Span first = span_to_compare(ev, a, b);
  return compare(ev, IR_EQ, first, span_to_compare(ev, b, a));
}

IrValue *text_precedes(Evaluator *ev, const Value *a, const Value *b, bool or_equal) {
  Span first = span_to_compare(ev, a, b);
  return compare(ev, or_equal ? IR_LE : IR_LT, first, span_to_compare(ev, b, a));
}

IrValue *text_among(Evaluator *ev, const Value *string, Values constants) {
  IrBuilder *ir = &ev->ir;
  Span text = text_span(ev, string, NULL);
  IrValue *index = ir_integer(ir, -1);
  for (int i = constants.count - 1; i >= 0; i--) {
    if (is_string(constants.items[i])) {
      IrValue *is_this = compare(ev, IR_EQ, text, span_to_compare(ev, constants.items[i], string));
      index = ir_ternary(ir, IR_SELECT, is_this, ir_integer(ir, i), index);
    }
  }
  return index;
}

static bool may_be(const Value *value, ValueKind first, ValueKind last) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (alternative(value, i)->kind >= first && alternative(value, i)->kind <= last) {
      return true;
    }
  }
  return false;
}

static bool hides_stored_string(const Value *value, const Value *other) {
  return value->kind == VALUE_UNION && may_be(value, VALUE_STORED_STRING, VALUE_STORED_STRING) &&
         may_be(other, VALUE_STRING, VALUE_STORED_STRING);
}

bool equality_reads_text(const Value *a, const Value *b) {
  return hides_stored_string(a, b) || hides_stored_string(b, a);
}
