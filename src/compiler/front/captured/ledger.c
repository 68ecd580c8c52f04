// Writes to captured tables in gpu.each. They go to a ledger, where only the element that made them finds
// them again, and the host plays them back. A read of a written column leaves a mark, from which the host
// tells whether it should have seen another element's write.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"

enum { BUCKETS_IN_LOOPS = 256, MAX_TARGETS = 1 << 15, CODE_MASK = (1 << ROW_SHIFT) - 1 };

// How a write looks for an entry to reuse.
enum { SEARCH_NONE, SEARCH_LATEST, SEARCH_ALL };

static IrValue *ledger_memory(Evaluator *ev) {
  return walk_part(ev, PART_LEDGER, NULL);
}

static IrValue *operation(Evaluator *ev, IrOp op, IrType type, int count, IrValue *const *operands) {
  return ir_append(&ev->ir, ir_new_value(ev->ir.module, op, type, count, operands));
}

static IrValue *buckets(Evaluator *ev) {
  CapturedLessons *lessons = ev->lessons.captured;
  int count = atlas_of(ev)->writes_in_loops ? BUCKETS_IN_LOOPS : 1;
  if (lessons->bucket_count != count) {
    // Only the start of a pass can empty them.
    ev->must_restart = true;
    lessons->bucket_count = count;
    lessons->buckets = add_argument(
        ev, (Argument){FROM_NOWHERE, .type = IR_MEMORY, .dtype = DTYPE_U32, .private_count = count});
  }
  return lessons->buckets;
}

static IrValue *bucket_mask(Evaluator *ev) {
  buckets(ev);
  return ir_integer(&ev->ir, ev->lessons.captured->bucket_count - 1);
}

void begin_ledger(Evaluator *ev) {
  CapturedLessons *lessons = ev->lessons.captured;
  lessons->atlas.writes_per_element = lessons->atlas.writes_of_the_last = lessons->stash_count = 0;
  if (lessons->buckets) {
    operation(ev, IR_LEDGER_OPEN, IR_VOID, 2, (IrValue *[]){lessons->buckets, bucket_mask(ev)});
  }
}

int code_of(Evaluator *ev, Form form) {
  Atlas *atlas = atlas_of(ev);
  for (int i = 0; i < atlas->codes.count; i++) {
    if (form_equals(&atlas->codes.items[i], &form)) {
      return i;
    }
  }
  if (atlas->codes.count == MAX_CODES) {
    refuse(ev, "a function that writes more than 32768 different constants to captured tables");
  }
  return LIST_APPEND(ev->job, atlas->codes, form);
}

static int code_of_read(Evaluator *ev, const Value *value) {
  for (int i = 0; i < ev->captures.count; i++) {
    const Value *captured = ev->captures.items[i]->value;
    if (captured && same_class(captured, value)) {
      return code_of(ev, (Form){FORM_READ, i});
    }
  }
  return -1;
}

static int code_of_slices(Evaluator *ev, const Strings *slices) {
  const Strings *walked = ev->lessons.captured->strings;
  if (walked && walked->slices == slices) {
    return code_of(ev, (Form){FORM_SLICE, OF_THE_WALK});
  }
  for (int i = 0; i < ev->captures.count; i++) {
    const Capture *whole = ev->captures.items[i];
    if (whole->value && is_stored_as(whole->value, STRINGS_CAPTURED) &&
        ((const Strings *)whole->value->identity)->slices == slices) {
      const Read *read = &((const Strings *)whole->value->identity)->capture->read;
      return code_of(ev, read->step == STEP_BYTES ? (Form){FORM_SLICE, OF_THE_TEXT, .text = read->name,
                                                           .length = read->name_length}
                                                  : (Form){FORM_SLICE, i});
    }
  }
  return -1;
}

static int code_of_strings(Evaluator *ev, const Value *string) {
  const Capture *dictionary = dictionary_of(ev, string);
  if (dictionary) {
    return code_of(ev, (Form){FORM_LISTED, dictionary->number});
  }
  if (is_stored_as(string, STRINGS_SLICED)) {
    return code_of_slices(ev, string->identity);
  }
  if (is_stored_as(string, STRINGS_CAPTURED)) {
    return code_of_read(ev, string);
  }
  if (is_stored_as(string, STRINGS_OF_A_BYTE)) {
    return code_of(ev, (Form){FORM_BYTE});
  }
  return string->identity == ev->lessons.captured->strings ? code_of(ev, (Form){FORM_STORED_STRING}) : -1;
}

