// string.unpack of numbers, with a constant format, at any position of a string.
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/strings/message.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 64 };

typedef struct {
  char letter;
  int size;
  bool is_big_endian;
} Option;

typedef struct {
  Option options[MAX_OPTIONS];
  int count;
} Format;

static int default_size(char letter) {
  switch (tolower((unsigned char)letter)) {
  case 'b':
    return 1;
  case 'h':
    return sizeof(short);
  case 'i':
    return sizeof(int);
  case 'l':
    return sizeof(long);
  case 'j':
    return sizeof(int64_t);
  default:
    return letter == 'x'          ? 1
           : letter == 'f'        ? (int)sizeof(float)
           : strchr("dn", letter) ? (int)sizeof(double)
                                  : 0;
  }
}

// False for a format with strings, alignment or wide integers in it.
static bool read_format(const Constant *text, Format *format) {
  const bool is_host_big_endian = *(const unsigned char *)&(uint16_t){1} == 0;
  bool is_big_endian = is_host_big_endian;
  for (char *next = (char *)text->text; *next;) {
    char letter = *next++;
    if (strchr(" <>=", letter)) {
      is_big_endian = letter == ' ' ? is_big_endian : letter == '=' ? is_host_big_endian : letter == '>';
      continue;
    }
    long size = strchr("iI", letter) && isdigit((unsigned char)*next) ? strtol(next, &next, 10)
                                                                      : default_size(letter);
    if (size < 1 || size > (long)sizeof(int64_t) || format->count == MAX_OPTIONS) {
      return false;
    }
    format->options[format->count++] = (Option){letter, (int)size, is_big_endian};
  }
  return true;
}

static Value *number_at(Evaluator *ev, Span text, IrValue *offset, Option option) {
  IrBuilder *ir = &ev->ir;
  IrValue *bits = ir_integer(ir, 0);
  for (int i = 0; i < option.size; i++) {
    IrValue *place = ir_integer(ir, INT64_C(8) * (option.is_big_endian ? option.size - 1 - i : i));
    bits = ir_binary(ir, IR_OR, bits,
                     ir_binary(ir, IR_SHIFT, text_byte(ev, text, ir_offset(ir, offset, i), NULL), place));
  }
  if (strchr("fdn", option.letter)) {
    return plain_float(ev, ir_unary(ir, option.letter == 'f' ? IR_BITS_F32 : IR_BITS_F64, bits));
  }
  if (islower((unsigned char)option.letter)) {
    IrValue *sign = ir_integer(ir, (int64_t)(UINT64_C(1) << (8 * option.size - 1)));
    bits = ir_binary(ir, IR_SUB, ir_binary(ir, IR_XOR, bits, sign), sign);
  }
  return integer_value(ev, bits);
}

Values unpack_bytes(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Format format = {0};
  if (!read_format(constant_string(ev, string_argument(ev, builtin, arguments, 0)), &format)) {
    return fold_call(ev, arguments, builtin);
  }
  Value *string = string_argument(ev, builtin, arguments, 1);
  IrValue *position = optional_integer(ev, builtin, arguments, 2, ir_integer(ir, 1));
  Span text = text_span(ev, position->op == IR_CONSTANT ? string : readable_string(ev, string), NULL);
  IrValue *offset = starting_offset(ir, position, text.length);
  fault(ev, ir_binary(ir, IR_LE, offset, text.length),
        bad_argument(ev, builtin, 2, "initial position out of string"));
  int64_t size = 0;
  for (int i = 0; i < format.count; i++) {
    size += format.options[i].size;
  }
  fault(ev, ir_binary(ir, IR_LE, ir_offset(ir, offset, size), text.length),
        bad_argument(ev, builtin, 1, "data string too short"));
  Values results = values_new(ev, format.count + 1);
  results.count = 0;
  for (int i = 0; i < format.count; offset = ir_offset(ir, offset, format.options[i++].size)) {
    if (format.options[i].letter != 'x') {
      results.items[results.count++] = number_at(ev, text, offset, format.options[i]);
    }
  }
  results.items[results.count++] = integer_value(ev, ir_offset(ir, offset, 1));
  return results;
}
