// What the threads of a group or a warp do together. Reductions and scans are written on these in
// lua/gpu/kernel/collectives.lua.
//
// All the threads must meet at one instruction, so none of these takes a union apart.
#include "compiler/front/arrays/array.h"
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/threads/threads.h"
#include "compiler/front/values/merge.h"

enum { MAX_TABLE_DEPTH = 16, EXCHANGE_CELLS = 1024 };

// Copies a value twice: first to list its parts, then to put another thread's in their places.
typedef struct {
  const Builtin *builtin;
  IrValues parts;
  int next; // -1 while they are listed
  int depth, table_count;
} Parcel;

static IrValue *carry_part(Evaluator *ev, Parcel *parcel, IrValue *part) {
  if (part->op <= IR_ARGUMENT) {
    return part;
  }
  if (parcel->next < 0) {
    LIST_APPEND(ev->job, parcel->parts, part);
    return part;
  }
  return parcel->next < parcel->parts.count ? parcel->parts.items[parcel->next++] : part;
}

static Value *carry(Evaluator *ev, Value *value, void *data);

static Value *carry_table(Evaluator *ev, Parcel *parcel, Value *table) {
  const Fields *found = heap_fields(current_heap(ev), table->identity);
  Fields fields = found ? *found : (Fields){0};
  Value *copy = parcel->next < 0 ? table : table_new_for(ev, (uint64_t)++parcel->table_count);
  parcel->depth++;
  for (int f = 0; f < fields.count; f++) {
    Field field = fields.items[f];
    Value *value = field.key == &METATABLE_KEY ? field.value : carry(ev, field.value, parcel);
    if (copy != table && field.key != &WATCHER_KEY) {
      field_set(ev, copy, field.key, value);
    }
  }
  parcel->depth--;
  return copy;
}

static Value *carry(Evaluator *ev, Value *value, void *data) {
  Parcel *parcel = data;
  spend_effort(ev, 1);
  if (value->kind == VALUE_UNION) {
    Value *carried = map_alternatives(ev, value, carry, parcel);
    carried->parts[0] = carry_part(ev, parcel, value->parts[0]);
    return carried;
  }
  value = settled(current_heap(ev), value);
  if (value->kind == VALUE_TABLE && parcel->depth < MAX_TABLE_DEPTH) {
    return carry_table(ev, parcel, value);
  }
  if (value->kind >= VALUE_TABLE || is_closure(value) || value->kind == VALUE_MESSAGE ||
      (value->kind == VALUE_ARRAY && !((const ArrayInfo *)value->identity)->capture)) {
    refuse(ev, job_format(ev->job,
                          "%s of a %s that belongs to one thread: give it numbers, booleans, or tables of "
                          "them with constant keys",
                          parcel->builtin->name, type_name(value)));
  }
  Value *carried = value_new(ev, *value);
  for (size_t i = 0; i < sizeof value->parts / sizeof value->parts[0] && value->parts[i]; i++) {
    carried->parts[i] = carry_part(ev, parcel, value->parts[i]);
  }
  return carried;
}

static Parcel pack(Evaluator *ev, const Builtin *builtin, Value *value) {
  Parcel parcel = {builtin, .next = -1};
  carry(ev, value, &parcel);
  parcel.next = 0;
  return parcel;
}

static Values refuse_missing(Evaluator *ev, Values operands, const void *builtin) {
  if (is_out_of_range(operands.items[0])) {
    fault_about(ev, operands.items[0], bad_argument(ev, builtin, 0, "value expected, got nil"));
  }
  return operands;
}

// The first argument. A read out of range faults here, in the thread that made it.
static Value *contribution(Evaluator *ev, const Builtin *builtin, Values arguments) {
  Value *value = value_at(ev, arguments, 0);
  bool may_be_missing = false;
  for (int i = 0; i < alternative_count(value); i++) {
    may_be_missing |= is_out_of_range(alternative(value, i));
  }
  return may_be_missing ? value_at(ev, dispatch(ev, one_value(ev, value), refuse_missing, builtin), 0)
                        : value;
}

typedef struct {
  const Builtin *builtin;
  int index;
} Place;

static Values to_integer(Evaluator *ev, Values operands, const void *data) {
  const Place *place = data;
  Values arguments = values_new(ev, place->index + 1);
  arguments.items[place->index] = operands.items[0];
  return one_value(ev, integer_value(ev, integer_argument(ev, place->builtin, arguments, place->index)));
}

// An argument that counts from 1, as an offset.
static IrValue *offset_argument(Evaluator *ev, const Builtin *builtin, Values arguments, int index) {
  Values integer =
      dispatch(ev, one_value(ev, value_at(ev, arguments, index)), to_integer, &(Place){builtin, index});
  return ev->ir.block ? ir_offset(&ev->ir, integer.items[0]->parts[0], -1) : NULL;
}

