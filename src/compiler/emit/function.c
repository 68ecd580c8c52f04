// A function's body: its variables, then its blocks as labels and gotos.
#include "compiler/emit/emit.h"

#include <inttypes.h>

static void declare(Emitter *emitter, const IrValue *value) {
  if (value->outlives_turn) {
    bool is_memory = value->type == IR_MEMORY;
    declare_for_each_thread(emitter, is_memory ? element_type(value->dtype) : value_type(emitter, value),
                            job_format(emitter->job, "v%d", value->id), is_memory ? value->index : 0,
                            (int)sizeof(int64_t));
  } else if (value->type == IR_MEMORY) {
    EMIT(emitter, "  %s v%d[%" PRId64 "];\n", element_type(value->dtype), value->id, value->index);
  } else if (value->type != IR_VOID) {
    emit_text(emitter, "  ");
    emit_text(emitter, value_type(emitter, value));
    emit_text(emitter, " ");
    emit_variable(emitter, value);
    emit_text(emitter, ";\n");
  }
  for (int r = 0; value->op == IR_CALL && r < value->callee->results.count; r++) {
    EMIT(emitter, "  %s v%d_%d;\n", scalar_type(value->callee->results.items[r]), value->id, r);
  }
}

// A file's name is the user's text, so all but plain characters are escaped.
static void emit_line(Emitter *emitter, Position position) {
  if (!emitter->options->with_lines || !position.source ||
      (position.source == emitter->position.source && position.line == emitter->position.line)) {
    return;
  }
  emitter->position = position;
  EMIT(emitter, "\n#line %d \"", position.line);
  for (const unsigned char *c = (const unsigned char *)position.source; *c; c++) {
    bool is_plain = *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\' && *c != '?';
    EMIT(emitter, is_plain ? "%c" : "\\%03o", *c);
  }
  emit_text(emitter, "\"\n");
}

static void emit_operands(Emitter *emitter, const IrValue *value) {
  for (int i = 0; i < value->operand_count; i++) {
    emit_text(emitter, i > 0 ? ", " : "");
    emit_operand(emitter, value->operands[i]);
  }
}

static const Argument *argument_of(const Emitter *emitter, const IrValue *memory) {
  return memory->op == IR_ARGUMENT ? &emitter->module->arguments.items[memory->index] : NULL;
}

static void emit_subscript(Emitter *emitter, const IrValue *access) {
  const Argument *argument = argument_of(emitter, access->operands[0]);
  // The vendor's compiler then works the whole offset out in 32 bits.
  bool cuts_offset = emitter->options->is_explicit && emitter->options->target->is_gpu && argument &&
                     (argument->is_small || argument->is_shared) && !is_narrow(access->operands[1]);
  EMIT(emitter, "[%s", cuts_offset ? "(int)" : "");
  emit_operand(emitter, access->operands[1]);
  emit_text(emitter, "]");
}

// Around a fence, what other threads write must not be read from a cache.
static void emit_element(Emitter *emitter, const IrValue *access) {
  const IrValue *memory = access->operands[0];
  const Argument *argument = argument_of(emitter, memory);
  if (emitter->has_fences && argument && argument->is_written && *memory_space(emitter, argument)) {
    EMIT(emitter, "((volatile %s%s *)a%" PRId64 ")", memory_space(emitter, argument),
         element_type(memory->dtype), memory->index);
  } else {
    emit_operand(emitter, memory);
  }
  emit_subscript(emitter, access);
}

static void emit_pack(Emitter *emitter, const IrValue *access) {
  const IrValue *memory = access->operands[0];
  EMIT(emitter, "((%s%s%s *)", memory_space(emitter, argument_of(emitter, memory)),
       access->op == IR_STORE_PACK ? "" : "const ", pack_type(emitter, memory->dtype, (int)access->index));
  emit_operand(emitter, memory);
  emit_text(emitter, ")");
  emit_subscript(emitter, access);
}

