// Captured tables that are indexed at run time. The host packs them as rows, cells and tags.
#include "compiler/front/captured_table.h"

enum { ROW_BASE, ROW_FIRST, ROW_COUNT, ROW_LENGTH, ROW_FIELDS };

struct Sequence {
  Capture *survey;
  int depth;
  unsigned kinds; // of the cells that it has, or may be given
  IrValue *root[ROW_FIELDS], *rows, *cells, *tags;
};

static WrittenTable *find_written(const Evaluator *ev, const Capture *table) {
  for (int i = 0; i < ev->lessons.captured->written_tables.count; i++) {
    if (ev->lessons.captured->written_tables.items[i].table == table->read.seen.object) {
      return &ev->lessons.captured->written_tables.items[i];
    }
  }
  return NULL;
}

bool is_written_table(const Evaluator *ev, const Capture *table) {
  return find_written(ev, table) != NULL;
}

const char *sequence_problem(Evaluator *ev, Capture *table) {
  const Seen *seen = &capture_step(ev, table, (Read){STEP_SEQUENCE}, NULL)->read.seen;
  return seen->kind == SEEN_PROBLEM ? seen->text : NULL;
}

static Sequence *sequence_of(Evaluator *ev, const Value *object) {
  Capture *table = (Capture *)object->identity;
  if (table->sequence) {
    return table->sequence;
  }
  Capture *survey = capture_step(ev, table, (Read){STEP_SEQUENCE}, NULL);
  const Seen *seen = &survey->read.seen;
  if (seen->kind == SEEN_PROBLEM) {
    refuse(ev, job_format(ev->job, "a run-time index into %s, a table that %s",
                          capture_text(ev, table, "this"), seen->text));
  }
  const WrittenTable *written = find_written(ev, table);
  Sequence *sequence = table->sequence = JOB_NEW(ev->job, Sequence, 1);
  *sequence = (Sequence){survey, seen->layout.depth, seen->layout.kinds | (written ? written->kinds : 0)};
  survey->read.is_written = written != NULL;
  for (int field = 0; field < ROW_FIELDS; field++) {
    Range range = {field == ROW_FIRST ? INT64_MIN : 0, field == ROW_BASE ? 0 : INT64_MAX};
    sequence->root[field] =
        add_argument(ev, (Argument){FROM_ROOT_ROW, survey->number, field, IR_INT, .range = range});
  }
  Argument memory = {FROM_ROWS, survey->number, .type = IR_MEMORY, .dtype = DTYPE_I64};
  sequence->rows = add_argument(ev, memory);
  memory.source = FROM_CELLS;
  memory.is_written = written != NULL;
  sequence->cells = add_argument(ev, memory);
  memory.source = FROM_TAGS;
  memory.dtype = DTYPE_U8;
  sequence->tags = add_argument(ev, memory);
  return sequence;
}

static IrValue *row_field(Evaluator *ev, const Value *object, int field) {
  IrBuilder *ir = &ev->ir;
  const Sequence *sequence = sequence_of(ev, object);
  if (object->kind != VALUE_ROW) {
    return sequence->root[field];
  }
  IrValue *start = ir_binary(ir, IR_MUL, object->parts[0], ir_integer(ir, ROW_FIELDS));
  return ir_load(ir, sequence->rows, ir_offset(ir, start, field), NULL);
}

static Slot row_slot(Evaluator *ev, const Value *object, IrValue *key) {
  IrValue *first = row_field(ev, object, ROW_FIRST);
  Slot slot = find_slot(ev, key, first, row_field(ev, object, ROW_COUNT));
  slot.offset = ir_binary(&ev->ir, IR_ADD, row_field(ev, object, ROW_BASE), slot.offset);
  return slot;
}

Value *sequence_length(Evaluator *ev, const Value *object) {
  return integer_value(ev, row_field(ev, object, ROW_LENGTH));
}

static Value *cell_value(Evaluator *ev, CellKind kind, IrValue *bits) {
  IrBuilder *ir = &ev->ir;
  switch (kind) {
  case CELL_BOOLEAN:
    return boolean_value(ev, ir_binary(ir, IR_EQ, bits, ir_integer(ir, 1)));
  case CELL_INTEGER:
    return integer_value(ev, bits);
  case CELL_FLOAT:
    return plain_float(ev, ir_unary(ir, ev->request->single_precision ? IR_BITS_F32 : IR_BITS_F64, bits));
  default:
    return nil_value(ev);
  }
}

