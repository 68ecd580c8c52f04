// From a Lua value to the columns that hold it.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"

typedef struct {
  const Schema *schema;
  const Ancestry *ancestry;
  IrValue **columns; // the schema's first is at 0
} Destination;

static void flatten_value(Evaluator *ev, Destination to, Value *value);

static Destination to_member(Destination to, int member) {
  const Schema *schema = to.schema->members.items[member].schema;
  return (Destination){schema, to.ancestry, to.columns + (schema->first_column - to.schema->first_column)};
}

// NULL if the tables that lead here are not known.
static const Value *ancestor_of(Destination to) {
  const Ancestry *ancestry = to.ancestry;
  for (int64_t up = to.schema->size; ancestry && up > 1; up--) {
    ancestry = ancestry->outer;
  }
  return ancestry ? ancestry->tables.items[0] : NULL;
}

static bool is_in_list(Evaluator *ev, const Schema *list, const Value *value) {
  const Schema *source = value->identity;
  if (value->kind == VALUE_RECORD && !list->array && has_sequence(source)) {
    return true;
  }
  return value->kind == VALUE_LIST && source->size == list->size &&
         list_items(ev, source) == list_items(ev, list);
}

static bool suits(Evaluator *ev, Destination to, const Value *value) {
  const Schema *schema = to.schema;
  switch (schema->kind) {
  case SCHEMA_NIL:
    return is_nil(value) && !is_out_of_range(value);
  case SCHEMA_CONSTANT:
    return same_class(capture_value(ev, schema->part), value);
  case SCHEMA_ANCESTOR:
    return ancestor_of(to) && same_class(ancestor_of(to), value);
  case SCHEMA_PLAIN:
    return schema->dtype == DTYPE_BOOL ? value->kind == VALUE_BOOLEAN : is_number(value);
  case SCHEMA_ANY:
    return value->kind <= VALUE_FLOAT && !is_out_of_range(value);
  case SCHEMA_STRING:
    return is_string(value);
  case SCHEMA_LIST:
    return schema->items ? is_table(value) : is_in_list(ev, schema, value);
  default:
    return is_table(value);
  }
}

static void cannot_hold(Evaluator *ev, const Schema *schema, const Value *value) {
  const Schema *last =
      schema->kind == SCHEMA_UNION ? schema->members.items[schema->members.count - 1].schema : schema;
  if (last->kind == SCHEMA_LIST && is_table(value)) {
    refuse(ev, job_format(ev->job, "an assignment to a whole list, %s of an array: assign each of its items",
                          place_name(schema->name)));
  }
  const char *type = is_nil(value) ? "nil" : type_name(value);
  fault_about(ev, value,
              job_format(ev->job, "%s of the array" CANNOT_HOLD "%s %s value", place_name(schema->name),
                         value->kind > VALUE_MESSAGE ? "this" : "a", type));
}

static void flatten_any(Evaluator *ev, Destination to, Value *value) {
  IrBuilder *ir = &ev->ir;
  const Schema *schema = to.schema;
  CellKind kind = is_nil(value) ? CELL_NIL : value->kind == VALUE_BOOLEAN ? CELL_BOOLEAN : CELL_INTEGER;
  IrValue *bits = ir_integer(ir, 0);
  if (value->kind == VALUE_FLOAT && schema->kinds >> CELL_FLOAT & 1) {
    kind = CELL_FLOAT;
    bits = ir_unary(ir, IR_FLOAT_BITS, to_element(ev, value, schema->dtype));
  } else if (kind == CELL_INTEGER) {
    bits = to_element(ev, value, DTYPE_I64);
  } else if (kind == CELL_BOOLEAN) {
    bits = ir_ternary(ir, IR_SELECT, value->parts[0], ir_integer(ir, 1), bits);
  }
  if (schema->array) {
    column_array(ev, schema, 0)->capture->read.written_kinds |= 1U << kind;
  }
  to.columns[0] = ir_integer(ir, kind);
  to.columns[1] = bits;
}

static Values require_nil(Evaluator *ev, Values operands, const void *name) {
  if (!is_nil(operands.items[0])) {
    fault(ev, NULL, job_format(ev->job, "the array's records have no %s", (const char *)name));
  }
  return (Values){0};
}

bool has_member(const Schema *record, const Value *key) {
  for (int i = 1; i < record->members.count; i++) {
    if (same_key(record->members.items[i].key, key)) {
      return true;
    }
  }
  return false;
}

