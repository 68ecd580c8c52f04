// Where paths part by a union's tag, and where they meet.
#include "compiler/front/stored/stored.h"

enum { MAX_CLASSES = 64 }; // the bits of a TagSet

int part_count(const Value *value) {
  switch (value->kind) {
  case VALUE_MISSING:
    return 3;
  case VALUE_MESSAGE:
  case VALUE_STORED_STRING:
  case VALUE_STORED_TABLE:
  case VALUE_STORED_CLOSURE:
  case VALUE_STORED_CELL:
  case VALUE_BOOLEAN:
  case VALUE_INTEGER:
  case VALUE_FLOAT:
  case VALUE_ARRAY:
  case VALUE_RECORD:
  case VALUE_LIST:
  case VALUE_ROW:
  case VALUE_ROW_FUNCTION:
  case VALUE_ROW_UPVALUE:
    return 1;
  default:
    return 0;
  }
}

static IrType part_type(const Value *value) {
  return value->kind == VALUE_FLOAT     ? precision_type(value->precision)
         : value->kind == VALUE_BOOLEAN ? IR_BOOL
                                        : IR_INT;
}

bool same_class(const Value *a, const Value *b) {
  return a->kind == b->kind && a->level == b->level &&
         (a->identity == b->identity || (is_stored(a) && stored_class(a) == stored_class(b)));
}

bool has_class(const Value *value, const Value *member) {
  for (int i = 0; i < alternative_count(value); i++) {
    if (same_class(alternative(value, i), member)) {
      return true;
    }
  }
  return false;
}

static int class_index(const Pattern *pattern, const Value *member) {
  int index = 0;
  while (index < pattern->count && !same_class(&pattern->items[index], member)) {
    index++;
  }
  return index;
}

// A part that some path lacks can stay as it is only if it needs no path to compute it.
static bool loosen(Value *class, bool keep_uniform) {
  bool changed = false;
  for (int p = 0; p < part_count(class); p++) {
    if (class->parts[p] && (!keep_uniform || class->parts[p]->op > IR_ARGUMENT)) {
      class->parts[p] = NULL;
      changed = true;
    }
  }
  return changed;
}

static bool widen(Value *class, const Value *member) {
  Value old = *class;
  if (class->overflowed == member->overflowed) {
    class->precision = member->precision > class->precision ? member->precision : class->precision;
  } else if (class->overflowed) {
    class->precision = member->precision;
    class->overflowed = false;
  }
  bool changed = class->precision != old.precision || class->overflowed != old.overflowed;
  for (int p = 0; p < part_count(class); p++) {
    if (class->parts[p] && !ir_same(class->parts[p], member->parts[p])) {
      class->parts[p] = NULL;
      changed = true;
    }
  }
  return changed;
}

bool pattern_add(Evaluator *ev, Pattern *pattern, const Value *value) {
  bool is_first = !pattern->is_started, changed = false;
  pattern->is_started = true;
  for (int c = 0; c < pattern->count; c++) {
    changed |= !has_class(value, &pattern->items[c]) && loosen(&pattern->items[c], true);
  }
  for (int i = 0; i < alternative_count(value); i++) {
    Value member = *alternative(value, i);
    for (int c = 0; is_stored(&member) && c < pattern->count; c++) {
      unite_classes(ev, &pattern->items[c], &member);
    }
    int c = class_index(pattern, &member);
    if (c < pattern->count) {
      changed |= widen(&pattern->items[c], &member);
      continue;
    }
    if (c == MAX_CLASSES) {
      int unsettled_count = ev->lessons.unsettled.count;
      note_growth(ev, pattern);
      ev->must_restart |= ev->lessons.unsettled.count > unsettled_count;
      refuse(ev, "a variable that may hold more than 64 different strings, functions or tables");
    }
    if (!is_first) {
      loosen(&member, true);
    }
    LIST_APPEND(ev->job, *pattern, member);
    changed = true;
  }
  return changed;
}

