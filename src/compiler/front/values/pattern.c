// What the values that come to one place have in common, and how the rest of each is passed there.
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"
#include "compiler/front/values/operators.h"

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

IrValue *either_part(Evaluator *ev, const Value *value, int index, IrValue *part, IrValue *otherwise) {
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
      sent = either_part(ev, value, i, part, sent);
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
      tag = either_part(ev, value, i, ir_constant(ev->ir.module, tag_type(pattern), index), tag);
    }
    tag = tag ? tag : ir_undefined(&ev->ir, tag_type(pattern));
    LIST_APPEND(ev->job, *arguments, tag);
  }
}
