// What each bytecode instruction does to a frame.
#include "compiler/front/calls/call.h"
#include "compiler/front/control/control.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/merge.h"
#include "compiler/front/values/operators.h"

static Value *constant_at(Evaluator *ev, int index) {
  return constant_value(ev, &ev->frame->proto->constants[index]);
}

static Value *register_or_constant(Evaluator *ev, const Instruction *in) {
  return in->k ? constant_at(ev, in->c) : register_get(ev, in->c);
}

static Value *negation(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return boolean_value(ev, ir_unary(&ev->ir, IR_NOT, truth_of(ev, value)));
}

// The instruction after it says what the source had: the operator, as an event, and the operands.
static Value *binary_operation(Evaluator *ev, const Instruction *in) {
  enum { FIRST_EVENT = 6 }; // TM_ADD
  const Instruction *written = in + 1;
  Opcode op = in->op;
  Operation operation = {op, {in->b, NO_ORIGIN}, written->c - FIRST_EVENT + OP_ADD, written->k};
  Value *a = register_get(ev, in->b);
  if (op >= OP_ADD) {
    operation.origins[1] = in->c;
    operation.was_flipped = written->a != in->b;
    return arithmetic(ev, &operation, a, register_get(ev, in->c));
  }
  if (op >= OP_ADDK && op <= OP_BXORK) {
    operation.op = op - OP_ADDK + OP_ADD;
    return arithmetic(ev, &operation, a, constant_at(ev, in->c));
  }
  Value *immediate = integer_constant(ev, in->c - SIGNED_BIAS);
  if (op == OP_SHLI) {
    return arithmetic(ev, &(Operation){OP_SHL, {NO_ORIGIN, in->b}, OP_SHL}, immediate, a);
  }
  operation.op = op == OP_ADDI ? OP_ADD : OP_SHR;
  operation.written_constant = integer_constant(ev, written->b - SIGNED_BIAS);
  return arithmetic(ev, &operation, a, immediate);
}

Value *compute(Evaluator *ev, const Instruction *in) {
  Opcode op = in->op;
  switch (op) {
  case OP_MOVE:
    return register_get(ev, in->b);
  case OP_LOADI:
    return integer_constant(ev, in->wide - SIGNED_WIDE_BIAS);
  case OP_LOADF:
    return plain_float(ev, ir_float(&ev->ir, IR_F64, in->wide - SIGNED_WIDE_BIAS));
  case OP_LOADK:
  case OP_LOADKX:
    return constant_at(ev, op == OP_LOADK ? in->wide : in[1].wide);
  case OP_LOADFALSE:
  case OP_LFALSESKIP:
  case OP_LOADTRUE:
    return boolean_value(ev, ir_boolean(&ev->ir, op == OP_LOADTRUE));
  case OP_GETUPVAL:
    return upvalue_get(ev, in->b);
  case OP_GETTABUP:
    return index_value(ev, upvalue_get(ev, in->b), constant_at(ev, in->c), upvalue_origin(in->b));
  case OP_GETTABLE:
    return index_value(ev, register_get(ev, in->b), register_get(ev, in->c), in->b);
  case OP_GETI:
    return index_value(ev, register_get(ev, in->b), integer_constant(ev, in->c), in->b);
  case OP_GETFIELD:
    return index_value(ev, register_get(ev, in->b), constant_at(ev, in->c), in->b);
  case OP_UNM:
  case OP_BNOT: {
    Value *operand = register_get(ev, in->b);
    return arithmetic(ev, &(Operation){op, {in->b, in->b}, op}, operand, operand);
  }
  case OP_NEWTABLE:
    return table_new(ev);
  case OP_CLOSURE:
    return closure_new(ev, ev->frame->proto->nested[in->wide]);
  case OP_CONCAT: {
    Value *text = register_get(ev, in->a + in->b - 1);
    for (int r = in->a + in->b - 2; r >= in->a; r--) {
      text = concatenate(ev, register_get(ev, r), text, r, r + 1);
    }
    return text;
  }
  case OP_NOT:
    return map_alternatives(ev, register_get(ev, in->b), negation, NULL);
  case OP_LEN:
    return length_of(ev, register_get(ev, in->b), in->b);
  default:
    return binary_operation(ev, in);
  }
}

