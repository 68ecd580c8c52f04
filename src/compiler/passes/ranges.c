// Interval analysis, sharpened at each use by the branches that lead to it.
#include "compiler/passes/passes.h"

// Each use of a value looks through all its facts.
enum { MAX_FACTS = 128 };
enum { EVIDENT_DEPTH = 4 };

// In the blocks that `block` dominates, `value relation other` holds.
typedef enum { LESS, AT_MOST, GREATER, AT_LEAST, EQUAL, UNEQUAL, BELOW } Relation;

typedef struct Fact {
  const IrBlock *block;
  Relation relation;
  const IrValue *other;
  struct Fact *next;
  int count; // this one and those that follow
} Fact;

// In the blocks that `block` dominates, `value + offset <= limit` holds, unless that sum wraps.
typedef struct Ceiling {
  const IrBlock *block;
  int64_t offset;
  const IrValue *limit;
  struct Ceiling *next;
} Ceiling;

typedef struct {
  IrModule *module;
  const IrFunction *function;
  Fact **facts;       // by value
  Ceiling **ceilings; // by value
  int *growths;       // how often each parameter's range has grown
} Analysis;

static const Range EMPTY = {INT64_MAX, INT64_MIN};

static int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static bool is_empty(Range range) {
  return range.low > range.high;
}

Range range_hull(Range a, Range b) {
  return is_empty(a) ? b : is_empty(b) ? a : (Range){least(a.low, b.low), most(a.high, b.high)};
}

static bool has_range(const IrValue *value) {
  return value->type == IR_INT || value->type == IR_BOOL;
}

static void add_fact(Analysis *analysis, const IrBlock *block, const IrValue *value, Relation relation,
                     const IrValue *other) {
  Fact *known = analysis->facts[value->id];
  if (value->op > IR_UNDEFINED && (!known || known->count < MAX_FACTS)) {
    Fact fact = {block, relation, other, known, known ? known->count + 1 : 1};
    analysis->facts[value->id] = job_copy(analysis->module->job, &fact, sizeof fact);
  }
}

// The value as another plus a modest constant, which may be 0.
static const IrValue *without_offset(const IrValue *value, int64_t *offset) {
  bool is_sum = value->op == IR_ADD && value->operands[1]->op == IR_CONSTANT &&
                range_within(value->operands[1]->range, INT32_MIN, INT32_MAX);
  *offset = is_sum ? value->operands[1]->constant.integer : 0;
  return is_sum ? value->operands[0] : value;
}

static void add_ceiling(Analysis *analysis, const IrBlock *block, const IrValue *value, bool is_strict,
                        const IrValue *limit) {
  int64_t offset;
  const IrValue *base = without_offset(value, &offset);
  if (base->op > IR_UNDEFINED && limit->op > IR_UNDEFINED) {
    Ceiling ceiling = {block, offset + is_strict, limit, analysis->ceilings[base->id]};
    analysis->ceilings[base->id] = job_copy(analysis->module->job, &ceiling, sizeof ceiling);
  }
}

static void learn(Analysis *analysis, const IrBlock *block, const IrValue *condition, bool holds, int depth) {
  IrOp op = condition->op;
  IrValue *const *operands = condition->operands;
  if (depth > 0 && (op == IR_NOT || op == (holds ? IR_AND : IR_OR))) {
    for (int i = 0; i < condition->operand_count; i++) {
      learn(analysis, block, operands[i], op == IR_NOT ? !holds : holds, depth - 1);
    }
  } else if ((op == IR_LT || op == IR_LE) && operands[0]->type == IR_INT) {
    bool is_strict = (op == IR_LT) == holds;
    add_fact(analysis, block, operands[!holds], is_strict ? LESS : AT_MOST, operands[holds]);
    add_fact(analysis, block, operands[holds], is_strict ? GREATER : AT_LEAST, operands[!holds]);
    add_ceiling(analysis, block, operands[!holds], is_strict, operands[holds]);
  } else if (op == IR_EQ && operands[0]->type == IR_INT) {
    add_fact(analysis, block, operands[0], holds ? EQUAL : UNEQUAL, operands[1]);
  } else if (op == IR_BELOW && holds) {
    add_fact(analysis, block, operands[0], BELOW, operands[1]);
  }
}