// Faults unless the record has a member for each key that the table has.
static void require_members(Evaluator *ev, const Schema *record, Value *table, TableParts parts) {
  for (int i = 0; i < parts.keys.count && ev->ir.block; i++) {
    Value *key = parts.keys.items[i];
    if (!has_member(record, key) && !(has_sequence(record) && is_position(key))) {
      dispatch(ev, one_value(ev, raw_get(ev, table, key)), require_nil, member_name(ev, record->name, key));
    }
  }
  if (parts.has_sequence && !has_sequence(record)) {
    int64_t count = 0;
    while (has_member(record, integer_constant(ev, count + 1))) {
      count++;
    }
    fault(ev, ir_binary(&ev->ir, IR_LE, sequence_size(ev, table, parts), ir_integer(&ev->ir, count)),
          job_format(ev->job, "%s of the array" CANNOT_HOLD "more than %d items", place_name(record->name),
                     (int)count));
  }
}

static void flatten_record(Evaluator *ev, Destination to, Value *table) {
  const Schema *schema = to.schema;
  TableParts parts = table_parts(ev, table, schema->name);
  require_members(ev, schema, table, parts);
  to.ancestry = &(Ancestry){to.ancestry, {&table, 1}};
  for (int i = 0; i < schema->members.count && ev->ir.block; i++) {
    flatten_value(ev, to_member(to, i), member_of(ev, table, parts, schema->members.items[i].key));
  }
}

static void store_columns(Evaluator *ev, const Schema *schema, IrValue *index, IrValue *const *columns) {
  for (int i = 0; i < own_column_count(schema); i++) {
    if (schema->array) {
      array_store(ev, column_array(ev, schema, i), index, columns[schema->first_column + i]);
    } else {
      ir_store(&ev->ir, schema->memory[i], index, columns[schema->first_column + i]);
    }
  }
  for (int i = 0; i < schema->members.count; i++) {
    store_columns(ev, schema->members.items[i].schema, index, columns);
  }
}

// An item that there is no room for is still flattened, so that the lists inside it are counted.
static void add_item(Evaluator *ev, const Schema *list, IrValue *index, Value *item) {
  IrValue *columns[MAX_COLUMNS];
  Edge *outcomes = NULL;
  flatten(ev, list->items, item, columns);
  IrBlock *no_room = ir_branch(&ev->ir, ir_binary(&ev->ir, IR_BELOW, index, list->room));
  store_columns(ev, list->items, index, columns);
  leave_to(ev, &outcomes, (Values){0});
  ev->ir.block = no_room;
  leave_to(ev, &outcomes, (Values){0});
  merge(ev, outcomes, NULL);
}

static void add_known_item(Evaluator *ev, Destination to, Value *table, Value *key) {
  IrBuilder *ir = &ev->ir;
  Edge *outcomes = NULL;
  IrBlock *absent = ir_branch(ir, ir_binary(ir, IR_LE, key->parts[0], to.columns[1]));
  if (ir->block) {
    IrValue *index = ir_binary(ir, IR_ADD, to.columns[0], ir_offset(ir, key->parts[0], -1));
    add_item(ev, to.schema, index, present_item(ev, table, key));
  }
  leave_to(ev, &outcomes, (Values){0});
  ir->block = absent;
  if (absent) {
    fault(ev, truth_of(ev, equals(ev, raw_get(ev, table, key), nil_value(ev))), HOLE_MESSAGE);
  }
  leave_to(ev, &outcomes, (Values){0});
  merge(ev, outcomes, NULL);
}

static void add_items(Evaluator *ev, Destination to, Value *table) {
  IrBuilder *ir = &ev->ir;
  IrBlock *head = ir_new_block(ir);
  IrValue *done = ir_add_parameter(ir->module, head, IR_INT);
  ir_jump(ir, head, 1, (IrValue *[]){ir_integer(ir, 0)});
  ir->block = head;
  IrBlock *after = ir_branch(ir, ir_binary(ir, IR_LT, done, to.columns[1]));
  IrValue *key = ir_offset(ir, done, 1);
  add_item(ev, to.schema, ir_binary(ir, IR_ADD, to.columns[0], done),
           present_item(ev, table, integer_value(ev, key)));
  ir_jump(ir, head, 1, &key);
  ir->block = after;
}

// Each list takes the next free run of the items, so their order differs from one launch to another.
static void build_list(Evaluator *ev, Destination to, Value *table) {
  IrBuilder *ir = &ev->ir;
  TableParts parts = table_parts(ev, table, to.schema->name);
  IrValue *length = sequence_size(ev, table, parts);
  IrValue *operands[] = {to.schema->counts, ir_integer(ir, to.schema->count_number), length};
  IrValue *start = ir_append(ir, ir_new_value(ir->module, IR_TAKE_RUN, IR_INT, 3, operands));
  fault(ev, ir_binary(ir, IR_LE, ir_binary(ir, IR_ADD, start, length), ir_integer(ir, INT32_MAX)),
        "the lists of a result hold at most 2^31 - 1 items");
  to.columns[0] = start;
  to.columns[1] = length;
  for (int i = 0; !parts.has_sequence && i < parts.keys.count; i++) {
    if (is_position(parts.keys.items[i])) {
      add_known_item(ev, to, table, parts.keys.items[i]);
    }
  }
  if (parts.has_sequence && ir->block) {
    add_items(ev, to, table);
  }
}