static Value *condition_of(Evaluator *ev, const Instruction *in) {
  Opcode op = in->op;
  if (op == OP_TEST || op == OP_TESTSET) {
    return register_get(ev, op == OP_TEST ? in->a : in->b);
  }
  Value *a = register_get(ev, in->a);
  Value *b = op <= OP_LE    ? register_get(ev, in->b)
             : op == OP_EQK ? constant_at(ev, in->b)
                            : integer_constant(ev, in->b - SIGNED_BIAS);
  // Only a metamethod can tell that the constant was a float.
  if (op > OP_EQI && in->c && (holds_object(a) || is_table(a))) {
    b = plain_float(ev, ir_float(&ev->ir, IR_F64, in->b - SIGNED_BIAS));
  }
  if (op == OP_EQ || op == OP_EQK || op == OP_EQI) {
    return equals(ev, a, b);
  }
  bool is_reversed = op == OP_GTI || op == OP_GEI;
  return less_than(ev, is_reversed ? b : a, is_reversed ? a : b, op == OP_LE || op == OP_LEI || op == OP_GEI);
}

// A test runs the next instruction, a jump, if the condition's truth is k, and otherwise skips it.
static void test(Evaluator *ev, const Instruction *in) {
  int next = ev->frame->pc + 1;
  branch_on(ev, condition_of(ev, in), in->k ? next : in->target, in->k ? in->target : next,
            in->op == OP_TESTSET ? in->a : -1);
}

static void assign(Evaluator *ev, const Instruction *in) {
  bool is_upvalue = in->op == OP_SETTABUP;
  Value *key = in->op == OP_SETTABLE ? register_get(ev, in->b)
               : in->op == OP_SETI   ? integer_constant(ev, in->b)
                                     : constant_at(ev, in->b);
  assign_index(ev, is_upvalue ? upvalue_get(ev, in->a) : register_get(ev, in->a), key,
               register_or_constant(ev, in), is_upvalue ? upvalue_origin(in->a) : in->a);
}

// The `count` registers from `first`; or, if it is -1, those up to the last call and all its results.
static Values gather(Evaluator *ev, int first, int count) {
  const Frame *frame = ev->frame;
  int fixed = count >= 0 ? count : frame->open_base - first;
  Values values = values_new(ev, fixed + (count >= 0 ? 0 : frame->open_results.count));
  for (int i = 0; i < values.count; i++) {
    values.items[i] = i < fixed ? register_get(ev, first + i) : frame->open_results.items[i - fixed];
  }
  return values;
}

static Values call(Evaluator *ev, const Instruction *in) {
  return call_value(ev, register_get(ev, in->a), gather(ev, in->a + 1, in->b - 1), in->a);
}

static void place_results(Evaluator *ev, const Instruction *in, Values results) {
  Frame *frame = ev->frame;
  frame->open_results = results;
  frame->open_base = in->a;
  for (int i = 0; i < in->c - 1; i++) {
    register_set(ev, in->a + i, value_at(ev, results, i));
  }
}

static Values require_present(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (is_out_of_range(operands.items[0])) {
    fault_about(ev, operands.items[0], "attempt to return a nil value");
  }
  return operands;
}

static void return_values(Evaluator *ev, Values values) {
  Frame *frame = ev->frame;
  if (!frame->caller && ev->request->purpose == PURPOSE_MAP && ev->ir.block) {
    for (int i = 0; !frame->outline && i < values.count; i++) {
      if (has_class(values.items[i], &(Value){VALUE_MISSING})) {
        values.items[i] = value_at(ev, dispatch(ev, (Values){&values.items[i], 1}, require_present, NULL), 0);
      }
    }
    // A result that does not fit is blamed on the return, or on the function if it has several.
    bool is_only = !frame->returns || ev->return_position.line == ev->ir.position.line;
    ev->return_position =
        is_only ? ev->ir.position : (Position){frame->proto->source, frame->proto->first_line};
  }
  leave_to(ev, &frame->returns, values);
}

static Values find_method(Evaluator *ev, Values operands, const void *origin) {
  Value *method = index_value(ev, operands.items[0], operands.items[1], *(const Origin *)origin);
  return values_copy(ev, (Values){(Value *[]){method, operands.items[0]}, 2});
}

// The two are merged together, so that a call of each method knows which objects it can be given.
static void load_method(Evaluator *ev, const Instruction *in) {
  Value *operands[] = {register_get(ev, in->b), register_or_constant(ev, in)};
  Values pair = dispatch(ev, (Values){operands, 2}, find_method, &in->b);
  register_set(ev, in->a, value_at(ev, pair, 0));
  register_set(ev, in->a + 1, value_at(ev, pair, 1));
}