static Range restrict_range(Range range, Relation relation, Range other) {
  if (is_empty(range) || is_empty(other)) {
    return EMPTY;
  }
  switch (relation) {
  case LESS:
    return other.high == INT64_MIN ? EMPTY : (Range){range.low, least(range.high, other.high - 1)};
  case AT_MOST:
    return (Range){range.low, least(range.high, other.high)};
  case GREATER:
    return other.low == INT64_MAX ? EMPTY : (Range){most(range.low, other.low + 1), range.high};
  case AT_LEAST:
    return (Range){most(range.low, other.low), range.high};
  case EQUAL:
    return (Range){most(range.low, other.low), least(range.high, other.high)};
  case UNEQUAL:
    if (other.low != other.high || range.low == range.high) {
      return range;
    }
    return (Range){range.low + (range.low == other.low), range.high - (range.high == other.low)};
  default:
    return other.low < 0 ? range : (Range){most(range.low, 0), least(range.high, other.high - 1)};
  }
}

static Range range_in(const Analysis *analysis, const IrValue *value, const IrBlock *block) {
  Range range = value->range;
  for (const Fact *fact = value->op > IR_UNDEFINED ? analysis->facts[value->id] : NULL; fact;
       fact = fact->next) {
    if (ir_dominates(fact->block, block)) {
      range = restrict_range(range, fact->relation, fact->other->range);
    }
  }
  return range;
}

// The range of a sum, difference or product; the full one if it may wrap.
static Range arithmetic_range(IrOp op, Range a, Range b, bool *cannot_wrap) {
  Range range = EMPTY;
  for (int corner = 0; corner < 4; corner++) {
    int64_t x = corner & 1 ? a.low : a.high, y = corner & 2 ? b.low : b.high, result;
    if (op == IR_ADD   ? __builtin_add_overflow(x, y, &result)
        : op == IR_SUB ? __builtin_sub_overflow(x, y, &result)
                       : __builtin_mul_overflow(x, y, &result)) {
      *cannot_wrap = false;
      return FULL_RANGE;
    }
    range = range_hull(range, (Range){result, result});
  }
  *cannot_wrap = true;
  return range;
}

// All ones, from the highest bit that a value in the range may differ from its sign in.
static int64_t significant_bits(Range range) {
  uint64_t bits = (uint64_t)most(range.high, ~range.low);
  return bits ? (int64_t)(UINT64_MAX >> __builtin_clzll(bits)) : 0;
}

static Range bitwise_range(IrOp op, Range a, Range b) {
  if (op == IR_AND && (a.low >= 0 || b.low >= 0)) {
    return (Range){0, least(a.low >= 0 ? a.high : INT64_MAX, b.low >= 0 ? b.high : INT64_MAX)};
  }
  int64_t bits = significant_bits(range_hull(a, b));
  return (Range){a.low >= 0 && b.low >= 0 ? 0 : ~bits, bits};
}

static Range division_range(IrOp op, Range a, Range b) {
  if (b.low < 0 || b.high <= 0) {
    return FULL_RANGE;
  }
  if (op == IR_FLOOR_DIV || op == IR_QUOTIENT) {
    int64_t smallest = most(b.low, 1);
    return (Range){a.low < 0 ? a.low : a.low / b.high, a.high < 0 ? -1 : a.high / smallest};
  }
  return (Range){op == IR_FMOD && a.low < 0 ? 1 - b.high : 0,
                 a.low >= 0 ? least(a.high, b.high - 1) : b.high - 1};
}

static Range truth_range(bool always, bool never) {
  return (Range){always, !never};
}

static Range comparison_range(IrOp op, Range a, Range b) {
  switch (op) {
  case IR_EQ:
    return truth_range(a.low == b.high && a.high == b.low, a.high < b.low || b.high < a.low);
  case IR_LT:
    return truth_range(a.high < b.low, a.low >= b.high);
  case IR_LE:
    return truth_range(a.high <= b.low, a.low > b.high);
  default:
    return truth_range(a.low >= 0 && a.high < b.low, b.low >= 0 && (a.low >= b.high || a.high < 0));
  }
}

