// Strings, for evaluator.h. Each takes plain values, unless it says otherwise.
#ifndef LUAGPU_FRONT_TEXT_H
#define LUAGPU_FRONT_TEXT_H

typedef enum {
  STRINGS_LISTED,   // all different; string n, from 0, is bytes starts[n] up to starts[n + 1]
  STRINGS_CAPTURED, // string 0 is all `count` of the bytes
  STRINGS_SLICED,   // a number's high half is an offset in the bytes, and its low half a length
  STRINGS_OF_A_BYTE // string n is the byte n, and string 256 is empty
} StringsKind;

// What a stored string is chosen from. Only text.c makes those that are not STRINGS_LISTED.
typedef struct Strings {
  IrValue *bytes, *starts; // of u8 and i64
  // If given, a number that is not below it, as a faulted kernel can leave, reads as the empty string.
  IrValue *count;
  StringsKind kind;
  struct Capture *capture; // of STRINGS_CAPTURED
  struct Strings *slices;  // of the same bytes, once there are any
} Strings;

// Where a string's bytes are: in memory from `start`, or else in `constant`, or else all in `start`.
typedef struct {
  IrValue *bytes, *start, *length;
  const Constant *constant;
} Span;

// text.c

bool is_string(const Value *value);
// Refuses any other value.
const Constant *constant_string(Evaluator *ev, const Value *value);
Value *stored_string(Evaluator *ev, const Strings *strings, IrValue *number);
// Its memory is read only where `guard` holds, which may be NULL.
Span text_span(Evaluator *ev, const Value *string, IrValue *guard);
Value *text_length(Evaluator *ev, const Value *string);
// Zero unless `is_inside` holds.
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
Handler to_string, format_text;

#endif