static void emit_store_pack(Emitter *emitter, const IrValue *store) {
  EMIT(emitter, "{ %s pack;", pack_type(emitter, store->operands[0]->dtype, (int)store->index));
  for (int lane = 0; lane < store->index; lane++) {
    EMIT(emitter, " pack.s%x = ", (unsigned)lane);
    emit_operand(emitter, store->operands[2 + lane]);
    emit_text(emitter, ";");
  }
  emit_text(emitter, " ");
  emit_pack(emitter, store);
  emit_text(emitter, " = pack; }");
}

static void emit_call(Emitter *emitter, const IrValue *call) {
  const FunctionUse *use = &emitter->uses[call->callee->id];
  EMIT(emitter, "f%d(", call->callee->id);
  emit_operands(emitter, call);
  for (int a = 0; a < emitter->module->arguments.count; a++) {
    if (use->uses[a]) {
      EMIT(emitter, ", a%d", a);
    }
  }
  for (int r = 0; r < call->callee->results.count; r++) {
    EMIT(emitter, ", &v%d_%d", call->id, r);
  }
  EMIT(emitter, "%s%s%s%s)", use->uses_thread ? ", thread" : "", use->can_report ? ", fault" : "",
       use->uses_journal ? ", journal" : "", use->uses_notes ? ", notes" : "");
}

static void emit_load(Emitter *emitter, const IrValue *load) {
  bool is_guarded = !ir_is_constant(load->operands[2], true);
  if (is_guarded) {
    emit_operand(emitter, load->operands[2]);
    emit_text(emitter, " ? ");
  }
  emit_element(emitter, load);
  emit_text(emitter, is_guarded ? " : 0" : "");
}

void emit_instruction(Emitter *emitter, const IrValue *value) {
  if (ir_has_site(value)) {
    emit_site(emitter, value);
    return;
  }
  if (emitter->options->takes_turns && ir_scope(value) == SCOPE_GROUP) {
    emit_end_of_turn(emitter, value);
    return;
  }
  if (value->type != IR_VOID) {
    emit_variable(emitter, value);
    emit_text(emitter, " = ");
  }
  switch (value->op) {
  case IR_LOAD:
    emit_load(emitter, value);
    break;
  case IR_LOAD_PACK:
  case IR_READ_PACK:
    emit_pack(emitter, value);
    break;
  case IR_LANE:
    EMIT(emitter, "v%d.s%x", value->operands[0]->id, (unsigned)value->index);
    break;
  case IR_STORE_PACK:
    emit_store_pack(emitter, value);
    return;
  case IR_ATOMIC:
    emit_atomic(emitter, value);
    break;
  case IR_CALL:
    emit_call(emitter, value);
    break;
  case IR_RESULT:
    EMIT(emitter, "v%d_%" PRId64, value->operands[0]->id, value->index);
    break;
  default:
    if (emitter->options->takes_turns && ir_is_local_id(value)) {
      emit_place_in_turn(emitter, (int)(value->op - IR_LOCAL_ID));
    } else {
      emit_expression(emitter, value);
    }
  }
  emit_text(emitter, ";");
}

// A pragma needs a loop statement. So such a loop's blocks stand inside a `for`, and go round by its end.
static bool is_unrolled(const Emitter *emitter, const IrBlock *block) {
  bool is_asked = false;
  for (int i = 0; i < block->instructions.count; i++) {
    is_asked |= block->instructions.items[i]->op == IR_UNROLL;
  }
  return is_asked && ir_is_loop_header(block) && !emitter->options->takes_turns;
}

static bool is_repeated_after(const IrBlock *header, int order) {
  bool is_repeated = false;
  for (int p = 0; p < header->predecessors.count; p++) {
    is_repeated |= header->predecessors.items[p]->order > order;
  }
  return is_repeated;
}

