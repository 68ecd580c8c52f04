// The schema of a result: the narrowest that holds whatever the function may return.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"

#include <string.h>

enum { SCRATCH_DEPTH = 4 };

static Wanted take_wanted(Evaluator *ev, SchemaText *text) {
  Wanted wanted = {*text->next++};
  int64_t number = take_integer(text);
  wanted.dtype = wanted.kind == WANT_PLAIN ? (Dtype)number : DTYPE_NONE;
  for (int64_t i = 0; wanted.kind == WANT_FIELDS && i < number; i++) {
    Value *key = take_key(ev, text);
    Wanted field = take_wanted(ev, text);
    field.key = key;
    LIST_APPEND(ev->job, wanted.fields, field);
  }
  return wanted;
}

Wanted wanted_dtypes(Evaluator *ev) {
  const Request *request = ev->request;
  if (request->dtype_root) {
    return take_wanted(ev, &(SchemaText){capture_root(ev, request->dtype_root)->read.seen.text});
  }
  if (request->dtype_count == 0 || request->dtype_is_for_all) {
    return (Wanted){request->dtype_count ? WANT_PLAIN : WANT_NOTHING, request->dtypes[0]};
  }
  Wanted list = {WANT_FIELDS};
  for (int i = 0; i < request->dtype_count; i++) {
    Wanted item = {WANT_PLAIN, request->dtypes[i], .key = integer_constant(ev, i + 1)};
    LIST_APPEND(ev->job, list.fields, item);
  }
  return list;
}

typedef LIST(Value *) Candidates;

typedef struct {
  Evaluator *ev;
  int number; // of the result
  int depth, size;
} Inference;

// One place in the result, and the values that may be there.
typedef struct {
  const char *name;
  Wanted wanted;
  const Ancestry *ancestry;
  bool is_metatable;
  Candidates values;
  // Found among their alternatives.
  Candidates scalars, tables;
  LIST(SchemaMember) members;
} Place;

static _Noreturn void refuse_place(const Inference *inference, const Place *place, const char *what) {
  Evaluator *ev = inference->ev;
  refuse(ev, job_format(ev->job, "a function whose result %d%s%s%s %s", inference->number + 1,
                        place->name ? ", in " : "", place->name ? place->name : "", place->name ? "," : "",
                        what));
}

static void add_member(Evaluator *ev, Place *place, Schema schema) {
  for (int i = 0; i < place->members.count; i++) {
    const Schema *other = place->members.items[i].schema;
    if (other->kind == schema.kind &&
        (schema.kind == SCHEMA_STRING ||
         (other->part == schema.part && other->size == schema.size && other->dtype == schema.dtype))) {
      return;
    }
  }
  schema.name = place->name;
  SchemaMember member = {NULL, job_copy(ev->job, &schema, sizeof schema)};
  LIST_APPEND(ev->job, place->members, member);
}

static CellKind cell_kind(const Value *scalar) {
  return is_nil(scalar)                  ? CELL_NIL
         : scalar->kind == VALUE_BOOLEAN ? CELL_BOOLEAN
         : scalar->kind == VALUE_INTEGER ? CELL_INTEGER
                                         : CELL_FLOAT;
}

