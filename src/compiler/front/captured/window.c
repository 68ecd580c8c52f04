// Lookup tables. Where a key is evidently one of a few, as in `crc[byte + 1]`, the host also supplies those
// cells in a window: a plain array of a narrow type, which needs no range check. Each call says whether its
// table still fits the window, so that new numbers need no new build.
#include "compiler/front/captured/rows.h"
#include "compiler/front/values/merge.h"
#include "compiler/passes/passes.h"

enum { FEWEST_KEYS = 16, MAX_KEY = 1 << 16, MAX_WINDOWS = 8 };

static int count_windows(const Atlas *atlas) {
  int count = 0;
  for (int c = 0; c < atlas->columns.count; c++) {
    count += atlas->columns.items[c]->window.is_used;
  }
  return count;
}

// Makes the column's window hold these keys, if they would fit one as the table is now.
static bool open_window(Evaluator *ev, Spot at, Range keys) {
  Window *window = &at.column->window;
  if (!((const RowClass *)at.row->identity)->is_sole || at.column->forms.count != 1 ||
      !range_within(keys, 0, MAX_KEY) || keys.high < keys.low || keys.high - keys.low + 1 < FEWEST_KEYS ||
      !range_within(keys, window->keys_seen.low, window->keys_seen.high) ||
      (!window->is_used && count_windows(atlas_of(ev)) == MAX_WINDOWS)) {
    return false;
  }
  window->keys = window->is_used ? range_hull(window->keys, keys) : keys;
  window->is_used = true;
  return true;
}

Value *element_in_column(Evaluator *ev, Spot at) {
  IrBuilder *ir = &ev->ir;
  if (!ir->block || !open_window(ev, at, evident_range(at.key))) {
    return column_value(ev, at.column, cell_slot(ev, at));
  }
  Edge *outcomes = NULL;
  // As a range check, so that it is taken out of loops.
  IrBlock *otherwise =
      ir_branch(ir, ir_binary(ir, IR_BELOW, ir_integer(ir, 0), walk_part(ev, PART_WINDOW_FITS, at.column)));
  IrValue *bits = ir_load(ir, walk_part(ev, PART_WINDOW, at.column), at.key, NULL);
  leave_to(ev, &outcomes, one_value(ev, form_value(ev, at.column, 0, bits)));
  ir->block = otherwise;
  leave_to(ev, &outcomes, one_value(ev, column_value(ev, at.column, cell_slot(ev, at))));
  return value_at(ev, merge(ev, outcomes, NULL), 0);
}
