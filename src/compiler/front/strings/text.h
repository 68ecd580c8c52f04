// Strings. Each takes plain values, unless it says otherwise.
#ifndef LUAGPU_FRONT_TEXT_H
#define LUAGPU_FRONT_TEXT_H

#include "compiler/front/evaluator.h"

typedef enum {
  STRINGS_LISTED,   // all different; string n, from 0, is bytes starts[n] up to starts[n + 1]
  STRINGS_CAPTURED, // string 0 is all `count` of the bytes
  STRINGS_SLICED,   // a number's high half is an offset in the bytes, and its low half a length
  STRINGS_OF_A_BYTE // string n is the byte n, and string NO_BYTE is empty
} StringsKind;

enum { NO_BYTE = 256 };

// What a stored string is chosen from. Only text.c makes those that are not STRINGS_LISTED.
typedef struct Strings {
  IrValue *bytes, *starts; // of u8 and i64
  // If given, a number that is not below it, as a faulted kernel can leave, reads as the empty string.
  IrValue *count;
  StringsKind kind;
  Capture *capture;       // of STRINGS_CAPTURED: the string, or the bytes of a constant
  struct Strings *slices; // of the same bytes, once there are any
} Strings;

// Where a string's bytes are: in memory from `start`, or else in `constant`, or else all in `start`.
typedef struct {
  IrValue *bytes, *start, *length;
  const Constant *constant;
} Span;

// text.c

bool is_string(const Value *value);
// The constant that a string is, if need be for this call only; NULL if it is known only at run time.
const Constant *known_string(Evaluator *ev, const Value *string);
// The same; but one that is not known obstructs the code, and gives the empty string.
const Constant *constant_string(Evaluator *ev, const Value *value);
// Of any plain value: itself, unless it is a string that can be a key only as a constant.
Value *text_as_key(Evaluator *ev, Value *key);
Value *stored_string(Evaluator *ev, const Strings *strings, IrValue *number);
// Of the byte `code`, or the empty string if that is NO_BYTE.
Value *byte_string(Evaluator *ev, IrValue *code);
bool is_stored_as(const Value *value, StringsKind kind);
// An equal string that can be read at any offset. A captured one then becomes data, as a number is.
Value *readable_string(Evaluator *ev, Value *string);
// Of a readable string, within it.
Value *text_slice(Evaluator *ev, Value *string, IrValue *offset, IrValue *length);
// Its memory is read only where `guard` holds, which may be NULL.
Span text_span(Evaluator *ev, const Value *string, IrValue *guard);
Value *text_length(Evaluator *ev, const Value *string);
// Of a readable string, or at a constant offset. It means something only where `is_inside`, which may be
// NULL.
IrValue *text_byte(Evaluator *ev, Span text, IrValue *offset, IrValue *is_inside);
// These three leave the builder in its block.
IrValue *text_equals(Evaluator *ev, const Value *a, const Value *b);
IrValue *text_precedes(Evaluator *ev, const Value *a, const Value *b, bool or_equal);
// The index, from 0, of the first of `constants` that equals the string, or -1. They need not be strings.
IrValue *text_among(Evaluator *ev, const Value *string, Values constants);
// Of any values: whether comparing them would read memory for an alternative that a union may not hold.
bool equality_reads_text(const Value *a, const Value *b);

// message.c

Value *concatenate(Evaluator *ev, Value *a, Value *b, Origin a_origin, Origin b_origin);

// text_fold.c

// The data is a Builtin that has no effects. Lua's own function gives the results, if the arguments are
// known.
Handler fold_call;
// A string as tonumber gives it; any other value as it is.
Value *numeral_value(Evaluator *ev, Value *value);
// Whether strings have this metamethod. Refuses one of the program's own.
bool strings_have(Evaluator *ev, const char *event);
// Takes the operands as they were written, one of them a string, and the name of the metamethod.
Values text_arithmetic(Evaluator *ev, Values operands, Opcode op, const char *event);

#endif
