// From an element's columns to the Lua value that they hold.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"

typedef struct {
  Evaluator *ev;
  IrValue *const *columns; // or NULL, and they are loaded from
  IrValue *index;
  ElementAccess access;
} Assembler;

static IrValue *column(const Assembler *from, const Schema *schema, int number) {
  if (from->columns) {
    return from->columns[schema->first_column + number];
  }
  return ir_load(&from->ev->ir, array_memory(from->ev, column_array(from->ev, schema, number)), from->index,
                 NULL);
}

static Value *union_of(Evaluator *ev, IrValue *tag, Alternative *alternatives, int count) {
  return count == 1 ? alternatives[0].value
                    : value_new(ev, (Value){VALUE_UNION, .parts = {tag}, .count = count,
                                            .alternatives = alternatives});
}

static Value *assemble_any(const Assembler *from, const Schema *schema) {
  Evaluator *ev = from->ev;
  IrBuilder *ir = &ev->ir;
  IrValue *tag = column(from, schema, 0), *bits = column(from, schema, 1);
  IrValue *real = ir_unary(ir, schema->dtype == DTYPE_F32 ? IR_BITS_F32 : IR_BITS_F64, bits);
  Value *cells[CELL_KINDS] = {
      [CELL_NIL] = nil_value(ev),
      [CELL_BOOLEAN] = boolean_value(ev, ir_binary(ir, IR_EQ, bits, ir_integer(ir, 1))),
      [CELL_INTEGER] = integer_value(ev, bits),
      [CELL_FLOAT] = element_value(ev, real),
  };
  Alternative *alternatives = JOB_NEW(ev->job, Alternative, CELL_KINDS);
  int count = 0;
  for (int kind = 0; kind < CELL_KINDS; kind++) {
    // An empty array has no kinds, and passes for one of floats.
    if (schema->kinds ? schema->kinds >> kind & 1 : kind == CELL_FLOAT) {
      alternatives[count++] = (Alternative){kind, cells[kind]};
    }
  }
  LIST_APPEND(ev->job, ev->any_tags, tag);
  return union_of(ev, tag, alternatives, count);
}

bool is_from_any(const Evaluator *ev, const Value *value) {
  for (int i = 0; value->kind == VALUE_UNION && i < ev->any_tags.count; i++) {
    if (ev->any_tags.items[i] == value->parts[0]) {
      return true;
    }
  }
  return false;
}

static Value *assemble_value(const Assembler *from, Schema *schema, const Ancestry *ancestry);

// The tags of a member that is any stay as they are, and the other members' come after them.
static Value *assemble_union(const Assembler *from, const Schema *schema, const Ancestry *ancestry) {
  Evaluator *ev = from->ev;
  IrValue *which = column(from, schema, 0), *tag = ir_offset(&ev->ir, which, CELL_KINDS);
  Alternative *alternatives = JOB_NEW(ev->job, Alternative, schema->members.count + CELL_KINDS);
  int count = 0;
  for (int i = 0; i < schema->members.count; i++) {
    Value *member = assemble_value(from, schema->members.items[i].schema, ancestry);
    if (member->kind != VALUE_UNION) {
      alternatives[count++] = (Alternative){CELL_KINDS + i, member};
      continue;
    }
    tag = ir_ternary(&ev->ir, IR_SELECT, tag_is(ev, which, i), member->parts[0], tag);
    for (int k = 0; k < member->count; k++) {
      alternatives[count++] = member->alternatives[k];
    }
    LIST_APPEND(ev->job, ev->any_tags, tag);
  }
  return union_of(ev, tag, alternatives, count);
}

// The same in each pass.
static Value *new_table(Evaluator *ev, const Schema *schema) {
  return table_new_for(ev, (uint64_t)(uintptr_t)schema);
}

// A faulted kernel leaves garbage, which must not lead a later one out of the items.
static Value *list_in_columns(const Assembler *from, const Schema *schema, ElementAccess access) {
  IrBuilder *ir = &from->ev->ir;
  IrValue *count = list_items(from->ev, schema)->extents[0], *zero = ir_integer(ir, 0);
  bool is_fixed = schema->size != VARIABLE_LENGTH;
  IrValue *start = column(from, schema, 0);
  IrValue *length = is_fixed ? ir_integer(ir, schema->size) : column(from, schema, 1);
  IrValue *limit = ir_offset(ir, count, 1);
  IrValue *fits = ir_binary(ir, IR_AND, ir_binary(ir, IR_BELOW, start, limit),
                            ir_binary(ir, IR_BELOW, length, ir_binary(ir, IR_SUB, limit, start)));
  start = ir_ternary(ir, IR_SELECT, fits, start, zero);
  length = is_fixed ? length : ir_ternary(ir, IR_SELECT, fits, length, zero);
  return list_reference(from->ev, schema, start, length, access);
}