static Range counter_range(Range counter, Range step, Range last) {
  if (step.low > 0) {
    return restrict_range(restrict_range(FULL_RANGE, GREATER, counter), AT_MOST, last);
  }
  if (step.high < 0) {
    return restrict_range(restrict_range(FULL_RANGE, LESS, counter), AT_LEAST, last);
  }
  return range_hull(counter, last);
}

// Of an operation on integers or booleans alone.
static Range operation_range(IrValue *value, const Range *in) {
  Range a = in[0], b = in[1], unknown = value->type == IR_BOOL ? (Range){0, 1} : FULL_RANGE;
  switch (value->op) {
  case IR_ADD:
  case IR_SUB:
  case IR_MUL:
    return arithmetic_range(value->op, a, b, &value->cannot_wrap);
  case IR_NEG:
    return arithmetic_range(IR_SUB, (Range){0, 0}, a, &value->cannot_wrap);
  case IR_ABS:
    return a.low == INT64_MIN ? FULL_RANGE : (Range){0, most(a.high, -a.low)};
  case IR_FLOOR_DIV:
  case IR_FLOOR_MOD:
  case IR_FMOD:
  case IR_QUOTIENT:
  case IR_REMAINDER:
    return division_range(value->op, a, b);
  case IR_UNSIGNED_MOD:
    return b.low > 0 ? (Range){0, b.high - 1} : FULL_RANGE;
  case IR_ADVANCE:
    return counter_range(a, b, in[2]);
  case IR_AND:
  case IR_OR:
  case IR_XOR:
    return bitwise_range(value->op, a, b);
  case IR_SHL:
    if (b.low < 0 || b.high > 62) {
      return FULL_RANGE;
    }
    return arithmetic_range(IR_MUL, a, (Range){INT64_C(1) << b.low, INT64_C(1) << b.high},
                            &value->cannot_wrap);
  case IR_SHR:
    if (!range_within(b, 0, 63)) {
      return FULL_RANGE;
    }
    return a.low >= 0  ? (Range){0, a.high >> b.low}
           : b.low > 0 ? (Range){0, INT64_MAX >> (b.low - 1)}
                       : FULL_RANGE;
  case IR_EQ:
  case IR_LT:
  case IR_LE:
  case IR_BELOW:
    return comparison_range(value->op, a, b);
  case IR_SELECT:
    return range_hull(b, in[2]);
  case IR_POPCOUNT:
  case IR_CLZ:
    return (Range){0, 64};
  case IR_EXCESS_F32:
    return range_within(a, -(1 << 24), 1 << 24) ? (Range){0, 0} : unknown;
  case IR_EXCESS_F64:
    return range_within(a, -(INT64_C(1) << 53), INT64_C(1) << 53) ? (Range){0, 0} : (Range){-1024, 1024};
  default:
    return unknown;
  }
}

// Whether a test such as `if i <= #a` has already made this range check.
static bool is_under_ceiling(const Analysis *analysis, const IrValue *check) {
  int64_t offset;
  const IrValue *base = without_offset(check->operands[0], &offset);
  const Ceiling *ceiling = base->op > IR_UNDEFINED ? analysis->ceilings[base->id] : NULL;
  for (int count = 0; ceiling && count < MAX_FACTS; ceiling = ceiling->next, count++) {
    if (ceiling->limit == check->operands[1] && offset < ceiling->offset &&
        ir_dominates(ceiling->block, check->block)) {
      return range_within(base->range, INT64_MIN / 2, INT64_MAX / 2);
    }
  }
  return false;
}