// Parameters are assigned all at once, so one that is also an argument is copied first.
static void emit_jump(Emitter *emitter, const IrValue *jump) {
  const IrBlock *target = jump->block->targets[0];
  emit_text(emitter, "{ ");
  for (int i = 0; i < jump->operand_count; i++) {
    const IrValue *argument = jump->operands[i];
    if (argument->op == IR_PARAMETER && argument->block == target) {
      EMIT(emitter, "%s t%d = v%d; ", value_type(emitter, argument), i, argument->id);
    }
  }
  for (int i = 0; i < jump->operand_count; i++) {
    const IrValue *argument = jump->operands[i];
    emit_variable(emitter, target->parameters.items[i]);
    emit_text(emitter, " = ");
    if (argument->op == IR_PARAMETER && argument->block == target) {
      EMIT(emitter, "t%d", i);
    } else {
      emit_operand(emitter, argument);
    }
    emit_text(emitter, "; ");
  }
  bool repeats = target->order <= jump->block->order && is_unrolled(emitter, target);
  EMIT(emitter, "goto %s%d; }", repeats ? "again" : "b", target->order);
}

static void emit_exit(Emitter *emitter, const IrFunction *function, const IrValue *exit) {
  if (exit->op == IR_JUMP) {
    emit_jump(emitter, exit);
  } else if (exit->op == IR_BRANCH) {
    emit_text(emitter, "if (");
    emit_operand(emitter, exit->operands[0]);
    EMIT(emitter, ") goto b%d; else goto b%d;", exit->block->targets[0]->order,
         exit->block->targets[1]->order);
  } else if (function->id == 0) {
    emit_text(emitter, emitter->options->takes_turns ? "goto end_of_turn;" : "return;");
  } else {
    for (int r = 0; r < exit->operand_count; r++) {
      EMIT(emitter, "*r%d = ", r);
      emit_operand(emitter, exit->operands[r]);
      emit_text(emitter, "; ");
    }
    EMIT(emitter, "return %s;", exit->op == IR_RETURN ? "false" : "true");
  }
}

// With lines, all the statements of one Lua line share a line of text.
static void emit_block(Emitter *emitter, const IrFunction *function, const IrBlock *block) {
  bool with_lines = emitter->options->with_lines;
  if (block->order > 0) {
    EMIT(emitter, "b%d:%s\n", block->order, ir_is_loop_header(block) ? " // loop" : "");
  }
  if (is_unrolled(emitter, block)) {
    emit_text(emitter, "#pragma unroll\nfor (;;) {\n");
  }
  emitter->position = (Position){0};
  for (int i = 0; i <= block->instructions.count; i++) {
    const IrValue *value = ir_statement(block, i);
    if (value->type == IR_MEMORY) {
      continue;
    }
    emit_line(emitter, value->position);
    emit_text(emitter, "  ");
    if (value == block->exit) {
      emit_exit(emitter, function, value);
    } else {
      emit_instruction(emitter, value);
    }
    emit_text(emitter, with_lines && value->position.source && value != block->exit ? "" : "\n");
  }
}

void emit_body(Emitter *emitter, const IrFunction *function) {
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    for (int i = 0; b > 0 && i < block->parameters.count; i++) {
      declare(emitter, block->parameters.items[i]);
    }
    for (int i = 0; i < block->instructions.count; i++) {
      declare(emitter, block->instructions.items[i]);
    }
  }
  bool takes_turns = emitter->options->takes_turns && function->id == 0;
  if (takes_turns) {
    emit_first_turn(emitter, function);
  }
  IrBlocks open = {0};
  for (int b = 0; b < function->blocks.count; b++) {
    IrBlock *block = function->blocks.items[b];
    emit_block(emitter, function, block);
    if (is_unrolled(emitter, block)) {
      LIST_APPEND(emitter->job, open, block);
    }
    while (open.count > 0 && !is_repeated_after(open.items[open.count - 1], b)) {
      EMIT(emitter, "again%d:; }\n", open.items[--open.count]->order);
    }
  }
  if (takes_turns) {
    emit_next_turn(emitter);
  }
  emit_text(emitter, "}\n");
}