Coded coded_of(Evaluator *ev, const Value *value) {
  IrBuilder *ir = &ev->ir;
  IrValue *zero = ir_integer(ir, 0);
  const Constant *text =
      is_string(value) && value->kind != VALUE_STORED_STRING ? known_string(ev, value) : NULL;
  if (text) {
    return (Coded){code_of(ev, (Form){FORM_STRING, .text = text->text, .length = text->length}), zero};
  }
  switch (value->kind) {
  case VALUE_ABSENT:
  case VALUE_NIL:
  case VALUE_MISSING:
    return (Coded){0, zero};
  case VALUE_BOOLEAN:
    return (Coded){code_of(ev, (Form){FORM_BOOLEAN}),
                   ir_ternary(ir, IR_SELECT, value->parts[0], ir_integer(ir, 1), zero)};
  case VALUE_INTEGER:
  case VALUE_FLOAT:
    return (Coded){code_of(ev, (Form){value->kind == VALUE_FLOAT ? FORM_FLOAT : FORM_INTEGER}),
                   bits_of_number(ev, value)};
  case VALUE_STORED_STRING:
    return (Coded){code_of_strings(ev, value), value->parts[0]};
  case VALUE_ROW:
  case VALUE_ROW_FUNCTION:
    return (Coded){code_of(ev, (Form){FORM_ROW, ((const RowClass *)value->identity)->number}),
                   row_number(ev, value)};
  default:
    return (Coded){code_of_read(ev, value), zero};
  }
}

void refuse_to_write_back(Evaluator *ev, const Value *value, const char *where) {
  refuse(ev,
         job_format(ev->job,
                    "a write to %s of a %s that is made on the device, since it cannot be copied back: store "
                    "numbers, booleans, tables, or strings and functions from outside",
                    where, type_name(value)));
}

static bool may_repeat(const Evaluator *ev) {
  const Frame *frame = ev->frame;
  while (frame && !frame->outline) {
    frame = frame->caller;
  }
  return frame || is_in_loop(ev);
}

// What tells one location's entries from others', besides the key's bits.
static IrValue *header_of(Evaluator *ev, LedgerTarget target, IrValue *table_bits) {
  IrBuilder *ir = &ev->ir;
  Atlas *atlas = atlas_of(ev);
  int number = 0;
  for (const LedgerTarget *known = atlas->targets.items; number < atlas->targets.count; number++, known++) {
    if (known->table == target.table && known->key == target.key && known->column == target.column &&
        known->is_probe == target.is_probe) {
      break;
    }
  }
  if (number == MAX_TARGETS) {
    refuse(ev, "a function that writes more than 32768 different fields of captured tables");
  }
  if (number == atlas->targets.count) {
    LIST_APPEND(ev->job, atlas->targets, target);
  }
  return ir_offset(ir, ir_binary(ir, IR_SHL, table_bits, ir_integer(ir, ROW_SHIFT)),
                   (int64_t)number << TARGET_SHIFT);
}

// Returns the entry's number, from 1. When the ledger is full the element ends, and the host starts again.
static IrValue *put(Evaluator *ev, IrValue *header, IrValue *key, Coded value, int search) {
  IrBuilder *ir = &ev->ir;
  Atlas *atlas = atlas_of(ev);
  atlas->writes_per_element++;
  atlas->writes_in_loops |= may_repeat(ev);
  IrValue *operands[] = {
      ledger_memory(ev), buckets(ev), bucket_mask(ev),       ir_offset(ir, header, value.code), key,
      value.bits,        ev->element, ir_integer(ir, search)};
  IrValue *number = operation(ev, IR_LEDGER_PUT, IR_INT, 8, operands);
  IrBlock *has_room = ir_branch(ir, ir_binary(ir, IR_EQ, number, ir_integer(ir, 0)));
  ir_exit(ir, IR_ABORT, 0, NULL);
  ir->block = has_room;
  return number;
}

void ledger_append(Evaluator *ev, Coded table, Coded key, Coded value) {
  put(ev, header_of(ev, (LedgerTarget){table.code, key.code, NO_COLUMN}, table.bits), key.bits, value,
      SEARCH_NONE);
}

