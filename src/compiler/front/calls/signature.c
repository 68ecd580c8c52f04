// From elements to the arguments of the user's function, and from its results to elements.
#include "compiler/front/calls/signature.h"

#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"

static IrValue *shape_argument(Evaluator *ev, ArgumentSource source, int read, int axis) {
  Range range = {source == FROM_SHAPE, ev->request->is_small ? SMALL_COUNT : INT64_MAX / 2};
  return add_argument(ev, (Argument){source, read, axis, IR_INT, .range = range});
}

// The element's coordinates in the call's shape, from 0.
static void unravel(Evaluator *ev, IrValue **coordinates) {
  IrValue *rest = ev->element;
  for (int axis = ev->request->rank - 1; axis > 0; axis--) {
    IrValue *width = shape_argument(ev, FROM_SHAPE, 0, axis);
    IrValue *inverse = add_argument(ev, (Argument){FROM_INVERSE, 0, axis, IR_INT, .range = FULL_RANGE});
    rest = ir_unravel(&ev->ir, rest, width, inverse, ev->request->rank - 1 - axis, &coordinates[axis]);
  }
  coordinates[0] = rest;
}

static Value *broadcast_element(Evaluator *ev, Capture *input, IrValue *const *coordinates) {
  IrBuilder *ir = &ev->ir;
  IrValue *offset = ir_integer(ir, 0);
  for (int axis = 0; axis < ev->request->rank; axis++) {
    IrValue *stride = shape_argument(ev, FROM_STRIDE, input->number, axis);
    offset = ir_binary(ir, IR_ADD, offset, ir_binary(ir, IR_MUL, coordinates[axis], stride));
  }
  return array_copy(ev, (ArrayInfo *)capture_value(ev, input)->identity, offset);
}

static IrValue *add_input(Evaluator *ev, Routine *routine, Dtype dtype, int read) {
  if (routine->input_count == MAX_COLUMNS) {
    refuse(
        ev,
        "a function whose inputs have more than 128 columns in all: pass it only the fields that it needs");
  }
  routine->inputs[routine->input_count] = dtype;
  routine->input_reads[routine->input_count++] = read;
  IrValue *input = ir_add_parameter(ev->ir.module, ev->ir.function->blocks.items[0], ir_type_of(dtype));
  if (dtype_is_integer(dtype)) {
    input->range = dtype_range(dtype);
  }
  return input;
}

static void add_columns(Evaluator *ev, Routine *routine, const Schema *schema, IrValue **columns) {
  for (int i = 0; i < own_column_count(schema); i++) {
    columns[schema->first_column + i] =
        add_input(ev, routine, column_dtype(schema, i), schema->columns[i]->number);
  }
  for (int i = 0; i < schema->members.count; i++) {
    add_columns(ev, routine, schema->members.items[i].schema, columns);
  }
}

static Value *composite_element(Evaluator *ev, Routine *routine, Capture *input) {
  IrValue *columns[MAX_COLUMNS];
  Schema *schema = schema_of(ev, (ArrayInfo *)capture_value(ev, input)->identity);
  add_columns(ev, routine, schema, columns);
  return assemble(ev, schema, ev->element, columns);
}

// From here on the element faults and draws random numbers as it would in the whole array.
static void skip_rows(Evaluator *ev, IrValue **coordinates) {
  if (ev->request->has_whole_indices) {
    coordinates[0] = ir_binary(&ev->ir, IR_ADD, coordinates[0], shape_argument(ev, FROM_SKIPPED, 0, 0));
  }
  IrValue *skipped = add_argument(ev, (Argument){FROM_SKIPPED, 0, 1, IR_INT, .range = {0, INT64_MAX / 2}});
  ev->element = ir_binary(&ev->ir, IR_ADD, ev->element, skipped);
}