// A choice that compares one of its arms, as math.min does, gives that arm only on one side of the other
// value.
static Range arm_range(const Analysis *analysis, const IrValue *choice, int arm, Range range) {
  const IrValue *condition = choice->operands[0];
  if ((condition->op != IR_LT && condition->op != IR_LE) || condition->operands[0]->type != IR_INT) {
    return range;
  }
  bool holds = arm == 1, is_strict = (condition->op == IR_LT) == holds;
  const IrValue *lesser = condition->operands[!holds], *greater = condition->operands[holds];
  if (choice->operands[arm] == lesser) {
    return restrict_range(range, is_strict ? LESS : AT_MOST, range_in(analysis, greater, choice->block));
  }
  if (choice->operands[arm] == greater) {
    return restrict_range(range, is_strict ? GREATER : AT_LEAST, range_in(analysis, lesser, choice->block));
  }
  return range;
}

// A position that may be wide is an element's, and so lies in a shape that is small if its width is.
static Range place_range(const IrValue *value, Range a, Range b) {
  if (is_empty(a) || is_empty(b)) {
    return EMPTY;
  }
  if (value->op == IR_STRETCH) {
    return range_hull(a, b);
  }
  bool is_any_row = value->op == IR_ROW && a.high <= INT32_MAX;
  return (Range){0, least(most(a.high, 0), is_any_row ? INT32_MAX : value->operands[1]->range.high - 1)};
}

static Range instruction_range(const Analysis *analysis, IrValue *value) {
  if (value->op == IR_LOAD || value->op == IR_LOAD_SPACED || value->op == IR_LANE || value->op == IR_ATOMIC) {
    return dtype_range(value->operands[0]->dtype);
  }
  if (value->op >= IR_HEAP_NEW && value->op <= IR_HEAP_NEXT) {
    return dtype_range(DTYPE_U16);
  }
  if (value->op >= IR_GROUP_ID && value->op <= IR_LOCAL_ID_3) {
    return (Range){0, value->index - 1};
  }
  if (value->op >= IR_SHUFFLE && value->op <= IR_MATCH) {
    return value->op == IR_SHUFFLE ? range_in(analysis, value->operands[0], value->block)
                                   : dtype_range(DTYPE_U32);
  }
  if (value->op >= IR_ROW && value->op <= IR_STRETCH) {
    return place_range(value, range_in(analysis, value->operands[0], value->block),
                       range_in(analysis, value->operands[value->op == IR_STRETCH ? 2 : 1], value->block));
  }
  Range in[3] = {FULL_RANGE, FULL_RANGE, FULL_RANGE};
  for (int i = 0; i < value->operand_count; i++) {
    if (!(ir_ops[value->op].flags & IR_ON_HOST) || !has_range(value->operands[i])) {
      return value->type == IR_BOOL ? (Range){0, 1} : FULL_RANGE;
    }
    in[i] = range_in(analysis, value->operands[i], value->block);
    if (is_empty(in[i])) {
      return EMPTY;
    }
  }
  for (int arm = 1; value->op == IR_SELECT && arm <= 2; arm++) {
    in[arm] = arm_range(analysis, value, arm, in[arm]);
  }
  if (value->op == IR_BELOW && in[0].low >= 0 && is_under_ceiling(analysis, value)) {
    return truth_range(true, false);
  }
  return operation_range(value, in);
}

static Range expression_range(IrValue *value, int depth) {
  if (value->op == IR_LOAD) {
    return dtype_range(value->operands[0]->dtype);
  }
  if (depth == 0 || !(ir_ops[value->op].flags & IR_ON_HOST)) {
    return value->range;
  }
  Range in[3] = {FULL_RANGE, FULL_RANGE, FULL_RANGE};
  for (int i = 0; i < value->operand_count; i++) {
    if (!has_range(value->operands[i])) {
      return value->range;
    }
    in[i] = expression_range(value->operands[i], depth - 1);
  }
  return operation_range(value, in);
}

Range evident_range(IrValue *value) {
  return expression_range(value, EVIDENT_DEPTH);
}

// Jumps to the next of a few telling bounds, so that a loop's ranges settle in a few sweeps.
static Range widen(Range old, Range grown) {
  if (grown.low < old.low) {
    grown.low = grown.low >= 0 ? 0 : grown.low >= INT32_MIN ? INT32_MIN : INT64_MIN;
  }
  if (grown.high > old.high) {
    grown.high = grown.high <= INT32_MAX ? INT32_MAX : INT64_MAX;
  }
  return grown;
}

