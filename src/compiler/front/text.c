// Measuring, reading and comparing strings, whether they are constants or in the device's memory.
#include "compiler/front/evaluator.h"

enum { WORD = 8, MAX_INDEXED_BYTES = 4096 };

bool is_string(const Value *value) {
  return value->kind >= VALUE_STRING && value->kind <= VALUE_MESSAGE;
}

const Constant *constant_string(Evaluator *ev, const Value *value) {
  if (value->kind != VALUE_STRING) {
    refuse(
        ev,
        "this use of a string that is built at run time: it can only be the message of 'error' or 'assert'");
  }
  return value->identity;
}

Value *stored_string(Evaluator *ev, const Strings *strings, IrValue *number) {
  return value_new(ev, (Value){VALUE_STORED_STRING, .identity = strings, .parts = {number}});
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

Span text_span(Evaluator *ev, const Value *string, IrValue *guard) {
  if (string->kind == VALUE_STORED_STRING) {
    return listed_span(ev, string->identity, string->parts[0], guard);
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
  if (offset->op == IR_CONSTANT) {
    uint64_t at = (uint64_t)offset->constant.integer;
    return ir_integer(ir, at < text.constant->length ? (unsigned char)text.constant->text[at] : 0);
  }
  if (text.constant->length > MAX_INDEXED_BYTES) {
    refuse(ev, "a run-time index into a string of more than 4096 bytes: use gpu.frombytes");
  }
  IrValue *first = ir_binary(ir, IR_AND, offset, ir_integer(ir, -WORD)), *word = ir_integer(ir, 0);
  for (size_t start = 0; start < text.constant->length; start += WORD) {
    word = ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_EQ, first, ir_integer(ir, (int64_t)start)),
                      word_at(ev, text, start), word);
  }
  IrValue *from_last = ir_binary(ir, IR_SUB, ir_integer(ir, WORD - 1),
                                 ir_binary(ir, IR_AND, offset, ir_integer(ir, WORD - 1)));
  IrValue *shift = ir_binary(ir, IR_MUL, from_last, ir_integer(ir, 8));
  return ir_binary(ir, IR_AND, ir_binary(ir, IR_SHR, word, shift), ir_integer(ir, UINT8_MAX));
}

// A count of words that holds all of one of the two, if one is not in memory.
static size_t words_to_compare(Span a, Span b) {
  size_t a_length = a.constant ? a.constant->length : SIZE_MAX;
  size_t b_length = b.constant ? b.constant->length : SIZE_MAX;
  return ((a_length < b_length ? a_length : b_length) + WORD - 1) / WORD;
}

// `op` is IR_EQ, IR_LT or IR_LE.
static IrValue *compare(Evaluator *ev, IrOp op, Span a, Span b) {
  IrBuilder *ir = &ev->ir;
  if (a.bytes && b.bytes) {
    IrValue *operands[] = {a.bytes, a.start, a.length, b.bytes, b.start, b.length};
    IrValue *order = ir_append(ir, ir_new_value(ir->module, IR_TEXT_ORDER, IR_INT, 6, operands));
    return ir_binary(ir, op, order, ir_integer(ir, 0));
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
  Span first = text_span(ev, a, NULL);
  return compare(ev, IR_EQ, first, text_span(ev, b, NULL));
}

IrValue *text_precedes(Evaluator *ev, const Value *a, const Value *b, bool or_equal) {
  Span first = text_span(ev, a, NULL);
  return compare(ev, or_equal ? IR_LE : IR_LT, first, text_span(ev, b, NULL));
}

IrValue *text_among(Evaluator *ev, const Value *string, Values constants) {
  IrBuilder *ir = &ev->ir;
  Span text = text_span(ev, string, NULL);
  IrValue *index = ir_integer(ir, -1);
  for (int i = constants.count - 1; i >= 0; i--) {
    if (is_string(constants.items[i])) {
      IrValue *is_this = compare(ev, IR_EQ, text, text_span(ev, constants.items[i], NULL));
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