static void add_scalars(Evaluator *ev, Place *place) {
  Value numbers = {VALUE_UNION, .alternatives = JOB_NEW(ev->job, Alternative, place->scalars.count)};
  unsigned kinds = 0, number_kinds = 1U << CELL_INTEGER | 1U << CELL_FLOAT;
  bool is_exact = place->wanted.kind == WANT_ANY;
  for (int i = 0; i < place->scalars.count; i++) {
    kinds |= 1U << cell_kind(place->scalars.items[i]);
    if (is_number(place->scalars.items[i])) {
      numbers.alternatives[numbers.count++].value = place->scalars.items[i];
    }
  }
  Dtype dtype = natural_dtype(&numbers);
  kinds &= dtype == DTYPE_I64 && !is_exact ? ~(1U << CELL_FLOAT) : ~0U;
  for (int i = 0; (kinds & number_kinds) == number_kinds && i < place->values.count; i++) {
    is_exact |= is_from_any(ev, place->values.items[i]);
  }
  bool are_all_scalars = place->members.count + place->tables.count == 0;
  bool is_one_type = (kinds & (kinds - 1)) == 0 || (kinds == number_kinds && are_all_scalars);
  bool is_all_nil = kinds == 1U << CELL_NIL && !place->name && are_all_scalars;
  bool is_asked = place->wanted.kind == WANT_PLAIN && place->wanted.dtype != DTYPE_BOOL && numbers.count > 0;
  bool is_any =
      is_exact ? !place->wanted.is_inherited || kinds != 1U << CELL_NIL : !is_one_type || is_all_nil;
  if (kinds && is_any && !is_asked) {
    Dtype floats = dtype_is_float(dtype) ? dtype : ev->request->single_precision ? DTYPE_F32 : DTYPE_F64;
    add_member(ev, place, (Schema){.kind = SCHEMA_ANY, .dtype = floats, .kinds = kinds});
    return;
  }
  if (kinds >> CELL_NIL & 1) {
    add_member(ev, place, (Schema){.kind = SCHEMA_NIL});
  }
  if (kinds >> CELL_BOOLEAN & 1) {
    add_member(ev, place, (Schema){.kind = SCHEMA_PLAIN, .dtype = DTYPE_BOOL});
  }
  if (numbers.count > 0) {
    add_member(ev, place, (Schema){.kind = SCHEMA_PLAIN, .dtype = is_asked ? place->wanted.dtype : dtype});
  }
}

static void add_string(Evaluator *ev, Place *place, const Value *string) {
  add_member(ev, place, (Schema){.kind = SCHEMA_STRING});
  for (int i = 0; i < place->members.count; i++) {
    Schema *schema = place->members.items[i].schema;
    schema->part = schema->kind == SCHEMA_STRING && !schema->part ? dictionary_of(ev, string) : schema->part;
  }
}

// Where each call finds this very value, or NULL.
static Capture *capture_of(const Evaluator *ev, const Value *value) {
  for (int i = 0; i < ev->captures.count && (value->kind != VALUE_ARRAY || value->level == 0); i++) {
    if (ev->captures.items[i]->value && same_class(ev->captures.items[i]->value, value)) {
      return ev->captures.items[i];
    }
  }
  return NULL;
}

// A captured table stays itself in a field, unless it is written, or is a value such as a vector.
static bool is_kept_whole(Evaluator *ev, const Place *place, Value *table) {
  const Capture *capture = table->identity;
  if (table->kind != VALUE_CAPTURED || place->is_metatable) {
    return table->kind == VALUE_CAPTURED;
  }
  if (!place->name || place->wanted.kind == WANT_FIELDS || is_scratch_table(capture, SCRATCH_DEPTH) ||
      is_written_as_row(ev, capture)) {
    return false;
  }
  return capture->read.step == STEP_PART ||
         (is_nil(metafield(ev, table, "__add")) && is_nil(metafield(ev, table, "__eq")));
}

// How many levels out the table may be among those that lead to it, or 0. If it only has the class of one,
// the tables link on without end, and flatten faults.
static int levels_to(const Ancestry *ancestry, const Value *table) {
  for (int up = 1; ancestry; up++, ancestry = ancestry->outer) {
    for (int i = 0; i < ancestry->tables.count; i++) {
      if (same_class(ancestry->tables.items[i], table)) {
        return up;
      }
    }
  }
  return 0;
}

// Parts are copied unless several tables share them: those of a captured table that is copied, and bare
// tables in named fields, such as a position.
static bool is_part(Evaluator *ev, const Place *place, const Value *row) {
  const RowClass *class = row->identity;
  bool is_found =
      class->kind == CLASS_PLAIN && atlas_of(ev)->columns.items[class->column]->key.kind == KEY_FIELD;
  for (int i = 0; place->ancestry && i < place->ancestry->tables.count; i++) {
    is_found |= place->ancestry->tables.items[i]->kind == VALUE_ROW;
  }
  return is_found && !place->is_metatable;
}

// A table that is chosen at run time among a few, such as a class or a material, stays itself as well.
static bool keep_row_whole(Evaluator *ev, Place *place, const Value *row) {
  Value *itself = place->name ? row_itself(ev, row, is_part(ev, place, row)) : NULL;
  if (!itself || place->members.count + alternative_count(itself) >= MAX_ALTERNATIVES) {
    return false;
  }
  for (int i = 0; i < alternative_count(itself); i++) {
    if (!is_kept_whole(ev, place, alternative(itself, i))) {
      return false;
    }
  }
  for (int i = 0; i < alternative_count(itself); i++) {
    add_member(ev, place,
               (Schema){.kind = SCHEMA_CONSTANT, .part = (Capture *)alternative(itself, i)->identity});
  }
  return true;
}