static bool update_parameter(Analysis *analysis, const IrBlock *block, int index, bool growing) {
  IrValue *parameter = block->parameters.items[index];
  Range old = parameter->range, range = growing ? old : EMPTY;
  for (int p = 0; p < block->predecessors.count; p++) {
    const IrBlock *from = block->predecessors.items[p];
    range = range_hull(range, range_in(analysis, from->exit->operands[index], from));
  }
  bool changed = range.low != old.low || range.high != old.high;
  if (changed && growing && ir_is_loop_header(block) && analysis->growths[parameter->id]++ > 1) {
    range = widen(old, range);
  }
  parameter->range = range;
  return changed;
}

static bool sweep(Analysis *analysis, bool growing) {
  bool changed = false;
  for (int b = 0; b < analysis->function->blocks.count; b++) {
    const IrBlock *block = analysis->function->blocks.items[b];
    for (int i = 0; b > 0 && i < block->parameters.count; i++) {
      changed |= has_range(block->parameters.items[i]) && update_parameter(analysis, block, i, growing);
    }
    for (int i = 0; i < block->instructions.count; i++) {
      IrValue *value = block->instructions.items[i];
      if (has_range(value)) {
        Range old = value->range;
        value->range = instruction_range(analysis, value);
        changed |= is_empty(old) != is_empty(value->range);
      }
    }
  }
  return changed;
}

static void use_range(const Analysis *analysis, IrValue *value) {
  if (value->range.low == value->range.high && ir_ops[value->op].flags & IR_PURE) {
    value->replacement = ir_constant(analysis->module, value->type, (Scalar){.integer = value->range.low});
  }
  if (value->op != IR_FLOOR_DIV && value->op != IR_FLOOR_MOD && value->op != IR_FMOD &&
      value->op != IR_SHIFT) {
    return;
  }
  Range a = range_in(analysis, value->operands[0], value->block);
  Range b = range_in(analysis, value->operands[1], value->block);
  if (value->op == IR_SHIFT && value->operands[1]->op == IR_NEG && range_within(b, -63, 0)) {
    value->op = IR_SHR;
    value->operands[1] = value->operands[1]->operands[0];
  } else if (value->op == IR_SHIFT) {
    value->op = range_within(b, 0, 63) ? IR_SHL : IR_SHIFT;
  } else if (a.low >= 0 && b.low >= 0) {
    value->op = value->op == IR_FLOOR_DIV ? IR_QUOTIENT : IR_REMAINDER;
  }
}

static void analyse_function(Analysis *analysis) {
  const IrBlocks *blocks = &analysis->function->blocks;
  for (int b = 0; b < blocks->count; b++) {
    const IrBlock *block = blocks->items[b];
    for (int i = 0; b > 0 && i < block->parameters.count; i++) {
      block->parameters.items[i]->range = EMPTY;
    }
    for (int i = 0; i < block->instructions.count; i++) {
      block->instructions.items[i]->range = EMPTY;
    }
    for (int t = 0; block->exit->op == IR_BRANCH && t < 2; t++) {
      learn(analysis, block->targets[t], block->exit->operands[0], t == 0, 4);
    }
  }
  while (sweep(analysis, true)) {
  }
  sweep(analysis, false);
  sweep(analysis, false);
  for (int b = 0; b < blocks->count; b++) {
    for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
      IrValue *value = blocks->items[b]->instructions.items[i];
      if (has_range(value)) {
        use_range(analysis, value);
      }
    }
  }
}

void analyse_ranges(IrModule *module) {
  Analysis analysis = {module, NULL, JOB_NEW(module->job, Fact *, module->value_count),
                       JOB_NEW(module->job, Ceiling *, module->value_count),
                       JOB_NEW(module->job, int, module->value_count)};
  for (int f = 0; f < module->functions.count; f++) {
    // Arguments are the only values that functions share.
    for (int a = 0; a < module->argument_values.count; a++) {
      int id = module->argument_values.items[a]->id;
      analysis.facts[id] = NULL;
      analysis.ceilings[id] = NULL;
    }
    analysis.function = module->functions.items[f];
    analyse_function(&analysis);
  }
}
