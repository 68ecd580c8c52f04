#include "compiler/schedule.h"

#include "compiler/chain.h"

// The most elements that a thread takes of a band, and the most instructions that they may make.
enum { BAND_ELEMENTS = 8, MAX_BAND_SIZE = 2000 };

// In instructions. Lockstep is a second copy of the code, for the vendor's compiler to build.
enum { MAX_LOCKSTEP_SIZE = 600 };

// A vector of 64 bytes: of doubles, and of anything else.
enum { WIDE_LANES = 8, NARROW_LANES = 16 };

typedef struct {
  IrBuilder ir;
  ChainCode *code;
  IrValue *outputs[MAX_COLUMNS], *chunk;
  IrBlock *done;
  // The link that is told its row and column, if any, and the width of its rows.
  Cloner *grid;
  IrValue *width, *inverse;
  IrValue *height, *height_inverse; // of its planes, if it asks for them
  int lanes;                        // of a CPU's lockstep, or 0
} Schedule;

static void finish(Schedule *schedule) {
  ir_jump(&schedule->ir, schedule->done, 0, NULL);
}

// Goes on where the condition holds; elsewhere the thread is done.
static void continue_if(Schedule *schedule, IrValue *condition) {
  ir_jump_unless(&schedule->ir, condition, schedule->done, 0, NULL);
}

static void store_element(Schedule *schedule, IrValue *element, IrValue *const *results) {
  for (int i = 0; i < schedule->code->chain->output_count; i++) {
    ir_store(&schedule->ir, schedule->outputs[i], element, results[i]);
  }
}

static void compute_element(Schedule *schedule, IrValue *element) {
  IrValue *results[MAX_COLUMNS];
  splice_chain(schedule->code, &schedule->ir, element, WHOLE_ELEMENT, schedule->done, results);
  store_element(schedule, element, results);
}

// Goes on in a new loop, and returns its counter.
static IrValue *begin_loop(IrBuilder *ir, IrValue *first) {
  IrBlock *loop = ir_new_block(ir);
  IrValue *counter = ir_add_parameter(ir->module, loop, IR_INT);
  ir_jump(ir, loop, 1, &first);
  ir->block = loop;
  return counter;
}

// Repeats it up to `last`, and goes on after it.
static void end_loop(IrBuilder *ir, IrValue *counter, IrValue *last) {
  IrBlock *after = ir_branch(ir, ir_binary(ir, IR_LT, counter, last));
  ir_jump(ir, counter->block, 1, (IrValue *[]){ir_ternary(ir, IR_ADVANCE, counter, ir_integer(ir, 1), last)});
  ir->block = after;
}

static IrValue *lesser(IrBuilder *ir, IrValue *a, IrValue *b) {
  return ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, a, b), a, b);
}

static void compute_run(Schedule *schedule, IrValue *first, IrValue *end) {
  IrBuilder *ir = &schedule->ir;
  continue_if(schedule, ir_binary(ir, IR_LT, first, end));
  IrValue *last = ir_offset(ir, end, -1), *element = begin_loop(ir, first);
  compute_element(schedule, element);
  end_loop(ir, element, last);
}

static IrValue *element_at(Schedule *schedule, IrValue *row, IrValue *column) {
  IrBuilder *ir = &schedule->ir;
  schedule->grid->rows[0] = row;
  schedule->grid->columns[0] = column;
  return ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, row, schedule->width), column);
}

// `results` has those of each lane in turn.
static void store_pack(Schedule *schedule, IrValue *pack, int lanes, IrValue *results[][MAX_COLUMNS]) {
  for (int i = 0; i < schedule->code->chain->output_count; i++) {
    IrValue *elements[PACK_BYTES];
    for (int lane = 0; lane < lanes; lane++) {
      elements[lane] = results[lane][i];
    }
    ir_store_pack(&schedule->ir, schedule->outputs[i], pack, lanes, elements);
  }
}

// Leaves unless the band lies in one plane, which the grid is then told. Gives the band's first row in it.
static IrValue *enter_plane(Schedule *schedule, IrValue *top, int rows, IrBlock *otherwise) {
  IrBuilder *ir = &schedule->ir;
  IrValue *first;
  schedule->grid->rows[1] = ir_unravel(ir, top, schedule->height, schedule->height_inverse, 1, &first);
  ir_jump_unless(ir, ir_binary(ir, IR_LE, first, ir_offset(ir, schedule->height, -rows)), otherwise, 0, NULL);
  return first;
}

