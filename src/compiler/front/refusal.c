// Refusals, which end the compilation, and obstacles, which may not have to.
#include "compiler/front/evaluator.h"

enum { MAX_CALLS_SHOWN = 8 };

static Position position_of(const Frame *frame) {
  return (Position){frame->proto->source, frame->proto->code[frame->pc].line};
}

Position current_position(const Evaluator *ev) {
  // An outlined function serves many callers, so it cannot borrow a line from one.
  for (const Frame *frame = ev->frame; frame; frame = frame->is_outlined ? NULL : frame->caller) {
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

void refuse(Evaluator *ev, const char *what) {
  job_fail(ev->job, current_position(ev), refusal(ev, what));
}

void obstruct(Evaluator *ev, const char *what, const Object *table) {
  if (ev->ir.block) {
    Obstacle obstacle = {what ? refusal(ev, what) : NULL, current_position(ev), table};
    LIST_APPEND(ev->job, ev->obstacles, obstacle);
    ir_exit(&ev->ir, IR_UNREACHABLE, 0, NULL);
  }
}

void resolve_obstacles(Evaluator *ev) {
  for (int i = 0; i < ev->obstacles.count; i++) {
    const Object *table = ev->obstacles.items[i].table;
    if (table && !find_stored_site(ev, table->birthplace)) {
      StoredSite *site = job_copy(ev->job, &(StoredSite){table->birthplace}, sizeof *site);
      LIST_APPEND(ev->job, ev->lessons.stored_sites, site);
      ev->must_restart = true;
    }
  }
  if (ev->obstacles.count > 0 && !ev->must_restart) {
    const Obstacle *first = ev->obstacles.items;
    job_fail(ev->job, first->position,
             first->refusal ? first->refusal : "cannot compile this run-time index into a table");
  }
}
