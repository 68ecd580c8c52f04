// Tables of the live Lua state. One that constant keys reach has its constant keys read on the host. For any
// other key it becomes a row, like those that are known only at run time (row.c).
#include "compiler/front/captured/captured_table.h"

#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"

#include <inttypes.h>

static Capture *capture_of(const Value *table) {
  return (Capture *)table->identity;
}

static Key key_of(const Value *value) {
  Key key = {is_number(value) ? KEY_ELEMENTS : KEY_ORDER};
  if (!constant_key(value, &key) && is_constant_integer(value)) {
    key = (Key){KEY_INDEX, value->parts[0]->constant.integer};
  }
  return key;
}

static bool is_on_host(const Evaluator *ev, const Value *table, Key key) {
  const Advice *advice = ev->host->advice;
  const void *address = table->kind == VALUE_CAPTURED ? capture_of(table)->read.seen.object : NULL;
  return address && !advised(advice, ADVICE_WALKED, (uintptr_t)address) &&
         !advised(advice, ADVICE_ROUTED, route_name(address, &key));
}

static bool is_place(const Evaluator *ev, const Value *table, Key key) {
  return key.kind <= KEY_INDEX && is_on_host(ev, table, key);
}

static const Value *row_of(Evaluator *ev, const Value *table) {
  return table->kind == VALUE_ROW ? table : root_row(ev, capture_of(table));
}

static const char *place_text(Evaluator *ev, const Capture *table, Key key) {
  const char *name = table->name ? table->name : "?";
  switch (key.kind) {
  case KEY_FIELD:
    return table->name ? job_format(ev->job, "%.100s.%.100s", name, key.name) : key.name;
  case KEY_BOOLEAN:
    return job_format(ev->job, "%.100s[%s]", name, key.index ? "true" : "false");
  case KEY_INDEX:
    return job_format(ev->job, "%.100s[%" PRId64 "]", name, key.index);
  default:
    return name;
  }
}

static Capture *table_place(Evaluator *ev, Capture *table, Key key, bool asks_metamethod) {
  Step step = key.kind == KEY_FIELD     ? STEP_FIELD
              : key.kind == KEY_BOOLEAN ? STEP_BOOLEAN
              : key.kind == KEY_INDEX   ? STEP_ELEMENT
                                        : STEP_LENGTH;
  Read read = {step, .index = key.index, .name = key.name, .name_length = key.length,
               .asks_metamethod = asks_metamethod};
  Capture *place = known_step(table, &read);
  place = place ? place : capture_step(ev, table, read, place_text(ev, table, key));
  notice_links(ev, place);
  return place;
}

static Value *read_place(Evaluator *ev, Capture *table, Key key) {
  Value *value = place_get(ev, table_place(ev, table, key, false));
  if (key.kind != KEY_INDEX) {
    return value;
  }
  // A run-time key would cost a walk, and give a choice of all the elements.
  if (ev->frame) {
    ev->frame->function->needs_constants |= value->kind >= VALUE_STRING;
  }
  if (value->kind != VALUE_NIL || table->read.seen.detail) {
    return value;
  }
  IrValue *length = capture_value(ev, table_place(ev, table, (Key){KEY_LENGTH}, false))->parts[0];
  Slot slot = find_slot(ev, ir_integer(&ev->ir, key.index), ir_integer(&ev->ir, 1), length);
  return either(ev, slot.is_inside, value, slot.missing);
}

// Code for a constant index would only repeat, for one of the objects, the code for any; and would be made
// again when they change places. The pass goes on, to find all such tables at once.
static void drop_constant_indices(Evaluator *ev, const Capture *table) {
  for (const Capture *child = table->first_child; child; child = child->sibling) {
    if (child->read.step == STEP_ELEMENT && child->read.seen.kind > SEEN_FLOAT) {
      LIST_APPEND(ev->job, ev->lessons.captured->better_walked, table->read.seen.object);
      ev->must_restart = true;
      return;
    }
  }
}

// A float with an integer value is that integer.
static Value *normal_key(Evaluator *ev, Value *key) {
  IrValue *is_exact = NULL, *integer = key->kind == VALUE_FLOAT ? integer_part(ev, key, &is_exact) : NULL;
  return integer && ir_is_constant(is_exact, true) ? integer_value(ev, integer) : text_as_key(ev, key);
}