static void compute_whole_band(Schedule *schedule, IrValue *top, IrValue *left, int count, int lanes,
                               IrBlock *otherwise) {
  IrBuilder *ir = &schedule->ir;
  IrValue *top_in_plane = schedule->height ? enter_plane(schedule, top, count / lanes, otherwise) : NULL;
  IrValue *elements[BAND_ELEMENTS], *results[BAND_ELEMENTS][MAX_COLUMNS];
  ir_indexed(ir, IR_STRAIGHT, IR_VOID, 0, NULL);
  for (int k = 0; k < count; k++) {
    IrValue *row = ir_offset(ir, top, k / lanes);
    schedule->grid->columns[1] = top_in_plane ? ir_offset(ir, top_in_plane, k / lanes) : NULL;
    elements[k] = element_at(schedule, row, ir_offset(ir, left, k % lanes));
    splice_chain(schedule->code, ir, elements[k], WHOLE_ELEMENT, schedule->done, results[k]);
  }
  schedule->grid->rows[1] = NULL;
  for (int k = 0; k < count; k += lanes) {
    if (lanes == 1) {
      store_element(schedule, elements[k], results[k]);
    } else {
      store_pack(schedule, ir_binary(ir, IR_QUOTIENT, elements[k], ir_integer(ir, lanes)), lanes,
                 results + k);
    }
  }
}

// A thread takes `count` elements of a band of rows: a column, or in long rows two columns. A warp's
// accesses are then contiguous whatever the width and the offset, many are in flight together, and those
// above and below an element are the thread's own.
static void compute_band(Schedule *schedule, IrValue *thread, int count, int lanes) {
  IrBuilder *ir = &schedule->ir;
  IrValue *width = schedule->width, *inverse = schedule->inverse, *left, *unused;
  IrValue *across = ir_integer(ir, lanes), *height = ir_integer(ir, count / lanes);
  IrValue *rows = ir_unravel(ir, schedule->code->count, width, inverse, 0, &unused);
  IrValue *band = ir_unravel(ir, ir_binary(ir, IR_MUL, thread, across), width, inverse, 0, &left);
  IrValue *top = ir_binary(ir, IR_MUL, band, height);
  // The mask changes nothing, but shows the range.
  top = schedule->code->chain->is_small ? ir_binary(ir, IR_AND, top, ir_integer(ir, INT32_MAX)) : top;
  IrBlock *one_by_one = ir_new_block(ir);
  ir_jump_unless(ir, ir_binary(ir, IR_LE, top, ir_binary(ir, IR_SUB, rows, height)), one_by_one, 0, NULL);
  compute_whole_band(schedule, top, left, count, lanes, one_by_one);
  finish(schedule);
  ir->block = one_by_one;
  if (count > lanes) {
    continue_if(schedule, ir_binary(ir, IR_LT, top, rows));
    IrValue *rest = lesser(ir, ir_binary(ir, IR_SUB, rows, top), height);
    IrValue *last = ir_offset(ir, ir_binary(ir, IR_MUL, rest, across), -1);
    IrValue *k = begin_loop(ir, ir_integer(ir, 0));
    IrValue *row = ir_binary(ir, IR_ADD, top, ir_binary(ir, IR_QUOTIENT, k, across));
    IrValue *column = ir_binary(ir, IR_ADD, left, ir_binary(ir, IR_REMAINDER, k, across));
    compute_element(schedule, element_at(schedule, row, column));
    end_loop(ir, k, last);
  }
}

// Of the links that find their rows, the largest; or -1.
static int find_grid(const Chain *chain) {
  int found = -1;
  for (int i = 0; i < chain->link_count; i++) {
    bool is_larger = found < 0 || chain->links[i]->size > chain->links[found]->size;
    found = chain->links[i]->width_argument && is_larger ? i : found;
  }
  return found;
}

static IrValue *link_argument(const Schedule *schedule, int link, int number) {
  return schedule->ir.module->argument_values.items[schedule->code->links[link]->first_argument + number];
}