static IrValue *meet(Evaluator *ev, IrOp op, IrType type, IrValue *operand) {
  ev->has_barriers |= op == IR_BARRIER || op == IR_VOTE || op == IR_WARP_SYNC;
  return ir_indexed(&ev->ir, op, type, 0, operand);
}

static IrValue *exchange_cells(Evaluator *ev, int count) {
  if (!ev->exchange_cells) {
    ev->exchange_cells =
        add_argument(ev, (Argument){FROM_NOWHERE, .type = IR_MEMORY, .dtype = DTYPE_I64, .is_shared = true});
  }
  Argument *cells = &ev->ir.module->arguments.items[ev->exchange_cells->index];
  cells->private_count = count > cells->private_count ? count : cells->private_count;
  return ev->exchange_cells;
}

static IrValue *to_cell(IrBuilder *ir, IrValue *part) {
  return part->type == IR_BOOL     ? ir_ternary(ir, IR_SELECT, part, ir_integer(ir, 1), ir_integer(ir, 0))
         : ir_is_float(part->type) ? ir_unary(ir, IR_FLOAT_BITS, part)
                                   : part;
}

static IrValue *from_cell(IrBuilder *ir, IrType type, IrValue *cell) {
  return type == IR_BOOL  ? ir_binary(ir, IR_EQ, cell, ir_integer(ir, 1))
         : type == IR_INT ? cell
                          : ir_unary(ir, type == IR_F32 ? IR_BITS_F32 : IR_BITS_F64, cell);
}

static void exchange_parts(Evaluator *ev, IrValue **parts, int count, IrValue *put, IrValue *get, int slots) {
  IrBuilder *ir = &ev->ir;
  IrValue *cells = exchange_cells(ev, count * slots);
  IrBlock *silent = ir_branch(ir, ir_binary(ir, IR_BELOW, put, ir_integer(ir, slots)));
  for (int i = 0; i < count; i++) {
    ir_store(ir, cells, ir_offset(ir, put, (int64_t)i * slots), to_cell(ir, parts[i]));
  }
  IrBlock *joined = ir_new_block(ir);
  ir_jump(ir, joined, 0, NULL);
  ir->block = silent;
  ir_jump(ir, joined, 0, NULL);
  ir->block = joined;
  meet(ev, IR_BARRIER, IR_VOID, NULL);
  for (int i = 0; i < count; i++) {
    parts[i] =
        from_cell(ir, parts[i]->type, ir_load(ir, cells, ir_offset(ir, get, (int64_t)i * slots), NULL));
  }
  meet(ev, IR_BARRIER, IR_VOID, NULL);
}

// (value, put, get, slots): leaves the value in slot `put`, if there is one, and gives what some thread left
// in slot `get`.
static Values exchange(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  IrValue *put = offset_argument(ev, builtin, arguments, 1),
          *get = offset_argument(ev, builtin, arguments, 2);
  const Value *count = static_number(ev, value_at(ev, arguments, 3));
  if (!count || count->kind != VALUE_INTEGER || !range_within(count->parts[0]->range, 1, UINT16_MAX)) {
    refuse(ev, "an exchange without a constant count of slots");
  }
  if (!ev->ir.block) {
    return (Values){0};
  }
  int slots = (int)count->parts[0]->constant.integer, batch = (EXCHANGE_CELLS + slots - 1) / slots;
  Parcel parcel = pack(ev, ev->collective ? ev->collective : builtin, arguments.items[0]);
  for (int first = 0; first < parcel.parts.count; first += batch) {
    int left = parcel.parts.count - first;
    exchange_parts(ev, parcel.parts.items + first, left < batch ? left : batch, put, get, slots);
  }
  return one_value(ev, carry(ev, arguments.items[0], &parcel));
}

// The last warp of a group may be short.
static IrValue *lane_or_own(Evaluator *ev, IrValue *lane) {
  IrBuilder *ir = &ev->ir;
  int width = ev->request->target.warp_size, size = group_size(ev->request);
  IrValue *index = index_in_group(ev), *own = ir_binary(ir, IR_AND, index, ir_integer(ir, width - 1));
  IrValue *count = ir_integer(ir, width);
  if (size % width != 0) {
    IrValue *is_in_full_warp = ir_binary(ir, IR_LT, index, ir_integer(ir, size - size % width));
    count = ir_ternary(ir, IR_SELECT, is_in_full_warp, count, ir_integer(ir, size % width));
  }
  return ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_BELOW, lane, count), lane, own);
}

static Values shuffle(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  Value *value = contribution(ev, builtin, arguments);
  IrValue *lane = ev->ir.block ? offset_argument(ev, builtin, arguments, 1) : NULL;
  if (!lane) {
    return (Values){0};
  }
  Parcel parcel = pack(ev, ev->collective ? ev->collective : builtin, value);
  lane = ev->request->is_trusted ? lane : lane_or_own(ev, lane);
  for (int i = 0; ev->request->target.warp_size > 1 && i < parcel.parts.count; i++) {
    parcel.parts.items[i] = ir_binary(&ev->ir, IR_SHUFFLE, parcel.parts.items[i], lane);
  }
  return one_value(ev, carry(ev, value, &parcel));
}