static Coded key_at(Evaluator *ev, Spot at) {
  const Key *key = &at.column->key;
  if (key->kind == KEY_CONTENTS) {
    return (Coded){code_of(ev, (Form){FORM_UPVALUE, OF_THE_ROW}), ir_integer(&ev->ir, 0)};
  }
  if (key->kind == KEY_FIELD) {
    return coded_of(ev, string_value(ev, key->name, key->length));
  }
  return coded_of(ev,
                  at.key ? integer_value(ev, at.key) : boolean_value(ev, ir_boolean(&ev->ir, key->index)));
}

static IrValue *header_at(Evaluator *ev, Spot at, bool is_probe) {
  Coded table = coded_of(ev, at.row);
  return header_of(ev, (LedgerTarget){table.code, key_at(ev, at).code, at.column->number, is_probe},
                   table.bits);
}

static void leave_mark(Evaluator *ev, const Column *column, Slot slot) {
  IrValue *mark = ir_binary(&ev->ir, IR_ADD, slot.offset, walk_part(ev, PART_MARK_SHIFT, column));
  operation(ev, atlas_of(ev)->has_barriers ? IR_LEDGER_CLAIM : IR_LEDGER_MARK, IR_VOID, 3,
            (IrValue *[]){ledger_memory(ev), mark, ev->element});
}

static void note_read(Evaluator *ev, Spot at) {
  IrBuilder *ir = &ev->ir;
  Slot slot = at.key && at.column->is_varied ? (Slot){.is_inside = ir_boolean(ir, false)} : cell_slot(ev, at);
  IrBlock *outside = ir_branch(ir, slot.is_inside);
  Edge *outcomes = NULL;
  if (ir->block) {
    leave_mark(ev, at.column, slot);
    leave_to(ev, &outcomes, (Values){0});
  }
  ir->block = outside;
  if (outside) {
    put(ev, header_at(ev, at, true), at.key, (Coded){0, ir_integer(ir, 0)}, SEARCH_ALL);
    leave_to(ev, &outcomes, (Values){0});
  }
  merge(ev, outcomes, NULL);
}

static Values drop_nil(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (is_nil(operands.items[0])) {
    fault(ev, NULL, "internal error: a stored table is lost");
  }
  return operands;
}

static Value *decode(Evaluator *ev, const Column *column, Alternative written, IrValue *bits,
                     IrValue *number) {
  IrBuilder *ir = &ev->ir;
  FormKind kind = atlas_of(ev)->codes.items[written.tag].kind;
  if (kind == FORM_STASHED) {
    IrValue *key = ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_EQ, bits, ir_integer(ir, 0)), number, bits);
    Value *table = index_value(ev, overlay_of(ev, column), integer_value(ev, key), NO_ORIGIN);
    return value_at(ev, dispatch(ev, (Values){&table, 1}, drop_nil, NULL), 0);
  }
  if (kind <= FORM_FLOAT) {
    return value_of_bits(ev, kind, bits);
  }
  Value *value = value_new(ev, *written.value);
  value->parts[0] = kind == FORM_ROW || value->kind == VALUE_STORED_STRING ? bits : value->parts[0];
  return value;
}

static IrValue *entry_word(Evaluator *ev, IrValue *number, int word) {
  return operation(ev, IR_LEDGER_WORD, IR_INT, 3,
                   (IrValue *[]){ledger_memory(ev), number, ir_integer(&ev->ir, word)});
}

Value *ledger_get(Evaluator *ev, Spot at) {
  IrBuilder *ir = &ev->ir;
  const ColumnUse *use = column_use(ev, at.column);
  IrValue *operands[] = {ledger_memory(ev), buckets(ev), bucket_mask(ev), header_at(ev, at, false),
                         key_at(ev, at).bits};
  IrValue *number = operation(ev, IR_LEDGER_FIND, IR_INT, 5, operands);
  IrBlock *found = ir_branch(ir, ir_binary(ir, IR_EQ, number, ir_integer(ir, 0)));
  Edge *outcomes = NULL;
  note_read(ev, at);
  leave_to(ev, &outcomes, one_value(ev, original_value(ev, at)));
  ir->block = found;
  IrValue *code = ir_binary(ir, IR_AND, entry_word(ev, number, 0), ir_integer(ir, CODE_MASK));
  IrValue *bits = entry_word(ev, number, 2);
  for (int i = 0; i < use->written.count && ir->block; i++) {
    Alternative written = use->written.items[i];
    IrBlock *rest = i + 1 < use->written.count ? ir_branch(ir, tag_is(ev, code, written.tag)) : NULL;
    leave_to(ev, &outcomes, one_value(ev, decode(ev, at.column, written, bits, number)));
    ir->block = rest;
  }
  ir_exit(ir, IR_UNREACHABLE, 0, NULL);
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}