static void use_grid(Schedule *schedule, int link) {
  const Routine *routine = schedule->code->chain->links[link];
  schedule->grid = schedule->code->links[link];
  schedule->width = link_argument(schedule, link, routine->width_argument);
  schedule->inverse = link_argument(schedule, link, routine->inverse_argument);
  if (routine->height_argument) {
    schedule->height = link_argument(schedule, link, routine->height_argument);
    schedule->height_inverse = link_argument(schedule, link, routine->height_inverse_argument);
  }
}

static int band_elements(const Chain *chain) {
  int count = chain->has_long_rows ? BAND_ELEMENTS : BAND_ELEMENTS / 2, size = 0;
  for (int i = 0; i < chain->link_count; i++) {
    size += chain->links[i]->size;
  }
  while (count > 1 && count * size > MAX_BAND_SIZE) {
    count /= 2;
  }
  return count;
}

static void compute_pack(Schedule *schedule, IrValue *pack, int lanes) {
  IrBuilder *ir = &schedule->ir;
  IrValue *results[PACK_BYTES][MAX_COLUMNS];
  for (int lane = 0; lane < lanes; lane++) {
    splice_chain(schedule->code, ir, pack, lane, schedule->done, results[lane]);
  }
  store_pack(schedule, pack, lanes, results);
}

// Where lookup tables are known to fit their windows, their other code falls away.
static void leave_unless_windows_fit(Schedule *schedule, IrBlock *target) {
  IrBuilder *ir = &schedule->ir;
  for (int i = 0; i < schedule->code->chain->link_count; i++) {
    const Routine *routine = schedule->code->chain->links[i];
    for (int a = 0; a < routine->argument_count; a++) {
      const Argument *argument = &routine->arguments[a];
      if (argument->is_used && argument->source == FROM_WALK && argument->op == PART_WINDOW_FITS) {
        ir_jump_unless(ir, ir_binary(ir, IR_LT, ir_integer(ir, 0), link_argument(schedule, i, a)), target, 0,
                       NULL);
      }
    }
  }
}

static IrValue *thread_number(Schedule *schedule, const Kernel *kernel) {
  IrBuilder *ir = &schedule->ir;
  bool is_small = schedule->code->chain->is_small;
  int64_t groups = is_small ? SMALL_COUNT / (kernel->threads * kernel->lanes) + 1 : INT32_MAX;
  IrValue *group = ir_position(ir, IR_GROUP_ID, groups);
  if (kernel->width_argument) {
    // The launch says whether the groups are taken from the first or from the last.
    IrValue *origin =
        ir_add_argument(ir->module, (Argument){FROM_BOUND, .type = IR_INT, .range = {0, groups - 1}});
    group = ir_unary(ir, IR_ABS, ir_binary(ir, IR_SUB, group, origin));
  }
  if (!kernel->has_ragged_loops) {
    IrValue *start = ir_binary(ir, IR_MUL, group, ir_integer(ir, kernel->threads));
    return ir_binary(ir, IR_ADD, start, ir_position(ir, IR_LOCAL_ID, kernel->threads));
  }
  // The launch gives the size of a group, in place of a chunk's. The mask only shows the range.
  IrValue *start = ir_binary(ir, IR_MUL, group, schedule->chunk);
  IrValue *number = ir_binary(ir, IR_ADD, start, ir_position(ir, IR_LOCAL_ID, LARGE_GROUP));
  return is_small ? ir_binary(ir, IR_AND, number, ir_integer(ir, INT32_MAX)) : number;
}

// A pack or a band for each thread. One that is cut short, or unusual, has its elements taken one by one.
static void schedule_for_gpu(Schedule *schedule, Kernel *kernel) {
  IrBuilder *ir = &schedule->ir;
  const Chain *chain = schedule->code->chain;
  IrValue *count = schedule->code->count;
  int grid = find_grid(chain);
  bool has_bands = grid >= 0 && chain->links[grid]->reads_around && !kernel->has_loops;
  int elements = kernel->elements_per_thread = has_bands ? band_elements(chain) : chain_lanes(chain);
  bool has_pairs = chain->has_long_rows && elements > BAND_LANES;
  int lanes = kernel->lanes = !has_bands ? elements : has_pairs ? BAND_LANES : 1;
  kernel->threads = has_bands || kernel->has_loops ? SMALL_GROUP : LARGE_GROUP;
  if (has_bands) {
    use_grid(schedule, grid);
    kernel->width_argument = (int)schedule->width->index;
  }
  IrValue *pack = thread_number(schedule, kernel);
  if (has_bands) {
    compute_band(schedule, pack, elements, lanes);
  } else if (lanes == 1) {
    continue_if(schedule, ir_binary(ir, IR_LT, pack, count));
    compute_element(schedule, pack);
  } else {
    IrValue *first = ir_binary(ir, IR_MUL, pack, ir_integer(ir, lanes));
    IrValue *end = ir_offset(ir, first, lanes);
    IrBlock *one_by_one = ir_new_block(ir);
    ir_jump_unless(ir, ir_binary(ir, IR_LE, end, count), one_by_one, 0, NULL);
    leave_unless_windows_fit(schedule, one_by_one);
    compute_pack(schedule, pack, lanes);
    finish(schedule);
    ir->block = one_by_one;
    compute_run(schedule, first, lesser(ir, end, count));
  }
}

