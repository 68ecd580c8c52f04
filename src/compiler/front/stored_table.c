// Sequences of numbers and booleans in the thread's own memory, for tables that are indexed at run time.
//
// Each place that makes one has a single region, which a loop uses again for each new table. A value
// carries the region's generation, so the use of a table that was overwritten is a fault.
#include "compiler/front/evaluator.h"

enum { GENERATION, KEY_COUNT, KEY_SUM, HEADER_CELLS };
// Floats have a tag for each precision.
enum { TAG_NIL, TAG_BOOLEAN, TAG_INTEGER, TAG_FLOAT, TAG_COUNT = TAG_FLOAT + PRECISION_F64 + 1 };

typedef struct {
  StoredSite *site;
  int64_t size; // keys 0 to size - 1
  IrValue *header, *cells, *tags;
} Region;

StoredSite *find_stored_site(const Evaluator *ev, Birthplace birthplace) {
  for (int i = 0; i < ev->lessons.stored_sites.count; i++) {
    StoredSite *site = ev->lessons.stored_sites.items[i];
    if (site->birthplace.function == birthplace.function && site->birthplace.pc == birthplace.pc) {
      return site;
    }
  }
  return NULL;
}

IrValue *private_memory(Evaluator *ev, Dtype dtype, int64_t count, bool starts_with_zero) {
  IrBuilder entry = ev->ir;
  entry.block = entry.function->blocks.items[0];
  IrValue *memory = ir_memory(&entry, IR_PRIVATE, dtype, count);
  if (starts_with_zero) {
    ir_store(&entry, memory, ir_integer(&entry, 0), ir_integer(&entry, 0));
  }
  return memory;
}

static IrValue *header_get(Evaluator *ev, const Region *region, int cell) {
  return ir_load(&ev->ir, region->header, ir_integer(&ev->ir, cell), NULL);
}

static void header_add(Evaluator *ev, const Region *region, int cell, IrValue *amount) {
  IrValue *sum = ir_binary(&ev->ir, IR_ADD, header_get(ev, region, cell), amount);
  ir_store(&ev->ir, region->header, ir_integer(&ev->ir, cell), sum);
}

static void clear_tags(Evaluator *ev, const Region *region) {
  IrBuilder *ir = &ev->ir;
  IrValue *zero = ir_integer(ir, 0), *last = ir_integer(ir, region->size - 1);
  IrBlock *loop = ir_new_block(ir);
  IrValue *key = ir_add_parameter(ir->module, loop, IR_INT);
  ir_jump(ir, loop, 1, &zero);
  ir->block = loop;
  ir_store(ir, region->tags, key, zero);
  IrBlock *done = ir_branch(ir, ir_binary(ir, IR_LT, key, last));
  ir_jump(ir, loop, 1, (IrValue *[]){ir_ternary(ir, IR_ADVANCE, key, ir_integer(ir, 1), last)});
  ir->block = done;
}

Value *stored_table_new(Evaluator *ev, StoredSite *site, int size) {
  IrBuilder *ir = &ev->ir;
  Region *region = JOB_NEW(ev->job, Region, 1);
  *region = (Region){site, 1 + (size > ev->request->capacity ? size : ev->request->capacity)};
  region->header = private_memory(ev, DTYPE_I64, HEADER_CELLS, true);
  region->cells = private_memory(ev, DTYPE_I64, region->size, false);
  region->tags = private_memory(ev, DTYPE_U8, region->size, false);
  ev->has_user_loops = true;
  ev->region_count++;
  header_add(ev, region, GENERATION, ir_integer(ir, 1));
  ir_store(ir, region->header, ir_integer(ir, KEY_COUNT), ir_integer(ir, 0));
  ir_store(ir, region->header, ir_integer(ir, KEY_SUM), ir_integer(ir, 0));
  clear_tags(ev, region);
  return value_new(
      ev, (Value){VALUE_STORED_TABLE, .identity = region, .parts = {header_get(ev, region, GENERATION)}});
}

static const Region *current_region(Evaluator *ev, const Value *table) {
  fault(ev, ir_binary(&ev->ir, IR_EQ, header_get(ev, table->identity, GENERATION), table->parts[0]),
        "a table that grows cannot outlive the next one made at the same place: make both before the loop");
  return table->identity;
}

static Value *cell_value(Evaluator *ev, int tag, IrValue *bits) {
  IrBuilder *ir = &ev->ir;
  if (tag < TAG_FLOAT) {
    return tag == TAG_INTEGER ? integer_value(ev, bits)
                              : boolean_value(ev, ir_binary(ir, IR_EQ, bits, ir_integer(ir, 1)));
  }
  Precision precision = (Precision)(tag - TAG_FLOAT);
  return float_value(ev, precision,
                     ir_unary(ir, precision == PRECISION_F32 ? IR_BITS_F32 : IR_BITS_F64, bits));
}

Value *stored_table_get(Evaluator *ev, const Value *table, IrValue *key) {
  IrBuilder *ir = &ev->ir;
  const Region *region = current_region(ev, table);
  Value *missing = find_slot(ev, key, ir_integer(ir, 1), header_get(ev, region, KEY_COUNT)).missing;
  IrValue *tag = ir_load(ir, region->tags, key, ir_binary(ir, IR_BELOW, key, ir_integer(ir, region->size)));
  IrValue *bits = ir_load(ir, region->cells, key, ir_binary(ir, IR_LT, ir_integer(ir, TAG_NIL), tag));
  Value cell = {VALUE_UNION, .parts = {tag}, .alternatives = JOB_NEW(ev->job, Alternative, TAG_COUNT)};
  for (int t = TAG_BOOLEAN; t < TAG_COUNT; t++) {
    if (region->site->tags >> t & 1) {
      cell.alternatives[cell.count] = (Alternative){t, cell_value(ev, t, bits)};
      cell.alternatives[cell.count++].value->overflowed =
          t >= TAG_FLOAT && !(region->site->ordinary_tags >> t & 1);
    }
  }
  cell.alternatives[cell.count++] = (Alternative){TAG_NIL, missing};
  return cell.count == 1 ? missing : value_new(ev, cell);
}

