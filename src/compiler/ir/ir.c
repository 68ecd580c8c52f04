// Building the IR.
#include "compiler/ir/ir.h"

#define EFFECT IR_EFFECT
#define PURE IR_PURE
#define FOLD (IR_PURE | IR_ON_HOST)
#define UNIFORM_TYPE IR_UNIFORM_TYPE
#define COLLECTS IR_COLLECTS

const IrOpInfo ir_ops[] = {
#define OP(name, operands, flags, spelling, float_spelling) \
  {#name, operands, flags, spelling, float_spelling},
#include "compiler/ir/ops.def"
#undef OP
};

IrModule *ir_new_module(Job *job) {
  IrModule *module = JOB_NEW(job, IrModule, 1);
  module->job = job;
  return module;
}

IrBuilder ir_new_function(IrModule *module) {
  IrBuilder builder = {module, JOB_NEW(module->job, IrFunction, 1)};
  builder.function->id = LIST_APPEND(module->job, module->functions, builder.function);
  builder.block = ir_new_block(&builder);
  return builder;
}

IrBlock *ir_new_block(IrBuilder *builder) {
  IrBlock *block = JOB_NEW(builder->module->job, IrBlock, 1);
  block->id = builder->module->block_count++;
  LIST_APPEND(builder->module->job, builder->function->blocks, block);
  return block;
}

IrBlock *ir_split_block(IrBuilder *builder, IrBlock *block, int first) {
  IrBlock *rest = ir_new_block(builder);
  for (int i = first; i <= block->instructions.count; i++) {
    IrValue *value = ir_statement(block, i);
    value->block = rest;
    if (value != block->exit) {
      LIST_APPEND(builder->module->job, rest->instructions, value);
    }
  }
  rest->exit = block->exit;
  rest->targets[0] = block->targets[0];
  rest->targets[1] = block->targets[1];
  builder->position = ir_statement(rest, 0)->position;
  builder->block = block;
  block->instructions.count = first;
  return rest;
}

static Range range_of_type(IrType type) {
  return type == IR_BOOL ? (Range){0, 1} : FULL_RANGE;
}

IrValue *ir_new_value(IrModule *module, IrOp op, IrType type, int count, IrValue *const *operands) {
  IrValue *value = JOB_NEW(module->job, IrValue, 1);
  value->op = op;
  value->type = type;
  value->id = module->value_count++;
  value->operand_count = count;
  value->operands = job_copy(module->job, operands, (size_t)count * sizeof(IrValue *));
  value->range = range_of_type(type);
  return value;
}

IrValue *ir_add_parameter(IrModule *module, IrBlock *block, IrType type) {
  IrValue *parameter = ir_new_value(module, IR_PARAMETER, type, 0, NULL);
  parameter->block = block;
  LIST_APPEND(module->job, block->parameters, parameter);
  return parameter;
}

IrValue *ir_add_argument(IrModule *module, Argument argument) {
  IrValue *value = ir_new_value(module, IR_ARGUMENT, argument.type, 0, NULL);
  value->dtype = argument.dtype;
  if (argument.type == IR_INT) {
    value->range = argument.range;
  }
  value->index = LIST_APPEND(module->job, module->arguments, argument);
  LIST_APPEND(module->job, module->argument_values, value);
  return value;
}

static IrValue *place(IrBuilder *builder, IrValue *value) {
  if (builder->block) {
    value->block = builder->block;
    value->position = builder->position;
    LIST_APPEND(builder->module->job, builder->block->instructions, value);
  }
  return value;
}

IrValue *ir_append(IrBuilder *builder, IrValue *value) {
  IrValue *simpler = ir_fold(builder->module, value);
  return simpler == value ? place(builder, value) : simpler;
}

IrValue *ir_constant(IrModule *module, IrType type, Scalar constant) {
  IrValue *value = ir_new_value(module, IR_CONSTANT, type, 0, NULL);
  value->constant = constant;
  value->range = (Range){constant.integer, constant.integer};
  return value;
}

IrValue *ir_integer(IrBuilder *builder, int64_t value) {
  return ir_constant(builder->module, IR_INT, (Scalar){.integer = value});
}

IrValue *ir_boolean(IrBuilder *builder, bool value) {
  return ir_constant(builder->module, IR_BOOL, (Scalar){.integer = value});
}

IrValue *ir_float(IrBuilder *builder, IrType type, double value) {
  return ir_constant(builder->module, type, (Scalar){.real = type == IR_F32 ? (double)(float)value : value});
}

IrValue *ir_undefined(IrBuilder *builder, IrType type) {
  IrValue *value = ir_constant(builder->module, type, (Scalar){0});
  value->op = IR_UNDEFINED;
  return value;
}

bool ir_is_constant(const IrValue *value, int64_t integer) {
  return value->op == IR_CONSTANT && !ir_is_float(value->type) && value->constant.integer == integer;
}

bool ir_same(const IrValue *a, const IrValue *b) {
  return a == b || (a->op == IR_CONSTANT && b->op == IR_CONSTANT && a->type == b->type &&
                    a->constant.integer == b->constant.integer);
}

static IrValue *append_operation(IrBuilder *builder, IrOp op, int count, IrValue *const *operands) {
  IrType type = operands[0]->type;
  switch (op) {
  case IR_EQ:
  case IR_LT:
  case IR_LE:
  case IR_BELOW:
    type = IR_BOOL;
    break;
  case IR_SELECT:
    type = operands[count - 1]->type;
    break;
  case IR_TO_F32:
  case IR_BITS_F32:
    type = IR_F32;
    break;
  case IR_TO_F64:
  case IR_BITS_F64:
    type = IR_F64;
    break;
  case IR_TO_INT:
  case IR_FLOAT_BITS:
  case IR_EXPONENT:
    type = IR_INT;
    break;
  default:
    break;
  }
  // Most operations fold away, so only one that does not is allocated.
  IrValue *copies[] = {operands[0], operands[count > 1], operands[count - 1]};
  IrValue draft = {op,
                   type,
                   .id = builder->module->value_count++,
                   count,
                   .operands = copies,
                   .range = range_of_type(type)};
  IrValue *simpler = ir_fold(builder->module, &draft);
  if (simpler != &draft) {
    return simpler;
  }
  draft.operands = job_copy(builder->module->job, copies, (size_t)count * sizeof(IrValue *));
  return place(builder, job_copy(builder->module->job, &draft, sizeof draft));
}

IrValue *ir_unary(IrBuilder *builder, IrOp op, IrValue *a) {
  return append_operation(builder, op, 1, &a);
}

IrValue *ir_binary(IrBuilder *builder, IrOp op, IrValue *a, IrValue *b) {
  return append_operation(builder, op, 2, (IrValue *[]){a, b});
}

IrValue *ir_ternary(IrBuilder *builder, IrOp op, IrValue *a, IrValue *b, IrValue *c) {
  return append_operation(builder, op, 3, (IrValue *[]){a, b, c});
}

IrValue *ir_offset(IrBuilder *builder, IrValue *integer, int64_t offset) {
  return ir_binary(builder, IR_ADD, integer, ir_integer(builder, offset));
}

IrValue *ir_to_float(IrBuilder *builder, IrType type, IrValue *number) {
  return ir_unary(builder, type == IR_F32 ? IR_TO_F32 : IR_TO_F64, number);
}

IrValue *ir_indexed(IrBuilder *builder, IrOp op, IrType type, int64_t index, IrValue *operand) {
  IrValue *value = ir_new_value(builder->module, op, type, operand != NULL, &operand);
  value->index = index;
  return ir_append(builder, value);
}

IrValue *ir_position(IrBuilder *builder, IrOp op, int64_t limit) {
  return ir_indexed(builder, op, IR_INT, limit, NULL);
}

IrValue *ir_unravel(IrBuilder *builder, IrValue *position, IrValue *width, IrValue *inverse, int index,
                    IrValue **column) {
  IrValue *row = ir_ternary(builder, IR_ROW, position, width, inverse);
  *column = ir_ternary(builder, IR_COLUMN, position, width, row);
  row->index = (*column)->index = index;
  return row;
}

IrType ir_type_of(Dtype dtype) {
  return dtype == DTYPE_F64 ? IR_F64 : dtype == DTYPE_F32 ? IR_F32 : dtype == DTYPE_BOOL ? IR_BOOL : IR_INT;
}

Dtype ir_dtype_of(IrType type) {
  return type == IR_F64 ? DTYPE_F64 : type == IR_F32 ? DTYPE_F32 : type == IR_INT ? DTYPE_I64 : DTYPE_BOOL;
}

IrValue *ir_memory(IrBuilder *builder, IrOp op, Dtype dtype, int64_t count) {
  IrValue *memory = ir_indexed(builder, op, IR_MEMORY, count, NULL);
  memory->dtype = dtype;
  return memory;
}

IrValue *ir_load(IrBuilder *builder, IrValue *memory, IrValue *offset, IrValue *guard) {
  IrValue *operands[] = {memory, offset, guard ? guard : ir_boolean(builder, true)};
  return ir_append(builder, ir_new_value(builder->module, IR_LOAD, ir_type_of(memory->dtype), 3, operands));
}

void ir_store(IrBuilder *builder, IrValue *memory, IrValue *offset, IrValue *value) {
  ir_append(builder,
            ir_new_value(builder->module, IR_STORE, IR_VOID, 3, (IrValue *[]){memory, offset, value}));
}

IrValue *ir_load_pack(IrBuilder *builder, IrOp op, IrValue *memory, IrValue *pack, int lanes) {
  IrValue *load = ir_new_value(builder->module, op, IR_PACK, 2, (IrValue *[]){memory, pack});
  load->index = lanes;
  load->dtype = memory->dtype;
  return ir_append(builder, load);
}

IrValue *ir_lane(IrBuilder *builder, IrValue *pack, int lane) {
  return ir_indexed(builder, IR_LANE, ir_type_of(pack->dtype), lane, pack);
}

void ir_store_pack(IrBuilder *builder, IrValue *memory, IrValue *pack, int lanes, IrValue *const *elements) {
  IrValue *operands[2 + PACK_BYTES] = {memory, pack};
  for (int lane = 0; lane < lanes; lane++) {
    operands[2 + lane] = elements[lane];
  }
  IrValue *store = ir_new_value(builder->module, IR_STORE_PACK, IR_VOID, 2 + lanes, operands);
  store->index = lanes;
  ir_append(builder, store);
}

void ir_exit(IrBuilder *builder, IrOp op, int count, IrValue *const *operands) {
  if (builder->block) {
    IrValue *exit = ir_new_value(builder->module, op, IR_VOID, count, operands);
    exit->block = builder->block;
    exit->position = builder->position;
    builder->block->exit = exit;
    builder->block = NULL;
  }
}

void ir_jump(IrBuilder *builder, IrBlock *target, int count, IrValue *const *arguments) {
  if (builder->block) {
    builder->block->targets[0] = target;
    target->state = target->state ? target->state : builder->block->state;
    ir_exit(builder, IR_JUMP, count, arguments);
  }
}

IrBlock *ir_branch(IrBuilder *builder, IrValue *condition) {
  IrBlock *block = builder->block;
  if (!block || ir_is_constant(condition, true)) {
    return NULL;
  }
  if (ir_is_constant(condition, false)) {
    builder->block = NULL;
    return block;
  }
  block->targets[0] = ir_new_block(builder);
  block->targets[1] = ir_new_block(builder);
  block->targets[0]->state = block->targets[1]->state = block->state;
  ir_exit(builder, IR_BRANCH, 1, &condition);
  builder->block = block->targets[0];
  return block->targets[1];
}

void ir_jump_unless(IrBuilder *builder, IrValue *condition, IrBlock *target, int count,
                    IrValue *const *arguments) {
  IrBlock *otherwise = ir_branch(builder, condition), *then = builder->block;
  builder->block = otherwise;
  ir_jump(builder, target, count, arguments);
  builder->block = then;
}
