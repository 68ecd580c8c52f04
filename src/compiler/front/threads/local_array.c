// gpu.shared and gpu.private. A call in a loop gives the same memory each time round, unless the function
// still holds what it gave before.
#include "compiler/front/arrays/array.h"
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/threads/threads.h"

enum { MAX_PRIVATE_BYTES = 64 << 10, MAX_HELD = 48 };

typedef struct LocalArray {
  Birthplace birthplace;
  ArrayInfo info;
  struct LocalArray *next;
} LocalArray;

static bool is_array_of(const Value *value, const ArrayInfo *array) {
  for (int i = 0; value && i < alternative_count(value); i++) {
    if (alternative(value, i)->identity == array) {
      return true;
    }
  }
  return false;
}

static bool is_among(Values values, const ArrayInfo *array) {
  bool is_found = false;
  for (int i = 0; i < values.count; i++) {
    is_found |= is_array_of(values.items[i], array);
  }
  return is_found;
}

static bool is_held(const Evaluator *ev, const ArrayInfo *array) {
  bool is_found = false;
  for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
    is_found |= is_among(frame->registers, array) || is_among(frame->arguments, array);
  }
  const Heap *heap = current_heap(ev);
  for (int o = 0; heap && o < heap->count; o++) {
    for (int f = 0; f < heap->items[o].count; f++) {
      is_found |= is_array_of(heap->items[o].items[f].value, array);
    }
  }
  return is_found;
}

// DTYPE_NONE after an obstacle.
static Dtype read_dtype(Evaluator *ev, const Builtin *builtin, Value *name) {
  Dtype dtype = is_string(name) ? dtype_named(constant_string(ev, name)->text) : DTYPE_NONE;
  if (dtype == DTYPE_NONE) {
    ev->constants_wanted++;
    obstruct(ev, job_format(ev->job, "%s without one number type or bool as its dtype, such as \"f32\"",
                            builtin->name));
  }
  return dtype;
}

// Returns 0 after an obstacle.
static int64_t read_count(Evaluator *ev, const Builtin *builtin, Value *given) {
  const Value *number = ev->ir.block ? static_number(ev, given) : NULL;
  IrValue *is_exact = NULL, *count = number ? integer_part(ev, number, &is_exact) : NULL;
  if (count && ir_is_constant(is_exact, true) && count->constant.integer > 0) {
    return count->constant.integer;
  }
  ev->constants_wanted++;
  obstruct(ev, job_format(ev->job,
                          "%s without a shape of positive counts that are known at the call: use constants, "
                          "captured numbers or gpu.local_size()",
                          builtin->name));
  return 0;
}

// Fills in the rank and the extents, and returns the count of elements; or 0 after an obstacle.
static int read_shape(Evaluator *ev, const Builtin *builtin, Value *shape, ArrayInfo *array, int most_bytes) {
  bool is_list = is_table(shape) || shape->kind == VALUE_SHAPE;
  int64_t rank = is_list ? read_count(ev, builtin, length_of(ev, shape, NO_ORIGIN)) : 1;
  if (rank > MAX_RANK) {
    refuse(ev, job_format(ev->job, "%s with more than %d dimensions", builtin->name, MAX_RANK));
  }
  int64_t count = rank > 0, most = most_bytes / dtype_info[array->dtype].size;
  for (; array->rank < rank && count > 0; array->rank++) {
    Value *given = is_list ? index_value(ev, shape, integer_constant(ev, array->rank + 1), NO_ORIGIN) : shape;
    int64_t extent = read_count(ev, builtin, given);
    if (extent > most / count) {
      refuse(ev, job_format(ev->job, "%s of more than the %d bytes that a %s can have on this device",
                            builtin->name, most_bytes, builtin->detail ? "group" : "thread"));
    }
    array->extents[array->rank] = ir_integer(&ev->ir, extent);
    count *= extent;
  }
  return (int)count;
}

static Birthplace birthplace_of(const Evaluator *ev, const ArrayInfo *array, bool is_shared) {
  Birthplace place = ev->frame ? hash_step(ev->frame->context, (uint64_t)ev->frame->pc) : 0;
  place = hash_step(place, (uint64_t)array->dtype * 2 + is_shared);
  for (int axis = 0; axis < array->rank; axis++) {
    place = hash_step(place, (uint64_t)array->extents[axis]->constant.integer);
  }
  return place;
}

static ArrayInfo *find_or_make(Evaluator *ev, const Builtin *builtin, ArrayInfo wanted, int count) {
  Birthplace birthplace = birthplace_of(ev, &wanted, builtin->detail);
  LocalArray **link = &ev->lessons.local_arrays;
  int held = 0;
  for (; *link; link = &(*link)->next) {
    if ((*link)->birthplace == birthplace) {
      if (!is_held(ev, &(*link)->info)) {
        return &(*link)->info;
      }
      held++;
    }
  }
  if (held == MAX_HELD) {
    refuse(ev,
           job_format(ev->job, "a loop that keeps what %s gave in earlier rounds: call it before the loop",
                      builtin->name));
  }
  ev->constants_wanted += held > 0;
  wanted.memory = add_argument(ev, (Argument){FROM_NOWHERE, .type = IR_MEMORY, .dtype = wanted.dtype,
                                              .private_count = count, .is_shared = builtin->detail});
  wanted.is_made_in_loop = is_in_loop(ev);
  *link = job_copy(ev->job, &(LocalArray){birthplace, wanted}, sizeof(LocalArray));
  return &(*link)->info;
}

static void clear(Evaluator *ev, IrValue *memory, int count) {
  IrBuilder *ir = &ev->ir;
  IrBlock *loop = ir_new_block(ir);
  IrValue *offset = ir_add_parameter(ir->module, loop, IR_INT), *last = ir_integer(ir, count - 1);
  ir_jump(ir, loop, 1, (IrValue *[]){ir_integer(ir, 0)});
  ir->block = loop;
  ir_store(ir, memory, offset, ir_constant(ir->module, ir_type_of(memory->dtype), (Scalar){0}));
  IrBlock *done = ir_branch(ir, ir_binary(ir, IR_LT, offset, last));
  ir_jump(ir, loop, 1, (IrValue *[]){ir_ternary(ir, IR_ADVANCE, offset, ir_integer(ir, 1), last)});
  ir->block = done;
}

static Values local_array(Evaluator *ev, Values arguments, const void *data) {
  const Builtin *builtin = data;
  bool is_shared = builtin->detail;
  (is_shared ? require_group : require_main_function)(ev, builtin);
  ArrayInfo wanted = {.dtype = read_dtype(ev, builtin, value_at(ev, arguments, 0))};
  if (wanted.dtype == DTYPE_NONE) {
    return (Values){0};
  }
  int count = read_shape(ev, builtin, value_at(ev, arguments, 1), &wanted,
                         is_shared ? ev->request->target.shared_bytes : MAX_PRIVATE_BYTES);
  if (count == 0) {
    return (Values){0};
  }
  ArrayInfo *array = find_or_make(ev, builtin, wanted, count);
  if (!is_shared) {
    clear(ev, array->memory, count);
  }
  return one_value(ev,
                   value_new(ev, (Value){VALUE_ARRAY, .identity = array, .parts = {ir_integer(&ev->ir, 0)}}));
}

const Builtin local_array_library[] = {
    {"gpu.shared", local_array, true, .takes_unions = true},
    {"gpu.private", local_array, false, .takes_unions = true},
    {NULL},
};
