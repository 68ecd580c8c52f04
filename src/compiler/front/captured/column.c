// Columns: asking the host for them, and reading their cells.
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"

#include <inttypes.h>

// No buffer has this many words.
static const int64_t MAX_OFFSET = INT64_C(1) << 40;

Atlas *atlas_of(Evaluator *ev) {
  CapturedLessons *lessons = ev->lessons.captured;
  if (!lessons->has_walk) {
    lessons->has_walk = true;
    ev->host->atlas = &lessons->atlas;
    lessons->atlas.walk_read = capture_step(ev, capture_root(ev, 0), (Read){STEP_WALK}, NULL)->number;
    LIST_APPEND(ev->job, lessons->atlas.codes, (Form){FORM_NIL});
  }
  return &lessons->atlas;
}

void retry(Evaluator *ev) {
  ev->host->advice->wants_retry = true;
  job_fail(ev->job, current_position(ev),
           "cannot compile a function that reaches captured tables in this many different ways");
}

void retry_with(Evaluator *ev, AdviceKind kind, uint64_t subject) {
  advise(ev->host->advice, kind, subject, true);
  retry(ev);
}

ColumnUse *column_use(Evaluator *ev, const Column *column) {
  return ev->lessons.captured->uses.items[column->number];
}

// New rows may bring forms that the code made so far does not expect.
static void walk_on(Evaluator *ev, const Column *cause) {
  const char *problem = ev->host->walk(ev->host);
  if (problem) {
    refuse(ev, job_format(ev->job, "a read of '%s', among captured tables %s", cause->label, problem));
  }
  if (ev->host->advice->wants_retry) {
    retry(ev);
  }
  const Atlas *atlas = atlas_of(ev);
  spend_effort(ev, atlas->columns.count / 16);
  for (int c = 0; c < atlas->columns.count; c++) {
    int used = ev->lessons.captured->uses.items[c]->forms_used;
    ev->must_restart |= used >= 0 && used < atlas->columns.items[c]->forms.count;
  }
}

static Column *new_column(Evaluator *ev, const RowClass *owner, Key key, const void *address) {
  Atlas *atlas = atlas_of(ev);
  if (atlas->columns.count == MAX_ATLAS_COLUMNS) {
    refuse(ev, "a function that reads more than 4096 different fields of tables that are chosen at run time");
  }
  ColumnUse *use =
      job_copy(ev->job, &(ColumnUse){.forms_used = -1, .position = current_position(ev)}, sizeof *use);
  LIST_APPEND(ev->job, ev->lessons.captured->uses, use);
  return add_column(ev->job, atlas, ev->host->advice, owner, key, address);
}

static const char *label_of(Evaluator *ev, const RowClass *owner, const Key *key) {
  const char *table = atlas_of(ev)->columns.items[owner->column]->label;
  switch (key->kind) {
  case KEY_FIELD:
    return job_format(ev->job, "%.100s%s%.100s", table, *table ? "." : "", key->name);
  case KEY_INDEX:
    return job_format(ev->job, "%.100s[%" PRId64 "]", table, key->index);
  case KEY_BOOLEAN:
    return job_format(ev->job, "%.100s[%s]", table, key->index ? "true" : "false");
  case KEY_ELEMENTS:
  case KEY_VALUES:
  case KEY_OTHER:
    return job_format(ev->job, "%.100s[]", table);
  default:
    return table;
  }
}

Column *known_column(Evaluator *ev, const Value *row, Key key) {
  return find_column(atlas_of(ev), row->identity, &key);
}

Column *column_of(Evaluator *ev, const Value *row, Key key) {
  Column *column = known_column(ev, row, key);
  if (!column) {
    column = new_column(ev, row->identity, key, NULL);
    column->label = label_of(ev, row->identity, &key);
  }
  return column;
}

Column *column_to_read(Evaluator *ev, const Value *row, Key key) {
  Column *column = column_of(ev, row, key);
  if (!column->is_read) {
    column->is_read = true;
    column_use(ev, column)->position = current_position(ev);
    walk_on(ev, column);
  }
  return column;
}

static IrValue *argument_once(Evaluator *ev, Argument wanted) {
  const IrModule *module = ev->ir.module;
  for (int i = 0; i < module->arguments.count; i++) {
    const Argument *argument = &module->arguments.items[i];
    if (argument->source == wanted.source && argument->read == wanted.read &&
        argument->index == wanted.index && argument->op == wanted.op) {
      return module->argument_values.items[i];
    }
  }
  return add_argument(ev, wanted);
}

