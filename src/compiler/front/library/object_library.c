// The base library's functions on tables and varargs. Those that can be written in Lua are, in
// lua/gpu/standard.lua.
#include "compiler/front/arrays/array.h"
#include "compiler/front/calls/call.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"

#include <string.h>

enum { MAX_UNPACKED = 250, MAX_UNPACKED_AT_RUN_TIME = 16 };

static Value *table_argument(Evaluator *ev, const Builtin *builtin, Values arguments) {
  Value *value = arguments.count > 0 ? arguments.items[0] : value_new(ev, (Value){VALUE_ABSENT});
  if (!is_table(value)) {
    fault_about(
        ev, value,
        bad_argument(ev, builtin, 0, job_format(ev->job, "table expected, got %s", type_name(value))));
  }
  return ev->ir.block ? value : NULL;
}

static Values set_metatable(Evaluator *ev, Values arguments, const void *builtin) {
  Value *table = table_argument(ev, builtin, arguments), *metatable = value_at(ev, arguments, 1);
  if (!table || arguments.count < 2 || (!is_nil(metatable) && !is_table(metatable))) {
    fault(ev, NULL, bad_argument(ev, builtin, 1, "nil or table expected"));
    return (Values){0};
  }
  if (is_reference(table)) {
    reference_set_metatable(ev, table, metatable);
    return one_value(ev, table);
  }
  if (!is_own_table(table)) {
    refuse(ev, "setmetatable on a captured table: set it outside the function");
  }
  Value *guard = metafield(ev, table, "__metatable");
  fault(ev, truth_of(ev, equals(ev, guard, nil_value(ev))), "cannot change a protected metatable");
  field_set(ev, table, &METATABLE_KEY, is_nil(metatable) ? nil_value(ev) : metatable);
  return one_value(ev, table);
}

static Values guard_or_metatable(Evaluator *ev, Values operands, const void *value) {
  return is_nil(operands.items[0]) ? one_value(ev, metatable_of(ev, (Value *)value)) : operands;
}

static Values get_metatable(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0),
        *guard = value ? metafield(ev, value, "__metatable") : NULL;
  return value ? dispatch(ev, (Values){&guard, 1}, guard_or_metatable, value) : (Values){0};
}

static Values get_raw(Evaluator *ev, Values arguments, const void *builtin) {
  Value *table = table_argument(ev, builtin, arguments),
        *key = table ? any_argument(ev, builtin, arguments, 1) : NULL;
  return key ? one_value(ev, raw_get(ev, table, key)) : (Values){0};
}

static Values set_raw(Evaluator *ev, Values arguments, const void *builtin) {
  Value *table = table_argument(ev, builtin, arguments),
        *value = table ? any_argument(ev, builtin, arguments, 2) : NULL;
  if (value) {
    raw_set(ev, table, arguments.items[1], value);
  }
  return value ? one_value(ev, table) : (Values){0};
}

static Values get_raw_length(Evaluator *ev, Values arguments, const void *builtin) {
  if (arguments.count > 0 && is_string(arguments.items[0])) {
    return one_value(ev, text_length(ev, arguments.items[0]));
  }
  Value *table = table_argument(ev, builtin, arguments);
  return table ? one_value(ev, raw_length(ev, table)) : (Values){0};
}

static Values raw_equal(Evaluator *ev, Values arguments, const void *builtin) {
  Value *b = any_argument(ev, builtin, arguments, 1);
  return b ? one_value(ev, boolean_value(ev, raw_equals(ev, arguments.items[0], b))) : (Values){0};
}

static Values next_field(Evaluator *ev, Values arguments, const void *builtin) {
  Value *table = table_argument(ev, builtin, arguments), *key = value_at(ev, arguments, 1);
  if (table && is_reference(table)) {
    return reference_next(ev, table, key);
  }
  if (table && table->kind == VALUE_SHAPE) {
    refuse(ev, "'pairs' or 'next' over a shape: use ipairs");
  }
  return table ? (is_own_table(table) ? table_next : captured_next)(ev, table, key) : (Values){0};
}

// A call may return fewer values on some paths.
static IrValue *count_values(Evaluator *ev, Values values) {
  IrBuilder *ir = &ev->ir;
  IrValue *count = ir_integer(ir, 0);
  for (int i = 0; i < values.count; i++) {
    count = ir_binary(
        ir, IR_ADD, count,
        ir_ternary(ir, IR_SELECT, is_given(ev, values.items[i]), ir_integer(ir, 1), ir_integer(ir, 0)));
  }
  return count;
}

