// Collecting the pieces of a string.
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/strings/message.h"

#include <string.h>

// A message with more pieces or text than this is cited, not copied.
enum { MAX_COPIED_PIECES = 256, MAX_COPIED_TEXT = 1 << 14 };

bool is_scalar(const Value *value) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (alternative(value, i)->kind > VALUE_MESSAGE) {
      return false;
    }
  }
  return true;
}

int draft_open(Evaluator *ev, Draft *draft, Piece piece, IrValue *operand) {
  if (operand) {
    LIST_APPEND(ev->job, draft->operands, operand);
  }
  return LIST_APPEND(ev->job, draft->pieces, piece);
}

void draft_close(Draft *draft, int opened) {
  draft->pieces.items[opened].inner_count = draft->pieces.count - opened - 1;
}

static void add_constant(Evaluator *ev, Draft *draft, const Constant *string) {
  if (string->length > 0) {
    draft_open(ev, draft, (Piece){PIECE_TEXT, .text = string->text, .length = string->length}, NULL);
  }
}

void draft_add_text(Evaluator *ev, Draft *draft, const char *text) {
  add_constant(ev, draft, &(Constant){.text = text, .length = strlen(text)});
}

void draft_add_number(Evaluator *ev, Draft *draft, IrValue *number, const char *format) {
  PieceKind kind = number->type == IR_INT ? PIECE_INTEGER : number->type == IR_F32 ? PIECE_F32 : PIECE_F64;
  draft_open(ev, draft, (Piece){kind, .text = format, .length = format ? strlen(format) : 0},
             kind == PIECE_INTEGER ? number : ir_unary(&ev->ir, IR_FLOAT_BITS, number));
}

static size_t text_size(const Piece *pieces, int count) {
  size_t size = 0;
  for (int i = 0; i < count; i++) {
    size += pieces[i].length;
  }
  return size;
}

// From here on `guard`, which may be NULL, holds where the value is the alternative that its union has.
static void add_message(Evaluator *ev, Draft *draft, IrValue *note, IrValue *guard) {
  const Site *site = note->op == IR_NOTE ? note->site : NULL;
  if (!site || site->piece_count > MAX_COPIED_PIECES ||
      text_size(site->pieces, site->piece_count) > MAX_COPIED_TEXT) {
    draft_open(ev, draft, (Piece){PIECE_NOTE},
               guard ? ir_ternary(&ev->ir, IR_SELECT, guard, note, ir_integer(&ev->ir, -1)) : note);
    return;
  }
  for (int i = 0; i < site->piece_count; i++) {
    LIST_APPEND(ev->job, draft->pieces, site->pieces[i]);
  }
  for (int i = 0; i < note->operand_count; i++) {
    LIST_APPEND(ev->job, draft->operands, note->operands[i]);
  }
}

static void add_stored(Evaluator *ev, Draft *draft, const Value *string, IrValue *guard) {
  if (is_stored_as(string, STRINGS_CAPTURED)) {
    add_constant(ev, draft, known_string(ev, string));
  } else if (is_stored_as(string, STRINGS_OF_A_BYTE)) {
    draft_open(ev, draft, (Piece){PIECE_BYTE}, string->parts[0]);
  } else {
    Span text = text_span(ev, string, guard);
    draft_open(ev, draft, (Piece){PIECE_BYTES}, text.bytes);
    LIST_APPEND(ev->job, draft->operands, text.start);
    LIST_APPEND(ev->job, draft->operands, text.length);
  }
}

