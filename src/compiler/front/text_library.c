// The string library.
#include "compiler/front/evaluator.h"

enum { MAX_BYTES = 4096, MAX_BYTES_AT_RUN_TIME = 32 };

static Values string_length(Evaluator *ev, Values arguments, const void *builtin) {
  (void)builtin;
  return one_value(ev, text_length(ev, value_at(ev, arguments, 0)));
}

static IrValue *optional_integer(Evaluator *ev, const Builtin *builtin, Values arguments, int index,
                                 IrValue *otherwise) {
  return is_nil(value_at(ev, arguments, index)) ? otherwise : integer_argument(ev, builtin, arguments, index);
}

static IrValue *least(IrBuilder *ir, IrValue *a, IrValue *b) {
  return ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, a, b), a, b);
}

static IrValue *greatest(IrBuilder *ir, IrValue *a, IrValue *b) {
  return ir_ternary(ir, IR_SELECT, ir_binary(ir, IR_LT, a, b), b, a);
}

// A position from the end is negative.
static IrValue *from_start(IrBuilder *ir, IrValue *position, IrValue *length) {
  IrValue *is_negative = ir_binary(ir, IR_LT, position, ir_integer(ir, 0));
  return ir_ternary(ir, IR_SELECT, is_negative, ir_offset(ir, ir_binary(ir, IR_ADD, position, length), 1),
                    position);
}

typedef struct {
  IrValue *offset, *count;
} Run;

// The bytes of a string that lie from one position to another.
static Run run_between(IrBuilder *ir, IrValue *first, IrValue *last, IrValue *length) {
  IrValue *end = least(ir, greatest(ir, from_start(ir, last, length), ir_integer(ir, 0)), length);
  IrValue *start = greatest(ir, from_start(ir, first, length), ir_integer(ir, 1));
  IrValue *offset = least(ir, ir_offset(ir, start, -1), end);
  return (Run){offset, ir_binary(ir, IR_SUB, end, offset)};
}

// The IR keeps at most one constant term in a sum.
static const IrValue *split_sum(const IrValue *sum, uint64_t *constant) {
  bool has_term = sum->op == IR_ADD && sum->operands[1]->op == IR_CONSTANT;
  *constant = has_term ? (uint64_t)sum->operands[1]->constant.integer : 0;
  return has_term ? sum->operands[0] : sum;
}

// As for i and i + 3, or -4 and -1; -1 if it is not known.
static int64_t known_width(const IrValue *first, const IrValue *last) {
  uint64_t low, high;
  if (first->op == IR_CONSTANT && last->op == IR_CONSTANT) {
    low = (uint64_t)first->constant.integer;
    high = (uint64_t)last->constant.integer;
    if (first->constant.integer >= 0 && last->constant.integer < 0) {
      return -1;
    }
  } else if (split_sum(first, &low) != split_sum(last, &high)) {
    return -1;
  }
  return high - low < MAX_BYTES ? (int64_t)(high - low) + 1 : -1;
}

static Value *byte_or_nothing(Evaluator *ev, Span text, IrValue *offset, IrValue *is_inside) {
  return either(ev, is_inside, integer_value(ev, text_byte(ev, text, offset, is_inside)),
                value_new(ev, (Value){VALUE_ABSENT}));
}

// How many results to make room for. Faults where a run is longer and all of it is wanted.
static int room_for_bytes(Evaluator *ev, Run run, int64_t width) {
  const Instruction *call = ev->frame ? &ev->frame->proto->code[ev->frame->pc] : NULL;
  if (run.count->op == IR_CONSTANT && run.count->constant.integer <= MAX_BYTES) {
    return (int)run.count->constant.integer;
  }
  if (width >= 0 || (call && call->op == OP_CALL && call->c > 0)) {
    return width >= 0 ? (int)width : call->c - 1;
  }
  ev->constants_wanted++;
  fault(ev, ir_binary(&ev->ir, IR_LE, run.count, ir_integer(&ev->ir, MAX_BYTES_AT_RUN_TIME)),
        job_format(ev->job, "string slice too long for the device, which takes %d bytes at once here",
                   MAX_BYTES_AT_RUN_TIME));
  return MAX_BYTES_AT_RUN_TIME;
}

static Values string_bytes(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Span text = text_span(ev, value_at(ev, arguments, 0), NULL);
  IrValue *first = optional_integer(ev, builtin, arguments, 1, ir_integer(ir, 1));
  IrValue *last = optional_integer(ev, builtin, arguments, 2, first);
  if (ir_same(first, last)) {
    IrValue *offset = ir_offset(ir, from_start(ir, first, text.length), -1);
    return one_value(ev, byte_or_nothing(ev, text, offset, ir_binary(ir, IR_BELOW, offset, text.length)));
  }
  Run run = run_between(ir, first, last, text.length);
  Values bytes = values_new(ev, room_for_bytes(ev, run, known_width(first, last)));
  for (int i = 0; i < bytes.count; i++) {
    bytes.items[i] = byte_or_nothing(ev, text, ir_offset(ir, run.offset, i),
                                     ir_binary(ir, IR_LT, ir_integer(ir, i), run.count));
  }
  return bytes;
}

const Builtin text_library[] = {
    {"tostring", to_string},
    {"string.format", format_text, .takes_unions = true},
    {"string.len", string_length},
    {"string.byte", string_bytes},
    {NULL},
};