static void set_list(Evaluator *ev, const Instruction *in) {
  Values items = gather(ev, in->a + 1, in->b > 0 ? in->b : -1);
  int64_t before = in->c + (in->k ? (int64_t)in[1].wide * MAX_REGISTERS : 0);
  for (int i = 0; i < items.count; i++) {
    assign_index(ev, register_get(ev, in->a), integer_constant(ev, before + i + 1), value_at(ev, items, i),
                 NO_ORIGIN);
  }
}

static Values varargs(const Frame *frame) {
  int named = frame->proto->parameter_count;
  return frame->arguments.count > named
             ? (Values){frame->arguments.items + named, frame->arguments.count - named}
             : (Values){0};
}

static void require_nothing_to_close(Evaluator *ev, int index) {
  IrValue *is_there = truth_of(ev, register_get(ev, index));
  if (ir_is_constant(is_there, true)) {
    refuse(ev, "a to-be-closed variable: call what would close it yourself");
  }
  fault(ev, ir_unary(&ev->ir, IR_NOT, is_there), "a to-be-closed variable cannot be closed on the device");
}

static void call_iterator(Evaluator *ev, const Instruction *in) {
  Values results = call_value(ev, register_get(ev, in->a), gather(ev, in->a + 1, 2), NO_ORIGIN);
  for (int i = 0; i < in->c; i++) {
    register_set(ev, in->a + 4 + i, value_at(ev, results, i));
  }
}

// The control variable is dead after the loop, so it takes the key on both paths.
static void repeat_generic_for(Evaluator *ev, const Instruction *in) {
  Value *key = register_get(ev, in->a + 4);
  register_set(ev, in->a + 2, key);
  branch_on(ev, equals(ev, key, nil_value(ev)), ev->frame->pc + 1, in->target, -1);
}

void execute(Evaluator *ev, const Instruction *in) {
  Frame *frame = ev->frame;
  switch (in->op) {
  case OP_MMBIN: // these three follow arithmetic, which has read them
  case OP_MMBINI:
  case OP_MMBINK:
  case OP_VARARGPREP:
  case OP_EXTRAARG:
    break;
  case OP_LOADNIL:
    for (int i = 0; i <= in->b; i++) {
      register_set(ev, in->a + i, nil_value(ev));
    }
    break;
  case OP_SETTABUP:
  case OP_SETTABLE:
  case OP_SETI:
  case OP_SETFIELD:
    assign(ev, in);
    break;
  case OP_SETUPVAL:
    upvalue_set(ev, in->b, register_get(ev, in->a));
    break;
  case OP_SETLIST:
    set_list(ev, in);
    break;
  case OP_SELF:
    load_method(ev, in);
    break;
  case OP_CLOSE:
    close_upvalues(ev, in->a);
    break;
  case OP_TBC:
    require_nothing_to_close(ev, in->a);
    break;
  case OP_VARARG:
    place_results(ev, in, varargs(frame));
    break;
  case OP_TFORPREP:
    require_nothing_to_close(ev, in->a + 3);
    go_to(ev, in->target);
    break;
  case OP_TFORCALL:
    call_iterator(ev, in);
    break;
  case OP_TFORLOOP:
    repeat_generic_for(ev, in);
    break;
  case OP_JMP:
    go_to(ev, in->target);
    break;
  case OP_CALL:
    place_results(ev, in, call(ev, in));
    break;
  case OP_TAILCALL:
    return_values(ev, call(ev, in));
    break;
  case OP_RETURN:
  case OP_RETURN0:
  case OP_RETURN1:
    return_values(ev, gather(ev, in->a, in->op == OP_RETURN ? in->b - 1 : in->op == OP_RETURN1));
    break;
  case OP_FORPREP:
    start_numeric_for(ev, in);
    break;
  case OP_FORLOOP:
    repeat_numeric_for(ev, in);
    break;
  default:
    if (in->op >= OP_EQ && in->op <= OP_TESTSET) {
      test(ev, in);
      break;
    }
    register_set(ev, in->a, compute(ev, in));
    if (in->op == OP_LFALSESKIP) {
      go_to(ev, in->target);
    }
  }
}