void pattern_loosen(Pattern *pattern, bool keep_uniform) {
  for (int c = 0; c < pattern->count; c++) {
    loosen(&pattern->items[c], keep_uniform);
  }
}

bool pattern_equals(const Pattern *a, const Pattern *b) {
  bool equal = a->count == b->count;
  for (int c = 0; equal && c < a->count; c++) {
    const Value *x = &a->items[c], *y = &b->items[c];
    equal = same_class(x, y) && x->precision == y->precision && x->overflowed == y->overflowed;
    for (int p = 0; equal && p < part_count(x); p++) {
      equal = x->parts[p] && y->parts[p] ? ir_same(x->parts[p], y->parts[p]) : x->parts[p] == y->parts[p];
    }
  }
  return equal;
}

// A class's tag is its index, as a boolean where that is enough.
static IrType tag_type(const Pattern *pattern) {
  return pattern->count == 2 ? IR_BOOL : IR_INT;
}

Value *pattern_receive(Evaluator *ev, const Pattern *pattern, IrBlock *block) {
  Value result = {VALUE_UNION, .count = pattern->count,
                  .alternatives = JOB_NEW(ev->job, Alternative, pattern->count)};
  for (int c = 0; c < pattern->count; c++) {
    Value *class = value_new(ev, pattern->items[c]);
    for (int p = 0; p < part_count(class); p++) {
      class->parts[p] =
          class->parts[p] ? class->parts[p] : ir_add_parameter(ev->ir.module, block, part_type(class));
    }
    result.alternatives[c] = (Alternative){c, class};
  }
  if (pattern->count == 1) {
    return result.alternatives[0].value;
  }
  result.parts[0] = ir_add_parameter(ev->ir.module, block, tag_type(pattern));
  return value_new(ev, result);
}

// `part` if the value is its alternative `index`, else `otherwise`, which may be NULL.
static IrValue *choose(Evaluator *ev, const Value *value, int index, IrValue *part, IrValue *otherwise) {
  if (!otherwise || value->kind != VALUE_UNION) {
    return part;
  }
  return ir_ternary(&ev->ir, IR_SELECT, tag_is(ev, value->parts[0], value->alternatives[index].tag), part,
                    otherwise);
}

static IrValue *part_to_send(Evaluator *ev, const Value *class, int p, const Value *value) {
  IrValue *sent = NULL;
  for (int i = alternative_count(value) - 1; i >= 0; i--) {
    const Value *member = alternative(value, i);
    if (same_class(member, class)) {
      IrValue *part =
          class->kind == VALUE_FLOAT ? float_part(ev, member, class->precision) : member->parts[p];
      sent = choose(ev, value, i, part, sent);
    }
  }
  return sent ? sent : ir_undefined(&ev->ir, part_type(class));
}

void pattern_send(Evaluator *ev, const Pattern *pattern, const Value *value, IrValues *arguments) {
  for (int i = 0; pattern->is_started && i < alternative_count(value); i++) {
    if (class_index(pattern, alternative(value, i)) == pattern->count) {
      refuse(ev, "this function: internal error, a value is outside its pattern");
    }
  }
  for (int c = 0; c < pattern->count; c++) {
    for (int p = 0; p < part_count(&pattern->items[c]); p++) {
      if (!pattern->items[c].parts[p]) {
        IrValue *part = part_to_send(ev, &pattern->items[c], p, value);
        LIST_APPEND(ev->job, *arguments, part);
      }
    }
  }
  if (pattern->count > 1) {
    IrValue *tag = NULL;
    for (int i = alternative_count(value) - 1; i >= 0; i--) {
      Scalar index = {class_index(pattern, alternative(value, i))};
      tag = choose(ev, value, i, ir_constant(ev->ir.module, tag_type(pattern), index), tag);
    }
    tag = tag ? tag : ir_undefined(&ev->ir, tag_type(pattern));
    LIST_APPEND(ev->job, *arguments, tag);
  }
}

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
  Value *nil = nil_value(ev);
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
                                : nil;
  }
  for (const Edge *edge = edges; edge; edge = edge->next) {
    IrValues arguments = {0};
    ev->ir.block = edge->block;
    for (int i = 0; i < count; i++) {
      pattern_send(ev, &patterns[i], edge_value(edge, i), &arguments);
    }
    ir_jump(&ev->ir, meeting, arguments.count, arguments.items);
  }
  note_meeting(ev, meeting, edges, merged);
  ev->ir.block = meeting;
  return merged;
}