typedef struct {
  const Column *column;
  IrValue *header, *key;
  int search;
} Write;

static void note_written(Evaluator *ev, const Column *column, int code, Value *value) {
  ColumnUse *use = column_use(ev, column);
  for (int i = 0; i < use->written.count; i++) {
    if (use->written.items[i].tag == code) {
      return;
    }
  }
  const Form *form = &atlas_of(ev)->codes.items[code];
  value = form->kind == FORM_STRING ? string_value(ev, form->text, form->length) : value;
  LIST_APPEND(ev->job, use->written, ((Alternative){code, value}));
  ev->must_restart |= column->is_read;
}

// The table can still change, so it waits in an own table for the element's end. Outside loops its key
// there is a constant, and it needs no memory.
static void stash(Evaluator *ev, const Write *write, Value *table) {
  Coded coded = {code_of(ev, (Form){FORM_STASHED}), ir_integer(&ev->ir, 0)};
  note_written(ev, write->column, coded.code, table);
  bool repeats = may_repeat(ev);
  coded.bits = repeats ? coded.bits : ir_integer(&ev->ir, -++ev->lessons.captured->stash_count);
  IrValue *number = put(ev, write->header, write->key, coded, write->search ? SEARCH_ALL : SEARCH_NONE);
  assign_index(ev, overlay_of(ev, write->column), integer_value(ev, repeats ? number : coded.bits), table,
               NO_ORIGIN);
}

static Values write_value(Evaluator *ev, Values operands, const void *data) {
  const Write *write = data;
  Value *value = without_references(ev, operands.items[0]);
  if (is_own_table(value)) {
    stash(ev, write, value);
    return (Values){0};
  }
  if (value->kind == VALUE_MISSING) {
    fault_about(ev, value, "attempt to store a nil value in a captured table");
    return (Values){0};
  }
  Coded coded = coded_of(ev, value);
  if (coded.code < 0) {
    refuse_to_write_back(ev, value, job_format(ev->job, "'%s'", write->column->label));
  }
  note_written(ev, write->column, coded.code, value);
  put(ev, write->header, write->key, coded, write->search);
  return (Values){0};
}

void ledger_set(Evaluator *ev, Spot at, Value *value) {
  Write write = {at.column, header_at(ev, at, false), key_at(ev, at).bits,
                 at.column->is_read ? SEARCH_ALL : SEARCH_LATEST};
  dispatch(ev, (Values){&value, 1}, write_value, &write);
}

void ledger_set_other(Evaluator *ev, const Value *row, const Value *key, Value *value) {
  KeyRank rank = is_string(key) ? RANK_STRING : is_number(key) ? RANK_FLOAT : RANK_OBJECT;
  Column *column = column_of(ev, row, (Key){KEY_OTHER, rank});
  ev->must_restart |= !column->is_written;
  column->is_written = true;
  Coded table = coded_of(ev, row), coded = is_own_table(key) ? (Coded){-1} : coded_of(ev, key);
  if (coded.code < 0) {
    refuse_to_write_back(ev, key, job_format(ev->job, "a key of '%s'", column->label));
  }
  Write write = {column, header_of(ev, (LedgerTarget){table.code, coded.code, NO_COLUMN}, table.bits),
                 coded.bits, SEARCH_NONE};
  dispatch(ev, (Values){&value, 1}, write_value, &write);
}

IrValue *ledger_length(Evaluator *ev, const Value *row, const Column *elements) {
  Column *lengths = atlas_of(ev)->columns.items[elements->lengths];
  IrValue *length = original_length(ev, row);
  leave_mark(ev, lengths, cell_slot(ev, (Spot){row, lengths}));
  IrValue *operands[] = {ledger_memory(ev), buckets(ev), bucket_mask(ev),
                         header_at(ev, (Spot){row, (Column *)elements, length}, false), length};
  return operation(ev, IR_LEDGER_LENGTH, IR_INT, 5, operands);
}
