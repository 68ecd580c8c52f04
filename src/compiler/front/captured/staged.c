// A thread's writes to a captured table go to the ledger, where no other thread sees them. That will not do
// for atomics, or across a barrier, so there the host copies the table to an array and back.
#include "compiler/front/captured/staged.h"

#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"

static uint64_t address_of_table(const Capture *table) {
  return (uintptr_t)table->read.seen.object;
}

Value *staged_table(Evaluator *ev, Capture *table) {
  const Advice *advice = ev->host->advice;
  if (table->read.seen.kind != SEEN_TABLE || !advised(advice, ADVICE_STAGED, address_of_table(table))) {
    return NULL;
  }
  Dtype dtype = advised(advice, ADVICE_FLOATS, address_of_table(table)) ? DTYPE_F64 : DTYPE_NONE;
  Capture *array = capture_step(ev, table, (Read){STEP_STAGE, .index = dtype}, table->name);
  return array->read.seen.kind == SEEN_ARRAY ? capture_value(ev, array) : NULL;
}

bool is_staged(const Value *value) {
  const Capture *capture = value->kind == VALUE_ARRAY ? ((const ArrayInfo *)value->identity)->capture : NULL;
  return capture && capture->read.step == STEP_STAGE;
}

// The host stages no table whose rows have fields.
Value *staged_field(Evaluator *ev, const Value *row, const Constant *name) {
  Capture *table = ev->captures.items[((const ArrayInfo *)row->identity)->capture->read.parent];
  Read field = {STEP_FIELD, .name = name->text, .name_length = name->length};
  if (row->level == 0 && capture_step(ev, table, field, NULL)->read.seen.kind != SEEN_NIL) {
    refuse(ev, job_format(ev->job,
                          "the field '%s' of a table that threads share, by atomics or across a barrier: "
                          "keep it in another table",
                          name->text));
  }
  return nil_value(ev);
}

static void stage(Evaluator *ev, const Capture *table) {
  if (table && !advised(ev->host->advice, ADVICE_STAGED, address_of_table(table))) {
    retry_with(ev, ADVICE_STAGED, address_of_table(table));
  }
}

// The captured table that leads to the class's rows by integer keys alone; or NULL.
static const Capture *root_of(Evaluator *ev, int class) {
  const Atlas *atlas = atlas_of(ev);
  const Column *column = atlas->columns.items[atlas->classes.items[class]->column];
  for (int depth = 0; depth < MAX_RANK && key_is_numeric(&column->key); depth++) {
    column = atlas->columns.items[atlas->classes.items[column->owner]->column];
  }
  return column->key.kind == KEY_ROOT ? ev->captures.items[column->key.index] : NULL;
}

void stage_table(Evaluator *ev, const Value *table) {
  stage(ev, table->kind == VALUE_ROW         ? root_of(ev, ((const RowClass *)table->identity)->number)
            : is_captured(table, SEEN_TABLE) ? table->identity
                                             : NULL);
}

void widen_staged(Evaluator *ev, const ArrayInfo *array, const Value *value) {
  if (array->capture && array->capture->read.step == STEP_STAGE && dtype_is_integer(array->dtype) &&
      has_class(value, &(Value){VALUE_FLOAT})) {
    retry_with(ev, ADVICE_FLOATS, address_of_table(ev->captures.items[array->capture->read.parent]));
  }
}

static bool is_walked(const Capture *table) {
  const Capture *child = table->first_child;
  while (child && child->read.step != STEP_ENROL) {
    child = child->sibling;
  }
  return child != NULL;
}

// No other way to the table may miss what is written to its array.
static void check_staged(Evaluator *ev, Capture *table) {
  for (const Capture *row = table; row->read.step == STEP_ELEMENT;) {
    row = ev->captures.items[row->read.parent];
    if (is_walked(row)) {
      stage(ev, row);
      refuse(ev, job_format(ev->job,
                            "a function whose threads share one row of %s and index its others: use "
                            "an array",
                            capture_text(ev, row, "a table")));
    }
  }
  for (int i = 0, count = ev->captures.count; i < count; i++) {
    Capture *other = ev->captures.items[i];
    if (other->read.seen.kind == SEEN_TABLE && other->read.seen.object != table->read.seen.object) {
      same_captured(ev, table, other);
    }
  }
}

void check_staging(Evaluator *ev) {
  Atlas *atlas = &ev->lessons.captured->atlas;
  bool writes = ev->scratch != NULL;
  for (int c = 0; ev->has_barriers && c < atlas->columns.count; c++) {
    const Column *column = atlas->columns.items[c];
    if (column->is_written && column->is_read && key_is_numeric(&column->key)) {
      stage(ev, root_of(ev, column->owner));
    }
    writes |= column->is_written;
  }
  // The marks that reads have left so far do not tell one reader from many.
  if (writes && ev->has_barriers && !atlas->has_barriers) {
    atlas->has_barriers = ev->must_restart = true;
  }
  for (int i = 0; i < ev->captures.count; i++) {
    const Read *read = &ev->captures.items[i]->read;
    if (read->step == STEP_STAGE && read->is_written) {
      check_staged(ev, ev->captures.items[read->parent]);
    }
  }
}
