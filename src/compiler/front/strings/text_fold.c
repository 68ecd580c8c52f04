// String functions that run on the host, as Lua's own: once for constants, or once for each value that a
// string of one byte can have.
#include "compiler/front/captured/capture.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/message.h"
#include "compiler/front/values/merge.h"
#include "compiler/front/values/operators.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TABULATED_STRINGS = 32, MAX_SUBSTITUTED = 1 << 26 };

static const Builtin TO_NUMBER = {"tonumber"};

bool is_literal(const Value *value) {
  return is_nil(value) || value->kind == VALUE_STRING ||
         ((is_number(value) || value->kind == VALUE_BOOLEAN) && value->parts[0]->op == IR_CONSTANT);
}

static Seen seen_of(const Value *literal) {
  if (literal->kind == VALUE_STRING) {
    const Constant *string = literal->identity;
    return (Seen){SEEN_STRING, .text = string->text, .length = string->length};
  }
  if (is_nil(literal)) {
    return (Seen){SEEN_NIL};
  }
  return (Seen){literal->kind == VALUE_BOOLEAN ? SEEN_BOOLEAN
                : literal->kind == VALUE_FLOAT ? SEEN_FLOAT
                                               : SEEN_INTEGER,
                .detail = literal->parts[0]->constant.integer};
}

static Value *value_of(Evaluator *ev, const Seen *seen) {
  return constant_value(ev, &(Constant){seen->kind, {seen->detail}, seen->text, seen->length});
}

static Constants constants_of(Evaluator *ev, Values literals) {
  Constants constants = {JOB_NEW(ev->job, Seen, literals.count), literals.count};
  for (int i = 0; i < literals.count; i++) {
    constants.items[i] = seen_of(literals.items[i]);
  }
  return constants;
}

static _Noreturn void refuse_length(Evaluator *ev) {
  refuse(ev, "a string of more than 1 MiB made inside a device function: make it outside");
}

// Only these two can make much more than they are given.
static bool could_exhaust_memory(const char *builtin, Constants arguments) {
  Seen given[3] = {{SEEN_NIL}};
  memcpy(given, arguments.items, sizeof(Seen) * (size_t)(arguments.count < 3 ? arguments.count : 3));
  double count = given[1].kind == SEEN_STRING  ? strtod(given[1].text, NULL)
                 : given[1].kind == SEEN_FLOAT ? (Scalar){.integer = given[1].detail}.real
                                               : (double)given[1].detail;
  double most = strcmp(builtin, "string.rep") == 0 ? count * (double)(given[0].length + given[2].length + 1)
                : strcmp(builtin, "string.gsub") == 0 ? (double)given[0].length * (double)given[2].length
                                                      : 0;
  return most > MAX_SUBSTITUTED;
}

static Constants fold(Evaluator *ev, const char *builtin, Constants arguments) {
  if (could_exhaust_memory(builtin, arguments)) {
    refuse_length(ev);
  }
  spend_effort(ev, 1);
  Constants results = ev->host->fold(ev->host, ev->job, builtin, arguments);
  for (int i = 0; i < results.count; i++) {
    if (results.items[i].length > MAX_TEXT) {
      refuse_length(ev);
    }
  }
  return results;
}

Value *fold_value(Evaluator *ev, const char *builtin, Values literals, const char **error) {
  Constants results = fold(ev, builtin, constants_of(ev, literals));
  *error = results.error;
  return results.error ? NULL : value_of(ev, results.items);
}

// Lua names a function by the call, and the host's call was not the user's.
static void raise_error_of(Evaluator *ev, const Builtin *builtin, const char *error) {
  static const char START[] = "bad argument #";
  const char *why = strncmp(error, START, strlen(START)) == 0 ? strchr(error, '(') : NULL;
  fault(ev, NULL,
        why ? bad_argument(ev, builtin, (int)strtol(error + strlen(START), NULL, 10) - 1,
                           job_format(ev->job, "%.*s", (int)strlen(why) - 2, why + 1))
            : error);
}

// A result that can follow the byte: an integer, or the code of a string of at most one byte.
static bool is_coded(const Seen *result, uint64_t *code) {
  *code = result->kind != SEEN_STRING ? (uint64_t)result->detail
          : result->length == 0       ? NO_BYTE
                                      : (unsigned char)result->text[0];
  return result->kind == SEEN_INTEGER || (result->kind == SEEN_STRING && result->length <= 1);
}

