// Schemas, from and to the text that the module's Lua files read and write.
#include "compiler/front/arrays/schema.h"

#include "compiler/front/captured/capture.h"
#include "compiler/front/values/merge.h"

#include <inttypes.h>
#include <string.h>

int64_t take_integer(SchemaText *text) {
  int64_t integer;
  memcpy(&integer, text->next, sizeof integer);
  text->next += sizeof integer;
  return integer;
}

Value *take_key(Evaluator *ev, SchemaText *text) {
  char kind = *text->next++;
  int64_t number = take_integer(text);
  if (kind != 's') {
    return kind == 'i' ? integer_constant(ev, number) : kind == 'q' ? (Value *)&SEQUENCE_KEY : NULL;
  }
  Text name = {0};
  text_append(ev->job, &name, text->next, (size_t)number);
  text->next += number;
  return string_value(ev, name.bytes, name.length);
}

const char *member_name(Evaluator *ev, const char *outer, const Value *key) {
  if (key == &SEQUENCE_KEY) {
    return outer;
  }
  const char *path = outer ? job_format(ev->job, "%.*s", (int)strlen(outer) - 1, outer) : "field '";
  if (key && key->kind == VALUE_INTEGER) {
    return job_format(ev->job, "%s[%" PRId64 "]'", path, key->parts[0]->constant.integer);
  }
  return job_format(ev->job, "%s%s%.60s'", path, outer ? "." : "",
                    key ? ((const Constant *)key->identity)->text : "<metatable>");
}

typedef struct {
  Evaluator *ev;
  ArrayInfo *array;
  SchemaText text;
  int part_count, column_count, record_count;
} Parser;

static Capture *take_part(Parser *parser, const char *name) {
  return capture_step(parser->ev, parser->array->capture, (Read){STEP_PART, .index = ++parser->part_count},
                      name);
}

static Schema *parse(Parser *parser, Schema *parent, const char *name) {
  Evaluator *ev = parser->ev;
  Schema *schema = JOB_NEW(ev->job, Schema, 1);
  *schema = (Schema){.kind = (SchemaKind)*parser->text.next++, .name = name, .parent = parent};
  schema->size = take_integer(&parser->text);
  schema->array = parser->array;
  schema->record_number = schema->kind == SCHEMA_RECORD ? ++parser->record_count : 0;
  schema->first_column = parser->column_count;
  Seen first = {0};
  for (int i = 0; i < own_column_count(schema); i++, parser->column_count++) {
    schema->columns[i] = take_part(parser, parser->array->capture->name);
    first = schema->columns[0]->read.seen;
  }
  if (schema->kind == SCHEMA_PLAIN) {
    schema->dtype = first.dtype;
  } else if (schema->kind == SCHEMA_ANY) {
    schema->dtype = (Dtype)schema->size;
    // A function that writes may do so through another view of the array.
    schema->kinds = ev->request->purpose == PURPOSE_MAP ? first.kinds : (1U << CELL_KINDS) - 1;
  } else if (schema->kind == SCHEMA_CONSTANT || schema->kind == SCHEMA_STRING ||
             schema->kind == SCHEMA_LIST) {
    schema->part =
        take_part(parser, name ? job_format(ev->job, "%.*s", (int)strlen(name) - 8, name + 7) : NULL);
    // At once, so that later ways to the same table find this value.
    capture_value(ev, schema->part);
  }
  for (int i = 0; (schema->kind == SCHEMA_RECORD || schema->kind == SCHEMA_UNION) && i < schema->size; i++) {
    SchemaMember member = {schema->kind == SCHEMA_RECORD ? take_key(ev, &parser->text) : NULL};
    member.schema =
        parse(parser, schema, schema->kind == SCHEMA_RECORD ? member_name(ev, name, member.key) : name);
    LIST_APPEND(ev->job, schema->members, member);
  }
  // Such a record is never read as a copy that stands for it.
  for (Schema *outer = schema; schema->kind == SCHEMA_RECORD && has_sequence(schema) && outer;
       outer = outer->parent) {
    outer->is_changed = true;
  }
  schema->column_count = parser->column_count - schema->first_column;
  return schema;
}

Schema *schema_of(Evaluator *ev, ArrayInfo *array) {
  if (!array->schema && array->capture && array->capture->read.seen.length > 0) {
    array->schema = parse(&(Parser){ev, array, {array->capture->read.seen.text}}, NULL, NULL);
  }
  return array->schema;
}

ArrayInfo *column_array(Evaluator *ev, const Schema *schema, int column) {
  return (ArrayInfo *)capture_value(ev, schema->columns[column])->identity;
}

ArrayInfo *list_items(Evaluator *ev, const Schema *list) {
  ArrayInfo *items = (ArrayInfo *)capture_value(ev, list->part)->identity;
  items->outer = list->array ? list->array : items->outer;
  return items;
}

Dtype column_dtype(const Schema *schema, int column) {
  switch (schema->kind) {
  case SCHEMA_PLAIN:
    return schema->dtype;
  case SCHEMA_STRING:
    return DTYPE_I32;
  case SCHEMA_LIST:
    return DTYPE_I64;
  default:
    return column == 0 ? DTYPE_U8 : DTYPE_I64;
  }
}

static void put(Evaluator *ev, Text *text, char letter, int64_t integer) {
  text_append(ev->job, text, &letter, 1);
  text_append(ev->job, text, (const char *)&integer, sizeof integer);
}

static void put_key(Evaluator *ev, Text *text, const Value *key) {
  if (key && key->kind == VALUE_STRING) {
    const Constant *name = key->identity;
    put(ev, text, 's', (int64_t)name->length);
    text_append(ev->job, text, name->text, name->length);
  } else if (key == &SEQUENCE_KEY) {
    put(ev, text, 'q', 0);
  } else {
    put(ev, text, key ? 'i' : 'm', key ? key->parts[0]->constant.integer : 0);
  }
}

void describe_schema(Evaluator *ev, const Schema *schema, Text *text) {
  int64_t size = schema->members.count > 0 ? schema->members.count
                 : schema->items           ? BUILT_LIST
                                           : schema->size;
  put(ev, text, (char)schema->kind, schema->kind == SCHEMA_ANY ? schema->dtype : size);
  if (schema->kind == SCHEMA_ANY) {
    put(ev, text, 'k', schema->kinds);
  } else if (schema->items) {
    describe_schema(ev, schema->items, text);
  } else if (schema->part) {
    schema->part->read.is_result = true;
    put(ev, text, 'v', schema->part->number);
  }
  for (int i = 0; i < schema->members.count; i++) {
    if (schema->kind == SCHEMA_RECORD) {
      put_key(ev, text, schema->members.items[i].key);
    }
    describe_schema(ev, schema->members.items[i].schema, text);
  }
}