Values make_inputs(Evaluator *ev, Routine *routine) {
  const Request *request = ev->request;
  IrValue *coordinates[MAX_RANK] = {NULL};
  Values inputs = values_new(ev, request->input_count + (request->indexed ? request->rank : 0));
  begin_references(ev);
  unravel(ev, coordinates);
  for (int i = 0; i < request->input_count; i++) {
    if (request->input_kinds[i] == INPUT_ELEMENT) {
      inputs.items[i] = element_value(ev, add_input(ev, routine, request->input_dtypes[i], PLAIN_INPUT));
    } else if (request->input_kinds[i] == INPUT_COLUMNS) {
      inputs.items[i] = composite_element(ev, routine, capture_root(ev, i + 1));
    } else {
      Capture *input = capture_root(ev, i + 1);
      input->name = request->purpose == PURPOSE_KERNEL ? job_format(ev->job, "argument %d", i + 1) : NULL;
      inputs.items[i] = request->input_kinds[i] == INPUT_VALUE ? capture_value(ev, input)
                                                               : broadcast_element(ev, input, coordinates);
    }
  }
  if (request->is_part) {
    skip_rows(ev, coordinates);
  }
  for (int i = request->input_count; i < inputs.count; i++) {
    inputs.items[i] = integer_value(ev, ir_offset(&ev->ir, coordinates[i - request->input_count], 1));
  }
  return inputs;
}

// A list has one entry for each result, unless the only result is a sequence that it describes.
static bool is_by_result(Evaluator *ev, const Wanted *wanted, Values results) {
  if (wanted->kind != WANT_FIELDS) {
    return false;
  }
  for (int i = 0; i < wanted->fields.count; i++) {
    if (!same_key(wanted->fields.items[i].key, integer_constant(ev, i + 1))) {
      return false;
    }
  }
  for (int i = 0; results.count == 1 && wanted->fields.count > 1 && i < alternative_count(results.items[0]);
       i++) {
    if (is_table(alternative(results.items[0], i))) {
      return false;
    }
  }
  return true;
}

static void add_result_dtypes(Routine *routine, const Schema *schema) {
  for (int i = 0; i < own_column_count(schema); i++) {
    routine->results[routine->result_count++] = column_dtype(schema, i);
  }
  for (int i = 0; i < schema->members.count; i++) {
    add_result_dtypes(routine, schema->members.items[i].schema);
  }
}

// Gives memory to the columns of the items of built lists. `list` is the innermost such list, or NULL.
static void add_item_columns(Evaluator *ev, Routine *routine, Schema *schema, const Schema *list) {
  for (int i = 0; list && i < own_column_count(schema); i++) {
    if (routine->item_column_count == MAX_COLUMNS) {
      refuse(ev, "a function whose results have lists with more than 128 columns in all");
    }
    Dtype dtype = column_dtype(schema, i);
    routine->item_columns[routine->item_column_count++] = (ItemColumn){dtype, (uint8_t)list->count_number};
    schema->memory[i] = add_argument(
        ev, (Argument){FROM_ITEMS, 0, routine->item_column_count, IR_MEMORY, dtype, .is_written = true});
  }
  for (int i = 0; i < schema->members.count; i++) {
    add_item_columns(ev, routine, schema->members.items[i].schema, list);
  }
  if (schema->items) {
    if (routine->list_count == 0) {
      ev->item_counts =
          add_argument(ev, (Argument){FROM_ITEMS, 0, 0, IR_MEMORY, DTYPE_U32, .is_written = true});
    }
    schema->counts = ev->item_counts;
    schema->count_number = routine->list_count++;
    schema->room =
        add_argument(ev, (Argument){FROM_ROOM, 0, schema->count_number, IR_INT, .range = {0, INT32_MAX}});
    add_item_columns(ev, routine, schema->items, schema);
  }
}