// 0 if they are equal, 1 if `b` is the next after `a`, else -1.
static int step_between(const Seen *a, const Seen *b) {
  uint64_t from, to;
  bool is_a_coded = is_coded(a, &from), is_b_coded = is_coded(b, &to);
  if (a->kind != b->kind || is_a_coded != is_b_coded) {
    return -1;
  }
  if (is_a_coded) {
    return to - from <= 1 ? (int)(to - from) : -1;
  }
  return from == to && a->length == b->length && (a->length == 0 || memcmp(a->text, b->text, a->length) == 0)
             ? 0
             : -1;
}

// Whether the results for byte `last` go on from those before it as they began to after `first`.
static bool continues(const Constants *table, int first, int last) {
  const Constants *a = &table[last - 1], *b = &table[last];
  bool goes_on =
      a->count == b->count && !a->error == !b->error && (!a->error || strcmp(a->error, b->error) == 0);
  for (int r = 0; goes_on && r < a->count; r++) {
    int step = step_between(&a->items[r], &b->items[r]);
    goes_on = step >= 0 && step == step_between(&table[first].items[r], &table[first + 1].items[r]);
  }
  return goes_on;
}

static Values results_of_run(Evaluator *ev, const Constants *table, int first, int last, IrValue *byte) {
  IrBuilder *ir = &ev->ir;
  Values results = values_new(ev, table[first].count);
  for (int r = 0; r < results.count; r++) {
    const Seen *result = &table[first].items[r];
    uint64_t code;
    if (is_coded(result, &code)) {
      bool follows = last > first && step_between(result, &table[first + 1].items[r]) == 1;
      IrValue *part =
          follows ? ir_offset(ir, byte, (int64_t)(code - (uint64_t)first)) : ir_integer(ir, (int64_t)code);
      results.items[r] = (result->kind == SEEN_STRING ? byte_string : integer_value)(ev, part);
    } else {
      results.items[r] = value_of(ev, result);
    }
  }
  return results;
}

// What to write for the uses of these that are not about text.
static const char *other_way(const Builtin *builtin) {
  return strcmp(builtin->name, "string.pack") == 0 ? "take a float's bits with gpu.float_bits"
         : strcmp(builtin->name, "tonumber") == 0  ? "round with math.floor, read digits with s:byte(i)"
                                                   : "read strings with #s, s:byte(i) and s:sub(i, j)";
}

static void obstruct_call(Evaluator *ev, const Builtin *builtin) {
  ev->constants_wanted++;
  obstruct(ev,
           job_format(ev->job,
                      "%s of values that are known only at run time, since no string is built at run time: "
                      "%s, or do this outside the function",
                      builtin->name, other_way(builtin)));
}

// Argument `varying` is the string of `byte`.
static Values tabulate(Evaluator *ev, const Builtin *builtin, Constants arguments, int varying,
                       IrValue *byte) {
  IrBuilder *ir = &ev->ir;
  Constants *table = JOB_NEW(ev->job, Constants, NO_BYTE + 1);
  for (int code = 0; code <= NO_BYTE; code++) {
    const char text[] = {(char)code, '\0'};
    arguments.items[varying] = (Seen){SEEN_STRING, .text = text, .length = code < NO_BYTE};
    table[code] = fold(ev, builtin->name, arguments);
  }
  Edge *outcomes = NULL;
  for (int first = 0, last = 0, strings = 0; first <= NO_BYTE && ir->block; first = ++last) {
    while (last < NO_BYTE && continues(table, first, last + 1)) {
      last++;
    }
    for (int r = 0; r < table[first].count; r++) {
      strings += table[first].items[r].length > 1;
    }
    if (strings > MAX_TABULATED_STRINGS) {
      obstruct_call(ev, builtin);
    }
    IrBlock *later = last < NO_BYTE ? ir_branch(ir, ir_binary(ir, IR_LE, byte, ir_integer(ir, last))) : NULL;
    if (table[first].error) {
      raise_error_of(ev, builtin, table[first].error);
    }
    leave_to(ev, &outcomes, results_of_run(ev, table, first, last, byte));
    ir->block = later;
  }
  return merge(ev, outcomes, NULL);
}

// The literal that a value is for this call, or NULL.
static Value *pin(Evaluator *ev, Value *value) {
  const Constant *string = is_string(value) ? known_string(ev, value) : NULL;
  return is_literal(value) ? value : string ? constant_value(ev, string) : pin_number(ev, value);
}

