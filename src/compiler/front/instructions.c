// What each bytecode instruction does to a frame.
#include "compiler/front/evaluator.h"

static Value *constant_at(Evaluator *ev, int index) {
  return constant_value(ev, &ev->frame->proto->constants[index]);
}

static Value *register_at(Evaluator *ev, int index) {
  return ev->frame->registers.items[index];
}

static Value *register_or_constant(Evaluator *ev, const Instruction *in) {
  return in->k ? constant_at(ev, in->c) : register_at(ev, in->c);
}

static Value *negation(Evaluator *ev, Value *value, void *data) {
  (void)data;
  return boolean_value(ev, ir_unary(&ev->ir, IR_NOT, truth_of(ev, value)));
}

// The instructions that only give register A a value.
static Value *compute(Evaluator *ev, const Instruction *in) {
  Opcode op = in->op;
  switch (op) {
  case OP_MOVE:
    return register_at(ev, in->b);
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
    return upvalue_value(ev, in->b);
  case OP_GETTABUP:
    return index_value(ev, upvalue_value(ev, in->b), constant_at(ev, in->c), upvalue_origin(in->b));
  case OP_GETTABLE:
    return index_value(ev, register_at(ev, in->b), register_at(ev, in->c), in->b);
  case OP_GETI:
    return index_value(ev, register_at(ev, in->b), integer_constant(ev, in->c), in->b);
  case OP_GETFIELD:
    return index_value(ev, register_at(ev, in->b), constant_at(ev, in->c), in->b);
  case OP_ADDI:
  case OP_SHRI:
    return arithmetic(ev, op == OP_ADDI ? OP_ADD : OP_SHR, register_at(ev, in->b),
                      integer_constant(ev, in->c - SIGNED_BIAS), in->b, NO_ORIGIN);
  case OP_SHLI:
    return arithmetic(ev, OP_SHL, integer_constant(ev, in->c - SIGNED_BIAS), register_at(ev, in->b),
                      NO_ORIGIN, in->b);
  case OP_UNM:
  case OP_BNOT:
    return arithmetic(ev, op, register_at(ev, in->b), register_at(ev, in->b), in->b, in->b);
  case OP_NOT:
    return map_alternatives(ev, register_at(ev, in->b), negation, NULL);
  case OP_LEN:
    return length_of(ev, register_at(ev, in->b), in->b);
  default:
    if (op <= OP_BXORK) {
      return arithmetic(ev, op - OP_ADDK + OP_ADD, register_at(ev, in->b), constant_at(ev, in->c), in->b,
                        NO_ORIGIN);
    }
    return arithmetic(ev, op, register_at(ev, in->b), register_at(ev, in->c), in->b, in->c);
  }
}

static Value *condition_of(Evaluator *ev, const Instruction *in) {
  Opcode op = in->op;
  if (op == OP_TEST || op == OP_TESTSET) {
    return register_at(ev, op == OP_TEST ? in->a : in->b);
  }
  Value *a = register_at(ev, in->a);
  Value *b = op <= OP_LE    ? register_at(ev, in->b)
             : op == OP_EQK ? constant_at(ev, in->b)
                            : integer_constant(ev, in->b - SIGNED_BIAS);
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
  Value *key = in->op == OP_SETTABLE ? register_at(ev, in->b)
               : in->op == OP_SETI   ? integer_constant(ev, in->b)
                                     : constant_at(ev, in->b);
  assign_index(ev, is_upvalue ? upvalue_value(ev, in->a) : register_at(ev, in->a), key,
               register_or_constant(ev, in), is_upvalue ? upvalue_origin(in->a) : in->a);
}

// The `count` registers from `first`; or, if it is -1, those up to the last call and all its results.
static Values gather(Evaluator *ev, int first, int count) {
  const Frame *frame = ev->frame;
  int fixed = count >= 0 ? count : frame->open_base - first;
  Values values = values_new(ev, fixed + (count >= 0 ? 0 : frame->open_results.count));
  for (int i = 0; i < values.count; i++) {
    values.items[i] = i < fixed ? register_at(ev, first + i) : frame->open_results.items[i - fixed];
  }
  return values;
}

static Values call(Evaluator *ev, const Instruction *in) {
  return call_value(ev, register_at(ev, in->a), gather(ev, in->a + 1, in->b - 1), in->a);
}

static void place_results(Evaluator *ev, const Instruction *in, Values results) {
  Frame *frame = ev->frame;
  frame->open_results = results;
  frame->open_base = in->a;
  for (int i = 0; i < in->c - 1; i++) {
    frame->registers.items[in->a + i] = value_at(ev, results, i);
  }
}

static Values require_present(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  if (operands.items[0]->kind == VALUE_MISSING) {
    fault_about(ev, operands.items[0], "attempt to return a nil value");
  }
  return operands;
}

static void return_values(Evaluator *ev, Values values) {
  Frame *frame = ev->frame;
  if (!frame->caller && ev->request->purpose == PURPOSE_MAP && ev->ir.block) {
    for (int i = 0; i < values.count; i++) {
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

// The instructions of tables, closures, varargs and strings; NULL for any other.
static const char *unsupported(Evaluator *ev, const Instruction *in) {
  switch (in->op) {
  case OP_NEWTABLE:
  case OP_SETLIST:
    return "a table constructor: make the table outside the function, or use local variables";
  case OP_CLOSURE:
    return "a closure made inside a device function: define the function outside it";
  case OP_VARARG:
    return "varargs ('...'): name the parameters";
  case OP_CONCAT:
    return "string concatenation ('..'): strings cannot be built on the device";
  case OP_TFORPREP:
  case OP_TFORCALL:
  case OP_TFORLOOP:
    return "a generic 'for' over an iterator: use a numeric 'for'";
  case OP_TBC:
    return "a to-be-closed variable";
  case OP_SETUPVAL:
    return job_format(ev->job, "an assignment to a captured variable%s: make it a local, or use a reduction",
                      origin_text(ev, upvalue_origin(in->b)));
  default:
    return NULL;
  }
}

void execute(Evaluator *ev, const Instruction *in) {
  Frame *frame = ev->frame;
  const char *construct = unsupported(ev, in);
  if (construct) {
    refuse(ev, construct);
  }
  switch (in->op) {
  case OP_MMBIN: // these three follow arithmetic, which has dealt with every type
  case OP_MMBINI:
  case OP_MMBINK:
  case OP_CLOSE:
  case OP_VARARGPREP:
  case OP_EXTRAARG:
    break;
  case OP_LOADNIL:
    for (int i = 0; i <= in->b; i++) {
      frame->registers.items[in->a + i] = nil_value(ev);
    }
    break;
  case OP_SETTABUP:
  case OP_SETTABLE:
  case OP_SETI:
  case OP_SETFIELD:
    assign(ev, in);
    break;
  case OP_SELF: {
    Value *method = index_value(ev, register_at(ev, in->b), register_or_constant(ev, in), in->b);
    frame->registers.items[in->a + 1] = register_at(ev, in->b);
    frame->registers.items[in->a] = method;
    break;
  }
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
    Value *result = compute(ev, in);
    frame->registers.items[in->a] = result;
    if (in->op == OP_LFALSESKIP) {
      go_to(ev, in->target);
    }
  }
}
