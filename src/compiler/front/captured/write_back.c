// The end of an element of gpu.each: the variables that it assigned, and the tables that it made and stored,
// go in the ledger as they are now.
#include "compiler/front/arrays/array.h"
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/stored/stored.h"

// Tables that need no memory are numbered as they are met, and the others after these. Last come the copies
// of the arrays' records that those others hold. Table 0 gathers the stashes.
enum { MAX_NUMBERED = 1 << 16, MAX_ENLISTED = 1 << 30 };
static const uint64_t NUMBERS_MAKER = 0x6e756d62657273, QUEUE_MAKER = 0x7175657565;

typedef struct {
  const void *identity;
  Coded coded;
} OpenTable;

typedef struct {
  Builtin record; // first, so that the handler's data leads here
  LIST(const void *) numbered;
  LIST(OpenTable) open;
  Value *numbers, *queue; // own tables, for those in memory
  const char *where;
  bool has_queue;
  bool is_in_queue; // whose loop runs the same code for many tables
  bool may_skip;    // what cannot be copied back
} Copier;

typedef struct {
  Copier *copier;
  Coded table, key;
} Destination;

static Coded fresh_table(Evaluator *ev, IrValue *number) {
  return (Coded){code_of(ev, (Form){FORM_FRESH}), number};
}

static Values copy_value(Evaluator *ev, Values operands, const void *data);

static void copy_to(Evaluator *ev, Destination destination, Value *value) {
  dispatch(ev, (Values){&value, 1}, copy_value, &destination);
}

static void copy_metatable(Evaluator *ev, Copier *copier, Coded table, Value *metatable) {
  Coded key = {code_of(ev, (Form){FORM_METATABLE}), ir_integer(&ev->ir, 0)};
  if (!is_nil(metatable)) {
    copy_to(ev, (Destination){copier, table, key}, metatable);
  }
}

static Coded copy_table(Evaluator *ev, Copier *copier, Value *table, int number);

static Coded coded_value(Evaluator *ev, Copier *copier, Value *value) {
  value = without_references(ev, value);
  Coded coded = is_own_table(value) ? copy_table(ev, copier, value, -1) : coded_of(ev, value);
  if (coded.code < 0 && !copier->may_skip) {
    refuse_to_write_back(ev, value, copier->where);
  }
  return coded;
}

static Values copy_field(Evaluator *ev, Values operands, const void *data) {
  Destination destination = *(const Destination *)data;
  // A nil key ends a traversal, and is never here.
  if (!is_nil(operands.items[0]) && !is_nil(operands.items[1])) {
    destination.key = coded_value(ev, destination.copier, operands.items[0]);
    if (destination.key.code >= 0) {
      copy_value(ev, (Values){operands.items + 1, 1}, &destination);
    }
  }
  return (Values){0};
}

// (number, table) or (number, key, value), of a table in memory.
static Values record(Evaluator *ev, Values arguments, const void *builtin) {
  Copier *copier = (Copier *)builtin;
  if (arguments.items[0]->kind == VALUE_INTEGER) {
    Coded table = fresh_table(ev, arguments.items[0]->parts[0]);
    if (arguments.count == 2) {
      copy_metatable(ev, copier, table, metatable_of(ev, arguments.items[1]));
    } else {
      copy_field(ev, (Values){arguments.items + 1, 2}, &(Destination){copier, table});
    }
  }
  return (Values){0};
}

// Of a table that needs no memory.
static IrValue *number_of(Evaluator *ev, Copier *copier, const Value *table) {
  if (copier->is_in_queue) {
    Value *arguments[] = {copier->numbers, integer_constant(ev, MAX_ENLISTED)};
    return to_element(ev, value_at(ev, call_standard(ev, "next_number", (Values){arguments, 2}), 0),
                      DTYPE_I64);
  }
  int index = 0;
  while (index < copier->numbered.count && copier->numbered.items[index] != table->identity) {
    index++;
  }
  if (index == copier->numbered.count) {
    LIST_APPEND(ev->job, copier->numbered, table->identity);
  }
  return ir_integer(&ev->ir, index + 1);
}

