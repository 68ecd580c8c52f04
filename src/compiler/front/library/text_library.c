// The string library.
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/strings/message.h"
#include "compiler/front/values/merge.h"

#include <string.h>

// The most results of string.byte: of a constant, of a range whose width is known, and of any other.
enum { MAX_BYTES = 4096, MAX_WIDTH = 64, MAX_BYTES_AT_RUN_TIME = 32 };

static Values string_length(Evaluator *ev, Values arguments, const void *builtin) {
  return one_value(ev, text_length(ev, string_argument(ev, builtin, arguments, 0)));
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

IrValue *starting_offset(IrBuilder *ir, IrValue *position, IrValue *length) {
  return ir_offset(ir, greatest(ir, from_start(ir, position, length), ir_integer(ir, 1)), -1);
}

typedef struct {
  IrValue *offset, *count;
} Run;

// The bytes of a string that lie from one position to another.
static Run run_between(IrBuilder *ir, IrValue *first, IrValue *last, IrValue *length) {
  IrValue *end = least(ir, greatest(ir, from_start(ir, last, length), ir_integer(ir, 0)), length);
  IrValue *offset = least(ir, starting_offset(ir, first, length), end);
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
  return high - low < MAX_WIDTH ? (int64_t)(high - low) + 1 : -1;
}

// A string, and two positions in it.
typedef struct {
  Value *string;
  IrValue *first, *last;
} Excerpt;

static bool has_constant_ends(Excerpt excerpt) {
  return excerpt.first->op == IR_CONSTANT && excerpt.last->op == IR_CONSTANT;
}

static Excerpt excerpt_of(Evaluator *ev, Value *string, IrValue *first, IrValue *last) {
  Excerpt excerpt = {string, first, last};
  excerpt.string = has_constant_ends(excerpt) ? string : readable_string(ev, string);
  return excerpt;
}

// Of an excerpt whose ends are the same.
static IrValue *only_byte(Evaluator *ev, Excerpt excerpt, IrValue **is_inside) {
  IrBuilder *ir = &ev->ir;
  Span text = text_span(ev, excerpt.string, NULL);
  IrValue *offset = ir_offset(ir, from_start(ir, excerpt.first, text.length), -1);
  *is_inside = ir_binary(ir, IR_BELOW, offset, text.length);
  return text_byte(ev, text, offset, *is_inside);
}

// How many bytes the running call can use; -1 if there is no telling.
static int bytes_wanted(const Evaluator *ev, Excerpt excerpt) {
  const Instruction *call = ev->frame ? &ev->frame->proto->code[ev->frame->pc] : NULL;
  int kept = call && call->op == OP_CALL ? call->c - 1 : -1,
      width = (int)known_width(excerpt.first, excerpt.last);
  return kept < 0 || (width >= 0 && width < kept) ? width : kept;
}

// Each count of results has a path of its own, so that whoever takes them knows which go together.
static Values bytes_of_run(Evaluator *ev, Span text, Run run, int most) {
  IrBuilder *ir = &ev->ir;
  Values bytes = values_new(ev, most);
  Edge *outcomes = NULL;
  for (bytes.count = 0; bytes.count < most && ir->block; bytes.count++) {
    IrBlock *more = ir_branch(ir, ir_binary(ir, IR_LE, run.count, ir_integer(ir, bytes.count)));
    leave_to(ev, &outcomes, bytes);
    ir->block = more;
    bytes.items[bytes.count] =
        integer_value(ev, text_byte(ev, text, ir_offset(ir, run.offset, bytes.count), NULL));
  }
  leave_to(ev, &outcomes, bytes);
  return merge(ev, outcomes, NULL);
}

static Values string_bytes(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Value *string = string_argument(ev, builtin, arguments, 0);
  IrValue *first = optional_integer(ev, builtin, arguments, 1, ir_integer(ir, 1));
  Excerpt excerpt = excerpt_of(ev, string, first, optional_integer(ev, builtin, arguments, 2, first));
  if (ir_same(excerpt.first, excerpt.last)) {
    IrValue *is_inside, *byte = only_byte(ev, excerpt, &is_inside);
    return one_value(ev,
                     either(ev, is_inside, integer_value(ev, byte), value_new(ev, (Value){VALUE_ABSENT})));
  }
  if (is_stored_as(string, STRINGS_CAPTURED) && excerpt.last == text_length(ev, string)->parts[0]) {
    excerpt.last = ir_integer(ir, -1);
  }
  int most = bytes_wanted(ev, excerpt);
  const Constant *known = most < 0 && has_constant_ends(excerpt) ? known_string(ev, string) : NULL;
  Span text = text_span(ev, known ? constant_value(ev, known) : excerpt.string, NULL);
  Run run = run_between(ir, excerpt.first, excerpt.last, text.length);
  if (most < 0) {
    most = known ? MAX_BYTES : MAX_BYTES_AT_RUN_TIME;
    ev->constants_wanted += !known;
    fault(
        ev, ir_binary(ir, IR_LE, run.count, ir_integer(ir, most)),
        job_format(ev->job, "string slice too long for the device, which takes %d bytes at once here", most));
  }
  return bytes_of_run(ev, text, run, most);
}

static Values substring(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Value *string = string_argument(ev, builtin, arguments, 0);
  IrValue *first = integer_argument(ev, builtin, arguments, 1);
  Excerpt excerpt =
      excerpt_of(ev, string, first, optional_integer(ev, builtin, arguments, 2, ir_integer(ir, -1)));
  Span text = text_span(ev, excerpt.string, NULL);
  Run run = run_between(ir, excerpt.first, excerpt.last, text.length);
  if (text.constant && has_constant_ends(excerpt)) {
    Text part = {0};
    text_append(ev->job, &part, text.constant->text + run.offset->constant.integer,
                (size_t)run.count->constant.integer);
    return one_value(ev, string_value(ev, part.bytes, part.length));
  }
  // With constant ends it might serve as a key or a format.
  ev->constants_wanted += text.constant != NULL;
  if (ir_same(excerpt.first, excerpt.last)) {
    IrValue *is_inside, *byte = only_byte(ev, excerpt, &is_inside);
    return one_value(ev,
                     byte_string(ev, ir_ternary(ir, IR_SELECT, is_inside, byte, ir_integer(ir, NO_BYTE))));
  }
  return one_value(ev, text_slice(ev, excerpt.string, run.offset, run.count));
}

static Values string_of_codes(Evaluator *ev, Values arguments, const void *builtin) {
  IrBuilder *ir = &ev->ir;
  Value *string = string_value(ev, "", 0);
  for (int i = 0; i < arguments.count && ir->block; i++) {
    IrValue *code = integer_argument(ev, builtin, arguments, i);
    fault(ev, ir_binary(ir, IR_BELOW, code, ir_integer(ir, NO_BYTE)),
          bad_argument(ev, builtin, i, "value out of range"));
    Value *next = code->op == IR_CONSTANT
                      ? string_value(ev, job_format(ev->job, "%c", (unsigned char)code->constant.integer), 1)
                      : byte_string(ev, code);
    string = i == 0 ? next : concatenate(ev, string, next, NO_ORIGIN, NO_ORIGIN);
  }
  return one_value(ev, string);
}

static bool has_no_specials(const Value *pattern) {
  const Constant *text = pattern->identity;
  return pattern->kind == VALUE_STRING && strcspn(text->text, "^$*+?.([%-") == text->length;
}

static bool is_in_memory(const Value *value) {
  return value->kind == VALUE_STORED_STRING && !is_stored_as(value, STRINGS_OF_A_BYTE);
}

// Plain text can be looked for on the device.
static Values find_text(Evaluator *ev, Values arguments, const void *builtin) {
  Value *string = string_argument(ev, builtin, arguments, 0),
        *wanted = string_argument(ev, builtin, arguments, 1);
  IrValue *position = optional_integer(ev, builtin, arguments, 2, ir_integer(&ev->ir, 1));
  bool is_plain = ir_is_constant(truth_of(ev, value_at(ev, arguments, 3)), true) || has_no_specials(wanted);
  bool needs_device = is_in_memory(string) || is_in_memory(wanted) || position->op != IR_CONSTANT ||
                      (string->kind == VALUE_STORED_STRING && wanted->kind == VALUE_STORED_STRING);
  if (!is_plain || !needs_device) {
    return fold_call(ev, arguments, builtin);
  }
  IrValue *offset = starting_offset(&ev->ir, position, text_span(ev, string, NULL).length);
  return call_standard(ev, "find_plainly",
                       (Values){(Value *[]){string, wanted, integer_value(ev, offset)}, 3});
}

static Values iterate_text(Evaluator *ev, Values arguments, const void *builtin) {
  Value *string = string_argument(ev, builtin, arguments, 0);
  if (arguments.count == 2 && string_equals(arguments.items[1], ".")) {
    return call_standard(ev, "characters", one_value(ev, string));
  }
  Value *pattern = string_argument(ev, builtin, arguments, 1);
  IrValue *position = optional_integer(ev, builtin, arguments, 2, ir_integer(&ev->ir, 1));
  const Constant *text = known_string(ev, string), *wanted = known_string(ev, pattern);
  const Value *start = pin_number(ev, integer_value(ev, position));
  if (!text || !wanted || !start) {
    ev->constants_wanted++;
    obstruct(ev, "string.gmatch of values that are known only at run time, with a pattern other than \".\": "
                 "loop from 1 to #s, and read s:byte(i) or s:sub(i, j)");
    return (Values){0};
  }
  if (!ev->ir.block) {
    return (Values){0};
  }
  Value *matches = fold_matches(ev, text, wanted, start->parts[0]->constant.integer);
  return call_standard(ev, "each_match", one_value(ev, matches));
}

static Values substitute(Evaluator *ev, Values arguments, const void *builtin) {
  const char *type = type_name(value_at(ev, arguments, 2));
  if (strcmp(type, "function") == 0 || strcmp(type, "table") == 0) {
    refuse(ev, job_format(ev->job, "string.gsub with a %s: loop over s:gmatch, or from 1 to #s", type));
  }
  return fold_call(ev, arguments, builtin);
}

static Values refuse_output(Evaluator *ev, Values arguments, const void *builtin) {
  (void)arguments;
  refuse(ev, job_format(ev->job, "a call of '%s': the device has no files, but 'print' works",
                        ((const Builtin *)builtin)->name));
}

const Builtin text_library[] = {
    {"print", print_values, .takes_unions = true},
    {"tostring", to_string, .takes_unions = true},
    {"string.format", format_text, .takes_unions = true},
    {"table.concat", join_list},
    {"string.len", string_length},
    {"string.byte", string_bytes},
    {"string.sub", substring},
    {"string.char", string_of_codes},
    {"string.unpack", unpack_bytes},
    {"string.find", find_text},
    {"string.gsub", substitute},
    {"string.lower", fold_call},
    {"string.match", fold_call},
    {"string.pack", fold_call},
    {"string.packsize", fold_call},
    {"string.rep", fold_call},
    {"string.reverse", fold_call},
    {"string.upper", fold_call},
    {"string.gmatch", iterate_text},
    {"io.write", refuse_output, .takes_unions = true},
    {NULL},
};
