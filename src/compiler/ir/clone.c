#include "compiler/ir/clone.h"

#include <string.h>

Cloner *cloner_new(const IrModule *from, IrModule *to, int first_argument) {
  Cloner *cloner = JOB_NEW(to->job, Cloner, 1);
  *cloner = (Cloner){from, to, first_argument};
  cloner->values = JOB_NEW(to->job, IrValue *, from->value_count);
  cloner->blocks = JOB_NEW(to->job, IrBlock *, from->block_count);
  cloner->functions = JOB_NEW(to->job, IrFunction *, from->functions.count);
  return cloner;
}

Site site_copy(Job *job, const Site *site) {
  Site copy = *site;
  copy.position.source = job_copy_string(job, site->position.source);
  copy.text = job_copy_string(job, site->text);
  Piece *pieces = job_copy(job, site->pieces, (size_t)site->piece_count * sizeof(Piece));
  for (int i = 0; i < site->piece_count; i++) {
    pieces[i].text = pieces[i].text ? job_copy(job, pieces[i].text, pieces[i].length + 1) : NULL;
  }
  copy.pieces = pieces;
  return copy;
}

static Position clone_position(Cloner *cloner, Position position) {
  for (int i = 0; i < cloner->sources.count; i += 2) {
    if (cloner->sources.items[i] == position.source) {
      return (Position){cloner->sources.items[i + 1], position.line};
    }
  }
  const char *copy = job_copy_string(cloner->to->job, position.source);
  LIST_APPEND(cloner->to->job, cloner->sources, position.source);
  LIST_APPEND(cloner->to->job, cloner->sources, copy);
  return (Position){copy, position.line};
}

static IrValue *clone_operand(Cloner *cloner, IrValue *value) {
  if (value->op == IR_ARGUMENT) {
    return cloner->to->argument_values.items[cloner->first_argument + value->index];
  }
  if (value->op < IR_ARGUMENT) {
    IrValue *constant = ir_constant(cloner->to, value->type, value->constant);
    constant->op = value->op;
    return constant;
  }
  return cloner->values[value->id] ? cloner->values[value->id] : value;
}

static bool is_own_coordinate(const IrValue *value) {
  return (value->op == IR_ROW || value->op == IR_COLUMN) && value->index != NOT_OWN_AXIS;
}

static IrValue *clone_value(Cloner *cloner, const IrValue *value) {
  IrValue *copy = ir_new_value(cloner->to, value->op, value->type, value->operand_count, value->operands);
  for (int i = 0; i < value->operand_count; i++) {
    copy->operands[i] = clone_operand(cloner, value->operands[i]);
  }
  copy->dtype = value->dtype;
  copy->index = cloner->is_source && is_own_coordinate(value) ? NOT_OWN_AXIS : value->index;
  if (value->op == IR_CALL && cloner->from != cloner->to) {
    copy->callee = clone_function(cloner, value->callee);
  } else if (ir_has_site(value)) {
    Site site = site_copy(cloner->to->job, value->site);
    site.caller += cloner->first_argument;
    copy->site = job_copy(cloner->to->job, &site, sizeof site);
  }
  return copy;
}

static void clone_exit(Cloner *cloner, IrBuilder *builder, const IrBlock *block) {
  const IrValue *exit = clone_value(cloner, block->exit);
  IrBlock *redirect = exit->op == IR_RETURN  ? cloner->on_return
                      : exit->op == IR_ABORT ? cloner->on_abort
                                             : NULL;
  builder->position = clone_position(cloner, block->exit->position);
  if (redirect) {
    ir_jump(builder, redirect, exit->operand_count, exit->operands);
    return;
  }
  for (int t = 0; t < ir_target_count(block); t++) {
    IrBlock *copy = cloner->blocks[block->targets[t]->id];
    builder->block->targets[t] = copy ? copy : block->targets[t];
  }
  ir_exit(builder, exit->op, exit->operand_count, exit->operands);
}

// Fills in the copies of the blocks; the first one's is made by the caller.
static void clone_into(Cloner *cloner, IrBuilder builder, IrBlock *const *blocks, int count) {
  for (int b = 0; b < count; b++) {
    IrBlock *copy = cloner->blocks[blocks[b]->id] = b == 0 ? builder.block : ir_new_block(&builder);
    copy->is_versioned = blocks[b]->is_versioned;
    for (int i = 0; i < blocks[b]->parameters.count; i++) {
      const IrValue *parameter = blocks[b]->parameters.items[i];
      cloner->values[parameter->id] = ir_add_parameter(cloner->to, copy, parameter->type);
    }
  }
  for (int b = 0; b < count; b++) {
    builder.block = cloner->blocks[blocks[b]->id];
    for (int i = 0; i < blocks[b]->instructions.count; i++) {
      const IrValue *value = blocks[b]->instructions.items[i];
      bool is_muted = cloner->is_quiet && (value->op == IR_REPORT || value->op == IR_PRINT);
      if (is_own_coordinate(value) && cloner->rows[value->index]) {
        cloner->values[value->id] = (value->op == IR_ROW ? cloner->rows : cloner->columns)[value->index];
      } else if (!cloner->values[value->id] && !is_muted) {
        builder.position = clone_position(cloner, value->position);
        cloner->values[value->id] = ir_append(&builder, clone_value(cloner, value));
      }
    }
    clone_exit(cloner, &builder, blocks[b]);
  }
}

IrBlock *clone_blocks(Cloner *cloner, IrBuilder *builder, IrBlock *const *blocks, int count) {
  IrBuilder inside = *builder;
  inside.block = ir_new_block(builder);
  clone_into(cloner, inside, blocks, count);
  return inside.block;
}

IrFunction *clone_function(Cloner *cloner, const IrFunction *function) {
  if (!cloner->functions[function->id]) {
    IrBuilder builder = ir_new_function(cloner->to);
    cloner->functions[function->id] = builder.function;
    for (int i = 0; i < function->results.count; i++) {
      LIST_APPEND(cloner->to->job, builder.function->results, function->results.items[i]);
    }
    IrBlock *on_return = cloner->on_return, *on_abort = cloner->on_abort;
    cloner->on_return = cloner->on_abort = NULL;
    clone_into(cloner, builder, function->blocks.items, function->blocks.count);
    cloner->on_return = on_return;
    cloner->on_abort = on_abort;
  }
  return cloner->functions[function->id];
}

Cloner *import_routine(IrModule *module, const Routine *routine, int read, int first) {
  Cloner *cloner = cloner_new(routine->module, module, module->arguments.count);
  for (int i = 0; i < routine->argument_count; i++) {
    Argument argument = routine->arguments[i];
    argument.source = FROM_BOUND;
    argument.read = read;
    argument.index = first + i;
    argument.is_used = false;
    ir_add_argument(module, argument);
  }
  return cloner;
}

void splice_routine(Cloner *routine, IrBuilder *builder, IrValue *const *inputs, IrBlock *on_abort,
                    IrValue **results) {
  const IrFunction *main = routine->from->functions.items[0];
  IrBlock *after = ir_new_block(builder);
  for (int i = 0; i < main->results.count; i++) {
    results[i] = ir_add_parameter(builder->module, after, main->results.items[i]);
  }
  memset(routine->values, 0, (size_t)routine->from->value_count * sizeof(IrValue *));
  routine->on_return = after;
  routine->on_abort = on_abort;
  IrBlock *entry = clone_blocks(routine, builder, main->blocks.items, main->blocks.count);
  ir_jump(builder, entry, entry->parameters.count, inputs);
  builder->block = after;
}