IrValue *walk_part(Evaluator *ev, WalkPart part, const Column *column) {
  Argument argument = {FROM_WALK, atlas_of(ev)->walk_read, column ? column->number : 0, .op = (int)part};
  bool is_offset = part == PART_CELLS || part == PART_SPANS || part == PART_CELL_COUNT;
  argument.type = part <= PART_LEDGER || part == PART_WINDOW ? IR_MEMORY : IR_INT;
  argument.dtype = part == PART_BYTES || part == PART_STRING_BYTES ? DTYPE_U8
                   : part == PART_WINDOW                           ? column->window.dtype
                   : part == PART_CLAIMS                           ? DTYPE_U32
                                                                   : DTYPE_I64;
  argument.range = is_offset ? (Range){0, MAX_OFFSET} : part == PART_WINDOW_FITS ? (Range){0, 1} : FULL_RANGE;
  argument.is_written = part == PART_LEDGER || part == PART_CLAIMS;
  if (part == PART_FIRST_CELL) {
    argument.range.low = 0;
  }
  return argument_once(ev, argument);
}

const Strings *walk_strings(Evaluator *ev) {
  CapturedLessons *lessons = ev->lessons.captured;
  if (!lessons->strings) {
    lessons->strings = JOB_NEW(ev->job, Strings, 1);
    lessons->strings->bytes = walk_part(ev, PART_STRING_BYTES, NULL);
    lessons->strings->starts = walk_part(ev, PART_STRING_STARTS, NULL);
    lessons->strings->count = walk_part(ev, PART_STRING_COUNT, NULL);
  }
  return lessons->strings;
}

Capture *listed_strings(Evaluator *ev, const Value *string) {
  CapturedLessons *lessons = ev->lessons.captured;
  if (string->kind != VALUE_STORED_STRING || string->identity != lessons->strings) {
    return NULL;
  }
  lessons->has_listed_strings = true;
  return capture_step(ev, ev->captures.items[lessons->atlas.walk_read],
                      (Read){STEP_STRINGS, .index = lessons->root_count}, NULL);
}

static Value *row_value(Evaluator *ev, const RowClass *class, IrValue *number) {
  return value_new(ev,
                   (Value){class->kind == CLASS_FUNCTION ? VALUE_ROW_FUNCTION : VALUE_ROW, .identity = class,
                           .parts = {class->is_sole ? ir_integer(&ev->ir, 0) : number}});
}

Value *root_row(Evaluator *ev, Capture *table) {
  Key key = {KEY_ROOT, table->number};
  Column *column = find_column(atlas_of(ev), NULL, &key);
  if (!column) {
    column = new_column(ev, NULL, key, table->read.seen.object);
    ev->lessons.captured->root_count++;
    ev->must_restart |= ev->lessons.captured->has_listed_strings;
    column->label = table->name ? table->name : "";
    capture_step(ev, table, (Read){STEP_ENROL, .index = column->number}, NULL);
    walk_on(ev, column);
  }
  return row_value(ev, atlas_of(ev)->classes.items[column->forms.items[0].index],
                   walk_part(ev, PART_FIRST_CELL, column));
}

IrValue *row_number(Evaluator *ev, const Value *row) {
  return ((const RowClass *)row->identity)->is_sole ? ir_integer(&ev->ir, 0) : row->parts[0];
}

Capture *form_capture(Evaluator *ev, const Column *column, int form) {
  return capture_step(ev, ev->captures.items[atlas_of(ev)->walk_read],
                      (Read){STEP_FORM, .index = column->number * MAX_FORMS + form}, column->label);
}

Value *value_of_bits(Evaluator *ev, FormKind kind, IrValue *bits) {
  IrBuilder *ir = &ev->ir;
  switch (kind) {
  case FORM_BOOLEAN:
    return boolean_value(ev, ir_binary(ir, IR_EQ, bits, ir_integer(ir, 1)));
  case FORM_INTEGER:
    return integer_value(ev, bits);
  case FORM_FLOAT:
    return plain_float(ev, ir_unary(ir, ev->request->single_precision ? IR_BITS_F32 : IR_BITS_F64, bits));
  default:
    return nil_value(ev);
  }
}

IrValue *bits_of_number(Evaluator *ev, const Value *number) {
  return number->kind == VALUE_INTEGER
             ? number->parts[0]
             : ir_unary(&ev->ir, IR_FLOAT_BITS, float_part(ev, number, plain_precision(ev)));
}