static Value *as_constant_boolean(Evaluator *ev, Value *key) {
  IrBuilder *ir = &ev->ir;
  return key->kind != VALUE_BOOLEAN ? key
                                    : either(ev, key->parts[0], boolean_value(ev, ir_boolean(ir, true)),
                                             boolean_value(ev, ir_boolean(ir, false)));
}

static Values get_plain(Evaluator *ev, Values operands, const void *table) {
  Value *key = operands.items[0];
  if (is_place(ev, table, key_of(key))) {
    return one_value(ev, read_place(ev, capture_of(table), key_of(key)));
  }
  if (is_number(key) && ((const Value *)table)->kind == VALUE_CAPTURED) {
    drop_constant_indices(ev, capture_of(table));
  }
  return one_value(ev, row_get(ev, row_of(ev, table), key));
}

Value *captured_raw_get(Evaluator *ev, Value *table, Value *key) {
  // Passing a missing key on lets a later fault say which read was out of range.
  if (is_nil(key)) {
    return key;
  }
  key = as_constant_boolean(ev, normal_key(ev, key));
  return value_at(ev, dispatch(ev, (Values){&key, 1}, get_plain, table), 0);
}

static bool has_function(Evaluator *ev, Value *table, const char *event) {
  Value *handler = metafield(ev, table, event);
  return !is_nil(handler) && !is_table(handler) && handler->kind != VALUE_UNION;
}

// A metamethod that is given a constant runs once on the host, where it may do what no device can. There it
// would miss the function's writes, unless all it does is to keep globals. NULL if it must be compiled.
static Capture *ask_host(Evaluator *ev, Value *table, Key key, const char *event) {
  bool may_miss_writes = ev->scratch || advised(ev->host->advice, ADVICE_METAMETHOD, 0);
  if ((may_miss_writes && !capture_of(table)->holds_globals) || !has_function(ev, table, event)) {
    return NULL;
  }
  Capture *answer = table_place(ev, capture_of(table), key, true);
  return answer->read.seen.kind == SEEN_PROBLEM ? NULL : answer;
}

static Capture *inherited_place(Evaluator *ev, Value *table, Key key) {
  bool is_absent = is_place(ev, table, key) && capture_of(table)->read.seen.detail &&
                   table_place(ev, capture_of(table), key, false)->read.seen.kind == SEEN_NIL;
  return is_absent ? ask_host(ev, table, key, "__index") : NULL;
}

// Where a sandbox or a test framework keeps a global, behind two metamethods. NULL for any other key.
static Capture *kept_global(Evaluator *ev, Value *table, Key key) {
  bool is_kept = key.kind == KEY_FIELD && table->kind == VALUE_CAPTURED && capture_of(table)->holds_globals &&
                 has_function(ev, table, "__newindex");
  return is_kept ? inherited_place(ev, table, key) : NULL;
}

static Values inherit_if_nil(Evaluator *ev, Values operands, const void *place) {
  return is_nil(operands.items[0]) ? one_value(ev, place_get(ev, (Capture *)place)) : operands;
}

static Values index_plain(Evaluator *ev, Values operands, const void *data) {
  Value *table = (Value *)data, *key = operands.items[0];
  Capture *inherited = inherited_place(ev, table, key_of(key));
  if (!inherited) {
    return one_value(ev, index_with_metatable(ev, table, key));
  }
  Value *own = captured_raw_get(ev, table, key);
  return dispatch(ev, (Values){&own, 1}, inherit_if_nil, inherited);
}

Value *captured_index(Evaluator *ev, Value *table, Value *key) {
  key = as_constant_boolean(ev, normal_key(ev, key));
  return value_at(ev, dispatch(ev, (Values){&key, 1}, index_plain, table), 0);
}

typedef struct {
  Value *table, *value;
} Assignment;

static Values set_plain(Evaluator *ev, Values operands, const void *data) {
  const Assignment *assignment = data;
  Value *table = assignment->table, *given = operands.items[0];
  Key key = key_of(given);
  // In gpu.each an element at a constant index is as likely to be a result as any other.
  if (is_place(ev, table, key) && (key.kind != KEY_INDEX || ev->request->purpose == PURPOSE_MAP)) {
    place_set(ev, table_place(ev, capture_of(table), key, false), assignment->value);
    return (Values){0};
  }
  if (is_number(given) && is_on_host(ev, table, key)) {
    retry_with(ev, ADVICE_ROUTED, route_name(capture_of(table)->read.seen.object, &key));
  }
  row_set(ev, row_of(ev, table), given, assignment->value);
  return (Values){0};
}

