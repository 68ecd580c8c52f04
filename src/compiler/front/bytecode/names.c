// Names for values, recovered from the code that loaded them, so that faults read as Lua's do.
#include "compiler/front/bytecode/bytecode.h"

#include <string.h>

// How far back a register's last assignment is looked for. An expression is rarely longer.
enum { MAX_LOOK_BACK = 200 };

typedef struct {
  const char *kind, *name;
} Variable;

const char *upvalue_name(const Proto *proto, int index) {
  return index < proto->upvalue_name_count ? proto->upvalue_names[index] : NULL;
}

static Variable upvalue(const Proto *proto, int index) {
  const char *name = upvalue_name(proto, index);
  return (Variable){"upvalue", name ? name : "?"};
}

static const char *local_name(const Proto *proto, int pc, int index) {
  for (int i = 0; i < proto->local_count && proto->locals[i].start <= pc; i++) {
    if (pc < proto->locals[i].end && index-- == 0) {
      return proto->locals[i].name;
    }
  }
  return NULL;
}

// The instruction that always sets the register last before `pc`, or -1.
static int last_assignment(const Proto *proto, int pc, int index) {
  int first = pc > MAX_LOOK_BACK ? pc - MAX_LOOK_BACK : 0, found = pc - 1;
  for (; found >= first; found--) {
    RegisterSet written = registers_written(&proto->code[found]);
    if (register_set_has(&written, index)) {
      break;
    }
  }
  for (int at = first; at < found; at++) {
    const Instruction *in = &proto->code[at];
    if (in->op == OP_JMP && in->target > found && in->target <= pc) {
      return -1;
    }
  }
  return found < first ? -1 : found;
}

static const char *constant_name(const Proto *proto, int index) {
  return proto->constants[index].kind == SEEN_STRING ? proto->constants[index].text : "?";
}

static Variable field_of(Variable table, const char *name) {
  return (Variable){table.kind && strcmp(table.name, "_ENV") == 0 ? "global" : "field", name};
}

static Variable variable_in(const Proto *proto, int pc, int index, bool follows_fields) {
  const char *local = local_name(proto, pc, index);
  int at = local ? -1 : last_assignment(proto, pc, index);
  if (at < 0) {
    return (Variable){local ? "local" : NULL, local};
  }
  const Instruction *in = &proto->code[at];
  if (in->op == OP_MOVE && in->b < in->a) {
    return variable_in(proto, at, in->b, follows_fields);
  }
  if (in->op == OP_GETUPVAL) {
    return upvalue(proto, in->b);
  }
  if (in->op == OP_LOADK && proto->constants[in->wide].kind == SEEN_STRING) {
    return (Variable){"constant", constant_name(proto, in->wide)};
  }
  switch (follows_fields ? in->op : OP_MOVE) {
  case OP_GETTABUP:
    return field_of(upvalue(proto, in->b), constant_name(proto, in->c));
  case OP_GETFIELD:
    return field_of(variable_in(proto, at, in->b, false), constant_name(proto, in->c));
  case OP_GETTABLE: {
    Variable key = variable_in(proto, at, in->c, false);
    bool is_constant = key.kind && strcmp(key.kind, "constant") == 0;
    return field_of(variable_in(proto, at, in->b, false), is_constant ? key.name : "?");
  }
  case OP_GETI:
    return (Variable){"field", "integer index"};
  case OP_SELF:
    return (Variable){"method", in->k ? constant_name(proto, in->c) : "?"};
  default:
    return (Variable){0};
  }
}

const char *describe_origin(Job *job, const Proto *proto, int pc, Origin origin) {
  Variable variable = origin == NO_ORIGIN ? (Variable){0}
                      : origin >= 0       ? variable_in(proto, pc, origin, true)
                                          : upvalue(proto, upvalue_origin(origin));
  return variable.kind ? job_format(job, " (%s '%s')", variable.kind, variable.name) : "";
}
