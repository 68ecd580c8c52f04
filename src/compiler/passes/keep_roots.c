// Tells the heap's collector which tables the code still needs: round each instruction that may collect,
// every value that may be a handle, and that it or a later instruction uses, is kept as a root.
#include "compiler/passes/passes.h"

typedef struct {
  IrModule *module;
  IrValue *const *memory;
  bool *may_be_handle;                // by value
  bool *may_collect, *returns_handle; // by function
  bool changed;
} Survey;

static void note(Survey *survey, bool *fact, bool holds) {
  survey->changed |= holds && !*fact;
  *fact |= holds;
}

static void pass_on(Survey *survey, const IrValue *value, const IrBlock *target) {
  for (int k = 0; k < value->operand_count; k++) {
    note(survey, &survey->may_be_handle[target->parameters.items[k]->id],
         survey->may_be_handle[value->operands[k]->id]);
  }
}

static bool collects(const Survey *survey, const IrValue *value) {
  return value->op == IR_CALL ? survey->may_collect[value->callee->id]
                              : ir_ops[value->op].flags & IR_COLLECTS;
}

static void survey_statement(Survey *survey, const IrFunction *function, const IrValue *value) {
  bool has_handle = false, *is_handle = &survey->may_be_handle[value->id];
  for (int k = 0; k < value->operand_count; k++) {
    has_handle |= survey->may_be_handle[value->operands[k]->id];
  }
  note(survey, &survey->may_collect[function->id], collects(survey, value));
  note(survey, &survey->returns_handle[function->id], value->op == IR_RETURN && has_handle);
  note(survey, is_handle,
       value->op == IR_HEAP_NEW || value->op == IR_HANDLE || (value->op == IR_SELECT && has_handle));
  if (value->op == IR_RESULT && value->type == IR_INT) {
    note(survey, is_handle, survey->returns_handle[value->operands[0]->callee->id]);
  } else if (value->op == IR_JUMP || value->op == IR_CALL) {
    pass_on(survey, value, value->op == IR_JUMP ? value->block->targets[0] : value->callee->blocks.items[0]);
  }
}

static void survey_module(Survey *survey) {
  for (survey->changed = true; survey->changed;) {
    survey->changed = false;
    for (int f = 0; f < survey->module->functions.count; f++) {
      const IrFunction *function = survey->module->functions.items[f];
      for (int b = 0; b < function->blocks.count; b++) {
        for (int i = 0; i <= function->blocks.items[b]->instructions.count; i++) {
          survey_statement(survey, function, ir_statement(function->blocks.items[b], i));
        }
      }
    }
  }
}

static int index_of(const IrValues *values, const IrValue *value) {
  int index = values->count - 1;
  while (index >= 0 && values->items[index] != value) {
    index--;
  }
  return index;
}

static void add_handles(const Survey *survey, IrValues *live, IrValue *const *values, int count) {
  for (int i = 0; i < count; i++) {
    if (survey->may_be_handle[values[i]->id] && index_of(live, values[i]) < 0) {
      LIST_APPEND(survey->module->job, *live, values[i]);
    }
  }
}

// What each instruction of the block must keep. A callee keeps its own arguments.
static const IrValues *find_kept(const Survey *survey, const IrBlock *block, const IrValues *live_in) {
  Job *job = survey->module->job;
  IrValues *kept = JOB_NEW(job, IrValues, block->instructions.count + 1), live = {0};
  for (int t = 0; t < ir_target_count(block); t++) {
    add_handles(survey, &live, live_in[block->targets[t]->order].items,
                live_in[block->targets[t]->order].count);
  }
  for (int i = block->instructions.count; i >= 0; i--) {
    const IrValue *value = ir_statement(block, i);
    int index = index_of(&live, value);
    if (index >= 0 && live.items) {
      live.items[index] = live.items[--live.count];
    }
    add_handles(survey, &live, value->operands, value->op == IR_CALL ? 0 : value->operand_count);
    if (collects(survey, value)) {
      add_handles(survey, &kept[i], live.items, live.count);
    }
    add_handles(survey, &live, value->operands, value->operand_count);
  }
  return kept;
}

static void append_on_heap(const Survey *survey, IrBuilder *ir, IrOp op, IrValue *operand) {
  IrValue *operands[] = {survey->memory[0], survey->memory[1], survey->memory[2], operand};
  ir_append(ir, ir_new_value(ir->module, op, IR_VOID, 4, operands));
}

// Returns the most that an instruction keeps.
static int rewrite(const Survey *survey, IrBuilder ir, const IrValues *kept) {
  IrValues old = ir.block->instructions;
  int most = 0;
  ir.block->instructions = (IrValues){0};
  for (int i = 0; i < old.count; i++) {
    ir.position = old.items[i]->position;
    for (int k = 0; k < kept[i].count; k++) {
      append_on_heap(survey, &ir, IR_HEAP_KEEP, kept[i].items[k]);
    }
    LIST_APPEND(ir.module->job, ir.block->instructions, old.items[i]);
    if (kept[i].count > 0) {
      append_on_heap(survey, &ir, IR_HEAP_RELEASE, ir_integer(&ir, kept[i].count));
    }
    most = kept[i].count > most ? kept[i].count : most;
  }
  return most;
}

RootCount keep_roots(IrModule *module, IrValue *const memory[3]) {
  Job *job = module->job;
  int function_count = module->functions.count;
  Survey survey = {module, memory, JOB_NEW(job, bool, module->value_count),
                   JOB_NEW(job, bool, function_count), JOB_NEW(job, bool, function_count)};
  survey_module(&survey);
  RootCount count = {survey.may_collect[0]};
  for (int f = 0; f < function_count; f++) {
    IrFunction *function = module->functions.items[f];
    const IrValues *live_in =
        survey.may_collect[f] ? ir_find_live(module, function, survey.may_be_handle) : NULL;
    int most = 0;
    for (int b = 0; live_in && b < function->blocks.count; b++) {
      IrBlock *block = function->blocks.items[b];
      int kept = rewrite(&survey, (IrBuilder){module, function, block}, find_kept(&survey, block, live_in));
      most = kept > most ? kept : most;
    }
    count.fixed += most;
    count.per_level = function->may_recur && most > count.per_level ? most : count.per_level;
  }
  return count;
}