static Value *assemble_record(const Assembler *from, Schema *schema, const Ancestry *outer) {
  Evaluator *ev = from->ev;
  bool is_copy = from->access == ACCESS_COPIED || (schema->is_replaced && !schema->is_changed);
  if (!is_copy) {
    return record_reference(ev, schema, from->index, from->access);
  }
  if (has_sequence(schema) && !schema->array->is_copied) {
    return record_reference(ev, schema, from->index, ACCESS_BORROWED);
  }
  Value *table = new_table(ev, schema);
  Ancestry ancestry = {outer, {&table, 1}};
  for (int i = 1; i < schema->members.count; i++) {
    const SchemaMember *member = &schema->members.items[i];
    if (member->key == &SEQUENCE_KEY) {
      Value *list = list_in_columns(from, member->schema, ACCESS_COPIED);
      call_standard(ev, "copy_list", (Values){(Value *[]){list, table}, 2});
      continue;
    }
    Value *value = assemble_value(from, member->schema, &ancestry);
    raw_set(ev, table, member->key, value);
  }
  Value *metatable = assemble_value(from, schema->members.items[0].schema, &ancestry);
  if (!is_nil(metatable)) {
    field_set(ev, table, &METATABLE_KEY, metatable);
  }
  note_origin(ev, table, schema, from->index);
  if (from->access != ACCESS_COPIED) {
    watch_copy(ev, schema, table);
  }
  return table;
}

// A copy of a long list takes memory, so it is made only for a function that turns out to write to it.
static Value *assemble_list(const Assembler *from, const Schema *schema) {
  Evaluator *ev = from->ev;
  if (from->access != ACCESS_COPIED) {
    return list_in_columns(from, schema, from->access);
  }
  if (schema->size == VARIABLE_LENGTH && !list_items(ev, schema)->is_copied) {
    return list_in_columns(from, schema, ACCESS_BORROWED);
  }
  Value *list = list_in_columns(from, schema, ACCESS_COPIED), *copy = new_table(ev, schema);
  for (int64_t key = 1; key <= schema->size; key++) {
    Value *item = raw_get(ev, list, integer_constant(ev, key));
    raw_set(ev, copy, integer_constant(ev, key), item);
  }
  if (schema->size == VARIABLE_LENGTH) {
    call_standard(ev, "copy_list", (Values){(Value *[]){list, copy}, 2});
  }
  return copy;
}

static Value *assemble_ancestor(const Assembler *from, Schema *schema, const Ancestry *ancestry) {
  for (int64_t up = schema->size; up > 0; up--) {
    do {
      schema = schema->parent;
    } while (schema->kind != SCHEMA_RECORD);
    ancestry = ancestry && up > 1 ? ancestry->outer : ancestry;
  }
  return ancestry ? ancestry->tables.items[0] : assemble_record(from, schema, NULL);
}

static Value *assemble_value(const Assembler *from, Schema *schema, const Ancestry *ancestry) {
  Evaluator *ev = from->ev;
  spend_effort(ev, 1);
  switch (schema->kind) {
  case SCHEMA_CONSTANT:
    return capture_value(ev, schema->part);
  case SCHEMA_ANCESTOR:
    return assemble_ancestor(from, schema, ancestry);
  case SCHEMA_PLAIN:
    return element_value(ev, column(from, schema, 0));
  case SCHEMA_ANY:
    return assemble_any(from, schema);
  case SCHEMA_STRING:
    return dictionary_string(ev, schema->part, column(from, schema, 0));
  case SCHEMA_RECORD:
    return assemble_record(from, schema, ancestry);
  case SCHEMA_UNION:
    return assemble_union(from, schema, ancestry);
  case SCHEMA_LIST:
    return assemble_list(from, schema);
  default:
    return nil_value(ev);
  }
}

Value *assemble(Evaluator *ev, Schema *schema, IrValue *index, IrValue *const *columns) {
  return assemble_value(&(Assembler){ev, columns, index, ACCESS_COPIED}, schema, NULL);
}

Value *read_element(Evaluator *ev, Schema *schema, IrValue *index, ElementAccess access) {
  return assemble_value(&(Assembler){ev, NULL, index, access}, schema, NULL);
}
