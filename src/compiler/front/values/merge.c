// Where paths meet.
#include "compiler/front/values/merge.h"

#include "compiler/front/objects/layout.h"
#include "compiler/front/stored/stored.h"

// What a register holds once nothing will read it.
static const Value DEAD = {VALUE_NIL};

void leave_to(Evaluator *ev, Edge **edges, Values values) {
  if (ev->ir.block) {
    Edge edge = {ev->ir.block, values_copy(ev, values), *edges, current_heap(ev)};
    *edges = job_copy(ev->job, &edge, sizeof edge);
    ev->ir.block = NULL;
  }
}

Value *edge_value(const Edge *edge, int index) {
  static const Value absent = {VALUE_ABSENT};
  return index < edge->values.count ? edge->values.items[index] : (Value *)&absent;
}

static Values merge_values(Evaluator *ev, const Edge *edges, const RegisterSet *live) {
  if (!edges || !edges->next) {
    ev->ir.block = edges ? edges->block : NULL;
    return edges ? values_copy(ev, edges->values) : (Values){0};
  }
  int count = 0;
  for (const Edge *edge = edges; edge; edge = edge->next) {
    count = edge->values.count > count ? edge->values.count : count;
  }
  Values merged = values_new(ev, count);
  Pattern *patterns = JOB_NEW(ev->job, Pattern, count);
  IrBlock *meeting = ir_new_block(&ev->ir);
  for (int i = 0; i < count; i++) {
    bool is_live = !live || register_set_has(live, i), differs = false;
    for (const Edge *edge = edges; is_live && edge; edge = edge->next) {
      differs |= edge_value(edge, i) != edge_value(edges, i);
    }
    for (const Edge *edge = edges; differs && edge; edge = edge->next) {
      pattern_add(ev, &patterns[i], edge_value(edge, i));
    }
    merged.items[i] = differs   ? pattern_receive(ev, &patterns[i], meeting)
                      : is_live ? edge_value(edges, i)
                                : (Value *)&DEAD;
  }
  IrValues arguments = {0};
  for (const Edge *edge = edges; edge; edge = edge->next) {
    arguments.count = 0;
    ev->ir.block = edge->block;
    for (int i = 0; i < count; i++) {
      if (patterns[i].is_started) {
        pattern_send(ev, &patterns[i], edge_value(edge, i), &arguments);
      }
    }
    ir_jump(&ev->ir, meeting, arguments.count, arguments.items);
  }
  note_meeting(ev, meeting, edges, merged);
  ev->ir.block = meeting;
  return merged;
}

Values live_values(Evaluator *ev, Values values, const RegisterSet *live) {
  Values kept = values_copy(ev, values);
  for (int i = 0; live && i < kept.count; i++) {
    kept.items[i] = register_set_has(live, i) ? kept.items[i] : (Value *)&DEAD;
  }
  return kept;
}

Values merge_renaming(Evaluator *ev, const Edge *edges, const RegisterSet *live, int first_free) {
  bool objects_differ = false;
  int count = 0;
  for (const Edge *edge = edges; edge; edge = edge->next) {
    objects_differ |= edge->heap != edges->heap;
    count = edge->values.count > count ? edge->values.count : count;
    for (int i = 0; edge->heap && edge != edges && i < edge->values.count; i++) {
      objects_differ |= edge_value(edge, i) != edge_value(edges, i) && holds_object(edge_value(edge, i));
    }
  }
  if (!objects_differ) {
    return merge_values(ev, edges, live);
  }
  edges = store_alike(ev, edges, first_free);
  Layout layout = {first_free};
  Edge *rows = NULL, **last = &rows;
  for (const Edge *edge = edges; edge; edge = edge->next, last = &(*last)->next) {
    Edge renamed = layout_rename(
        ev, &layout, &(Edge){edge->block, live_values(ev, edge->values, live), .heap = edge->heap});
    layout_admit(ev, &layout, renamed.heap);
    *last = job_copy(ev->job, &renamed, sizeof renamed);
  }
  for (Edge *row = rows; row; row = row->next) {
    row->values = layout_flatten(ev, &layout, row, count);
  }
  Values merged = merge_values(ev, rows, NULL);
  ev->ir.block->state = layout_rebuild(ev, &layout, merged.items + count);
  return (Values){merged.items, count};
}

Values merge(Evaluator *ev, const Edge *edges, const RegisterSet *live) {
  return merge_renaming(ev, edges, live, ev->object_count);
}

Value *unify(Evaluator *ev, Value *value) {
  if (value->kind != VALUE_UNION || !ev->ir.block) {
    return value;
  }
  Pattern pattern = {0};
  IrValues arguments = {0};
  IrBlock *next = ir_new_block(&ev->ir);
  pattern_add(ev, &pattern, value);
  pattern_send(ev, &pattern, value, &arguments);
  ir_jump(&ev->ir, next, arguments.count, arguments.items);
  ev->ir.block = next;
  return pattern_receive(ev, &pattern, next);
}
