// What the files on strings and messages share.
//
// A string that is built at run time is a message: pieces, which only the host puts into words. Its value is
// an IR_NOTE. Whatever uses it takes the pieces from that instruction if it can see it, and then the note is
// never written. So a message costs something only if it comes through a merge, a loop or memory.
#ifndef LUAGPU_FRONT_MESSAGE_H
#define LUAGPU_FRONT_MESSAGE_H

#include "compiler/front/strings/text.h"

enum { MAX_TEXT = 1 << 20 }; // the bytes of a constant that the function makes

// A string in the making. Starts zeroed.
typedef struct {
  LIST(Piece) pieces;
  IrValues operands;
} Draft;

// draft.c. None of these branches.

// Whether every alternative is nil, a boolean, a number or a string.
bool is_scalar(const Value *value);
// Adds a scalar's text.
void draft_add(Evaluator *ev, Draft *draft, Value *scalar);
void draft_add_text(Evaluator *ev, Draft *draft, const char *text);
// `format` may be NULL.
void draft_add_number(Evaluator *ev, Draft *draft, IrValue *number, const char *format);
// Returns its index. `operand` is for a PIECE_CHOICE.
int draft_open(Evaluator *ev, Draft *draft, Piece piece, IrValue *operand);
// The pieces since that one are its inner pieces.
void draft_close(Draft *draft, int opened);
// A constant if it can be one, else a message.
Value *draft_finish(Evaluator *ev, const Draft *draft);
IrValue *draft_append(Evaluator *ev, const Draft *draft, IrOp op, bool hides_position);
// The message's text for this call, if only captured numbers go into it; else NULL.
const Constant *pin_message(Evaluator *ev, const Value *message);

// message.c and format.c

// Of any value: a scalar that has the same text.
Value *printable(Evaluator *ev, Value *value);
// Of any value, as tostring.
Value *text_of(Evaluator *ev, Value *value);
// A message, even of a constant, through a format of %s or %q.
Value *formatted_message(Evaluator *ev, Value *scalar, const char *format);
// What stands for an object's address. It is no constant, since a program could not rely on it.
Value *address_text(Evaluator *ev);
Handler to_string, print_values, join_list, format_text;

// text_fold.c

// Whether it is nil, or a boolean, number or string that is constant.
bool is_literal(const Value *value);
// What Lua's builtin gives for these literals. NULL, with `*error` set, if it raises.
Value *fold_value(Evaluator *ev, const char *builtin, Values literals, const char **error);
// A table with a list of the results of each turn of string.gmatch.
Value *fold_matches(Evaluator *ev, const Constant *text, const Constant *pattern, int64_t position);

// unpack.c

Handler unpack_bytes;

#endif
