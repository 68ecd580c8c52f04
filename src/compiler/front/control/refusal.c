// Refusals, which end the compilation; obstacles, which may not have to; and what ends just a pass.
#include "compiler/front/control/control.h"

enum { MAX_CALLS_SHOWN = 8 };

static Position position_of(const Frame *frame) {
  return (Position){frame->proto->source, frame->proto->code[frame->pc].line};
}

Position current_position(const Evaluator *ev) {
  // An outlined function serves many callers, so it cannot borrow a line from one.
  for (const Frame *frame = ev->frame; frame; frame = frame->outline ? NULL : frame->caller) {
    if (frame->proto->source) {
      return position_of(frame);
    }
  }
  return ev->frame ? (Position){0} : ev->return_position;
}

static const char *refusal(Evaluator *ev, const char *what) {
  Text message = {0};
  text_print(ev->job, &message, "cannot compile %s", what);
  int shown = 0;
  for (const Frame *frame = ev->frame; frame && shown <= MAX_CALLS_SHOWN; frame = frame->caller) {
    bool repeats =
        frame->caller && frame->caller->proto == frame->proto && frame->caller->pc == frame->pc && shown > 0;
    if (frame->proto->source && !repeats && shown++ > 0) {
      text_print(ev->job, &message, "\n\tcalled from %s:%d", frame->proto->source, position_of(frame).line);
    }
  }
  return message.bytes;
}

void assume_version(Evaluator *ev, const int *version) {
  LIST_APPEND(ev->job, ev->assumptions, ((Assumption){version, *version}));
}

void forget_assumptions(Evaluator *ev, int count) {
  ev->assumptions.count = count > ev->lasting_assumptions ? count : ev->lasting_assumptions;
}

bool is_outdated(const Evaluator *ev) {
  bool outdated = ev->must_restart;
  for (int i = 0; i < ev->assumptions.count; i++) {
    outdated |= *ev->assumptions.items[i].version != ev->assumptions.items[i].seen;
  }
  return outdated;
}

// What this pass has learnt may remove the reason.
static _Noreturn void give_up(Evaluator *ev, Obstacle obstacle) {
  if (is_outdated(ev) || (!ev->job->is_too_large && learn_to_cut(ev, obstacle.message))) {
    ev->must_restart = true;
    longjmp(*ev->next_pass, 1);
  }
  job_fail(ev->job, obstacle.position, obstacle.refusal);
}

static Obstacle obstacle_here(Evaluator *ev, const char *what) {
  return (Obstacle){refusal(ev, what), current_position(ev), message_under_way(ev)};
}

void refuse(Evaluator *ev, const char *what) {
  give_up(ev, obstacle_here(ev, what));
}

void obstruct(Evaluator *ev, const char *what) {
  if (ev->ir.block) {
    Obstacle obstacle = obstacle_here(ev, what);
    LIST_APPEND(ev->job, ev->obstacles, obstacle);
    ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  }
}

void resolve_obstacles(Evaluator *ev) {
  if (ev->obstacles.count > 0) {
    give_up(ev, ev->obstacles.items[0]);
  }
}
