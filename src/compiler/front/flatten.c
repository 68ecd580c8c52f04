// From a Lua value to the columns that hold it.
#include "compiler/front/array.h"
#include "compiler/front/captured_table.h"
#include "compiler/front/schema.h"
#include "compiler/front/signature.h"

static const char *place_name(const char *name) {
  return name ? name : "an element";
}

// The keys that `next` gives, as long as they are constants.
static Values captured_keys(Evaluator *ev, Value *table) {
  LIST(Value *) keys = {0};
  for (Value *key = nil_value(ev); keys.count <= MAX_COLUMNS;) {
    key = value_at(ev, captured_next(ev, table, key), 0);
    if (is_nil(key)) {
      return (Values){keys.items, keys.count};
    }
    if (key->kind != VALUE_STRING && (key->kind != VALUE_INTEGER || key->parts[0]->op != IR_CONSTANT)) {
      break;
    }
    LIST_APPEND(ev->job, keys, key);
  }
  return (Values){NULL, -1};
}

Values keys_to_store(Evaluator *ev, Value *table, const char *name) {
  Values keys = is_reference(table)             ? reference_keys(ev, table)
                : is_own_table(table)           ? table_keys(ev, table)
                : table->kind == VALUE_CAPTURED ? captured_keys(ev, table)
                                                : (Values){NULL, -1};
  if (keys.count < 0) {
    refuse(ev, job_format(ev->job,
                          "a table whose keys are known only at run time as %s of an array: copy what is "
                          "needed into a table with fixed fields, or write it to an array in gpu.each",
                          place_name(name)));
  }
  for (int i = 0; i < keys.count; i++) {
    if (keys.items[i]->kind != VALUE_STRING && keys.items[i]->kind != VALUE_INTEGER) {
      refuse(ev, job_format(ev->job,
                            "a table with a key that is neither a string nor an integer as %s of an array",
                            place_name(name)));
    }
  }
  return keys;
}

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

static bool is_ancestor(const Schema *schema, const Ancestry *ancestry, const Value *value) {
  for (int64_t up = schema->size; ancestry && up > 1; up--) {
    ancestry = ancestry->outer;
  }
  const Value *table = ancestry ? ancestry->tables.items[0] : NULL;
  return table && same_class(table, value) &&
         (!value->parts[0] || ir_same(table->parts[0], value->parts[0]) || value->kind == VALUE_RECORD);
}

static bool is_in_list(Evaluator *ev, const Schema *list, const Value *value) {
  const Schema *source = value->identity;
  return value->kind == VALUE_LIST && source->size == list->size &&
         list_items(ev, source) == list_items(ev, list);
}

static bool suits(Evaluator *ev, Destination to, const Value *value) {
  const Schema *schema = to.schema;
  switch (schema->kind) {
  case SCHEMA_NIL:
    return value->kind < VALUE_MISSING;
  case SCHEMA_CONSTANT:
    return same_class(capture_value(ev, schema->part), value);
  case SCHEMA_ANCESTOR:
    return is_ancestor(schema, to.ancestry, value);
  case SCHEMA_PLAIN:
    return schema->dtype == DTYPE_BOOL ? value->kind == VALUE_BOOLEAN : is_number(value);
  case SCHEMA_ANY:
    return value->kind <= VALUE_FLOAT && value->kind != VALUE_MISSING;
  case SCHEMA_STRING:
    return is_string(value);
  case SCHEMA_LIST:
    return is_in_list(ev, schema, value);
  default:
    return is_table(value);
  }
}

static void cannot_hold(Evaluator *ev, const Schema *schema, const Value *value) {
  if (schema->kind == SCHEMA_LIST && is_table(value)) {
    refuse(ev, job_format(ev->job, "an assignment to a whole list, %s of an array: assign each of its items",
                          place_name(schema->name)));
  }
  const char *type = is_nil(value) ? "nil" : type_name(value);
  fault_about(ev, value,
              job_format(ev->job, "%s of the array cannot hold %s %s value", place_name(schema->name),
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

static void flatten_record(Evaluator *ev, Destination to, Value *table) {
  const Schema *schema = to.schema;
  Values keys = keys_to_store(ev, table, schema->name);
  for (int i = 0; i < keys.count && ev->ir.block; i++) {
    if (!has_member(schema, keys.items[i])) {
      dispatch(ev, one_value(ev, raw_get(ev, table, keys.items[i])), require_nil,
               member_name(ev, schema->name, keys.items[i]));
    }
  }
  to.ancestry = &(Ancestry){to.ancestry, {&table, 1}};
  for (int i = 0; i < schema->members.count && ev->ir.block; i++) {
    flatten_value(ev, to_member(to, i), member_of(ev, table, keys, schema->members.items[i].key));
  }
}

Value *member_of(Evaluator *ev, Value *table, Values keys, Value *key) {
  for (int i = 0; key && i < keys.count; i++) {
    if (same_key(keys.items[i], key)) {
      return raw_get(ev, table, key);
    }
  }
  return key ? nil_value(ev) : metatable_of(ev, table);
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
  } else if (schema->kind == SCHEMA_ANY) {
    flatten_any(ev, to, value);
  } else if (schema->kind == SCHEMA_STRING) {
    to.columns[0] = dictionary_code(ev, schema->part, value);
  } else if (schema->kind == SCHEMA_RECORD) {
    flatten_record(ev, to, value);
  } else if (schema->kind == SCHEMA_LIST) {
    for (int i = 0; i < schema->column_count; i++) {
      to.columns[i] = value->parts[i];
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

static void flatten_value(Evaluator *ev, Destination to, Value *value) {
  Values columns = dispatch(ev, (Values){&value, 1}, flatten_case, &to);
  for (int i = 0; i < columns.count; i++) {
    to.columns[i] = columns.items[i]->parts[0];
  }
}

void flatten(Evaluator *ev, const Schema *schema, Value *value, IrValue **columns) {
  Destination to = {schema, NULL, columns + schema->first_column};
  clear_columns(ev, to);
  flatten_value(ev, to, value);
}

static void store_columns(Evaluator *ev, const Schema *schema, IrValue *index, IrValue *const *columns) {
  for (int i = 0; i < own_column_count(schema); i++) {
    array_store(ev, column_array(ev, schema, i), index, columns[schema->first_column + i]);
  }
  for (int i = 0; i < schema->members.count; i++) {
    store_columns(ev, schema->members.items[i].schema, index, columns);
  }
}

void write_element(Evaluator *ev, Schema *schema, IrValue *index, Value *value) {
  IrValue *columns[MAX_COLUMNS];
  flatten(ev, schema, value, columns);
  store_columns(ev, schema, index, columns);
  note_replacement(ev, schema, index, value);
}