static void add_table(Evaluator *ev, Place *place, Value *table) {
  int up = levels_to(place->ancestry, table);
  if (up > 0) {
    add_member(ev, place, (Schema){.kind = SCHEMA_ANCESTOR, .size = up});
  } else if (is_kept_whole(ev, place, table)) {
    add_member(ev, place, (Schema){.kind = SCHEMA_CONSTANT, .part = (Capture *)table->identity});
  } else if (table->kind != VALUE_ROW || !keep_row_whole(ev, place, table)) {
    LIST_APPEND(ev->job, place->tables, table);
  }
}

static void add_alternative(const Inference *inference, Place *place, Value *value) {
  Evaluator *ev = inference->ev;
  if (is_out_of_range(value)) {
    return;
  }
  if (value->kind <= VALUE_FLOAT) {
    LIST_APPEND(ev->job, place->scalars, value);
  } else if (is_string(value)) {
    add_string(ev, place, value);
  } else if (is_table(value)) {
    add_table(ev, place, value);
  } else if (place->name && capture_of(ev, value)) {
    add_member(ev, place, (Schema){.kind = SCHEMA_CONSTANT, .part = capture_of(ev, value)});
  } else {
    refuse_place(inference, place,
                 place->name && strcmp(type_name(value), "function") == 0
                     ? "is a function made on the device: define it outside, as a method"
                     : job_format(ev->job, "is a %s: arrays hold numbers, booleans, strings and tables",
                                  type_name(value)));
  }
}

// Integers in order, then strings by their bytes.
static bool precedes(const Value *a, const Value *b) {
  if (a->kind != VALUE_STRING || b->kind != VALUE_STRING) {
    return a->kind != b->kind ? a->kind == VALUE_INTEGER
                              : a->parts[0]->constant.integer < b->parts[0]->constant.integer;
  }
  const Constant *x = a->identity, *y = b->identity;
  int order = memcmp(x->text, y->text, x->length < y->length ? x->length : y->length);
  return order != 0 ? order < 0 : x->length < y->length;
}

static void add_key(Evaluator *ev, Schema *record, Value *key) {
  if (has_member(record, key)) {
    return;
  }
  int i = LIST_APPEND(ev->job, record->members, (SchemaMember){key});
  for (; i > 1 && precedes(key, record->members.items[i - 1].key); i--) {
    record->members.items[i] = record->members.items[i - 1];
    record->members.items[i - 1] = (SchemaMember){key};
  }
}

static Wanted wanted_of_field(const Wanted *record, const Value *key) {
  for (int i = 0; key && i < record->fields.count; i++) {
    if (same_key(record->fields.items[i].key, key)) {
      return record->fields.items[i];
    }
  }
  bool is_inherited = key && (record->kind == WANT_PLAIN || record->kind == WANT_ANY);
  return (Wanted){is_inherited ? record->kind : WANT_NOTHING, record->dtype, is_inherited};
}

static void require_wanted_fields(const Inference *inference, const Place *place, const Schema *record) {
  for (int w = 0; w < place->wanted.fields.count; w++) {
    const Value *key = place->wanted.fields.items[w].key;
    if (!has_member(record, key)) {
      refuse_place(inference, place,
                   job_format(inference->ev->job, "has no %s, which the option 'dtype' names",
                              member_name(inference->ev, NULL, key)));
    }
  }
}

static Schema *infer(Inference *inference, Place *place);
static Schema *infer_array(Inference *inference, Place *place, int first_column);

// Fields are looked at whichever alternative a value is, so that code goes where nothing leads.
static void go_aside(Evaluator *ev) {
  IrBlock *aside = ir_new_block(&ev->ir);
  aside->state = current_heap(ev);
  ev->ir.block = aside;
}

