// Abstract values: what the evaluator knows of a Lua value, and the IR for the rest.
#ifndef LUAGPU_FRONT_VALUE_H
#define LUAGPU_FRONT_VALUE_H

#include "compiler/front/bytecode/bytecode.h"
#include "compiler/ir/ir.h"

typedef struct Evaluator Evaluator;

typedef enum {
  VALUE_ABSENT, // a result that was not returned; nil once it is in a register
  VALUE_NIL,
  VALUE_MISSING, // the nil of a read out of range; parts: the index, and the first and last valid ones
  VALUE_BOOLEAN,
  VALUE_INTEGER,
  VALUE_FLOAT,
  VALUE_STRING,        // identity: a Constant
  VALUE_STORED_STRING, // identity: its Strings; part: its number there
  VALUE_MESSAGE,       // a string built at run time; part: its position in the notes (message.c)
  VALUE_CELL,          // identity: an Object, the variable that closures share
  VALUE_UPVALUE,       // upvalue `level` of the Capture at `identity`, in a closure's place for a cell
  VALUE_BUILTIN,       // identity: a Builtin
  VALUE_CLOSURE,       // identity: an Object
  VALUE_CAPTURED,      // identity: a Capture of a function, table, routine, source or foreign value
  VALUE_ARRAY,         // identity: an ArrayInfo; part: the row's number among those at axis `level`
  VALUE_SHAPE,         // the `shape` of such a row
  VALUE_ROW,           // a captured table that is chosen at run time; identity: its RowClass; part: its row
  VALUE_ROW_FUNCTION,  // a captured closure, likewise
  VALUE_ROW_UPVALUE,   // upvalue `level` of such a closure, in the place of a cell
  VALUE_RECORD,        // of an array; identity: its Schema; part: its index; `level`: an ElementAccess
  VALUE_LIST,          // the same; part: where it starts among the items, and its length
  VALUE_TABLE,         // identity: an Object
  VALUE_STORED_TABLE,  // these three are objects in memory; identity: a StoredClass; part: the handle
  VALUE_STORED_CLOSURE,
  VALUE_STORED_CELL,
  VALUE_UNION // part: the tag
} ValueKind;

// In the order in which they give way to each other. A plain float is a double that rounds to f32
// where it meets one.
typedef enum { PRECISION_PLAIN, PRECISION_F32, PRECISION_F64 } Precision;

typedef struct Value Value;

typedef struct {
  int tag;
  Value *value; // never a union
} Alternative;

// Never changed once made. Unions with the same tag are narrowed together.
struct Value {
  ValueKind kind;
  Precision precision;
  int level;
  int count; // of its alternatives
  const void *identity;
  IrValue *parts[3];
  Alternative *alternatives;
  // A float that stands for an integer too large to be one, as math.floor gives. It has no say in the
  // type of a result.
  bool overflowed;
};

typedef struct {
  Value **items;
  int count;
} Values;

typedef uint64_t TagSet;

Value *value_new(Evaluator *ev, Value value);
Value *nil_value(Evaluator *ev);
Value *boolean_value(Evaluator *ev, IrValue *part);
Value *integer_value(Evaluator *ev, IrValue *part);
Value *integer_constant(Evaluator *ev, int64_t integer);
Value *float_value(Evaluator *ev, Precision precision, IrValue *part);
// Takes a double, which `precision = "f32"` rounds.
Value *plain_float(Evaluator *ev, IrValue *part);
// What an array of the part's type holds.
Value *element_value(Evaluator *ev, IrValue *part);
Value *string_value(Evaluator *ev, const char *text, size_t length);
Value *constant_value(Evaluator *ev, const Constant *constant);
// `when_true` where the condition holds, else `when_false`, without a branch. Neither is a union.
Value *either(Evaluator *ev, IrValue *condition, Value *when_true, Value *when_false);

Values values_new(Evaluator *ev, int count);
Values values_copy(Evaluator *ev, Values values);
Values one_value(Evaluator *ev, Value *value);
// Nil if there are too few.
Value *value_at(Evaluator *ev, Values values, int index);

Precision plain_precision(const Evaluator *ev);
IrType precision_type(Precision precision);
bool is_nil(const Value *value);
// A missing value that may not be stored or returned: one that did not come from a table made in the
// function.
bool is_out_of_range(const Value *value);
bool may_be_nil(const Value *value);
bool is_number(const Value *value);
bool is_constant_integer(const Value *value);
bool is_captured(const Value *value, SeenKind kind);
bool string_equals(const Value *value, const char *text);
// As `type` gives it.
const char *type_name(const Value *value);

// A plain value is its own one alternative.
int alternative_count(const Value *value);
Value *alternative(const Value *value, int index);
IrValue *tag_is(Evaluator *ev, IrValue *tag, int number);
// Applies `change`, which can neither fault nor branch, to each alternative, and keeps the tag.
Value *map_alternatives(Evaluator *ev, Value *value, Value *(*change)(Evaluator *, Value *, void *),
                        void *data);
// Drops from each union with this tag the alternatives outside `kept`.
void narrow(Evaluator *ev, Values values, const IrValue *tag, TagSet kept);
IrValue *truth_of(Evaluator *ev, Value *value);

#endif