static void flatten_plain(Evaluator *ev, Destination to, Value *value);

// A record comes last among the members, since any table suits it.
static void flatten_union(Evaluator *ev, Destination to, Value *value) {
  for (int i = 0; i < to.schema->members.count; i++) {
    if (suits(ev, to_member(to, i), value)) {
      to.columns[0] = ir_integer(&ev->ir, i);
      flatten_plain(ev, to_member(to, i), value);
      return;
    }
  }
  cannot_hold(ev, to.schema, value);
}

static void flatten_plain(Evaluator *ev, Destination to, Value *value) {
  const Schema *schema = to.schema;
  if (schema->kind == SCHEMA_PLAIN) {
    to.columns[0] = to_field(ev, value, schema->dtype, schema->name);
  } else if (schema->kind == SCHEMA_UNION) {
    flatten_union(ev, to, value);
  } else if (!suits(ev, to, value)) {
    cannot_hold(ev, schema, value);
  } else if (schema->kind == SCHEMA_ANCESTOR) {
    fault(ev, raw_equals(ev, ancestor_of(to), value),
          job_format(ev->job,
                     "%s links tables to others of their kind, which an array cannot hold: use indices",
                     place_name(schema->name)));
  } else if (schema->kind == SCHEMA_ANY) {
    flatten_any(ev, to, value);
  } else if (schema->kind == SCHEMA_STRING) {
    to.columns[0] = dictionary_code(ev, schema->part, value);
  } else if (schema->kind == SCHEMA_RECORD) {
    flatten_record(ev, to, value);
  } else if (schema->items) {
    build_list(ev, to, value);
  } else if (schema->kind == SCHEMA_LIST) {
    value = reference_sequence(ev, value);
    to.columns[0] = list_start(ev, value);
    if (schema->size == VARIABLE_LENGTH) {
      to.columns[1] = list_length(ev, value);
    }
  }
}

// The columns of the members that a union does not hold stay so.
static void clear_columns(Evaluator *ev, Destination to) {
  for (int i = 0; i < own_column_count(to.schema); i++) {
    to.columns[i] = ir_constant(ev->ir.module, ir_type_of(column_dtype(to.schema, i)), (Scalar){0});
  }
  for (int i = 0; i < to.schema->members.count; i++) {
    clear_columns(ev, to_member(to, i));
  }
}

static Values flatten_case(Evaluator *ev, Values operands, const void *data) {
  Destination to = *(const Destination *)data;
  Values columns = values_new(ev, to.schema->column_count);
  to.columns = JOB_NEW(ev->job, IrValue *, columns.count);
  clear_columns(ev, to);
  flatten_plain(ev, to, operands.items[0]);
  for (int i = 0; i < columns.count; i++) {
    columns.items[i] = element_value(ev, to.columns[i]);
  }
  return columns;
}

// With NULL for the value: any table.
static bool has_constant(Evaluator *ev, const Schema *schema, const Value *value) {
  for (int i = 0; schema->kind == SCHEMA_UNION && i < schema->members.count; i++) {
    if (has_constant(ev, schema->members.items[i].schema, value)) {
      return true;
    }
  }
  return schema->kind == SCHEMA_CONSTANT && (value ? same_class(capture_value(ev, schema->part), value)
                                                   : schema->part->read.seen.kind == SEEN_TABLE);
}

// A row goes in as itself where there is a place for a table that it may be.
static Values flatten_alternative(Evaluator *ev, Values operands, const void *data) {
  const Schema *schema = ((const Destination *)data)->schema;
  const Value *row = operands.items[0];
  Value *itself = row->kind != VALUE_ROW || !has_constant(ev, schema, NULL) ? NULL
                  : schema->array                                           ? row_itself(ev, row, false)
                                                                            : known_row_itself(ev, row);
  for (int i = 0; itself && i < alternative_count(itself); i++) {
    if (has_constant(ev, schema, alternative(itself, i))) {
      return dispatch(ev, (Values){&itself, 1}, flatten_case, data);
    }
  }
  return flatten_case(ev, operands, data);
}

static void flatten_value(Evaluator *ev, Destination to, Value *value) {
  Values columns = dispatch(ev, (Values){&value, 1}, flatten_alternative, &to);
  for (int i = 0; i < columns.count; i++) {
    to.columns[i] = columns.items[i]->parts[0];
  }
}

void flatten(Evaluator *ev, const Schema *schema, Value *value, IrValue **columns) {
  Destination to = {schema, NULL, columns + schema->first_column};
  clear_columns(ev, to);
  flatten_value(ev, to, value);
}

void write_element(Evaluator *ev, Schema *schema, IrValue *index, Value *value) {
  IrValue *columns[MAX_COLUMNS];
  flatten(ev, schema, value, columns);
  store_columns(ev, schema, index, columns);
  note_replacement(ev, schema, index, value);
}