static Values select_from(Evaluator *ev, Values operands, const void *data) {
  IrBuilder *ir = &ev->ir;
  static const Builtin builtin = {"select"};
  Values rest = *(const Values *)data;
  IrValue *count = count_values(ev, rest);
  if (string_equals(operands.items[0], "#")) {
    return one_value(ev, integer_value(ev, count));
  }
  IrValue *index = integer_argument(ev, &builtin, operands, 0), *zero = ir_integer(ir, 0);
  IrValue *from_end = ir_offset(ir, ir_binary(ir, IR_ADD, index, count), 1);
  index = ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, index, zero), from_end, index);
  fault(ev, ir_binary(ir, IR_LT, zero, index), bad_argument(ev, &builtin, 0, "index out of range"));
  ev->constants_wanted += index->op != IR_CONSTANT;
  Edge *outcomes = NULL;
  for (int i = 0; i < rest.count; i++) {
    IrBlock *later = ir_branch(ir, ir_binary(ir, IR_EQ, index, ir_integer(ir, i + 1)));
    leave_to(ev, &outcomes, (Values){rest.items + i, rest.count - i});
    ir->block = later;
  }
  leave_to(ev, &outcomes, (Values){0});
  return merge(ev, outcomes, NULL);
}

static Values select_values(Evaluator *ev, Values arguments, const void *builtin) {
  if (!any_argument(ev, builtin, arguments, 0)) {
    return (Values){0};
  }
  return dispatch(ev, (Values){arguments.items, 1}, select_from,
                  &(Values){arguments.items + 1, arguments.count - 1});
}

// How many results the running call keeps, or -1 if it keeps them all.
static int wanted_results(const Evaluator *ev) {
  const Instruction *call = ev->frame ? &ev->frame->proto->code[ev->frame->pc] : NULL;
  return call && call->op == OP_CALL ? call->c - 1 : -1;
}

// If the running call's results all go to math.max or math.min: that function, and its earlier arguments.
static Values waiting_choice(Evaluator *ev) {
  const Frame *frame = ev->frame;
  const Instruction *call = frame && frame->builtin_depth == 1 ? &frame->proto->code[frame->pc] : NULL;
  if (!call || call->op != OP_CALL || call->c != 0 || (call[1].op != OP_CALL && call[1].op != OP_TAILCALL)) {
    return (Values){0};
  }
  Values waiting = {frame->registers.items + call[1].a, call->a - call[1].a};
  const char *name =
      waiting.items[0]->kind == VALUE_BUILTIN ? ((const Builtin *)waiting.items[0]->identity)->name : "";
  return strcmp(name, "math.max") == 0 || strcmp(name, "math.min") == 0 ? waiting : (Values){0};
}

static Values unpack_extreme(Evaluator *ev, Value *table, IrValue *first, IrValue *last, Values choice) {
  Values arguments = values_new(ev, 3 + choice.count);
  arguments.items[0] = table;
  arguments.items[1] = integer_value(ev, first);
  arguments.items[2] = integer_value(ev, last);
  memcpy(arguments.items + 3, choice.items, (size_t)choice.count * sizeof(Value *));
  return call_standard(ev, "extreme_item", arguments);
}