// Lists that all come from one array's items stay where they are.
static Capture *shared_items(Evaluator *ev, const Place *place, Values sequences) {
  const ArrayInfo *items = NULL;
  for (int t = 0; t < sequences.count; t++) {
    const Schema *list = sequences.items[t]->identity;
    if (sequences.items[t]->kind != VALUE_LIST || list->size != VARIABLE_LENGTH ||
        (items && items != list_items(ev, list))) {
      return NULL;
    }
    items = list_items(ev, list);
  }
  return items && place->wanted.kind != WANT_PLAIN && place->wanted.kind != WANT_ANY ? items->capture : NULL;
}

// Looks at a value that the table may not have, which faults, in a block of its own.
static void add_item_candidate(Evaluator *ev, Place *items, Value *table, Value *key) {
  IrBlock *block = ev->ir.block;
  go_aside(ev);
  Value *item = present_item(ev, table, key);
  if (ev->ir.block) {
    LIST_APPEND(ev->job, items->values, item);
    // The item may be a table that the read made.
    block->state = current_heap(ev);
  }
  ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  ev->ir.block = block;
}

static Schema *infer_list(Inference *inference, const Place *place, const TableParts *parts) {
  Evaluator *ev = inference->ev;
  Values sequences = values_new(ev, place->tables.count);
  for (int t = 0; t < sequences.count; t++) {
    sequences.items[t] = member_of(ev, place->tables.items[t], parts[t], (Value *)&SEQUENCE_KEY);
  }
  Schema *list = JOB_NEW(ev->job, Schema, 1);
  *list = (Schema){.kind = SCHEMA_LIST, .size = VARIABLE_LENGTH, .name = place->name};
  list->part = shared_items(ev, place, sequences);
  if (list->part) {
    return list;
  }
  Place items = {member_name(ev, place->name, integer_constant(ev, 1)),
                 wanted_of_field(&place->wanted, &SEQUENCE_KEY)};
  for (int t = 0; t < sequences.count; t++) {
    for (int k = 0; k < parts[t].keys.count; k++) {
      if (is_position(parts[t].keys.items[k])) {
        add_item_candidate(ev, &items, sequences.items[t], parts[t].keys.items[k]);
      }
    }
    if (parts[t].has_sequence) {
      IrValue *any_key = ir_add_parameter(ev->ir.module, ev->ir.block, IR_INT);
      add_item_candidate(ev, &items, sequences.items[t], integer_value(ev, any_key));
    }
  }
  list->items = infer_array(inference, &items, 0);
  return list;
}

static void add_record(Inference *inference, Place *place) {
  Evaluator *ev = inference->ev;
  Schema record = {.kind = SCHEMA_RECORD};
  TableParts *parts = JOB_NEW(ev->job, TableParts, place->tables.count);
  bool is_long = false;
  LIST_APPEND(ev->job, record.members, (SchemaMember){NULL});
  for (int t = 0; t < place->tables.count; t++) {
    parts[t] = table_parts(ev, place->tables.items[t], place->name);
    is_long |= parts[t].is_long;
  }
  for (int t = 0; t < place->tables.count; t++) {
    for (int k = 0; k < parts[t].keys.count; k++) {
      if (!is_long || !is_position(parts[t].keys.items[k])) {
        add_key(ev, &record, parts[t].keys.items[k]);
      }
    }
  }
  require_wanted_fields(inference, place, &record);
  Ancestry ancestry = {place->ancestry, {place->tables.items, place->tables.count}};
  int kept = 0;
  for (int i = 0; i < record.members.count; i++) {
    SchemaMember member = record.members.items[i];
    Place field = {member_name(ev, place->name, member.key), wanted_of_field(&place->wanted, member.key),
                   &ancestry, !member.key};
    for (int t = 0; t < place->tables.count; t++) {
      Value *value = member_of(ev, place->tables.items[t], parts[t], member.key);
      LIST_APPEND(ev->job, field.values, value);
    }
    member.schema = infer(inference, &field);
    if (i == 0 || member.schema->kind != SCHEMA_NIL) {
      record.members.items[kept++] = member;
    }
  }
  record.members.count = kept;
  if (is_long) {
    SchemaMember sequence = {(Value *)&SEQUENCE_KEY, infer_list(inference, place, parts)};
    LIST_APPEND(ev->job, record.members, sequence);
  }
  bool is_bare = is_long && kept == 1 && record.members.items[0].schema->kind == SCHEMA_NIL;
  add_member(ev, place, is_bare ? *record.members.items[1].schema : record);
}