static void flatten_results(Evaluator *ev, Routine *routine, Values results, IrValue **columns) {
  Wanted wanted = wanted_dtypes(ev);
  if (routine->always_faults) {
    // The call raises, unless it has no elements.
    const Request *request = ev->request;
    do {
      Dtype dtype = request->dtype_count ? request->dtypes[routine->result_count] : DTYPE_I64;
      columns[routine->result_count] = ir_undefined(&ev->ir, ir_type_of(dtype));
      routine->results[routine->result_count++] = dtype;
    } while (routine->result_count < request->dtype_count);
    return;
  }
  if (results.count == 0 || results.count > MAX_RESULTS) {
    refuse(ev, results.count ? "a function with more than 24 results"
                             : "a function that returns nothing: use gpu.each to run one for its effects");
  }
  bool is_list = is_by_result(ev, &wanted, results), is_plain = true;
  if (is_list && wanted.fields.count != results.count) {
    refuse(ev, job_format(ev->job, "a function with %d results for a 'dtype' that lists %d", results.count,
                          wanted.fields.count));
  }
  Schema *schemas[MAX_RESULTS];
  Text description = {0};
  for (int i = 0; i < results.count; i++) {
    schemas[i] = result_schema(ev, results.items[i], is_list ? &wanted.fields.items[i] : &wanted, i,
                               routine->result_count);
    add_result_dtypes(routine, schemas[i]);
    add_item_columns(ev, routine, schemas[i], NULL);
    describe_schema(ev, schemas[i], &description);
    is_plain &= schemas[i]->kind == SCHEMA_PLAIN;
  }
  for (int i = 0; i < results.count; i++) {
    flatten(ev, schemas[i], results.items[i], columns);
  }
  routine->schemas = is_plain ? (Text){0} : description;
}

void return_results(Evaluator *ev, Routine *routine, Values results) {
  IrValue *columns[MAX_COLUMNS];
  routine->always_faults = !ev->ir.block;
  routine->compares_records = ev->compares_records;
  ev->ir.position = ev->return_position;
  if (ev->request->purpose == PURPOSE_MAP) {
    flatten_results(ev, routine, results, columns);
  }
  for (int i = 0; i < routine->result_count; i++) {
    LIST_APPEND(ev->job, ev->ir.function->results, ir_type_of(routine->results[i]));
  }
  ir_exit(&ev->ir, IR_RETURN, routine->result_count, columns);
}

static void find_unchanged_columns(const IrFunction *function, Routine *routine) {
  const IrValues *parameters = &function->blocks.items[0]->parameters;
  const IrValue *exit = NULL;
  for (int b = 0; b < function->blocks.count; b++) {
    if (function->blocks.items[b]->exit->op == IR_RETURN) {
      if (exit) {
        return;
      }
      exit = function->blocks.items[b]->exit;
    }
  }
  for (int r = 0; exit && r < routine->result_count; r++) {
    for (int i = 0; i < routine->input_count; i++) {
      if (exit->operands[r] == parameters->items[i + 1] && routine->inputs[i] == routine->results[r]) {
        routine->unchanged[r] = (uint8_t)(i + 1);
      }
    }
  }
}

void drop_unread_columns(IrModule *module, Routine *routine) {
  IrFunction *function = module->functions.items[0];
  bool *is_read = JOB_NEW(module->job, bool, module->value_count);
  for (int b = 0; b < function->blocks.count; b++) {
    for (int i = 0; i <= function->blocks.items[b]->instructions.count; i++) {
      const IrValue *value = ir_statement(function->blocks.items[b], i);
      for (int k = 0; k < value->operand_count; k++) {
        is_read[value->operands[k]->id] = true;
      }
    }
  }
  IrValues *parameters = &function->blocks.items[0]->parameters;
  int kept = 0;
  for (int i = 0; i < routine->input_count; i++) {
    if (routine->input_reads[i] == PLAIN_INPUT || is_read[parameters->items[i + 1]->id]) {
      parameters->items[kept + 1] = parameters->items[i + 1];
      routine->inputs[kept] = routine->inputs[i];
      routine->input_reads[kept++] = routine->input_reads[i];
    }
  }
  parameters->count -= routine->input_count - kept;
  routine->input_count = kept;
  if (routine->schemas.bytes && routine->list_count == 0) {
    find_unchanged_columns(function, routine);
  }
}
