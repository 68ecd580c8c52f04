// gpu.wide: runs of neighbouring elements. Where a GPU can move a run in packs it does, and elsewhere the
// elements go one by one.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/captured/staged.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/threads/threads.h"
#include "compiler/front/values/merge.h"

enum { MAX_RUN = 64 };

typedef struct {
  ArrayInfo *array;
  int count, lanes; // of its elements, and of those in one access
  IrValue *start;   // in accesses, from the start of the array
} Run;

// Ends the block and returns NULL unless the value is a row of plain elements.
static ArrayInfo *check_row(Evaluator *ev, const Builtin *builtin, const Value *row) {
  if (row->kind != VALUE_ARRAY && !is_table(row)) {
    fault_about(ev, row,
                bad_argument(ev, builtin, 0, job_format(ev->job, "array expected, got %s", type_name(row))));
    return NULL;
  }
  ArrayInfo *array = is_table(row) ? NULL : (ArrayInfo *)row->identity;
  if (!array || schema_of(ev, array) || row->level + 1 < array->rank) {
    obstruct(ev, job_format(ev->job, "%s of anything but an array of numbers or booleans, or one row of it",
                            builtin->name));
    return NULL;
  }
  return array;
}

static int lanes_for(Evaluator *ev, const Value *row, ArrayInfo *array, int count) {
  const Request *request = ev->request;
  int lanes = PACK_BYTES / dtype_info[array->dtype].size;
  lanes = count < lanes ? count : lanes;
  const IrValue *memory = array_memory(ev, array), *extent = array->extents[row->level];
  bool is_shared = memory->op == IR_ARGUMENT && ev->ir.module->arguments.items[memory->index].is_shared;
  if (!request->target.is_gpu ||
      (row->level > 0 && (extent->op != IR_CONSTANT || extent->constant.integer % lanes != 0))) {
    return 1;
  }
  bool is_aligned = array->capture
                        ? capture_step(ev, array->capture, (Read){STEP_ALIGNED}, NULL)->read.seen.detail
                        : is_shared && (request->is_trusted || !request->target.takes_turns);
  return is_aligned ? lanes : 1;
}

// Its array is NULL if the block has ended.
static Run find_run(Evaluator *ev, const Builtin *builtin, Values arguments, int64_t count) {
  IrBuilder *ir = &ev->ir;
  const Value *row = value_at(ev, arguments, 0);
  if (count < 1 || count > MAX_RUN || (count & (count - 1)) != 0) {
    ev->constants_wanted++;
    obstruct(ev, job_format(ev->job, "%s of a count of elements that is not a constant power of two up to %d",
                            builtin->name, MAX_RUN));
    return (Run){0};
  }
  ArrayInfo *array = check_row(ev, builtin, row);
  IrValue *number = array ? ir_offset(ir, integer_argument(ev, builtin, arguments, 1), -1) : NULL;
  if (!ir->block) {
    return (Run){0};
  }
  IrValue *extent = array->extents[row->level];
  IrValue *length = ir_integer(ir, count);
  Slot slot =
      find_slot(ev, ir_binary(ir, IR_MUL, ir_offset(ir, number, 1), length), ir_integer(ir, 1), extent);
  IrBlock *outside =
      ir_branch(ir, ir_binary(ir, IR_BELOW, number, ir_binary(ir, IR_QUOTIENT, extent, length)));
  IrBlock *inside = ir->block;
  ir->block = outside;
  fault_about(ev, slot.missing, "a run ends out of range");
  ir->block = inside;
  int lanes = lanes_for(ev, row, array, (int)count);
  IrValue *before =
      ir_binary(ir, IR_MUL, row->parts[0], ir_binary(ir, IR_QUOTIENT, extent, ir_integer(ir, lanes)));
  IrValue *start =
      ir_binary(ir, IR_ADD, before, ir_binary(ir, IR_MUL, number, ir_integer(ir, count / lanes)));
  return (Run){ir->block ? array : NULL, (int)count, lanes, start};
}

// (array, run, count)
static Values load_run(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  const Value *count = static_number(ev, value_at(ev, arguments, 2));
  Run run = find_run(ev, builtin, arguments,
                     count && count->kind == VALUE_INTEGER ? count->parts[0]->constant.integer : 0);
  if (!run.array) {
    return (Values){0};
  }
  Values elements = values_new(ev, run.count);
  IrValue *memory = array_memory(ev, run.array);
  for (int first = 0; first < run.count; first += run.lanes) {
    IrValue *place = ir_offset(ir, run.start, first / run.lanes);
    IrValue *loaded = run.lanes > 1 ? ir_load_pack(ir, IR_READ_PACK, memory, place, run.lanes)
                                    : ir_load(ir, memory, place, NULL);
    for (int lane = 0; lane < run.lanes; lane++) {
      elements.items[first + lane] = element_value(ev, run.lanes > 1 ? ir_lane(ir, loaded, lane) : loaded);
    }
  }
  return elements;
}

typedef struct {
  const Builtin *builtin;
  Values arguments;
} Store;

static Values store_at(Evaluator *ev, Values place, const void *store) {
  IrBuilder *ir = &ev->ir;
  Values arguments = ((const Store *)store)->arguments;
  Run run = find_run(ev, ((const Store *)store)->builtin, place, arguments.count - 2);
  if (run.array && run.array->capture && ev->request->purpose == PURPOSE_MAP) {
    refuse(ev, "gpu.wide.store here, where nothing may be written: use gpu.each or gpu.kernel");
  }
  IrValue *elements[MAX_RUN];
  for (int i = 0; run.array && i < run.count; i++) {
    widen_staged(ev, run.array, arguments.items[2 + i]);
    elements[i] = to_element(ev, arguments.items[2 + i], run.array->dtype);
    run.array = ir->block ? run.array : NULL;
  }
  for (int first = 0; run.array && first < run.count; first += run.lanes) {
    IrValue *offset = ir_offset(ir, run.start, first / run.lanes);
    if (run.lanes > 1) {
      ir_store_pack(ir, written_memory(ev, run.array), offset, run.lanes, elements + first);
    } else {
      array_store(ev, run.array, offset, elements[first]);
    }
  }
  return (Values){0};
}

// (array, run, elements...). The elements' unions stay whole, since their combinations would multiply.
static Values store_run(Evaluator *ev, Values arguments, const void *builtin) {
  Value *place[] = {value_at(ev, arguments, 0), value_at(ev, arguments, 1)};
  return dispatch(ev, (Values){place, 2}, store_at, &(Store){builtin, arguments});
}

const Builtin wide_library[] = {
    {"gpu.wide.load", load_run},
    {"gpu.wide.store", store_run, .takes_unions = true},
    {NULL},
};