static Values ballot(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  IrValue *truth = truth_of(ev, value_at(ev, arguments, 0));
  return one_value(ev,
                   integer_value(ev, ev->request->target.warp_size > 1 ? meet(ev, IR_BALLOT, IR_INT, truth)
                                                                       : to_cell(&ev->ir, truth)));
}

// (integer, bits), the second a constant.
static Values match(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  IrBuilder *ir = &ev->ir;
  const Value *bits = static_number(ev, value_at(ev, arguments, 1));
  if (!bits || bits->kind != VALUE_INTEGER || !range_within(bits->parts[0]->range, 1, 32)) {
    ev->constants_wanted++;
    obstruct(ev, "gpu.warp.match of a count of bits that is not a constant from 1 to 32");
    return (Values){0};
  }
  IrValue *offset = offset_argument(ev, builtin, arguments, 0);
  int width = ev->request->target.warp_size;
  if (!offset || width == 1) {
    return offset ? one_value(ev, integer_constant(ev, 1)) : (Values){0};
  }
  IrValue *lanes = ir_binary(ir, IR_MATCH, ir_offset(ir, offset, 1), bits->parts[0]);
  if (group_size(ev->request) % width != 0) {
    lanes = ir_binary(ir, IR_AND, lanes, meet(ev, IR_BALLOT, IR_INT, ir_boolean(ir, true)));
  }
  return one_value(ev, integer_value(ev, lanes));
}

// "All" is "not any not".
static Values vote(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  bool wants_all = ((const Builtin *)builtin)->detail;
  IrValue *truth = truth_of(ev, value_at(ev, arguments, 0));
  IrValue *any = meet(ev, IR_VOTE, IR_BOOL, wants_all ? ir_unary(&ev->ir, IR_NOT, truth) : truth);
  return one_value(ev, boolean_value(ev, wants_all ? ir_unary(&ev->ir, IR_NOT, any) : any));
}

static Values barrier(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  require_group(ev, builtin);
  meet(ev, IR_BARRIER, IR_VOID, NULL);
  return (Values){0};
}

static Values sync_warp(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  require_group(ev, builtin);
  if (ev->request->target.warp_size > 1) {
    meet(ev, IR_WARP_SYNC, IR_VOID, NULL);
  }
  return (Values){0};
}

// (count), a constant; for the module's own kernels.
static Values resident(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  const Value *count = static_number(ev, value_at(ev, arguments, 0));
  if (count && count->kind == VALUE_INTEGER && ev->request->target.warp_size > 1) {
    ir_indexed(&ev->ir, IR_RESIDENT, IR_VOID, count->parts[0]->constant.integer, NULL);
  }
  return (Values){0};
}

// For the module's own kernels, first in a loop of a constant length. NVIDIA's compiler then unrolls it, and
// keeps the private arrays that it indexes in registers; this one is spared the work.
static Values unroll(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  (void)builtin;
  if (ev->request->target.warp_size > 1) {
    ir_indexed(&ev->ir, IR_UNROLL, IR_VOID, 0, NULL);
  }
  return (Values){0};
}

// (value, other)
static Values collective(Evaluator *ev, Values arguments, const void *builtin) {
  require_group(ev, builtin);
  Value *given[] = {contribution(ev, builtin, arguments), value_at(ev, arguments, 1)};
  if (!ev->ir.block) {
    return (Values){0};
  }
  ev->collective = builtin;
  Values results = written_in_lua(ev, (Values){given, 2}, builtin);
  ev->collective = NULL;
  return results;
}

const Builtin collective_library[] = {
    {"gpu.barrier", barrier, .takes_unions = true},
    {"gpu.exchange", exchange, .takes_unions = true},
    {"gpu.group.any", vote, false, .takes_unions = true},
    {"gpu.group.all", vote, true, .takes_unions = true},
    {"gpu.group.reduce", collective, .takes_unions = true},
    {"gpu.group.scan", collective, .takes_unions = true},
    {"gpu.group.broadcast", collective, .takes_unions = true},
    {"gpu.warp.shuffle", shuffle, .takes_unions = true},
    {"gpu.warp.ballot", ballot, .takes_unions = true},
    {"gpu.warp.match", match, .takes_unions = true},
    {"gpu.warp.sync", sync_warp, .takes_unions = true},
    {"gpu.resident", resident},
    {"gpu.unroll", unroll},
    {"gpu.warp.reduce", collective, .takes_unions = true},
    {"gpu.warp.scan", collective, .takes_unions = true},
    {NULL},
};
