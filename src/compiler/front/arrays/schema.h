// Arrays of records, strings and mixed values. Such an array is a tree of plain columns, and its schema says
// how a Lua value is spread over them. lua/gpu/composite/schema.lua has the text that carries a schema.
#ifndef LUAGPU_SCHEMA_H
#define LUAGPU_SCHEMA_H

#include "compiler/front/arrays/array.h"

typedef enum {
  SCHEMA_NIL = 'n',
  SCHEMA_CONSTANT = 'c', // the same function, table or userdata in every element
  SCHEMA_ANCESTOR = 'b', // the record `size` levels out
  SCHEMA_PLAIN = 'p',
  SCHEMA_ANY = 'a',    // columns: a CellKind, and the bits of that kind of value
  SCHEMA_STRING = 's', // column: a code in the dictionary
  SCHEMA_RECORD = 'r', // its first member is the metatable
  SCHEMA_UNION = 'u',  // column: which member it is; no member is a union
  SCHEMA_LIST = 'l'    // columns: where it starts among the items, and its length unless `size` gives that
} SchemaKind;

enum { MAX_SCHEMA_DEPTH = 16, MAX_ALTERNATIVES = 60, VARIABLE_LENGTH = -1, BUILT_LIST = -2 };

typedef struct Schema Schema;

// Of the last member of a record that has a list for its keys from 1 on.
extern const Value SEQUENCE_KEY;

typedef struct {
  Value *key; // a constant; NULL for a metatable, and in a union
  Schema *schema;
} SchemaMember;

// Those of arrays outlast a pass.
struct Schema {
  Builtin watcher; // of a copy that stands for the record; first, so that it leads back here
  SchemaKind kind;
  Dtype dtype;    // of a plain column, or of the floats of any
  unsigned kinds; // of any: a bit for each CellKind that it may hold
  int64_t size;
  const char *name; // "field 'pos.x'", or NULL for a whole element
  Schema *parent;
  int record_number; // from 1, among those of its array
  LIST(SchemaMember) members;
  int first_column, column_count; // its own come first, then its members'
  Capture *part;                  // the constant, the dictionary or the items
  ArrayInfo *array;               // NULL in a result
  Capture *columns[2];
  // What the function does to the records here: assigns others in their place, or assigns their fields.
  bool is_replaced, is_changed;
  IrValue *replacements; // counts the former, if it does both
  // Of a list that the function builds: the schema of its items, which of the routine's counts is theirs,
  // and how many there is room for.
  Schema *items;
  int count_number;
  IrValue *counts, *room;
  IrValue *memory[2]; // the columns, among such items
};

static inline int own_column_count(const Schema *schema) {
  switch (schema->kind) {
  case SCHEMA_PLAIN:
  case SCHEMA_STRING:
  case SCHEMA_UNION:
    return 1;
  case SCHEMA_ANY:
    return 2;
  case SCHEMA_LIST:
    return schema->size == VARIABLE_LENGTH ? 2 : 1;
  default:
    return 0;
  }
}

static inline bool has_sequence(const Schema *record) {
  return record->members.count > 0 && record->members.items[record->members.count - 1].key == &SEQUENCE_KEY;
}

static inline const char *place_name(const char *name) {
  return name ? name : "an element";
}

// The tables that lead to a value, the innermost first.
typedef struct Ancestry {
  const struct Ancestry *outer;
  Values tables;
} Ancestry;

// schema.c

typedef struct {
  const char *next;
} SchemaText;

int64_t take_integer(SchemaText *text);
// NULL for a metatable.
Value *take_key(Evaluator *ev, SchemaText *text);
const char *member_name(Evaluator *ev, const char *outer, const Value *key);
// NULL for a plain array.
Schema *schema_of(Evaluator *ev, ArrayInfo *array);
ArrayInfo *column_array(Evaluator *ev, const Schema *schema, int column);
ArrayInfo *list_items(Evaluator *ev, const Schema *list);
Dtype column_dtype(const Schema *schema, int column);
void describe_schema(Evaluator *ev, const Schema *schema, Text *text);

// dictionary.c

