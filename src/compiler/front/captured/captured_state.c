// What each pass over a function does, first and last, about the captured state that it writes.
#include "compiler/front/captured/rows.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"

CapturedLessons *captured_lessons_new(Job *job) {
  return JOB_NEW(job, CapturedLessons, 1);
}

const Atlas *keep_atlas(const Evaluator *ev) {
  return ev->lessons.captured->has_walk ? atlas_copy(ev->job, &ev->lessons.captured->atlas) : NULL;
}

void begin_captured_state(Evaluator *ev) {
  CapturedLessons *lessons = ev->lessons.captured;
  for (int i = 0; i < lessons->better_walked.count; i++) {
    advise(ev->host->advice, ADVICE_WALKED, (uintptr_t)lessons->better_walked.items[i], true);
  }
  if (lessons->better_walked.count > 0) {
    retry(ev);
  }
  for (int i = 0; i < ev->captures.count; i++) {
    Capture *capture = ev->captures.items[i];
    capture->is_scratch = capture->was_read = capture->is_read_back = false;
  }
  lessons->has_listed_strings = false;
  if (lessons->has_scratch) {
    ev->scratch = allocate(ev, (Object){VALUE_CELL});
  }
  for (int c = 0; c < lessons->uses.count; c++) {
    ColumnUse *use = lessons->uses.items[c];
    use->forms_used = -1;
    use->was_written = false;
    use->has_overlay = use->needs_overlay;
    if (use->has_overlay) {
      field_set(ev, ev->scratch, integer_constant(ev, c), table_new_for(ev, (uint64_t)c + 1));
    }
  }
  begin_ledger(ev);
}

Value *overlay_of(Evaluator *ev, const Column *column) {
  ColumnUse *use = column_use(ev, column);
  if (!use->has_overlay) {
    use->needs_overlay = true;
    learn_scratch(ev);
  }
  return ev->ir.block ? field_get(ev, ev->scratch, integer_constant(ev, column->number)) : nil_value(ev);
}

const char *table_label(Evaluator *ev, const Column *column) {
  const Atlas *atlas = atlas_of(ev);
  return atlas->columns.items[atlas->classes.items[column->owner]->column]->label;
}

bool is_in_loop(const Evaluator *ev) {
  for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
    int block = frame->proto->block_at[frame->pc];
    for (int head = 0; head <= block; head++) {
      if (frame->proto->blocks[head].loop_last >= block) {
        return true;
      }
    }
  }
  return false;
}

void refuse_at_column(Evaluator *ev, const Column *column, const char *what) {
  ev->return_position = column_use(ev, column)->position;
  refuse(ev, what);
}

// Whether reads of the other column would miss the writes.
static bool misses_writes(Evaluator *ev, const Column *written, const Column *other) {
  if (other == written || other->owner != written->owner || !keys_overlap(&written->key, &other->key)) {
    return false;
  }
  if (other->key.kind != KEY_ORDER) {
    return written->key.kind == KEY_OTHER;
  }
  // Integers are sought only for elements that are sparse, and only once the ledger has been asked.
  const ColumnUse *use = column_use(ev, other);
  KeyRank rank = written->key.kind == KEY_OTHER ? (KeyRank)written->key.index : RANK_STRING;
  bool may_be_sought = written->key.kind == KEY_OTHER || written->key.kind == KEY_FIELD;
  return use->is_traversed || (may_be_sought && use->ranks_sought >> rank & 1);
}

static void check_written_column(Evaluator *ev, const Column *written) {
  const Atlas *atlas = atlas_of(ev);
  for (int c = 0; c < atlas->columns.count; c++) {
    const Column *other = atlas->columns.items[c];
    if (misses_writes(ev, written, other)) {
      refuse_at_column(
          ev, other,
          job_format(ev->job,
                     "a function that writes '%s', and also uses that table with 'pairs' or with keys "
                     "that are neither integers nor constants: write to another table",
                     written->label));
    }
  }
  if (ev->request->purpose == PURPOSE_MAP) {
    check_overlay(ev, written);
  }
}

// The host reads a table's length and keys, and the elements' own writes are not there.
static void check_scratch_table(Evaluator *ev, Capture *table) {
  bool has_scratch = false;
  for (const Capture *place = table->first_child; place; place = place->sibling) {
    Key written, key;
    has_scratch |= place->is_scratch;
    for (const Capture *other = table->first_child; place->is_scratch && other; other = other->sibling) {
      if (((other->read.step == STEP_KEYS && !other->read.index) ||
           (other->read.step == STEP_LENGTH && other->was_read)) &&
          key_read_by(&place->read, &written) && key_read_by(&other->read, &key) &&
          keys_overlap(&written, &key)) {
        advise(ev->host->advice, ADVICE_ROUTED, route_name(table->read.seen.object, &key), true);
        retry_with(ev, ADVICE_ROUTED, route_name(table->read.seen.object, &written));
      }
    }
  }
  // Any other table must stay another.
  for (int i = 0, count = ev->captures.count; has_scratch && i < count; i++) {
    Capture *other = ev->captures.items[i];
    if (other->read.seen.kind == SEEN_TABLE && other->read.seen.object != table->read.seen.object) {
      same_captured(ev, table, other);
    }
  }
}

void end_captured_state(Evaluator *ev) {
  const CapturedLessons *lessons = ev->lessons.captured;
  if (ev->request->purpose != PURPOSE_MAP && ev->scratch && ev->ir.block) {
    write_back(ev);
    resolve_obstacles(ev);
  }
  bool writes = ev->scratch != NULL;
  for (int c = 0; !is_outdated(ev) && c < lessons->atlas.columns.count; c++) {
    if (lessons->atlas.columns.items[c]->is_written) {
      writes = true;
      check_written_column(ev, lessons->atlas.columns.items[c]);
    }
  }
  for (int i = 0, count = ev->captures.count; writes && i < count; i++) {
    Capture *capture = ev->captures.items[i];
    if (capture->read.asks_metamethod && !ev->captures.items[capture->read.parent]->holds_globals) {
      retry_with(ev, ADVICE_METAMETHOD, 0);
    }
    if (capture->read.seen.kind == SEEN_TABLE) {
      check_scratch_table(ev, capture);
    }
  }
}
