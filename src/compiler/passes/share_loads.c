// In a band, the element below one row's is the next row's own. The vendors' compilers miss that
// (row + 1) * width - width is row * width, so offsets are compared here as polynomials, which wrap as they
// do.
#include "compiler/passes/passes.h"

enum { MAX_TERMS = 12 };

// A factor is a value's id plus one, or 0 for none. The lesser comes first.
typedef struct {
  int factors[2];
  uint64_t coefficient;
} Term;

typedef struct {
  Term terms[MAX_TERMS];
  int count;
} Polynomial;

static int find_term(const Polynomial *sum, Term term) {
  int i = 0;
  while (i < sum->count &&
         (sum->terms[i].factors[0] != term.factors[0] || sum->terms[i].factors[1] != term.factors[1])) {
    i++;
  }
  return i;
}

// These return false if the result is too long, or of too high a degree.
static bool add_term(Polynomial *sum, Term term) {
  int i = find_term(sum, term);
  if (i == MAX_TERMS) {
    return false;
  }
  term.coefficient += i < sum->count ? sum->terms[i].coefficient : 0;
  sum->count += i == sum->count;
  sum->terms[i] = term;
  if (term.coefficient == 0) {
    sum->terms[i] = sum->terms[--sum->count];
  }
  return true;
}

static bool add_product(Polynomial *sum, const Polynomial *a, Term b) {
  bool fits = true;
  for (int i = 0; fits && i < a->count; i++) {
    const int *x = a->terms[i].factors, *y = b.factors;
    Term term = {{x[0] | y[0], x[1] | y[1]}, a->terms[i].coefficient * b.coefficient};
    if (x[1] && y[1]) {
      fits = !x[0] && !y[0];
      term.factors[0] = x[1] < y[1] ? x[1] : y[1];
      term.factors[1] = x[1] < y[1] ? y[1] : x[1];
    }
    fits = fits && add_term(sum, term);
  }
  return fits;
}

// `known` is by id, and has each integer sum, difference and product that has been met and fits.
static Polynomial polynomial_of(const IrValue *value, Polynomial *const *known) {
  Polynomial result = {0};
  if (value->op <= IR_UNDEFINED) {
    add_term(&result, (Term){{0, 0}, (uint64_t)value->constant.integer});
  } else if (known[value->id]) {
    result = *known[value->id];
  } else {
    add_term(&result, (Term){{0, value->id + 1}, 1});
  }
  return result;
}

static void expand(Job *job, const IrValue *value, Polynomial **known) {
  if (value->type != IR_INT || (value->op != IR_ADD && value->op != IR_SUB && value->op != IR_MUL)) {
    return;
  }
  Polynomial a = polynomial_of(value->operands[0], known), b = polynomial_of(value->operands[1], known);
  Polynomial result = value->op == IR_MUL ? (Polynomial){0} : a;
  bool fits =
      value->op == IR_MUL || add_product(&result, &b, (Term){{0, 0}, value->op == IR_ADD ? 1 : UINT64_MAX});
  for (int i = 0; value->op == IR_MUL && fits && i < b.count; i++) {
    fits = add_product(&result, &a, b.terms[i]);
  }
  known[value->id] = fits ? job_copy(job, &result, sizeof result) : NULL;
}

static bool are_equal(const Polynomial *a, const Polynomial *b) {
  bool equal = a->count == b->count;
  for (int i = 0; equal && i < a->count; i++) {
    int k = find_term(b, a->terms[i]);
    equal = k < b->count && b->terms[k].coefficient == a->terms[i].coefficient;
  }
  return equal;
}

typedef struct {
  IrValue *load;
  Polynomial offset;
} Access;

void share_loads(IrModule *module, const IrBlock *block) {
  Polynomial **known = JOB_NEW(module->job, Polynomial *, module->value_count);
  const IrBlocks *blocks = &module->functions.items[0]->blocks;
  for (int b = 0; b <= block->order; b++) {
    for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
      expand(module->job, blocks->items[b]->instructions.items[i], known);
    }
  }
  LIST(Access) earlier = {0};
  for (int i = 0; i < block->instructions.count; i++) {
    IrValue *value = block->instructions.items[i];
    earlier.count = ir_ops[value->op].flags & IR_EFFECT ? 0 : earlier.count;
    if (value->op != IR_LOAD || !ir_is_constant(value->operands[2], true)) {
      continue;
    }
    Access access = {value, polynomial_of(value->operands[1], known)};
    for (int e = 0; !value->replacement && e < earlier.count; e++) {
      const Access *other = &earlier.items[e];
      bool is_same =
          other->load->operands[0] == value->operands[0] && are_equal(&other->offset, &access.offset);
      value->replacement = is_same ? other->load : NULL;
    }
    if (!value->replacement) {
      LIST_APPEND(module->job, earlier, access);
    }
  }
}
