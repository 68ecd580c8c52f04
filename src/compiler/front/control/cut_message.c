// Refusals on the way to an `error`, which mostly concern its message. Lua would raise there anyway, so the
// device does, with the start of the message, and the rest of the function can be compiled.
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/message.h"

#include <string.h>

static bool is_error(const Value *value) {
  return value && value->kind == VALUE_BUILTIN &&
         strcmp(((const Builtin *)value->identity)->name, "error") == 0;
}

// The register of the `error` whose arguments the frame is working out, or -1.
static int waiting_error(const Frame *frame) {
  for (int r = 0; r < frame->registers.count; r++) {
    if (is_error(frame->registers.items[r]) && call_awaited(frame->proto, frame->pc, r) > frame->pc) {
      return r;
    }
  }
  return -1;
}

// The instruction that loads a function named 'error' to call it, if every path from here comes to one.
// Not where writes last: an array that the statements between would write must take the fault.
static const Instruction *error_ahead(const Evaluator *ev, const Frame *frame) {
  const Proto *proto = frame->proto;
  for (int pc = frame->pc + 1; ev->request->purpose == PURPOSE_MAP && pc < proto->code_count; pc++) {
    const Instruction *in = &proto->code[pc];
    const char *name = in->op == OP_GETTABUP   ? proto->constants[in->c].text
                       : in->op == OP_GETUPVAL ? upvalue_name(proto, in->b)
                                               : NULL;
    if (name && strcmp(name, "error") == 0) {
      return call_awaited(proto, pc + 1, in->a) >= 0 && always_reaches(proto, frame->pc, pc) ? in : NULL;
    }
  }
  return NULL;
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
    if (!frame->proto->is_library && (waiting_error(frame) >= 0 || error_ahead(ev, frame))) {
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

// The first text among its arguments so far is the start of a concatenation, or a format.
static Value *text_so_far(const Frame *frame, int callee) {
  const Instruction *in = &frame->proto->code[frame->pc];
  for (int r = callee + 1; r < in->a + (in->op == OP_CONCAT); r++) {
    if (frame->registers.items[r] && is_string(frame->registers.items[r])) {
      return frame->registers.items[r];
    }
  }
  return NULL;
}

static void raise_cut(Evaluator *ev, Value *start) {
  Draft draft = {0};
  if (start && is_string(start)) {
    draft_add(ev, &draft, start);
  }
  draft_add_text(ev, &draft, "[...] (the device cannot build this message in full)");
  fault_with_message(ev, draft_finish(ev, &draft), false);
}

void raise_if_cut(Evaluator *ev) {
  const Frame *frame = ev->frame;
  if (!is_cut(ev, instruction_place(frame))) {
    return;
  }
  int callee = waiting_error(frame);
  const Instruction *load = error_ahead(ev, frame);
  if (callee >= 0) {
    raise_cut(ev, text_so_far(frame, callee));
  } else if (load && is_error(compute(ev, load))) {
    ev->ir.position.line = load->line;
    raise_cut(ev, load[1].op == OP_LOADK ? compute(ev, &load[1]) : NULL);
  }
}