Values fold_call(Evaluator *ev, Values arguments, const void *builtin) {
  Values literals = values_new(ev, arguments.count);
  int varying = -1;
  for (int i = 0; i < arguments.count; i++) {
    literals.items[i] = pin(ev, arguments.items[i]);
    if (varying < 0 && is_stored_as(arguments.items[i], STRINGS_OF_A_BYTE)) {
      literals.items[varying = i] = nil_value(ev);
    } else if (!literals.items[i]) {
      obstruct_call(ev, builtin);
      return (Values){0};
    }
  }
  if (varying >= 0) {
    return tabulate(ev, builtin, constants_of(ev, literals), varying, arguments.items[varying]->parts[0]);
  }
  Constants folded = fold(ev, ((const Builtin *)builtin)->name, constants_of(ev, literals));
  if (folded.error) {
    raise_error_of(ev, builtin, folded.error);
  }
  Values results = values_new(ev, folded.count);
  for (int r = 0; r < folded.count; r++) {
    results.items[r] = value_of(ev, &folded.items[r]);
  }
  return results;
}

// Of one result of string.find: the captures, or else all that it found.
static Value *captures_table(Evaluator *ev, const Constant *text, Constants found) {
  Value *table = table_new_for(ev, 1); // in memory, of another class than the list of them
  for (int i = 2; i < found.count; i++) {
    raw_set(ev, table, integer_constant(ev, i - 1), value_of(ev, &found.items[i]));
  }
  if (found.count == 2) {
    int64_t before = found.items[0].detail - 1;
    Text whole = {0};
    text_append(ev->job, &whole, text->text + before, (size_t)(found.items[1].detail - before));
    raw_set(ev, table, integer_constant(ev, 1), string_value(ev, whole.bytes, whole.length));
  }
  return table;
}

Value *fold_matches(Evaluator *ev, const Constant *text, const Constant *pattern, int64_t position) {
  Text unanchored = {0};
  text_append(ev->job, &unanchored, "%", pattern->text[0] == '^');
  text_append(ev->job, &unanchored, pattern->text, pattern->length);
  // Without a special character, string.find would take a stray ')' as plain text.
  if (!memchr(pattern->text, '%', pattern->length) && !memchr(pattern->text, '$', pattern->length)) {
    text_append(ev->job, &unanchored, ".-", 2);
  }
  Seen given[] = {{SEEN_STRING, .text = text->text, .length = text->length},
                  {SEEN_STRING, .text = unanchored.bytes, .length = unanchored.length},
                  {SEEN_INTEGER, .detail = position}};
  Value *matches = table_new(ev);
  for (int64_t count = 0, last_end = -1;;) {
    Constants found = fold(ev, "string.find", (Constants){given, 3});
    if (found.error) {
      refuse(ev, job_format(ev->job, "string.gmatch with this pattern: %s", found.error));
    }
    if (found.items[0].kind == SEEN_NIL) {
      return matches;
    }
    // A match may not be empty where the last one ended.
    int64_t end = found.items[1].detail;
    if (end != last_end) {
      raw_set(ev, matches, integer_constant(ev, ++count), captures_table(ev, text, found));
    }
    given[2].detail = end + 1 + (end == last_end);
    last_end = end;
  }
}

Value *numeral_value(Evaluator *ev, Value *value) {
  return is_string(value) ? value_at(ev, fold_call(ev, (Values){&value, 1}, &TO_NUMBER), 0) : value;
}

bool strings_have(Evaluator *ev, const char *event) {
  const Value *method = metafield(ev, string_value(ev, "", 0), event);
  if (!is_nil(method) && !is_captured(method, SEEN_OTHER)) {
    refuse(ev, job_format(ev->job,
                          "the metamethod '%s' that the program gave to strings: call a function instead",
                          event));
  }
  return !is_nil(method);
}

typedef struct {
  Opcode op;
  const char *complaint;
} Coercion;

static Values apply_to_numerals(Evaluator *ev, Values numbers, const void *data) {
  const Coercion *coercion = data;
  if (!is_number(numbers.items[0]) || !is_number(numbers.items[1])) {
    fault(ev, NULL, coercion->complaint);
    return (Values){0};
  }
  Operation operation = {coercion->op, {NO_ORIGIN, NO_ORIGIN}, coercion->op};
  return one_value(ev, arithmetic(ev, &operation, numbers.items[0], numbers.items[1]));
}

Values text_arithmetic(Evaluator *ev, Values operands, Opcode op, const char *event) {
  Coercion coercion = {op, job_format(ev->job, "attempt to %s a '%s' with a '%s'", event + strlen("__"),
                                      type_name(operands.items[0]), type_name(operands.items[1]))};
  Values numbers = values_new(ev, 2);
  for (int i = 0; i < 2; i++) {
    numbers.items[i] = numeral_value(ev, operands.items[i]);
  }
  return dispatch(ev, numbers, apply_to_numerals, &coercion);
}