// `number` is -1 unless it is given one.
static Coded copy_table(Evaluator *ev, Copier *copier, Value *table, int number) {
  table = settled(current_heap(ev), table);
  if (is_stored(table)) {
    Value *arguments[] = {copier->numbers, copier->queue, table,
                          number < 0 ? nil_value(ev) : integer_constant(ev, number),
                          integer_constant(ev, MAX_NUMBERED)};
    Value *given = value_at(ev, call_standard(ev, "enlist", (Values){arguments, 5}), 0);
    copier->has_queue = true;
    return fresh_table(ev, to_element(ev, given, DTYPE_I64));
  }
  // Another path may have copied it, but only an open one is sure to have.
  for (int i = 0; i < copier->open.count; i++) {
    if (copier->open.items[i].identity == table->identity) {
      return copier->open.items[i].coded;
    }
  }
  Coded coded = fresh_table(ev, number < 0 ? number_of(ev, copier, table) : ir_integer(&ev->ir, number));
  descend_into_table(ev);
  Values keys = table_keys(ev, table);
  LIST_APPEND(ev->job, copier->open, ((OpenTable){table->identity, coded}));
  for (int k = 0; k < keys.count && ev->ir.block; k++) {
    Value *pair[] = {keys.items[k], table_get(ev, table, keys.items[k])};
    dispatch(ev, (Values){pair, 2}, copy_field, &(Destination){copier, coded});
  }
  copy_metatable(ev, copier, coded, metatable_of(ev, table));
  copier->open.count--;
  ev->depth--;
  return coded;
}

static Values copy_value(Evaluator *ev, Values operands, const void *data) {
  const Destination *destination = data;
  // This is a variable that was not assigned, or a metatable that was not set.
  if (operands.items[0]->kind != VALUE_NIL) {
    Coded value = coded_value(ev, destination->copier, operands.items[0]);
    if (value.code >= 0) {
      ledger_append(ev, destination->table, destination->key, value);
    }
  }
  return (Values){0};
}

static Coded place_key(Evaluator *ev, const Read *read) {
  if (read->step == STEP_UPVALUE) {
    return (Coded){code_of(ev, (Form){FORM_UPVALUE, (int)read->index}), ir_integer(&ev->ir, 0)};
  }
  if (read->asks_metamethod) {
    return (Coded){code_of(ev, (Form){FORM_GLOBAL, .text = read->name, .length = read->name_length}),
                   ir_integer(&ev->ir, 0)};
  }
  return coded_of(ev, read->step == STEP_FIELD ? string_value(ev, read->name, read->name_length)
                                               : boolean_value(ev, ir_boolean(&ev->ir, read->index)));
}

// A loop would leave the last element's value, so if each assigns the place only that one is recorded.
static void copy_place(Evaluator *ev, Copier *copier, Capture *place) {
  IrBuilder *ir = &ev->ir;
  Value *value = place_written(ev, place);
  bool is_always_assigned = !has_class(value, &(Value){VALUE_NIL}) && !ev->has_barriers;
  IrValue *is_last = ir_binary(ir, IR_EQ, ev->element, walk_part(ev, PART_LAST_ELEMENT, NULL));
  IrBlock *others = is_always_assigned ? ir_branch(ir, is_last) : NULL;
  copier->where = capture_text(ev, place, "a captured variable");
  copier->may_skip = place->is_read_back;
  Coded holder = {code_of(ev, (Form){FORM_READ, place->read.parent}), ir_integer(ir, 0)};
  Atlas *atlas = atlas_of(ev);
  int writes_before = atlas->writes_per_element;
  copy_to(ev, (Destination){copier, holder, place_key(ev, &place->read)}, value);
  if (is_always_assigned) {
    atlas->writes_of_the_last += atlas->writes_per_element - writes_before;
    atlas->writes_per_element = writes_before;
  }
  Edge *outcomes = NULL;
  leave_to(ev, &outcomes, (Values){0});
  ir->block = others;
  leave_to(ev, &outcomes, (Values){0});
  merge(ev, outcomes, NULL);
}

static Values copy_stash(Evaluator *ev, Values operands, const void *copier) {
  if (is_own_table(operands.items[0])) {
    copy_table(ev, (Copier *)copier, operands.items[0], 0);
  }
  return (Values){0};
}

void write_back(Evaluator *ev) {
  CapturedLessons *lessons = ev->lessons.captured;
  Copier *copier = JOB_NEW(ev->job, Copier, 1);
  copier->record = (Builtin){"record", record};
  copier->numbers = table_new_for(ev, NUMBERS_MAKER);
  copier->queue = table_new_for(ev, QUEUE_MAKER);
  for (int i = 0, count = ev->captures.count; i < count && ev->ir.block; i++) {
    if (ev->captures.items[i]->is_scratch) {
      copy_place(ev, copier, ev->captures.items[i]);
    }
  }
  copier->may_skip = false;
  for (int c = 0; c < lessons->uses.count && ev->ir.block; c++) {
    if (lessons->uses.items[c]->has_overlay) {
      copier->where = job_format(ev->job, "'%s'", lessons->atlas.columns.items[c]->label);
      Value *stash = overlay_of(ev, lessons->atlas.columns.items[c]);
      dispatch(ev, (Values){&stash, 1}, copy_stash, copier);
    }
  }
  if (copier->has_queue && ev->ir.block) {
    Value *arguments[] = {copier->numbers, copier->queue,
                          value_new(ev, (Value){VALUE_BUILTIN, .identity = copier})};
    copier->is_in_queue = true;
    call_standard(ev, "record_all", (Values){arguments, 3});
  }
}