void captured_raw_set(Evaluator *ev, Value *table, Value *key, Value *value) {
  if (is_nil(key)) {
    fault_about(ev, key, "table index is nil");
    return;
  }
  key = as_constant_boolean(ev, normal_key(ev, key));
  dispatch(ev, (Values){&key, 1}, set_plain, &(Assignment){table, value});
}

// Whether the key had a value at the call, which is no read of scratch state. NULL if only the ledger knows.
static Value *value_at_call(Evaluator *ev, Value *table, Value *given) {
  Key key = key_of(given);
  if (is_place(ev, table, key)) {
    return capture_value(ev, table_place(ev, capture_of(table), key, false));
  }
  if (ev->request->purpose != PURPOSE_MAP || (key.kind > KEY_BOOLEAN && given->kind != VALUE_INTEGER)) {
    return NULL;
  }
  const Value *row = row_of(ev, table);
  IrValue *integer = given->kind == VALUE_INTEGER ? given->parts[0] : NULL;
  return original_value(ev,
                        (Spot){row, column_to_read(ev, row, integer ? (Key){KEY_ELEMENTS} : key), integer});
}

typedef struct {
  Value *table, *key, *value;
} Access;

static Values assign_unless_new(Evaluator *ev, Values operands, const void *data) {
  const Access *access = data;
  if (is_nil(operands.items[0])) {
    assign_with_metatable(ev, access->table, access->key, access->value);
  } else {
    fault(ev, ir_unary(&ev->ir, IR_NOT, truth_of(ev, equals(ev, access->value, nil_value(ev)))),
          "attempt to clear a field of a captured table that has __newindex, which the next element would "
          "call");
    captured_raw_set(ev, access->table, access->key, access->value);
  }
  return (Values){0};
}

void captured_assign(Evaluator *ev, Value *table, Value *key, Value *value) {
  key = normal_key(ev, key);
  Capture *global = kept_global(ev, table, key_of(key));
  if (global) {
    place_set(ev, global, value);
    return;
  }
  Value *old = is_nil(metafield(ev, table, "__newindex")) ? NULL : value_at_call(ev, table, key);
  if (old) {
    dispatch(ev, (Values){&old, 1}, assign_unless_new, &(Access){table, key, value});
  } else if (ev->ir.block) {
    assign_with_metatable(ev, table, key, value);
  }
}

Value *captured_raw_length(Evaluator *ev, Value *table) {
  Key key = {KEY_LENGTH};
  return is_on_host(ev, table, key) ? place_get(ev, table_place(ev, capture_of(table), key, false))
                                    : row_length(ev, row_of(ev, table));
}

Value *captured_length(Evaluator *ev, Value *table) {
  Key key = {KEY_LENGTH};
  Capture *answer = is_on_host(ev, table, key) ? ask_host(ev, table, key, "__len") : NULL;
  return answer ? capture_value(ev, answer) : length_with_metatable(ev, table);
}

Value *captured_constant_length(Evaluator *ev, Value *table) {
  if (table->kind != VALUE_ROW && !is_captured(table, SEEN_TABLE)) {
    return NULL;
  }
  if (is_on_host(ev, table, (Key){KEY_LENGTH})) {
    return pin_number(ev, captured_length(ev, table));
  }
  const Value *row = row_of(ev, table);
  const Column *elements = known_column(ev, row, (Key){KEY_ELEMENTS});
  if ((elements && elements->is_written) || !is_nil(metafield(ev, table, "__len"))) {
    return NULL;
  }
  const Column *lengths = column_to_read(ev, row, (Key){KEY_SAME_LENGTH});
  return lengths->is_varied ? NULL : integer_constant(ev, lengths->length);
}

static Value *take_name(Evaluator *ev, const Seen *names, size_t *at) {
  size_t length = (unsigned char)names->text[*at];
  Text copy = {0};
  text_append(ev->job, &copy, names->text + *at + 1, length);
  *at += length + 1;
  return string_value(ev, copy.bytes, length);
}

