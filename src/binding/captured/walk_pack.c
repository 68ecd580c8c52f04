// A finished walk as one buffer: the columns' words, the strings' starts, claims, then windows, tags and
// the strings' bytes.
#include "binding/captured/walk.h"

#include <string.h>

enum { WORD = sizeof(int64_t), SPAN_WORDS = sizeof(CellSpan) / WORD, CACHE_LINE = 128 };

static size_t tag_count(const Column *column, const WalkedColumn *walked) {
  return column->forms.count > 1 || column->key.kind == KEY_ORDER ? walked->tags.count : 0;
}

static void lay_out(Walk *walk) {
  int64_t words = 0;
  for (size_t c = 0; c < walk->columns.count; c++) {
    WalkedColumn *walked = &walk->columns.items[c];
    walked->cells_at = words;
    walked->spans_at = words + (int64_t)walked->bits.count;
    words = walked->spans_at + (int64_t)walked->spans.count * SPAN_WORDS;
  }
  walk->starts_at = words;
  walk->claims_at = words + (int64_t)walk->string_starts.count + 1;
  walk->word_count = walk->claims_at + walk->atlas->claim_count / 2;
  int64_t bytes = walk->word_count * WORD;
  for (size_t c = 0; c < walk->columns.count; c++) {
    const Window *window = &walk->atlas->columns.items[c]->window;
    if (window->is_used) {
      WalkedColumn *walked = &walk->columns.items[c];
      walked->fits_window = window_fits(window, walked);
      walked->window_at = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
      bytes = walked->window_at + window_bytes(window);
    }
  }
  for (size_t c = 0; c < walk->columns.count; c++) {
    const Column *column = walk->atlas->columns.items[c];
    WalkedColumn *walked = &walk->columns.items[c];
    walked->tags_at = bytes;
    bytes += (int64_t)tag_count(column, walked);
    walked->marks_at = walk->mark_count;
    walk->mark_count += column->is_written ? (int64_t)walked->bits.count : 0;
  }
  walk->strings_at = bytes;
  walk->byte_count = bytes + (int64_t)walk->string_bytes.count + 1;
  walk->is_laid_out = true;
}

static void copy(uint8_t *image, int64_t at, const void *bytes, size_t size) {
  if (size > 0) {
    memcpy(image + at, bytes, size);
  }
}

static void fill_image(const Walk *walk, uint8_t *image) {
  memset(image + walk->claims_at * WORD, 0, (size_t)(walk->byte_count - walk->claims_at * WORD));
  for (size_t c = 0; c < walk->columns.count; c++) {
    const WalkedColumn *walked = &walk->columns.items[c];
    if (walked->fits_window) {
      window_fill(&walk->atlas->columns.items[c]->window, walked, image + walked->window_at);
    }
    copy(image, walked->cells_at * WORD, walked->bits.items, walked->bits.count * WORD);
    copy(image, walked->tags_at, walked->tags.items, tag_count(walk->atlas->columns.items[c], walked));
    CellSpan *spans = (CellSpan *)(image + walked->spans_at * WORD);
    for (size_t row = 0; row < walked->spans.count; row++) {
      spans[row] = walked->spans.items[row];
      spans[row].base += walked->cells_at;
    }
  }
  copy(image, walk->starts_at * WORD, walk->string_starts.items, walk->string_starts.count * WORD);
  ((int64_t *)image)[walk->claims_at - 1] = (int64_t)walk->string_bytes.count;
  copy(image, walk->strings_at, walk->string_bytes.items, walk->string_bytes.count);
}

static void upload(Walk *walk) {
  const Call *call = walk->call;
  lua_State *L = call->L;
  int64_t bytes = walk->byte_count;
  walk_push_anchors(call);
  Array *packed = array_push(L, call->context, call->device, DTYPE_U8, &(Shape){1, bytes, {bytes}});
  walk_anchor(walk);
  walk->packed = packed;
  double started = runtime_clock();
  VECTOR_RESERVE(L, walk->image, (size_t)bytes);
  fill_image(walk, walk->image.items);
  runtime_stats(call->context->runtime)->seconds.marshal += runtime_clock() - started;
  content_upload(L, call->context, array_content(packed), 0, bytes, walk->image.items);
  lua_pop(L, 2);
}

void walk_prepare(Call *call, const Argument *argument) {
  Walk *walk = call_walk(call);
  if (!walk->is_laid_out) {
    lay_out(walk);
  }
  if (argument->op == PART_LEDGER) {
    ledger_prepare(call);
  } else if (argument->type == IR_MEMORY && !walk->packed) {
    upload(walk);
  }
}

static int64_t column_part(const WalkedColumn *walked, WalkPart part) {
  switch (part) {
  case PART_CELLS:
    return walked->cells_at;
  case PART_SPANS:
    return walked->spans_at;
  case PART_TAG_SHIFT:
    return walked->tags_at - walked->cells_at;
  case PART_MARK_SHIFT:
    return walked->marks_at - walked->cells_at;
  case PART_CELL_COUNT:
    return (int64_t)walked->bits.count;
  case PART_WINDOW_FITS:
    return walked->fits_window;
  case PART_FIRST_CELL:
    return walked->bits.items[0];
  default:
    return walked->spans.items[0].first;
  }
}

Bound walk_argument(const Call *call, const Argument *argument) {
  const Walk *walk = call_walk(call);
  switch (argument->op) {
  case PART_WORDS:
  case PART_BYTES:
    return (Bound){array_content(walk->packed)};
  case PART_STRING_STARTS:
    return (Bound){array_content(walk->packed), .scalar = {walk->starts_at * WORD}};
  case PART_STRING_BYTES:
    return (Bound){array_content(walk->packed), .scalar = {walk->strings_at}};
  case PART_CLAIMS:
    return (Bound){array_content(walk->packed), .scalar = {walk->claims_at * WORD}};
  case PART_LEDGER:
    return (Bound){array_content(walk->ledger)};
  case PART_WINDOW:
    return (Bound){array_content(walk->packed), .scalar = {walk->columns.items[argument->index].window_at}};
  case PART_STRING_COUNT:
    return (Bound){.scalar = {(int64_t)walk->string_starts.count}};
  case PART_LAST_ELEMENT:
    return (Bound){.scalar = {call->shape.count - 1}};
  default:
    return (Bound){.scalar = {column_part(&walk->columns.items[argument->index], (WalkPart)argument->op)}};
  }
}

void walk_release(const Call *call) {
  Walk *walk = call_walk(call);
  if (walk->packed) {
    array_release(walk->packed);
  }
  if (walk->ledger) {
    array_release(walk->ledger);
  }
  box_release(call->L, call->walk_index);
}
