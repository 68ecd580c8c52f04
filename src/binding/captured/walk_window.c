// The windows of lookup tables: see compiler/front/captured/window.c.
#include "binding/captured/walk.h"

#include "binding/marshal/element.h"

static Range keys_of(const WalkedColumn *walked) {
  CellSpan span = walked->spans.items[0];
  return (Range){span.first, span.first + (span.count - 1)};
}

static bool all_fit(const int64_t *bits, int64_t count, Dtype dtype) {
  // Each type's values are as many as a power of two.
  uint64_t least = (uint64_t)dtype_info[dtype].min, seen = 0;
  for (int64_t i = 0; i < count; i++) {
    seen |= (uint64_t)bits[i] - least;
  }
  return seen <= (uint64_t)dtype_info[dtype].max - least;
}

void window_survey(Window *window, const WalkedColumn *walked) {
  static const Dtype NARROWEST_FIRST[] = {DTYPE_U8, DTYPE_I32, DTYPE_U32, DTYPE_I64};
  const Dtype *dtype = NARROWEST_FIRST;
  while (!all_fit(walked->bits.items, walked->spans.items[0].count, *dtype)) {
    dtype++;
  }
  window->keys_seen = keys_of(walked);
  window->dtype = *dtype;
}

bool window_fits(const Window *window, const WalkedColumn *walked) {
  Range keys = window->keys, held = keys_of(walked);
  return keys.low >= held.low && keys.high <= held.high &&
         all_fit(walked->bits.items + (keys.low - held.low), keys.high - keys.low + 1, window->dtype);
}

int64_t window_bytes(const Window *window) {
  return (window->keys.high + 1) * dtype_info[window->dtype].size;
}

void window_fill(const Window *window, const WalkedColumn *walked, uint8_t *cells) {
  int64_t first = keys_of(walked).low;
  int size = dtype_info[window->dtype].size;
  for (int64_t key = window->keys.low; key <= window->keys.high; key++) {
    element_store_integer(walked->bits.items[key - first], size, cells + key * size);
  }
}