int lockstep_lanes(const Chain *chain, const Target *target) {
  if (target->is_gpu || chain->lockstep == LOCKSTEP_NEVER) {
    return 0;
  }
  bool has_doubles = false;
  int size = 0;
  for (int i = 0; i < chain->link_count; i++) {
    const Routine *link = chain->links[i];
    size += link->size;
    if (size > MAX_LOCKSTEP_SIZE || link->prints || link->module->functions.count > 1) {
      return 0;
    }
    has_doubles |= routine_traits(link).has_doubles;
  }
  return has_doubles ? WIDE_LANES : NARROW_LANES;
}

// Without a grid, a chunk is part of one long row.
static void compute_column(Schedule *schedule, IrValue *row, IrValue *column) {
  compute_element(schedule, row ? element_at(schedule, row, column) : column);
}

static void keep_quiet(ChainCode *code, bool is_quiet) {
  for (int i = 0; i < code->chain->link_count; i++) {
    code->links[i]->is_quiet = is_quiet;
  }
}

static IrValue *add_coordinate(Schedule *schedule) {
  IrValue *coordinate = ir_add_parameter(schedule->ir.module, schedule->ir.block, IR_INT);
  coordinate->range = (Range){0, schedule->code->count->range.high - 1};
  return coordinate;
}

static IrFunction *add_lockstep_function(const Schedule *main) {
  Schedule schedule = *main;
  IrBuilder *ir = &schedule.ir;
  *ir = ir_new_function(ir->module);
  ir->function->lanes = schedule.lanes;
  IrValue *column = add_coordinate(&schedule), *row = schedule.grid ? add_coordinate(&schedule) : NULL;
  schedule.done = ir_new_block(ir);
  keep_quiet(schedule.code, true);
  compute_column(&schedule, row, column);
  keep_quiet(schedule.code, false);
  ir_exit(ir, IR_RETURN, 0, NULL);
  ir->block = schedule.done;
  ir_exit(ir, IR_ABORT, 0, NULL);
  return ir->function;
}

// Goes along a row in lockstep until too few columns are left or the function gives up, and gives the next.
static IrValue *compute_abreast(Schedule *schedule, IrValue *row, IrValue *left, IrValue *end) {
  IrBuilder *ir = &schedule->ir;
  IrBlock *after = ir_new_block(ir);
  IrValue *column = begin_loop(ir, left), *next = ir_offset(ir, column, schedule->lanes);
  ir_jump_unless(ir, ir_binary(ir, IR_LE, next, end), after, 0, NULL);
  IrValue *gave_up = ir_new_value(ir->module, IR_CALL, IR_BOOL, row ? 2 : 1, (IrValue *[]){column, row});
  gave_up->callee = add_lockstep_function(schedule);
  ir_jump_unless(ir, ir_unary(ir, IR_NOT, ir_append(ir, gave_up)), after, 0, NULL);
  ir_jump(ir, column->block, 1, &next);
  ir->block = after;
  return column;
}

// Where lockstep stops, a vector's worth of elements go one by one before the next try.
static void compute_row_in_lockstep(Schedule *schedule, IrValue *row, IrValue *left, IrValue *end) {
  IrBuilder *ir = &schedule->ir;
  IrBlock *after = ir_new_block(ir);
  IrValue *start = begin_loop(ir, left), *stop = compute_abreast(schedule, row, start, end);
  ir_jump_unless(ir, ir_binary(ir, IR_LT, stop, end), after, 0, NULL);
  IrValue *next = lesser(ir, ir_offset(ir, stop, schedule->lanes), end), *last = ir_offset(ir, next, -1);
  IrValue *column = begin_loop(ir, stop);
  compute_column(schedule, row, column);
  end_loop(ir, column, last);
  ir_jump(ir, start->block, 1, &next);
  ir->block = after;
}

