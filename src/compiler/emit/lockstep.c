// The body of a function in lockstep. Its blocks nest as their routes say, and lanes that part take both ways
// in turn, each under a mask. For block 3 and value 7:
//
//   go3   whether the lanes of its leader come to it      m3   the lanes that it leads
//   in3   the lanes that have come to it so far           p7   what has been passed to a parameter so far
//   k7    in each lane, the value of its last turn of a ragged loop
#include "compiler/emit/emit.h"

// A way that costs less than this many instructions is taken without asking whether any lane wants it.
enum { WORTH_SKIPPING = 12 };

static const Route *route(const Emitter *emitter, const IrBlock *block) {
  return route_of(emitter->lockstep, block);
}

static bool leads(const Emitter *emitter, const IrBlock *block) {
  return route(emitter, block)->leader == block;
}

static Spread own_spread(const Emitter *emitter, const IrValue *value) {
  return emitter->lockstep->spreads[value->id];
}

static const char *variable_type(Emitter *emitter, const IrValue *value) {
  Spread spread = own_spread(emitter, value);
  return spread == SPREAD_VARYING   ? lanes_type(value)
         : spread == SPREAD_UNIFORM ? value_type(emitter, value)
                                    : "i64";
}

static bool *find_kept_values(const Emitter *emitter, const IrFunction *function) {
  bool *is_kept = JOB_NEW(emitter->job, bool, emitter->module->value_count);
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    for (int i = 0; !route(emitter, block)->gives_up && i <= block->instructions.count; i++) {
      const IrValue *user = ir_statement(block, i);
      for (int k = 0; k < user->operand_count; k++) {
        const IrValue *value = user->operands[k];
        if (value->block && ragged_loop(emitter->lockstep, value->block, block)) {
          is_kept[value->id] = true;
        }
      }
    }
  }
  return is_kept;
}

static void declare(Emitter *emitter, const IrValue *value) {
  if (value->type != IR_VOID) {
    EMIT(emitter, "  %s v%d = 0;\n", variable_type(emitter, value), value->id);
  }
  if (emitter->is_kept[value->id]) {
    EMIT(emitter, "  %s k%d = 0;\n", lanes_type(value), value->id);
  }
}

// Sets a variable in the lanes that run the block.
static void emit_blend(Emitter *emitter, const char *name, const IrValue *like, const IrValue *value,
                       const IrBlock *block) {
  EMIT(emitter, "  %s%d = CAST(m%d, %s) ? ", name, like->id, route(emitter, block)->leader->order,
       mask_type(like));
  emit_lanes(emitter, value, block, lanes_type(like));
  EMIT(emitter, " : %s%d;\n", name, like->id);
}

static void keep_if_wanted(Emitter *emitter, const IrValue *value) {
  if (emitter->is_kept[value->id]) {
    emit_blend(emitter, "k", value, value, value->block);
  }
}

static void emit_arguments(Emitter *emitter, const IrBlock *from) {
  const IrBlock *target = from->targets[0];
  for (int i = 0; i < target->parameters.count; i++) {
    const IrValue *parameter = target->parameters.items[i], *argument = from->exit->operands[i];
    if (argument->op == IR_UNDEFINED) {
      continue;
    }
    if (route(emitter, target)->is_merge) {
      emit_blend(emitter, "p", parameter, argument, from);
      continue;
    }
    EMIT(emitter, "  p%d = ", parameter->id);
    if (own_spread(emitter, parameter) == SPREAD_VARYING) {
      emit_lanes(emitter, argument, from, lanes_type(parameter));
    } else {
      emit_operand(emitter, argument);
    }
    emit_text(emitter, ";\n");
  }
}

// Sends a block's lanes to one of its targets: those for which the branch, if it is one, goes that way.
static void emit_edge(Emitter *emitter, const IrBlock *from, int t) {
  const IrBlock *target = from->targets[t];
  const IrValue *condition = from->exit->op == IR_BRANCH ? from->exit->operands[0] : NULL;
  bool gives_up = route(emitter, target)->gives_up;
  if (!gives_up && !leads(emitter, target) && route(emitter, target)->is_merge) {
    return;
  }
  condition = condition && !route(emitter, from->targets[!t])->gives_up ? condition : NULL;
  emit_text(emitter, "  ");
  if (condition && spread_in(emitter->lockstep, condition, from) == SPREAD_UNIFORM) {
    EMIT(emitter, "if (%s", t ? "!" : "");
    emit_operand(emitter, condition);
    emit_text(emitter, ") ");
    condition = NULL;
  }
  if (!gives_up && !leads(emitter, target)) {
    EMIT(emitter, "go%d = true;\n", target->order);
    return;
  }
  EMIT(emitter, "%sm%d", gives_up ? "if (ANY(" : job_format(emitter->job, "in%d |= ", target->order),
       route(emitter, from)->leader->order);
  if (condition) {
    EMIT(emitter, " & %s", t ? "~" : "");
    emit_lanes(emitter, condition, from, "i32s");
  }
  EMIT(emitter, "%s;\n", gives_up ? ")) return true" : "");
}

