// Closures made in the function, and the variables that they share. A register that any closure captures
// holds a cell throughout, and gets a new one where its variable's scope ends.
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/stored/stored.h"

static const Value CONTENTS = {VALUE_ABSENT};

Value *cell_new(Evaluator *ev, int index, Value *contents) {
  Value *cell = allocate(ev, (Object){VALUE_CELL, .birthplace = (Birthplace)index + 1});
  field_set(ev, cell, &CONTENTS, contents);
  return cell;
}

static Values read_cell(Evaluator *ev, Values operands, const void *data) {
  (void)data;
  const Value *cell = operands.items[0];
  if (cell->kind == VALUE_ROW_UPVALUE) {
    return one_value(ev, row_upvalue_get(ev, cell));
  }
  return one_value(ev, cell->kind != VALUE_UPVALUE
                           ? field_get(ev, cell, &CONTENTS)
                           : captured_upvalue(ev, (Capture *)cell->identity, cell->level));
}

static Values write_cell(Evaluator *ev, Values operands, const void *value) {
  const Value *cell = operands.items[0];
  if (cell->kind == VALUE_ROW_UPVALUE) {
    row_upvalue_set(ev, cell, (Value *)value);
  } else if (cell->kind != VALUE_UPVALUE) {
    field_set(ev, cell, &CONTENTS, (Value *)value);
  } else {
    assign_captured_upvalue(ev, (Capture *)cell->identity, cell->level, (Value *)value);
  }
  return (Values){0};
}

// After a merge of different aliases a cell can be one of several.
static Value *cell_get(Evaluator *ev, Value *cell) {
  return value_at(ev, dispatch(ev, (Values){&cell, 1}, read_cell, NULL), 0);
}

static void cell_set(Evaluator *ev, Value *cell, Value *value) {
  dispatch(ev, (Values){&cell, 1}, write_cell, value);
}

static bool is_captured_register(const Evaluator *ev, int index) {
  return register_set_has(&ev->frame->proto->captured, index);
}

Value *register_get(Evaluator *ev, int index) {
  Value *value = ev->frame->registers.items[index];
  return is_captured_register(ev, index) ? cell_get(ev, value) : value;
}

void register_set(Evaluator *ev, int index, Value *value) {
  if (is_captured_register(ev, index)) {
    cell_set(ev, ev->frame->registers.items[index], value);
  } else {
    ev->frame->registers.items[index] = value;
  }
}

void close_upvalues(Evaluator *ev, int first) {
  for (int r = first; r < ev->frame->registers.count; r++) {
    if (is_captured_register(ev, r)) {
      Value *cell = cell_new(ev, r, register_get(ev, r));
      ev->frame->registers.items[r] = cell;
    }
  }
}

static Values read_upvalue_cell(Evaluator *ev, Values operands, const void *key) {
  const Value *closure = operands.items[0];
  int index = (int)((const Value *)key)->parts[0]->constant.integer;
  return one_value(ev, closure->kind == VALUE_ROW_FUNCTION ? row_upvalue(ev, closure, index)
                                                           : field_get(ev, closure, key));
}

// The cell of one of the running function's upvalues, or the live Lua state's upvalue.
static Value *upvalue_cell(Evaluator *ev, int index) {
  const Frame *frame = ev->frame;
  if (frame->closure) {
    // A recursive function may be given several.
    Value *closure = (Value *)frame->closure;
    return value_at(ev, dispatch(ev, (Values){&closure, 1}, read_upvalue_cell, integer_constant(ev, index)),
                    0);
  }
  return value_new(ev, (Value){VALUE_UPVALUE, .identity = frame->function, .level = index});
}

Value *upvalue_get(Evaluator *ev, int index) {
  return cell_get(ev, upvalue_cell(ev, index));
}

void upvalue_set(Evaluator *ev, int index, Value *value) {
  cell_set(ev, upvalue_cell(ev, index), value);
}

bool is_closure(const Value *value) {
  return value->kind == VALUE_CLOSURE || value->kind == VALUE_STORED_CLOSURE;
}

Capture *closure_function(const Value *closure) {
  return is_stored(closure) ? stored_class(closure)->function : ((const Object *)closure->identity)->function;
}

Value *closure_new(Evaluator *ev, Proto *proto) {
  if (!proto->function) {
    analyse_code(ev->job, proto);
    proto->function = job_copy(ev->job, &(Capture){.number = -1, .proto = proto}, sizeof(Capture));
  }
  Value *closure = allocate(ev, (Object){VALUE_CLOSURE, .function = proto->function});
  for (int i = 0; i < proto->upvalue_count; i++) {
    UpvalueSource source = proto->upvalues[i];
    Value *cell =
        source.is_register ? ev->frame->registers.items[source.index] : upvalue_cell(ev, source.index);
    field_set(ev, closure, integer_constant(ev, i), cell);
  }
  return closure;
}