Values captured_keys(Evaluator *ev, Value *table) {
  Read read = {STEP_KEYS, .index = 1};
  const Seen *names = is_on_host(ev, table, (Key){KEY_ORDER, read.index})
                          ? &capture_step(ev, capture_of(table), read, NULL)->read.seen
                          : NULL;
  bool is_named = names && names->kind == SEEN_STRING;
  Values of_row = is_named ? (Values){0} : row_keys(ev, row_of(ev, table));
  if (of_row.count < 0 || table->kind == VALUE_ROW) {
    return of_row;
  }
  LIST(Value *) keys = {of_row.items, of_row.count, of_row.count};
  for (size_t at = 0; is_named && at < names->length;) {
    Value *name = take_name(ev, names, &at);
    LIST_APPEND(ev->job, keys, name);
  }
  for (const Capture *place = capture_of(table)->first_child; place; place = place->sibling) {
    const Read *new = &place->read;
    if (new->is_assigned &&new->seen.kind == SEEN_NIL) {
      Value *key = new->step == STEP_FIELD     ? string_value(ev, new->name, new->name_length)
                   : new->step == STEP_ELEMENT ? integer_constant(ev, new->index)
                                               : boolean_value(ev, ir_boolean(&ev->ir, new->index));
      LIST_APPEND(ev->job, keys, key);
    }
  }
  return (Values){keys.items, keys.count};
}

// The names of a small record are in the guard, so a loop over them can be unrolled, and each keeps its type.
static Values next_name(Evaluator *ev, Capture *table, const Seen *names, const Value *previous) {
  IrBuilder *ir = &ev->ir;
  IrValue *is_due = ir_boolean(ir, is_nil(previous));
  Edge *outcomes = NULL;
  ev->constants_wanted++;
  for (size_t at = 0; at < names->length && ir->block;) {
    Value *name = take_name(ev, names, &at);
    IrBlock *later = ir_branch(ir, is_due);
    if (ir->block) {
      Value *pair[] = {name, captured_raw_get(ev, capture_value(ev, table), name)};
      leave_to(ev, &outcomes, (Values){pair, 2});
    }
    ir->block = later;
    is_due = raw_equals(ev, previous, name);
  }
  fault(ev, is_due, "invalid key to 'next'");
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return merge(ev, outcomes, NULL);
}

static Values next_entry(Evaluator *ev, Values operands, const void *row) {
  return entry_after(ev, row, operands.items[0]);
}

Values captured_next(Evaluator *ev, Value *table, Value *previous) {
  if (is_on_host(ev, table, (Key){KEY_ORDER})) {
    const Seen *names = &capture_step(ev, capture_of(table), (Read){STEP_KEYS}, NULL)->read.seen;
    if (names->kind == SEEN_STRING) {
      return next_name(ev, capture_of(table), names, previous);
    }
  }
  previous = normal_key(ev, previous);
  return dispatch(ev, (Values){&previous, 1}, next_entry, row_of(ev, table));
}

Value *captured_metatable(Evaluator *ev, Value *table) {
  if (table->kind == VALUE_ROW) {
    return ((const RowClass *)table->identity)->kind == CLASS_PLAIN
               ? nil_value(ev)
               : original_value(ev, (Spot){table, column_to_read(ev, table, (Key){KEY_METATABLE})});
  }
  Capture *capture = capture_of(table);
  return capture->read.seen.detail
             ? capture_value(ev, capture_step(ev, capture, (Read){STEP_METATABLE}, capture->name))
             : nil_value(ev);
}

IrValue *captured_same(Evaluator *ev, const Value *a, const Value *b) {
  IrBuilder *ir = &ev->ir;
  if (a->kind == VALUE_CAPTURED && b->kind == VALUE_CAPTURED) {
    return ir_boolean(ir, same_captured(ev, capture_of(a), capture_of(b)));
  }
  if (a->kind == VALUE_CAPTURED || b->kind == VALUE_CAPTURED) {
    return ir_binary(ir, IR_EQ, address_of(ev, a), address_of(ev, b));
  }
  return same_class(a, b) ? ir_binary(ir, IR_EQ, row_number(ev, a), row_number(ev, b))
                          : ir_boolean(ir, false);
}