static Values unpack(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Value *table = value_at(ev, arguments, 0);
  Values bounds = values_new(ev, 3);
  bounds.items[1] = is_nil(value_at(ev, arguments, 1)) ? integer_constant(ev, 1) : arguments.items[1];
  Value *given = value_at(ev, arguments, 2);
  Value *pinned = is_nil(given) ? captured_constant_length(ev, table)
                  : is_captured(table, SEEN_TABLE) || table->kind == VALUE_ROW ? pin_number(ev, given)
                                                                               : NULL;
  bounds.items[2] = pinned ? pinned : is_nil(given) ? length_of(ev, table, NO_ORIGIN) : given;
  if (bounds.items[2]->kind == VALUE_UNION) {
    refuse(ev, "table.unpack of a table whose __len gives several types");
  }
  IrValue *first = integer_argument(ev, builtin, bounds, 1), *last = integer_argument(ev, builtin, bounds, 2);
  IrValue *is_empty = ir_binary(ir, IR_LT, last, first), *span = ir_binary(ir, IR_SUB, last, first);
  bool is_known = span->op == IR_CONSTANT && is_empty->op == IR_CONSTANT;
  int most = is_known                  ? MAX_UNPACKED
             : wanted_results(ev) >= 0 ? wanted_results(ev)
                                       : MAX_UNPACKED_AT_RUN_TIME;
  ev->constants_wanted += !is_known;
  Values choice = waiting_choice(ev);
  if (choice.count > 0 && (!is_known || span->constant.integer >= MAX_UNPACKED_AT_RUN_TIME)) {
    return unpack_extreme(ev, table, first, last, choice);
  }
  if (is_known || wanted_results(ev) < 0) {
    fault(ev, ir_binary(ir, IR_OR, is_empty, ir_binary(ir, IR_BELOW, span, ir_integer(ir, most))),
          job_format(ev->job, "too many results to unpack on the device, which takes %d here", most));
  }
  Values results = values_new(ev, most);
  Edge *outcomes = NULL;
  for (results.count = 0; results.count < most && ir->block; results.count++) {
    IrValue *is_past =
        ir_binary(ir, IR_OR, is_empty, ir_binary(ir, IR_BELOW, span, ir_integer(ir, results.count)));
    IrBlock *more = ir_branch(ir, is_past);
    leave_to(ev, &outcomes, results);
    ir->block = more;
    Value *key = integer_value(ev, ir_offset(ir, first, results.count));
    results.items[results.count] = index_value(ev, table, key, NO_ORIGIN);
  }
  leave_to(ev, &outcomes, results);
  return merge(ev, outcomes, NULL);
}

static Values to_number(Evaluator *ev, Values arguments, const void *builtin) {
  Value *value = any_argument(ev, builtin, arguments, 0);
  if (value && value->kind == VALUE_STORED_STRING && !is_stored_as(value, STRINGS_OF_A_BYTE) &&
      is_number(value_at(ev, arguments, 1))) {
    return call_standard(ev, "integer_in_base", arguments);
  }
  if (value && (is_string(value) || !is_nil(value_at(ev, arguments, 1)))) {
    return fold_call(ev, arguments, builtin);
  }
  return one_value(ev, value && is_number(value) ? value : nil_value(ev));
}

static Values require_loaded(Evaluator *ev, Values arguments, const void *builtin) {
  Value *name = value_at(ev, arguments, 0);
  if (!is_string(name)) {
    fault(ev, NULL,
          bad_argument(ev, builtin, 0, job_format(ev->job, "string expected, got %s", type_name(name))));
    return (Values){0};
  }
  const Constant *text = constant_string(ev, name);
  Value *module =
      raw_get(ev, capture_value(ev, capture_library(ev, LIBRARY_LOADED)), constant_value(ev, text));
  if (!ir_is_constant(truth_of(ev, module), true)) {
    obstruct(ev,
             job_format(ev->job,
                        "a 'require' of '%.100s', which is not loaded yet: require it once before the call",
                        text->text));
  }
  return one_value(ev, module);
}

Value *standard_value(Evaluator *ev, const char *name) {
  Value *library = capture_value(ev, capture_library(ev, LIBRARY_STANDARD));
  return index_value(ev, library, string_value(ev, name, strlen(name)), NO_ORIGIN);
}

Values call_standard(Evaluator *ev, const char *name, Values arguments) {
  return call_value(ev, standard_value(ev, name), arguments, NO_ORIGIN);
}

Values written_in_lua(Evaluator *ev, Values arguments, const void *builtin) {
  return call_standard(ev, ((const Builtin *)builtin)->name, arguments);
}

const Builtin object_library[] = {
    {"setmetatable", set_metatable},
    {"getmetatable", get_metatable},
    {"rawget", get_raw},
    {"rawset", set_raw},
    {"rawlen", get_raw_length},
    {"rawequal", raw_equal},
    {"next", next_field},
    {"select", select_values, .takes_unions = true},
    {"tonumber", to_number},
    {"require", require_loaded},
    {"table.unpack", unpack},
    {"ipairs_step", written_in_lua, .takes_unions = true},
    {"ipairs", written_in_lua, .takes_unions = true},
    {"pairs", written_in_lua, .takes_unions = true},
    {"table.pack", written_in_lua, .takes_unions = true},
    {"table.insert", written_in_lua, .takes_unions = true},
    {"table.remove", written_in_lua, .takes_unions = true},
    {"table.move", written_in_lua, .takes_unions = true},
    {"table.sort", written_in_lua, .takes_unions = true},
    {"math.random", written_in_lua, .takes_unions = true},
    {NULL},
};