Value *sequence_read(Evaluator *ev, const Value *object, IrValue *key) {
  IrBuilder *ir = &ev->ir;
  const Sequence *sequence = sequence_of(ev, object);
  Slot slot = row_slot(ev, object, key);
  if (object->level + 1 < sequence->depth) {
    Value row = {VALUE_ROW, .identity = object->identity, .level = object->level + 1, .parts = {slot.offset}};
    return either(ev, slot.is_inside, value_new(ev, row), slot.missing);
  }
  IrValue *bits = ir_load(ir, sequence->cells, slot.offset, slot.is_inside);
  Value cell = {VALUE_UNION, .alternatives = JOB_NEW(ev->job, Alternative, CELL_KINDS + 1)};
  for (CellKind kind = 0; kind < CELL_KINDS; kind++) {
    if (sequence->kinds >> kind & 1) {
      cell.alternatives[cell.count++] = (Alternative){(int)kind, cell_value(ev, kind, bits)};
    }
  }
  if (cell.count <= 1) {
    return cell.count == 0 ? slot.missing
                           : either(ev, slot.is_inside, cell.alternatives[0].value, slot.missing);
  }
  IrValue *tag = ir_load(ir, sequence->tags, slot.offset, slot.is_inside);
  cell.parts[0] = ir_ternary(ir, IR_SELECT, slot.is_inside, tag, ir_integer(ir, CELL_KINDS));
  cell.alternatives[cell.count++] = (Alternative){CELL_KINDS, slot.missing};
  return value_new(ev, cell);
}

// Reads made before this write assumed that the table never holds such a cell.
static void note_write(Evaluator *ev, const Capture *table, CellKind kind) {
  if (!find_written(ev, table)) {
    LIST_APPEND(ev->job, ev->lessons.captured->written_tables, (WrittenTable){table->read.seen.object});
  }
  WrittenTable *written = find_written(ev, table);
  ev->must_restart |= !(written->kinds >> kind & 1);
  written->kinds |= 1U << kind;
}

typedef struct {
  const Capture *table;
  IrValue *offset;
} Cell;

static Values write_cell(Evaluator *ev, Values operands, const void *data) {
  IrBuilder *ir = &ev->ir;
  const Cell *cell = data;
  const Value *value = operands.items[0];
  IrValue *bits = value->parts[0];
  CellKind kind = CELL_INTEGER;
  if (value->kind == VALUE_FLOAT) {
    kind = CELL_FLOAT;
    bits = ir_unary(ir, IR_FLOAT_BITS, float_part(ev, value, plain_precision(ev)));
  } else if (value->kind == VALUE_BOOLEAN) {
    kind = CELL_BOOLEAN;
    bits = ir_ternary(ir, IR_SELECT, bits, ir_integer(ir, 1), ir_integer(ir, 0));
  } else if (value->kind != VALUE_INTEGER) {
    fault_about(ev, value,
                job_format(ev->job, "attempt to store a %s value in a captured table", type_name(value)));
    return (Values){0};
  }
  note_write(ev, cell->table, kind);
  ir_store(ir, cell->table->sequence->cells, cell->offset, bits);
  ir_store(ir, cell->table->sequence->tags, cell->offset, ir_integer(ir, kind));
  return (Values){0};
}

void sequence_write(Evaluator *ev, const Value *object, IrValue *key, Value *value) {
  const Sequence *sequence = sequence_of(ev, object);
  const char *name = capture_text(ev, object->identity, "a captured table");
  if (sequence->survey->read.seen.layout.kinds == 0) {
    refuse(ev,
           job_format(ev->job, "a write to %s, which is empty: fill it first, or use gpu.generate", name));
  }
  if (object->level + 1 < sequence->depth) {
    refuse(ev, job_format(ev->job, "an assignment to a whole row of %s: assign each element", name));
  }
  Slot slot = row_slot(ev, object, key);
  require_slot(ev, slot);
  dispatch(ev, (Values){&value, 1}, write_cell, &(Cell){object->identity, slot.offset});
}