typedef struct {
  const Region *region;
  IrValue *key;
} Cell;

// Reads made before this write assumed that the table never holds such a value.
static void note_tag(Evaluator *ev, StoredSite *site, int tag, bool overflowed) {
  StoredSite before = *site;
  site->tags |= 1U << tag;
  site->ordinary_tags |= (unsigned)!overflowed << tag;
  ev->must_restart |= site->tags != before.tags || site->ordinary_tags != before.ordinary_tags;
}

static Values write_cell(Evaluator *ev, Values operands, const void *data) {
  IrBuilder *ir = &ev->ir;
  const Region *region = ((const Cell *)data)->region;
  const Value *value = operands.items[0];
  IrValue *key = ((const Cell *)data)->key, *zero = ir_integer(ir, 0), *one = ir_integer(ir, 1);
  if (value->kind > VALUE_FLOAT) {
    refuse(ev,
           job_format(
               ev->job,
               "a %s in a table that is indexed at run time: such a table holds only numbers and booleans",
               type_name(value)));
  }
  int tag = is_nil(value) ? TAG_NIL : (int)value->kind - VALUE_BOOLEAN + TAG_BOOLEAN + (int)value->precision;
  if (tag != TAG_NIL) {
    note_tag(ev, region->site, tag, value->overflowed);
    IrValue *part = value->parts[0];
    ir_store(ir, region->cells, key,
             tag == TAG_BOOLEAN   ? ir_ternary(ir, IR_SELECT, part, one, zero)
             : tag == TAG_INTEGER ? part
                                  : ir_unary(ir, IR_FLOAT_BITS, part));
  }
  IrValue *was_nil = ir_binary(ir, IR_EQ, ir_load(ir, region->tags, key, NULL), zero);
  IrValue *change = ir_offset(ir, ir_ternary(ir, IR_SELECT, was_nil, one, zero), tag == TAG_NIL ? -1 : 0);
  header_add(ev, region, KEY_COUNT, ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_EQ, key, zero), zero, change));
  header_add(ev, region, KEY_SUM, ir_binary(ir, IR_MUL, change, key));
  ir_store(ir, region->tags, key, ir_integer(ir, tag));
  return (Values){0};
}

void stored_table_set(Evaluator *ev, const Value *table, IrValue *key, Value *value) {
  const Region *region = current_region(ev, table);
  fault_with_number(ev, ir_binary(&ev->ir, IR_BELOW, key, ir_integer(&ev->ir, region->size)),
                    job_format(ev->job, "a table's keys must be from 0 to the option 'capacity' (%d), not ",
                               (int)region->size - 1),
                    integer_value(ev, key));
  dispatch(ev, (Values){&value, 1}, write_cell, &(Cell){region, key});
}

// n different positive keys are 1 to n exactly when they have that sum.
Value *stored_table_length(Evaluator *ev, const Value *table) {
  IrBuilder *ir = &ev->ir;
  const Region *region = current_region(ev, table);
  IrValue *count = header_get(ev, region, KEY_COUNT), *sum = header_get(ev, region, KEY_SUM);
  IrValue *twice = ir_binary(ir, IR_MUL, count, ir_offset(ir, count, 1));
  fault(ev, ir_binary(ir, IR_EQ, twice, ir_binary(ir, IR_ADD, sum, sum)), HOLE_MESSAGE);
  return integer_value(ev, count);
}

Values stored_table_next(Evaluator *ev, const Value *table, const Value *previous) {
  IrBuilder *ir = &ev->ir;
  const Region *region = current_region(ev, table);
  if (!is_nil(previous) && previous->kind != VALUE_INTEGER) {
    fault(ev, NULL, "invalid key to 'next'");
    return (Values){0};
  }
  IrBlock *loop = ir_new_block(ir);
  IrValue *key = ir_add_parameter(ir->module, loop, IR_INT);
  ir_jump(ir, loop, 1,
          (IrValue *[]){is_nil(previous) ? ir_integer(ir, 0) : ir_offset(ir, previous->parts[0], 1)});
  ir->block = loop;
  IrBlock *finished = ir_branch(ir, ir_binary(ir, IR_BELOW, key, ir_integer(ir, region->size)));
  IrBlock *found =
      ir_branch(ir, ir_binary(ir, IR_EQ, ir_load(ir, region->tags, key, NULL), ir_integer(ir, TAG_NIL)));
  ir_jump(ir, loop, 1, (IrValue *[]){ir_offset(ir, key, 1)});
  Edge *outcomes = NULL;
  ir->block = found;
  Value *pair[] = {integer_value(ev, key), stored_table_get(ev, table, key)};
  narrow(ev, (Values){pair, 2}, pair[1]->parts[0], ~(TagSet)1);
  leave_to(ev, &outcomes, (Values){pair, 2});
  ir->block = finished;
  leave_to(ev, &outcomes, one_value(ev, nil_value(ev)));
  return merge(ev, outcomes, NULL);
}