// Takes as much of a row as has the same answers from its range checks, and gives the next column.
static IrValue *compute_stretch(Schedule *schedule, IrValue *row, IrValue *left, IrValue *end) {
  IrBuilder *ir = &schedule->ir;
  IrValue *right = ir_offset(ir, end, -1), *last = ir_ternary(ir, IR_STRETCH, left, right, right);
  IrValue *column = begin_loop(ir, left);
  compute_column(schedule, row, column);
  end_loop(ir, column, last);
  return ir_offset(ir, last, 1);
}

static void compute_rows(Schedule *schedule, IrValue *first, IrValue *end) {
  IrBuilder *ir = &schedule->ir;
  continue_if(schedule, ir_binary(ir, IR_LT, first, end));
  IrValue *start = begin_loop(ir, first), *row = NULL, *before = ir_integer(ir, 0), *left = start,
          *right = end;
  if (schedule->grid) {
    row = ir_unravel(ir, start, schedule->width, schedule->inverse, 0, &left);
    before = ir_binary(ir, IR_MUL, row, schedule->width);
    right = lesser(ir, ir_binary(ir, IR_SUB, end, before), schedule->width);
  }
  if (schedule->lanes) {
    compute_row_in_lockstep(schedule, row, left, right);
  } else {
    right = compute_stretch(schedule, row, left, right);
  }
  IrValue *next = ir_binary(ir, IR_ADD, before, right);
  continue_if(schedule, ir_binary(ir, IR_LT, next, end));
  ir_jump(ir, start->block, 1, &next);
}

// One contiguous chunk for each thread.
static void schedule_for_cpu(Schedule *schedule, const Kernel *kernel) {
  IrBuilder *ir = &schedule->ir;
  IrValue *count = schedule->code->count;
  IrValue *first = ir_binary(ir, IR_MUL, ir_position(ir, IR_GROUP_ID, MAX_CHUNKS), schedule->chunk);
  IrValue *end = lesser(ir, ir_binary(ir, IR_ADD, first, schedule->chunk), count);
  const Chain *chain = schedule->code->chain;
  int grid = find_grid(chain);
  bool reads_memory = false;
  for (int i = 0; i < chain->link_count; i++) {
    reads_memory |= chain->links[i]->memory_count > 0;
  }
  if (!schedule->lanes && (kernel->has_loops || (grid < 0 && !reads_memory))) {
    compute_run(schedule, first, end);
    return;
  }
  if (grid >= 0) {
    use_grid(schedule, grid);
  }
  compute_rows(schedule, first, end);
}

IrModule *schedule_chain(Job *job, const Chain *chain, const Target *target, int lanes, Kernel *kernel) {
  IrModule *module = ir_new_module(job);
  Schedule schedule = {ir_new_function(module), import_chain(module, chain, 0)};
  schedule.done = ir_new_block(&schedule.ir);
  for (int i = 0; i < chain->output_count; i++) {
    Argument output = {FROM_BOUND, .type = IR_MEMORY, .dtype = chain_output_dtype(chain, i),
                       .is_written = true};
    schedule.outputs[i] = ir_add_argument(module, output);
  }
  schedule.chunk =
      ir_add_argument(module, (Argument){FROM_BOUND, .type = IR_INT,
                                         .range = {1, target->is_gpu ? LARGE_GROUP : INT64_C(1) << 48}});
  for (int i = 0; i < chain->link_count; i++) {
    kernel->has_loops |= chain->links[i]->has_loops;
  }
  if (chain->is_kernel) {
    splice_chain(schedule.code, &schedule.ir, ir_integer(&schedule.ir, NO_ELEMENT), WHOLE_ELEMENT, NULL,
                 NULL);
  } else if (target->is_gpu) {
    schedule_for_gpu(&schedule, kernel);
  } else {
    schedule.lanes = kernel->lanes = lanes;
    schedule_for_cpu(&schedule, kernel);
  }
  finish(&schedule);
  schedule.ir.block = schedule.done;
  ir_exit(&schedule.ir, IR_RETURN, 0, NULL);
  return module;
}
