// Errors whose messages take something that is refused. Lua would raise there anyway, so the device does,
// with the start of the message, and the rest of the function can be compiled.
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/message.h"

#include <string.h>

// Whether the register is next used as the function of a call, and so is no local variable.
static bool awaits_call(const Frame *frame, int index) {
  for (int pc = frame->pc; pc < frame->proto->code_count; pc++) {
    const Instruction *in = &frame->proto->code[pc];
    RegisterSet written = registers_written(in);
    if (register_set_has(&written, index)) {
      return pc > frame->pc && in->a == index && (in->op == OP_CALL || in->op == OP_TAILCALL);
    }
  }
  return false;
}

// The register of the `error` whose arguments the frame is working out, or -1.
static int waiting_error(const Frame *frame) {
  for (int r = 0; r < frame->registers.count && !frame->proto->is_library; r++) {
    const Value *value = frame->registers.items[r];
    if (value && value->kind == VALUE_BUILTIN &&
        strcmp(((const Builtin *)value->identity)->name, "error") == 0 && awaits_call(frame, r)) {
      return r;
    }
  }
  return -1;
}

static Birthplace instruction_place(const Frame *frame) {
  return hash_step(frame->proto->identity, (uint64_t)frame->pc);
}

static bool is_cut(const Evaluator *ev, Birthplace place) {
  for (int i = 0; i < ev->lessons.cut_messages.count; i++) {
    if (ev->lessons.cut_messages.items[i] == place) {
      return true;
    }
  }
  return false;
}

Birthplace message_under_way(const Evaluator *ev) {
  for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
    if (waiting_error(frame) >= 0) {
      return instruction_place(frame);
    }
  }
  return 0;
}

bool learn_to_cut(Evaluator *ev, Birthplace place) {
  if (!place || is_cut(ev, place)) {
    return false;
  }
  LIST_APPEND(ev->job, ev->lessons.cut_messages, place);
  return true;
}

bool raise_if_cut(Evaluator *ev) {
  const Frame *frame = ev->frame;
  int callee = is_cut(ev, instruction_place(frame)) ? waiting_error(frame) : -1;
  if (callee < 0) {
    return false;
  }
  // The first text among the values so far is the start of a concatenation, or a format.
  const Instruction *in = &frame->proto->code[frame->pc];
  Draft draft = {0};
  for (int r = callee + 1; r < in->a + (in->op == OP_CONCAT) && draft.pieces.count == 0; r++) {
    if (frame->registers.items[r] && is_string(frame->registers.items[r])) {
      draft_add(ev, &draft, frame->registers.items[r]);
    }
  }
  draft_add_text(ev, &draft, "[...] (the device cannot build this message in full)");
  fault_with_message(ev, draft_finish(ev, &draft), false);
  return true;
}
