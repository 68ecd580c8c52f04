// Whether two tables are one, where either comes from an array. A copy remembers which record it was made
// from, so that in `for _, other in ipairs(bodies) do if other ~= me` the argument `me` finds itself.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"

static const Value ORIGIN_KEY = {VALUE_NIL, .level = 4};

void note_origin(Evaluator *ev, const Value *copy, const Schema *record, IrValue *index) {
  ev->has_origins = true;
  field_set(ev, copy, &ORIGIN_KEY, record_reference(ev, record, index, ACCESS_COPIED));
}

// The address of the host's table that the record was made from, if the call was given that table; or NULL.
static IrValue *host_address(Evaluator *ev, const Value *table) {
  if (table->kind == VALUE_CAPTURED || table->kind == VALUE_ROW) {
    return address_of(ev, table);
  }
  const Schema *record = table->identity;
  Read read = {STEP_PART, .index = -record->record_number};
  const Value *part = capture_value(ev, capture_step(ev, record->array->capture, read, NULL));
  if (part->kind != VALUE_ARRAY) {
    return NULL;
  }
  // Unions are compared without a branch, so the index may be anything.
  ArrayInfo *addresses = (ArrayInfo *)part->identity;
  IrValue *is_inside = ir_binary(&ev->ir, IR_BELOW, table->parts[0], addresses->extents[0]);
  return ir_load(&ev->ir, array_memory(ev, addresses), table->parts[0], is_inside);
}

static IrValue *same_list(Evaluator *ev, const Value *a, const Value *b) {
  IrBuilder *ir = &ev->ir;
  IrValue *is_same = ir_binary(ir, IR_EQ, a->parts[0], b->parts[0]);
  IrValue *is_empty = ir_binary(ir, IR_EQ, list_length(ev, a), ir_integer(ir, 0));
  fault(ev, ir_unary(ir, IR_NOT, ir_binary(ir, IR_AND, is_same, is_empty)),
        "attempt to tell whether two empty lists of an array are the same table: compare their indices");
  return is_same;
}

// Of plain values, each a record of an array or a captured table if it is to equal the other.
static IrValue *same_source(Evaluator *ev, const Value *a, const Value *b) {
  if (a->kind != VALUE_RECORD) {
    return b->kind == VALUE_RECORD ? same_source(ev, b, a) : ir_boolean(&ev->ir, false);
  }
  ev->compares_records = true;
  if (b->kind == VALUE_RECORD && a->identity == b->identity) {
    return ir_binary(&ev->ir, IR_EQ, a->parts[0], b->parts[0]);
  }
  bool is_known = b->kind == VALUE_RECORD || b->kind == VALUE_ROW || b->kind == VALUE_CAPTURED;
  IrValue *first = is_known ? host_address(ev, a) : NULL, *second = first ? host_address(ev, b) : NULL;
  return second ? ir_binary(&ev->ir, IR_EQ, first, second) : ir_boolean(&ev->ir, false);
}

static Value *same_source_as(Evaluator *ev, Value *a, void *data) {
  Value *b = data;
  return boolean_value(ev, b->kind == VALUE_UNION ? truth_of(ev, map_alternatives(ev, b, same_source_as, a))
                                                  : same_source(ev, a, b));
}

static Value *source_of(Evaluator *ev, const Value *table) {
  return is_own_table(table) ? field_get(ev, table, &ORIGIN_KEY) : (Value *)table;
}

IrValue *same_origin(Evaluator *ev, const Value *a, const Value *b) {
  if (a->kind == VALUE_LIST && b->kind == VALUE_LIST && a->identity == b->identity) {
    return same_list(ev, a, b);
  }
  if (!ev->ir.block || !is_table(a) || (!ev->has_origins && (is_own_table(a) || is_own_table(b)))) {
    return ir_boolean(&ev->ir, false);
  }
  Value *first = source_of(ev, a), *second = source_of(ev, b);
  return truth_of(ev, map_alternatives(ev, first, same_source_as, second));
}
