// The thread's heap as the evaluator uses it: values as cells, and the members of an object.
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"

#include <string.h>

enum { CELLS, TAGS, ROOTS };
enum { SPARE_CELLS = 2048, MAX_OPERANDS = 8 };

static int heap_size(const Evaluator *ev) {
  int threads = ev->request->target.takes_turns && !ev->request->is_trusted ? group_size(ev->request) : 0;
  return 2 * ev->request->capacity +
         (threads > ROOMY_GROUP ? SPARE_CELLS * ROOMY_GROUP / threads : SPARE_CELLS);
}

static IrValue *memory(Evaluator *ev, int which) {
  static const Dtype dtypes[] = {DTYPE_I64, DTYPE_U8, DTYPE_U16};
  for (int i = CELLS; i <= ROOTS && !ev->memory[i]; i++) {
    Argument argument = {FROM_NOWHERE, .type = IR_MEMORY, .dtype = dtypes[i], .private_count = heap_size(ev)};
    ev->memory[i] = add_argument(ev, argument);
  }
  return ev->memory[which];
}

void start_memory(Evaluator *ev, int root_count) {
  IrModule *module = ev->ir.module;
  IrBuilder ir = {module, module->functions.items[0], module->functions.items[0]->blocks.items[0]};
  IrValue *operands[] = {memory(ev, CELLS), memory(ev, TAGS), ir_integer(&ir, heap_size(ev)),
                         ir_integer(&ir, ev->request->capacity)};
  IrValue *start = ir_append(&ir, ir_new_value(module, IR_HEAP_START, IR_VOID, 4, operands));
  IrValues *instructions = &ir.block->instructions;
  memmove(instructions->items + 1, instructions->items,
          (size_t)(instructions->count - 1) * sizeof(IrValue *));
  instructions->items[0] = start;
  module->arguments.items[memory(ev, ROOTS)->index].private_count = root_count + 1;
  ev->has_user_loops = true;
}

IrValue *heap_operation(Evaluator *ev, IrOp op, IrType type, int count, IrValue *const *operands) {
  IrValue *all[MAX_OPERANDS] = {memory(ev, CELLS), memory(ev, TAGS), memory(ev, ROOTS)};
  memcpy(all + 3, operands, (size_t)count * sizeof(IrValue *));
  return ir_append(&ev->ir, ir_new_value(ev->ir.module, op, type, 3 + count, all));
}

void require_memory(Evaluator *ev, IrValue *was_found) {
  fault(ev, was_found,
        job_format(ev->job, "not enough memory for a table: raise the option 'capacity' (%d)",
                   ev->request->capacity));
}

IrValue *table_part(Evaluator *ev, const Value *stored, TablePart part) {
  IrBuilder *ir = &ev->ir;
  IrValue *word = ir_load(ir, memory(ev, CELLS), stored->parts[0], NULL);
  word = part == TABLE_START ? word : ir_binary(ir, IR_SHR, word, ir_integer(ir, 16 * (int64_t)part));
  return ir_binary(ir, IR_AND, word, ir_integer(ir, UINT16_MAX));
}

IrValue *bits_of(Evaluator *ev, const Value *value) {
  IrBuilder *ir = &ev->ir;
  if (value->kind == VALUE_BOOLEAN) {
    return ir_ternary(ir, IR_SELECT, value->parts[0], ir_integer(ir, 1), ir_integer(ir, 0));
  }
  return value->kind == VALUE_FLOAT ? ir_unary(ir, IR_FLOAT_BITS, value->parts[0])
         : part_count(value) > 0    ? value->parts[0]
                                    : ir_integer(ir, 0);
}

Cell encode(Evaluator *ev, Contents *contents, Value *value) {
  IrBuilder *ir = &ev->ir;
  Cell cell = {0};
  value = store_objects(ev, value);
  for (int i = 0; ir->block && i < alternative_count(value); i++) {
    const Value *member = alternative(value, i);
    // One that is still an object was never made on this path.
    if (!is_object(member)) {
      cell.tag = either_part(ev, value, i, ir_integer(ir, contents_admit(ev, contents, member)), cell.tag);
      cell.bits = is_nil(member) ? cell.bits : either_part(ev, value, i, bits_of(ev, member), cell.bits);
    }
  }
  return (Cell){cell.tag ? cell.tag : ir_integer(ir, NIL_TAG), cell.bits ? cell.bits : ir_integer(ir, 0)};
}

static Value *with_bits(Evaluator *ev, Value kind, IrValue *bits) {
  IrBuilder *ir = &ev->ir;
  if (kind.kind == VALUE_BOOLEAN) {
    kind.parts[0] = ir_binary(ir, IR_EQ, bits, ir_integer(ir, 1));
  } else if (kind.kind == VALUE_FLOAT) {
    kind.parts[0] = ir_unary(ir, kind.precision == PRECISION_F32 ? IR_BITS_F32 : IR_BITS_F64, bits);
  } else if (part_count(&kind) > 0) {
    kind.parts[0] = is_stored(&kind) ? ir_unary(ir, IR_HANDLE, bits) : bits;
  }
  return value_new(ev, kind);
}

Value *decode(Evaluator *ev, Contents *contents, Cell cell, Value *nil) {
  Value value = {VALUE_UNION, .parts = {cell.tag},
                 .alternatives = JOB_NEW(ev->job, Alternative, contents->kinds.count + 1)};
  assume_version(ev, &contents->version);
  bool has_references = false;
  for (int i = 0; i < contents->kinds.count; i++) {
    Alternative kind = contents->kinds.items[i];
    value.alternatives[value.count++] = (Alternative){kind.tag, with_bits(ev, *kind.value, cell.bits)};
    has_references |= is_stored(kind.value);
  }
  if (has_references) {
    value.parts[0] = ir_binary(&ev->ir, IR_AND, cell.tag, ir_integer(&ev->ir, REFERENCE_TAG - 1));
  }
  if (nil || value.count == 0) {
    value.alternatives[value.count++] = (Alternative){NIL_TAG, nil ? nil : nil_value(ev)};
  }
  return value.count == 1 ? value.alternatives[0].value : value_new(ev, value);
}

Cell cell_load(Evaluator *ev, IrValue *address) {
  IrValue *tag = ir_load(&ev->ir, memory(ev, TAGS), address, NULL);
  return (Cell){tag, ir_load(&ev->ir, memory(ev, CELLS), address, NULL)};
}

void cell_store(Evaluator *ev, IrValue *address, Cell cell) {
  ir_store(&ev->ir, memory(ev, TAGS), address, cell.tag);
  ir_store(&ev->ir, memory(ev, CELLS), address, cell.bits);
}

static IrValue *member_address(Evaluator *ev, const Value *stored, const Member *member) {
  return ir_offset(&ev->ir, table_part(ev, stored, TABLE_START), -1 - member->offset);
}

Value *member_get(Evaluator *ev, const Value *stored, const Value *key) {
  Member *member = class_member(ev, stored_class(stored), key);
  Cell cell = member->offset < 0 ? (Cell){0} : cell_load(ev, member_address(ev, stored, member));
  return decode(ev, &member->contents, cell, member->contents.may_be_nil ? nil_value(ev) : NULL);
}

void member_set(Evaluator *ev, const Value *stored, const Value *key, Value *value) {
  StoredClass *class = stored_class(stored);
  Member *member = class_member(ev, class, key);
  if (!is_nil(value)) {
    place_member(class, member);
  }
  Cell cell = encode(ev, &member->contents, value);
  if (member->offset >= 0) {
    cell_store(ev, member_address(ev, stored, member), cell);
  }
}