// What is asked for by name is all that the place holds, so that anything else is a fault.
static void keep_to_wanted(const Inference *inference, Place *place) {
  Evaluator *ev = inference->ev;
  int kind = place->wanted.is_inherited ? WANT_NOTHING : (int)place->wanted.kind;
  bool is_optional = false;
  if ((kind == WANT_FIELDS || kind == WANT_RECORD) && place->tables.count + place->members.count == 0) {
    refuse_place(inference, place, "is not a table, as the option 'dtype' says");
  }
  if ((kind != WANT_PLAIN || place->tables.count > 0) && kind != WANT_STRING) {
    return;
  }
  for (int i = 0; place->name && i < place->scalars.count; i++) {
    is_optional |= is_nil(place->scalars.items[i]);
  }
  Capture *dictionary = NULL;
  for (int i = 0; i < place->members.count; i++) {
    const Schema *member = place->members.items[i].schema;
    dictionary = member->kind == SCHEMA_STRING ? member->part : dictionary;
  }
  place->members.count = place->scalars.count = place->tables.count = 0;
  if (is_optional) {
    add_member(ev, place, (Schema){.kind = SCHEMA_NIL});
  }
  add_member(ev, place,
             kind == WANT_STRING ? (Schema){.kind = SCHEMA_STRING, .part = dictionary}
                                 : (Schema){.kind = SCHEMA_PLAIN, .dtype = place->wanted.dtype});
}

static Schema *join_members(const Inference *inference, Place *place, bool needs_column) {
  Evaluator *ev = inference->ev;
  if (place->members.count == 0) {
    add_member(ev, place, (Schema){.kind = SCHEMA_PLAIN, .dtype = DTYPE_I64});
  }
  if (place->members.count > MAX_ALTERNATIVES) {
    refuse_place(inference, place, "may be any of more than 60 functions or shared tables");
  }
  for (int i = 0; i < place->members.count; i++) {
    Schema *member = place->members.items[i].schema;
    member->part = member->kind == SCHEMA_STRING && !member->part ? new_dictionary(ev) : member->part;
  }
  if (place->members.count == 1 && !needs_column) {
    return place->members.items[0].schema;
  }
  Schema *schema = JOB_NEW(ev->job, Schema, 1);
  *schema = (Schema){
      .kind = SCHEMA_UNION, .name = place->name, .members = {place->members.items, place->members.count}};
  return schema;
}

static Schema *infer(Inference *inference, Place *place) {
  if (++inference->depth > MAX_SCHEMA_DEPTH + 1) {
    refuse_place(inference, place,
                 "is nested more than 16 deep, or contains itself: give lists the same depth on every path, "
                 "and links as indices");
  }
  if (++inference->size > 8 * MAX_COLUMNS) {
    refuse_place(inference, place, "is past the 128 columns that an array can have");
  }
  for (int v = 0; v < place->values.count; v++) {
    for (int i = 0; i < alternative_count(place->values.items[v]); i++) {
      add_alternative(inference, place, alternative(place->values.items[v], i));
    }
  }
  keep_to_wanted(inference, place);
  add_scalars(inference->ev, place);
  if (place->tables.count > 0) {
    add_record(inference, place);
  }
  inference->depth--;
  return join_members(inference, place, false);
}

static int number_columns(Schema *schema, int first) {
  int next = first + own_column_count(schema);
  for (int i = 0; i < schema->members.count; i++) {
    next = number_columns(schema->members.items[i].schema, next);
  }
  schema->first_column = first;
  schema->column_count = next - first;
  return next;
}

// Of a whole result, or of the items of a list.
static Schema *infer_array(Inference *inference, Place *place, int first_column) {
  Schema *schema = infer(inference, place);
  // An array takes its shape from a column, so it must have one.
  if (number_columns(schema, first_column) == first_column) {
    schema = join_members(inference, place, true);
  }
  if (number_columns(schema, first_column) > MAX_COLUMNS) {
    refuse_place(inference, place, "is past the 128 columns that a function's results can have in all");
  }
  return schema;
}

Schema *result_schema(Evaluator *ev, Value *value, const Wanted *wanted, int number, int first_column) {
  IrBlock *block = ev->ir.block;
  Place place = {.wanted = *wanted, .values = {&value, 1}};
  go_aside(ev);
  Schema *schema = infer_array(&(Inference){ev, number}, &place, first_column);
  ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  ev->ir.block = block;
  return schema;
}