Values live_values(Evaluator *ev, Values values, const RegisterSet *live) {
  Values kept = values_copy(ev, values);
  Value *nil = nil_value(ev);
  for (int i = 0; live && i < kept.count; i++) {
    kept.items[i] = register_set_has(live, i) ? kept.items[i] : nil;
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

typedef struct {
  Handler *handler;
  const void *data;
  Values operands;
  TagSet *survivors; // for each operand, the alternatives that did not always fault
  Edge *outcomes;
} Dispatch;

static Value *mark_overflowed(Evaluator *ev, Value *value, void *data) {
  (void)data;
  Value marked = *value;
  marked.overflowed = true;
  return value->kind == VALUE_FLOAT ? value_new(ev, marked) : value;
}

static void run_case(Evaluator *ev, Dispatch *dispatch, Values operands) {
  spend_effort(ev, 1);
  Values results = values_copy(ev, dispatch->handler(ev, operands, dispatch->data));
  for (int i = 0; ev->ir.block && i < operands.count; i++) {
    for (int r = 0; operands.items[i]->overflowed && r < results.count; r++) {
      results.items[r] = map_alternatives(ev, results.items[r], mark_overflowed, NULL);
    }
    const Value *original = dispatch->operands.items[i];
    for (int a = 0; original->kind == VALUE_UNION && a < original->count; a++) {
      dispatch->survivors[i] |= (TagSet)(alternative(original, a) == operands.items[i])
                                << original->alternatives[a].tag;
    }
  }
  leave_to(ev, &dispatch->outcomes, results);
}

static void count_split(Evaluator *ev, int change) {
  if (ev->frame) {
    ev->frame->open_splits += change;
  }
}

static void run_cases(Evaluator *ev, Dispatch *dispatch, Values operands) {
  int index = 0;
  while (index < operands.count && operands.items[index]->kind != VALUE_UNION) {
    index++;
  }
  if (index == operands.count) {
    run_case(ev, dispatch, operands);
    return;
  }
  const Value *split = operands.items[index];
  count_split(ev, 1);
  for (int a = 0; a < split->count; a++) {
    int tag = split->alternatives[a].tag;
    IrBlock *rest = a + 1 < split->count ? ir_branch(&ev->ir, tag_is(ev, split->parts[0], tag)) : NULL;
    if (ev->ir.block) {
      Values narrowed = values_copy(ev, operands);
      narrow_related(ev, narrowed, split->parts[0], (TagSet)1 << tag);
      run_cases(ev, dispatch, narrowed);
    }
    ev->ir.block = rest;
  }
  count_split(ev, -1);
}

Values dispatch(Evaluator *ev, Values operands, Handler *handler, const void *data) {
  if (!ev->ir.block) {
    return (Values){0};
  }
  Dispatch dispatch = {handler, data, values_copy(ev, operands), JOB_NEW(ev->job, TagSet, operands.count)};
  int first_free = ev->object_count;
  run_cases(ev, &dispatch, dispatch.operands);
  // What one case of an outer dispatch rules out may still be so in its others.
  for (int i = 0; ev->frame && ev->frame->open_splits == 0 && i < operands.count; i++) {
    if (dispatch.operands.items[i]->kind == VALUE_UNION) {
      narrow_related(ev, ev->frame->registers, dispatch.operands.items[i]->parts[0], dispatch.survivors[i]);
    }
  }
  return merge_renaming(ev, dispatch.outcomes, NULL, first_free);
}