static IrValue *load_word(Evaluator *ev, IrValue *offset) {
  return ir_load(&ev->ir, walk_part(ev, PART_WORDS, NULL), offset, NULL);
}

// A root's span is in arguments, so that its range checks can leave a loop.
Slot cell_slot(Evaluator *ev, Spot at) {
  IrBuilder *ir = &ev->ir;
  IrValue *base = walk_part(ev, PART_CELLS, at.column), *first, *count;
  if (!at.key) {
    return (Slot){ir_binary(ir, IR_ADD, base, row_number(ev, at.row)), ir_boolean(ir, true), nil_value(ev)};
  }
  if (((const RowClass *)at.row->identity)->is_sole) {
    first = walk_part(ev, PART_FIRST_KEY, at.column);
    count = walk_part(ev, PART_CELL_COUNT, at.column);
  } else {
    IrValue *start =
        ir_binary(ir, IR_MUL, at.row->parts[0], ir_integer(ir, sizeof(CellSpan) / sizeof(int64_t)));
    start = ir_binary(ir, IR_ADD, walk_part(ev, PART_SPANS, at.column), start);
    base = load_word(ev, start);
    first = load_word(ev, ir_offset(ir, start, 1));
    count = load_word(ev, ir_offset(ir, start, 2));
  }
  Slot slot = find_slot(ev, at.key, first, count);
  slot.offset = ir_binary(ir, IR_ADD, base, slot.offset);
  return slot;
}

IrValue *cell_bits(Evaluator *ev, Slot slot) {
  return ir_load(&ev->ir, walk_part(ev, PART_WORDS, NULL), slot.offset, slot.is_inside);
}

IrValue *cell_tag(Evaluator *ev, const Column *column, Slot slot) {
  IrValue *offset = ir_binary(&ev->ir, IR_ADD, slot.offset, walk_part(ev, PART_TAG_SHIFT, column));
  return ir_load(&ev->ir, walk_part(ev, PART_BYTES, NULL), offset, slot.is_inside);
}

Value *form_value(Evaluator *ev, const Column *column, int tag, IrValue *bits) {
  const Form *form = &column->forms.items[tag];
  switch (form->kind) {
  case FORM_STRING:
    return string_value(ev, form->text, form->length);
  case FORM_STORED_STRING:
    return stored_string(ev, walk_strings(ev), bits);
  case FORM_ROW:
    return row_value(ev, atlas_of(ev)->classes.items[form->index], bits);
  case FORM_FUNCTION:
  case FORM_OBJECT:
    return capture_value(ev, form_capture(ev, column, tag));
  default:
    return value_of_bits(ev, form->kind, bits);
  }
}

Value *column_value(Evaluator *ev, const Column *column, Slot slot) {
  IrBuilder *ir = &ev->ir;
  int count = column_use(ev, column)->forms_used = column->forms.count;
  IrValue *bits = cell_bits(ev, slot);
  if (count <= 1) {
    return count == 0 ? slot.missing
                      : either(ev, slot.is_inside, form_value(ev, column, 0, bits), slot.missing);
  }
  Value cell = {VALUE_UNION, .alternatives = JOB_NEW(ev->job, Alternative, count + 1)};
  for (; cell.count < count; cell.count++) {
    cell.alternatives[cell.count] = (Alternative){cell.count, form_value(ev, column, cell.count, bits)};
  }
  cell.parts[0] =
      ir_ternary(ir, IR_SELECT, slot.is_inside, cell_tag(ev, column, slot), ir_integer(ir, count));
  if (!ir_is_constant(slot.is_inside, true)) {
    cell.alternatives[cell.count++] = (Alternative){count, slot.missing};
  }
  return value_new(ev, cell);
}

IrValue *address_of(Evaluator *ev, const Value *object) {
  if (object->kind == VALUE_CAPTURED) {
    int read = ((const Capture *)object->identity)->number;
    return argument_once(ev, (Argument){FROM_ADDRESS, read, .type = IR_INT, .range = FULL_RANGE});
  }
  // Unions are compared without a branch, so the row may be anything.
  Column *column = column_to_read(ev, object, (Key){KEY_ADDRESS});
  Slot slot = cell_slot(ev, (Spot){object, column});
  slot.is_inside =
      ir_binary(&ev->ir, IR_BELOW, row_number(ev, object), walk_part(ev, PART_CELL_COUNT, column));
  return cell_bits(ev, slot);
}