static void add_scalar(Evaluator *ev, Draft *draft, Value *value, IrValue *guard) {
  if (value->kind == VALUE_BOOLEAN) {
    value = either(ev, value->parts[0], string_value(ev, "true", 4), string_value(ev, "false", 5));
  } else if (is_literal(value) && !is_string(value)) {
    value = fold_value(ev, "tostring", (Values){&value, 1}, &(const char *){NULL});
  }
  if (value->kind == VALUE_UNION) {
    int choice = draft_open(ev, draft, (Piece){PIECE_CHOICE}, value->parts[0]);
    for (int i = 0; i < value->count; i++) {
      int tag = value->alternatives[i].tag,
          opened = draft_open(ev, draft, (Piece){PIECE_CASE, .tag = tag}, NULL);
      add_scalar(ev, draft, alternative(value, i), tag_is(ev, value->parts[0], tag));
      draft_close(draft, opened);
    }
    draft_close(draft, choice);
  } else if (value->kind == VALUE_STRING) {
    add_constant(ev, draft, value->identity);
  } else if (value->kind == VALUE_STORED_STRING) {
    add_stored(ev, draft, value, guard);
  } else if (value->kind == VALUE_MESSAGE) {
    add_message(ev, draft, value->parts[0], guard);
  } else {
    draft_add_number(ev, draft, value->parts[0], NULL);
  }
}

void draft_add(Evaluator *ev, Draft *draft, Value *scalar) {
  add_scalar(ev, draft, scalar, NULL);
}

IrValue *draft_append(Evaluator *ev, const Draft *draft, IrOp op, bool hides_position) {
  spend_effort(ev, draft->pieces.count / 16);
  Site site = {.text = "",
               .pieces = draft->pieces.items,
               .piece_count = draft->pieces.count,
               .hides_position = hides_position};
  return append_site(ev, op, site, draft->operands.count, draft->operands.items);
}

Value *draft_finish(Evaluator *ev, const Draft *draft) {
  bool is_constant = text_size(draft->pieces.items, draft->pieces.count) <= MAX_TEXT;
  for (int i = 0; i < draft->pieces.count; i++) {
    is_constant &= draft->pieces.items[i].kind == PIECE_TEXT;
  }
  if (!is_constant) {
    return value_new(ev, (Value){VALUE_MESSAGE, .parts = {draft_append(ev, draft, IR_NOTE, false)}});
  }
  Text text = {0};
  text_append(ev->job, &text, "", 0);
  for (int i = 0; i < draft->pieces.count; i++) {
    text_append(ev->job, &text, draft->pieces.items[i].text, draft->pieces.items[i].length);
  }
  return string_value(ev, text.bytes, text.length);
}

// The text of a piece for a number that was captured as it is; else NULL.
static Value *pin_piece(Evaluator *ev, const Piece *piece, IrValue *cell) {
  bool is_float = piece->kind != PIECE_INTEGER && cell->op == IR_FLOAT_BITS;
  Value *number = is_float                       ? element_value(ev, cell->operands[0])
                  : piece->kind == PIECE_INTEGER ? integer_value(ev, cell)
                                                 : nil_value(ev);
  Value *pinned = pin_number(ev, number);
  if (!pinned || !piece->text) {
    return pinned;
  }
  Value *arguments[] = {string_value(ev, piece->text, piece->length), pinned};
  return fold_value(ev, "string.format", (Values){arguments, 2}, &(const char *){NULL});
}

const Constant *pin_message(Evaluator *ev, const Value *message) {
  const IrValue *note = message->parts[0];
  if (note->op != IR_NOTE) {
    return NULL;
  }
  Draft draft = {0};
  for (int i = 0, operand = 0; i < note->site->piece_count; i++) {
    const Piece *piece = &note->site->pieces[i];
    bool is_numeric = piece->kind >= PIECE_INTEGER && piece->kind <= PIECE_F64;
    Value *pinned = is_numeric ? pin_piece(ev, piece, note->operands[operand++]) : NULL;
    if (pinned) {
      draft_add(ev, &draft, pinned);
    } else if (piece->kind == PIECE_TEXT) {
      LIST_APPEND(ev->job, draft.pieces, *piece);
    } else {
      return NULL;
    }
  }
  const Value *text = draft_finish(ev, &draft);
  return text->kind == VALUE_STRING ? text->identity : NULL;
}