// Of a block and those nested in it. A loop, and what is safe only if some lane wants it, cost without limit.
static int cost_of(const Emitter *emitter, const IrBlock *block) {
  int cost = ir_is_loop_header(block) ? WORTH_SKIPPING : 0;
  for (int i = 0; i < block->instructions.count; i++) {
    cost += is_harmless(emitter, block->instructions.items[i]) ? 1 : WORTH_SKIPPING;
  }
  const IrBlocks *children = &route(emitter, block)->children;
  for (int c = 0; cost < WORTH_SKIPPING && c < children->count; c++) {
    cost += cost_of(emitter, children->items[c]);
  }
  return cost;
}

static void declare_arrivals(Emitter *emitter, const IrBlock *block) {
  if (leads(emitter, block)) {
    EMIT(emitter, "  i32s in%d = 0;\n", block->order);
  } else if (!route(emitter, block)->is_merge) {
    EMIT(emitter, "  bool go%d = false;\n", block->order);
  }
  for (int i = 0; i < block->parameters.count; i++) {
    const IrValue *parameter = block->parameters.items[i];
    EMIT(emitter, "  %s p%d = 0;\n", variable_type(emitter, parameter), parameter->id);
  }
}

static void open_block(Emitter *emitter, const IrBlock *block) {
  int order = block->order;
  bool repeats = ir_is_loop_header(block);
  const char *keyword = repeats ? "while" : "if";
  if (leads(emitter, block) && cost_of(emitter, block) < WORTH_SKIPPING) {
    EMIT(emitter, "{\n  i32s m%d = in%d;\n", order, order);
  } else if (leads(emitter, block)) {
    EMIT(emitter, "%s (ANY(in%d)) {\n  i32s m%d = in%d;\n  in%d = 0;\n", keyword, order, order, order, order);
  } else if (route(emitter, block)->is_merge) {
    emit_text(emitter, "{\n");
  } else {
    EMIT(emitter, "%s (go%d) {\n  go%d = false;\n", keyword, order, order);
  }
  for (int i = 0; i < block->parameters.count; i++) {
    const IrValue *parameter = block->parameters.items[i];
    EMIT(emitter, "  v%d = p%d;\n", parameter->id, parameter->id);
    keep_if_wanted(emitter, parameter);
  }
}

static void emit_nest(Emitter *emitter, const IrBlock *block) {
  const IrBlocks *children = &route(emitter, block)->children;
  for (int i = 0; i < block->instructions.count; i++) {
    emit_lanes_instruction(emitter, block->instructions.items[i]);
    keep_if_wanted(emitter, block->instructions.items[i]);
  }
  for (int c = 0; c < children->count; c++) {
    declare_arrivals(emitter, children->items[c]);
  }
  if (block->exit->op == IR_JUMP) {
    emit_arguments(emitter, block);
  }
  for (int t = 0; t < ir_target_count(block); t++) {
    emit_edge(emitter, block, t);
  }
  for (int c = 0; c < children->count; c++) {
    open_block(emitter, children->items[c]);
    emit_nest(emitter, children->items[c]);
    emit_text(emitter, "}\n");
  }
}

void emit_lockstep_body(Emitter *emitter, const IrFunction *function) {
  emitter->lockstep = analyse_lockstep(emitter->module, function);
  emitter->is_kept = find_kept_values(emitter, function);
  for (int a = 0; a < emitter->module->arguments.count; a++) {
    if (emitter->uses[function->id].uses[a] && emitter->module->arguments.items[a].private_count) {
      EMIT(emitter, "  i64s own%d = 0;\n", a);
    }
  }
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    if (route(emitter, block)->gives_up) {
      continue;
    }
    for (int i = 0; b > 0 && i < block->parameters.count; i++) {
      declare(emitter, block->parameters.items[i]);
    }
    for (int i = 0; i < block->instructions.count; i++) {
      declare(emitter, block->instructions.items[i]);
    }
  }
  emit_text(emitter, "  i32s m0 = -1;\n");
  emit_nest(emitter, function->blocks.items[0]);
  emit_text(emitter, "  return false;\n}\n");
}
