// The order of a function's blocks, their dominators, and the functions that they call.
#include "compiler/ir/ir.h"

enum { UNSEEN = -1, OPEN = -2 };

// Reverse postorder, with a stack of its own because a function may be thousands of blocks deep.
static void order_blocks(Job *job, IrFunction *function) {
  IrBlocks *blocks = &function->blocks;
  for (int i = 0; i < blocks->count; i++) {
    blocks->items[i]->order = UNSEEN;
    blocks->items[i]->predecessors.count = 0;
    blocks->items[i]->dominator = NULL;
  }
  // The stack grows from the front of the list, and finished blocks fill it from the back.
  IrBlock **items = blocks->items;
  int depth = 1, first = blocks->count;
  items[0]->order = OPEN;
  while (depth > 0) {
    IrBlock *block = items[depth - 1], *next = NULL;
    for (int t = 0; t < ir_target_count(block); t++) {
      next = block->targets[t]->order == UNSEEN ? block->targets[t] : next;
    }
    if (next) {
      next->order = OPEN;
      items[depth++] = next;
    } else {
      depth--;
      items[--first] = block;
    }
  }
  blocks->count -= first;
  for (int i = 0; i < blocks->count; i++) {
    IrBlock *block = items[i] = items[first + i];
    block->order = i;
    for (int t = 0; t < ir_target_count(block); t++) {
      LIST_APPEND(job, block->targets[t]->predecessors, block);
    }
  }
}

static IrBlock *common_dominator(IrBlock *a, IrBlock *b) {
  while (a != b) {
    if (a->order > b->order) {
      a = a->dominator;
    } else {
      b = b->dominator;
    }
  }
  return a;
}

// Every loop has one entry, so back edges can be ignored and one sweep is enough.
static void find_dominators(const IrBlocks *blocks) {
  for (int i = 0; i < blocks->count; i++) {
    IrBlock *block = blocks->items[i];
    block->dominated_count = 1;
    // The deepest first, so that the exits of a long chain of tests climb it once in all.
    for (int p = block->predecessors.count - 1; p >= 0; p--) {
      IrBlock *from = block->predecessors.items[p];
      if (from->order < i) {
        block->dominator = block->dominator ? common_dominator(block->dominator, from) : from;
      }
    }
  }
  // First each subtree's place within its parent's, then within the whole.
  for (int i = blocks->count - 1; i > 0; i--) {
    IrBlock *block = blocks->items[i];
    block->dominated_first = block->dominator->dominated_count;
    block->dominator->dominated_count += block->dominated_count;
  }
  blocks->items[0]->dominated_first = 0;
  for (int i = 1; i < blocks->count; i++) {
    blocks->items[i]->dominated_first += blocks->items[i]->dominator->dominated_first;
  }
}

void ir_analyse_flow(IrModule *module, IrFunction *function) {
  order_blocks(module->job, function);
  find_dominators(&function->blocks);
}

bool ir_dominates(const IrBlock *a, const IrBlock *b) {
  return b->dominated_first >= a->dominated_first &&
         b->dominated_first < a->dominated_first + a->dominated_count;
}

bool ir_is_loop_header(const IrBlock *block) {
  int count = block->predecessors.count;
  return count > 0 && block->predecessors.items[count - 1]->order >= block->order;
}

IrBlocks ir_loop_blocks(Job *job, const IrFunction *function, IrBlock *header) {
  bool *is_seen = JOB_NEW(job, bool, function->blocks.count - header->order);
  IrBlocks found = {0};
  LIST_APPEND(job, found, header);
  is_seen[0] = true;
  for (int next = 0; next < found.count; next++) {
    const IrBlock *block = found.items[next];
    for (int p = 0; p < block->predecessors.count; p++) {
      IrBlock *from = block->predecessors.items[p];
      if (ir_dominates(header, from) && !is_seen[from->order - header->order]) {
        is_seen[from->order - header->order] = true;
        LIST_APPEND(job, found, from);
      }
    }
  }
  return found;
}

IrValue *ir_statement(const IrBlock *block, int i) {
  return i < block->instructions.count ? block->instructions.items[i] : block->exit;
}

int ir_function_size(const IrFunction *function) {
  int size = 0;
  for (int b = 0; b < function->blocks.count; b++) {
    size += function->blocks.items[b]->instructions.count + 1;
  }
  return size;
}

static void add_callees(IrModule *module, IrFunction *function, bool *is_called) {
  ir_analyse_flow(module, function);
  LIST(IrFunction *) found = {0};
  for (int b = 0; b < function->blocks.count; b++) {
    for (int i = 0; i < function->blocks.items[b]->instructions.count; i++) {
      const IrValue *value = function->blocks.items[b]->instructions.items[i];
      if (value->op == IR_CALL && !is_called[value->callee->id]) {
        is_called[value->callee->id] = true;
        LIST_APPEND(module->job, found, value->callee);
      }
    }
  }
  for (int f = 0; f < found.count; f++) {
    add_callees(module, found.items[f], is_called);
  }
}

bool *ir_find_callees(IrModule *module, IrFunction *function) {
  bool *is_called = JOB_NEW(module->job, bool, module->functions.count);
  add_callees(module, function, is_called);
  return is_called;
}

void ir_drop_uncalled(IrModule *module) {
  if (module->functions.count == 1) {
    return;
  }
  const bool *is_called = ir_find_callees(module, module->functions.items[0]);
  int kept = 1;
  for (int f = 1; f < module->functions.count; f++) {
    if (is_called[f]) {
      module->functions.items[kept] = module->functions.items[f];
      module->functions.items[kept]->id = kept;
      kept++;
    }
  }
  module->functions.count = kept;
}

static void forget_operand_ids(const IrBlock *block) {
  for (int i = 0; i <= block->instructions.count; i++) {
    const IrValue *value = ir_statement(block, i);
    for (int k = 0; k < value->operand_count; k++) {
      value->operands[k]->id = 0;
    }
  }
}

void ir_renumber(IrModule *module) {
  for (int f = 0; f < module->functions.count; f++) {
    ir_analyse_flow(module, module->functions.items[f]);
    for (int b = 0; b < module->functions.items[f]->blocks.count; b++) {
      forget_operand_ids(module->functions.items[f]->blocks.items[b]);
    }
  }
  module->value_count = 1;
  module->block_count = 0;
  for (int a = 0; a < module->argument_values.count; a++) {
    module->argument_values.items[a]->id = module->value_count++;
  }
  for (int f = 0; f < module->functions.count; f++) {
    for (int b = 0; b < module->functions.items[f]->blocks.count; b++) {
      IrBlock *block = module->functions.items[f]->blocks.items[b];
      block->id = module->block_count++;
      for (int i = 0; i < block->parameters.count; i++) {
        block->parameters.items[i]->id = module->value_count++;
      }
      for (int i = 0; i <= block->instructions.count; i++) {
        ir_statement(block, i)->id = module->value_count++;
      }
    }
  }
}