Value *dictionary_string(Evaluator *ev, Capture *dictionary, IrValue *code);
// The dictionary that a plain string comes from, or NULL.
Capture *dictionary_of(const Evaluator *ev, const Value *string);
// One that each call makes, empty.
Capture *new_dictionary(Evaluator *ev);
// Each call adds to the dictionary the strings that this one may be.
IrValue *dictionary_code(Evaluator *ev, Capture *dictionary, const Value *string);

// assemble.c

// How the tables among an array's elements reach the function. It is the `level` of a reference.
typedef enum {
  ACCESS_SHARED,   // by reference, so that a write goes to the array
  ACCESS_BORROWED, // by reference, in place of a copy that has not been written
  ACCESS_COPIED
} ElementAccess;

// The value that these columns of element `index` hold; its tables are copies.
Value *assemble(Evaluator *ev, Schema *schema, IrValue *index, IrValue *const *columns);
// What the array holds at `index`, from 0, which must be in range.
Value *read_element(Evaluator *ev, Schema *schema, IrValue *index, ElementAccess access);
// Whether the value is an integer or a float just as an array of any gave it.
bool is_from_any(const Evaluator *ev, const Value *value);

// table_parts.c, for plain tables

typedef struct {
  Values keys;       // the constants that may be among them
  bool has_sequence; // it may also have keys from 1 to a length that is known only at run time
  bool is_long;      // those, or too many numbered keys for a column each
} TableParts;

// Whether the function writes the table, or one that it reaches from there in fewer than `depth` steps.
bool is_scratch_table(const Capture *table, int depth);
// Whether the function may write the table at keys that are known only at run time.
bool is_written_as_row(Evaluator *ev, const Capture *table);
// Whether a member's key is an integer from 1 on.
bool is_position(const Value *key);
// Refuses a table that may have any other keys.
TableParts table_parts(Evaluator *ev, Value *table, const char *name);
// What the table has for the member with this key.
Value *member_of(Evaluator *ev, Value *table, TableParts parts, Value *key);
// Faults if it is nil.
Value *present_item(Evaluator *ev, Value *table, Value *key);
// Faults unless the keys that are not constants are 1 up to this.
IrValue *sequence_size(Evaluator *ev, Value *table, TableParts parts);

// flatten.c

bool has_member(const Schema *record, const Value *key);
// Fills the schema's own run of `columns`, with a fault if it cannot hold the value.
void flatten(Evaluator *ev, const Schema *schema, Value *value, IrValue **columns);
void write_element(Evaluator *ev, Schema *schema, IrValue *index, Value *value);

// reference.c

// Sets up what earlier passes learnt, at the start of one.
void begin_references(Evaluator *ev);
Value *record_reference(Evaluator *ev, const Schema *record, IrValue *index, ElementAccess access);
Value *list_reference(Evaluator *ev, const Schema *list, IrValue *start, IrValue *length,
                      ElementAccess access);
IrValue *list_start(Evaluator *ev, const Value *list);
IrValue *list_length(Evaluator *ev, const Value *list);
// Makes a copy tell if it is written, which a reference would have passed on to the array.
void watch_copy(Evaluator *ev, Schema *record, const Value *copy);
// To be called after the write.
void note_replacement(Evaluator *ev, Schema *schema, IrValue *index, const Value *value);

// origin.c

void note_origin(Evaluator *ev, const Value *copy, const Schema *record, IrValue *index);

// result.c

// What the option `dtype` asks of a result.
typedef struct Wanted {
  enum { WANT_NOTHING, WANT_PLAIN, WANT_ANY, WANT_STRING, WANT_RECORD, WANT_FIELDS } kind;
  Dtype dtype;
  bool is_inherited; // from a record, so it is only for the fields that it suits
  Value *key;
  LIST(struct Wanted) fields;
} Wanted;

Wanted wanted_dtypes(Evaluator *ev);
// A schema that holds whatever the value may be, with its columns numbered from `first_column`.
Schema *result_schema(Evaluator *ev, Value *value, const Wanted *wanted, int number, int first_column);

#endif
