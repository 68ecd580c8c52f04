// Lists, trees and graphs. Constant keys lead from one captured table to the next for as long as there are
// any, so code that follows links has them walked at run time instead.
#include "compiler/front/captured/rows.h"

#include <string.h>

// How often a key may come on the way to a table.
enum { MAX_SAME_NAMES = 1, MAX_SAME_INDICES = 2 };

static const Capture *parent_of(const Evaluator *ev, const Capture *capture) {
  return ev->captures.items[capture->read.parent];
}

static bool is_link(const Capture *capture) {
  const Read *read = &capture->read;
  return read->seen.kind == SEEN_TABLE && !read->asks_metamethod &&
         (read->step == STEP_ELEMENT || read->step == STEP_BOOLEAN ||
          (read->step == STEP_FIELD && strcmp(read->name, "__index") != 0));
}

static bool same_link(const Capture *a, const Capture *b) {
  return a->read.step == b->read.step && a->read.index == b->read.index && a->read.name == b->read.name;
}

static bool is_followed_below(const Evaluator *ev, const Capture *link, const Capture *lowest) {
  for (const Capture *below = lowest; below != link; below = parent_of(ev, below)) {
    if (same_link(below, link)) {
      return true;
    }
  }
  for (const Capture *child = link->first_child; child; child = child->sibling) {
    if (same_link(child, link)) {
      return true;
    }
  }
  return false;
}

// The structure starts where the keys that lead down it do.
static _Noreturn void walk_from(Evaluator *ev, const Capture *top, const Capture *lowest) {
  while (is_link(top) && is_followed_below(ev, top, lowest)) {
    top = parent_of(ev, top);
  }
  retry_with(ev, ADVICE_WALKED, (uintptr_t)top->read.seen.object);
}

void notice_links(Evaluator *ev, const Capture *place) {
  int count = 0;
  for (const Capture *link = place; is_link(link); link = parent_of(ev, link)) {
    count += same_link(link, place);
    if (count > (place->read.step == STEP_FIELD ? MAX_SAME_NAMES : MAX_SAME_INDICES)) {
      walk_from(ev, link, place);
    }
  }
}

static void walk_if_linked(Evaluator *ev, const Capture *upper, const Capture *lower) {
  for (const Capture *link = lower; is_link(link); link = parent_of(ev, link)) {
    if (parent_of(ev, link) == upper) {
      walk_from(ev, upper, lower);
    }
  }
}

static bool leads_to(const Atlas *atlas, const RowClass *upper, const RowClass *lower) {
  for (int depth = 0; depth < atlas->classes.count; depth++) {
    int owner = atlas->columns.items[lower->column]->owner;
    if (owner < 0 || owner == upper->number) {
      return owner >= 0;
    }
    lower = atlas->classes.items[owner];
  }
  return false;
}

// One variable holds both, so one class will do, and one copy of the code.
static void merge_if_linked(Evaluator *ev, const RowClass *upper, const RowClass *lower) {
  if (upper->family.name != lower->family.name && leads_to(atlas_of(ev), upper, lower)) {
    advise_merge(ev->host->advice, atlas_of(ev), upper->family.name, lower->family.name);
    retry(ev);
  }
}

void captured_tables_multiply(Evaluator *ev, const Pattern *pattern) {
  for (int i = 0; i < pattern->count * pattern->count; i++) {
    const Value *upper = &pattern->items[i / pattern->count], *lower = &pattern->items[i % pattern->count];
    if (is_captured(upper, SEEN_TABLE) && is_captured(lower, SEEN_TABLE)) {
      walk_if_linked(ev, upper->identity, lower->identity);
    } else if (upper->kind == VALUE_ROW && lower->kind == VALUE_ROW) {
      merge_if_linked(ev, upper->identity, lower->identity);
    }
  }
}

bool are_rows_apart(Evaluator *ev, const Value *a, const Value *b) {
  const Value *other = a->kind == VALUE_ROW ? b : a;
  if ((a->kind == VALUE_ROW || b->kind == VALUE_ROW) && is_captured(other, SEEN_TABLE)) {
    uintptr_t address = (uintptr_t)((const Capture *)other->identity)->read.seen.object;
    if (!advised(ev->host->advice, ADVICE_WALKED, address)) {
      retry_with(ev, ADVICE_WALKED, address);
    }
  }
  return a->kind == b->kind && (a->kind == VALUE_ROW || a->kind == VALUE_ROW_FUNCTION);
}
