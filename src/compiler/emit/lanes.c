// The instructions of a function in lockstep, on OpenCL's vectors. A boolean is a mask of 32 bits a lane. A
// consecutive value is held as its first lane's. Lanes that are masked off hold any value, on which nothing
// here may trap.
#include "compiler/emit/emit.h"

#include <inttypes.h>
#include <string.h>

const char *lanes_type(const IrValue *value) {
  return value->type == IR_F64                        ? "doubles"
         : value->type == IR_F32                      ? "floats"
         : value->type == IR_BOOL || is_narrow(value) ? "i32s"
                                                      : "i64s";
}

const char *mask_type(const IrValue *value) {
  return value->type == IR_F64 ? "i64s" : value->type == IR_F32 ? "i32s" : lanes_type(value);
}

void emit_lanes(Emitter *emitter, const IrValue *value, const IrBlock *user, const char *type) {
  Spread spread = spread_in(emitter->lockstep, value, user);
  if (spread == SPREAD_VARYING) {
    char name = ragged_loop(emitter->lockstep, value->block, user) ? 'k' : 'v';
    EMIT(emitter, strcmp(type, lanes_type(value)) ? "CAST(%c%d, %s)" : "%c%d", name, value->id, type);
    return;
  }
  EMIT(emitter, "%s(%s, %s", spread == SPREAD_UNIFORM ? "SAME" : "CONSECUTIVE", type,
       value->type == IR_BOOL ? "-" : "");
  emit_operand(emitter, value);
  emit_text(emitter, ")");
}

// An operation on whole vectors: its spelling, and the type to which its operands are brought.
typedef struct {
  const char *spelling, *type;
} Recipe;

// Only what IEEE 754 defines to the bit: a library's other functions differ between vectors and scalars, and
// an element's result must not depend on where it lies.
static const char *float_spelling(const IrValue *value) {
  switch (value->op) {
  case IR_ADD:
  case IR_SUB:
  case IR_MUL:
  case IR_DIV:
  case IR_NEG:
  case IR_ABS:
  case IR_SQRT:
  case IR_FMA:
  case IR_EQ:
  case IR_LT:
  case IR_LE:
  case IR_FAST_DIV:
  case IR_FAST_SQRT:
    return ir_ops[value->op].float_spelling;
  case IR_FLOOR:
    return "WHOLE(floor, $0)";
  case IR_CEIL:
    return "WHOLE(ceil, $0)";
  case IR_TRUNC:
    return "WHOLE(trunc, $0)";
  case IR_FMOD:
    return "lanes_remainder_$T($0, $1)";
  case IR_FLOOR_MOD:
    return "lanes_modulo_$T($0, $1)";
  case IR_TO_F32:
  case IR_TO_F64:
    return "$0";
  case IR_TO_INT:
    return "$0 >= -0x1p63f & $0 < 0x1p63f ? $0 : 0";
  case IR_FLOAT_BITS:
    return value->operands[0]->type == IR_F32 ? "BITS($0, u32s)" : "BITS($0, i64s)";
  default:
    return NULL;
  }
}

// No CPU divides vectors of integers, but by some constants a product or a shift will do.
static Recipe division_recipe(const IrValue *value) {
  int64_t divisor = value->operands[1]->op == IR_CONSTANT ? value->operands[1]->constant.integer : 0;
  bool narrow = is_narrow(value->operands[0]) && is_narrow(value->operands[1]);
  if (divisor <= 0 || (!narrow && (divisor & (divisor - 1)) != 0)) {
    return (Recipe){0};
  }
  bool is_quotient = value->op == IR_FLOOR_DIV || value->op == IR_QUOTIENT;
  return (Recipe){is_quotient ? "$0 / $1 + ($0 % $1 < 0)" : "$0 % $1 + ($0 % $1 < 0 & $1)",
                  narrow ? "i32s" : "i64s"};
}

static Recipe integer_recipe(const IrValue *value) {
  const char *wrapping = value->type == IR_BOOL ? "i32s" : is_narrow(value) ? "u32s" : "u64s";
  const char *first = lanes_type(value->operands[0]);
  bool compares_narrow =
      value->operand_count == 2 && !strcmp(first, lanes_type(value->operands[1])) && !strcmp(first, "i32s");
  switch (value->op) {
  case IR_ADD:
  case IR_ADVANCE:
    return (Recipe){"$0 + $1", wrapping};
  case IR_SUB:
    return (Recipe){"$0 - $1", wrapping};
  case IR_MUL:
    return (Recipe){"$0 * $1", wrapping};
  case IR_NEG:
    return (Recipe){"-$0", wrapping};
  case IR_NOT:
    return (Recipe){"~$0", wrapping};
  case IR_AND:
  case IR_OR:
  case IR_XOR:
  case IR_COLUMN:
    return (Recipe){ir_ops[value->op].spelling, wrapping};
  case IR_ABS:
    return (Recipe){"$0 >> 63 == 0 ? $0 : -$0", "u64s"};
  case IR_SHL:
    return (Recipe){"$0 << $1", "u64s"};
  case IR_SHR:
    return (Recipe){"$0 >> $1", "u64s"};
  case IR_SHIFT:
    return (Recipe){"lanes_shift($0, $1)", "u64s"};
  case IR_FLOOR_DIV:
  case IR_FLOOR_MOD:
  case IR_QUOTIENT:
  case IR_REMAINDER:
    return division_recipe(value);
  case IR_EQ:
  case IR_LT:
  case IR_LE:
    return (Recipe){ir_ops[value->op].spelling, compares_narrow ? "i32s" : "i64s"};
  case IR_BELOW:
    return (Recipe){"$0 < $1", compares_narrow ? "u32s" : "u64s"};
  case IR_TO_F32:
  case IR_TO_F64:
    return (Recipe){"$0", first};
  case IR_BITS_F32:
    return (Recipe){"BITS($0, floats)", "u32s"};
  case IR_BITS_F64:
    return (Recipe){"BITS($0, doubles)", "i64s"};
  default:
    return (Recipe){0};
  }
}

static Recipe recipe_of(const IrValue *value) {
  if (value->op == IR_SELECT) {
    return (Recipe){"$0 ? $1 : $2", lanes_type(value)};
  }
  return ir_is_float(value->operands[0]->type)
             ? (Recipe){float_spelling(value), lanes_type(value->operands[0])}
             : integer_recipe(value);
}

bool has_vector_form(const IrValue *value) {
  return recipe_of(value).spelling != NULL;
}

// A scalar's arithmetic may rely on ranges that hold only if some lane is there.
bool is_harmless(const Emitter *emitter, const IrValue *value) {
  bool is_scalar = emitter->lockstep->spreads[value->id] != SPREAD_VARYING;
  bool divides = value->op >= IR_FLOOR_DIV && value->op <= IR_UNSIGNED_MOD;
  return has_vector_form(value) && !divides && value->op != IR_DIV && value->op != IR_SQRT &&
         !(is_scalar && value->type == IR_INT);
}

static void emit_lanes_operand(Emitter *emitter, const IrValue *user, int index) {
  bool is_mask = user->op == IR_SELECT && index == 0;
  emit_lanes(emitter, user->operands[index], user->block, is_mask ? mask_type(user) : recipe_of(user).type);
}

static int mask_of(const Emitter *emitter, const IrValue *value) {
  return route_of(emitter->lockstep, value->block)->leader->order;
}

static bool is_spread_out(const Emitter *emitter, const IrValue *user, int index) {
  bool holds = spread_in(emitter->lockstep, user->operands[index], user->block) != SPREAD_UNIFORM;
  for (int earlier = 0; earlier < index; earlier++) {
    holds = holds && user->operands[earlier] != user->operands[index];
  }
  return holds;
}

// The scalar instruction for each lane in turn, among scalars that hide the vectors of the same names.
static void emit_lane_by_lane(Emitter *emitter, const IrValue *value) {
  EMIT(emitter, "{ %s result = 0;", lanes_type(value));
  for (int i = 0; i < value->operand_count; i++) {
    if (is_spread_out(emitter, value, i)) {
      EMIT(emitter, " %s t%d = ", lanes_type(value->operands[i]), i);
      emit_lanes(emitter, value->operands[i], value->block, lanes_type(value->operands[i]));
      emit_text(emitter, ";");
    }
  }
  emit_text(emitter, " EACH_LANE ");
  if (!has_all_lanes(emitter->lockstep, value->block)) {
    EMIT(emitter, "if (LANE(m%d)) ", mask_of(emitter, value));
  }
  EMIT(emitter, "{ %s v%d;", value_type(emitter, value), value->id);
  for (int i = 0; i < value->operand_count; i++) {
    if (is_spread_out(emitter, value, i)) {
      EMIT(emitter, " %s v%d = LANE(t%d);", value_type(emitter, value->operands[i]), value->operands[i]->id,
           i);
    }
  }
  emit_text(emitter, " ");
  emit_instruction(emitter, value);
  EMIT(emitter, " LANE(result) = %sv%d; } v%d = result; }", value->type == IR_BOOL ? "-" : "", value->id,
       value->id);
}

// Lanes that must not read take the first element instead, which is there if any lane may read.
static void emit_gather(Emitter *emitter, const IrValue *load) {
  const IrValue *memory = load->operands[0], *offset = load->operands[1];
  const char *type = lanes_type(load);
  EMIT(emitter, "{ i32s reads = m%d & ", mask_of(emitter, load));
  emit_lanes(emitter, load->operands[2], load->block, "i32s");
  EMIT(emitter, "; %s at = CAST(reads, %s) & ", lanes_type(offset), lanes_type(offset));
  emit_lanes(emitter, offset, load->block, lanes_type(offset));
  EMIT(emitter, "; v%d = 0; if (ANY(reads)) v%d = CAST(reads, %s) ? GATHER(%s, a%" PRId64 ", at)%s : 0; }",
       load->id, load->id, mask_type(load), type, memory->index, load->type == IR_BOOL ? " != 0" : "");
}

static void emit_spaced_load(Emitter *emitter, const IrValue *load) {
  const char *reading = ir_is_constant(load->operands[3], 1) ? "LOAD_CONSECUTIVE" : "LOAD_SPACED";
  const char *spelling =
      job_format(emitter->job, "$2 ? %s(%s, %ss, ($0 + $1), (i64)$3)%s : 0", reading, lanes_type(load),
                 element_type(load->operands[0]->dtype), load->type == IR_BOOL ? " != 0" : "");
  EMIT(emitter, "v%d = ", load->id);
  emit_spelling(emitter, load, spelling, NULL);
  emit_text(emitter, ";");
}

static void emit_store(Emitter *emitter, const IrValue *store) {
  const IrValue *memory = store->operands[0], *value = store->operands[2];
  if (is_own_variable(emitter->lockstep, store)) {
    EMIT(emitter, "own%" PRId64 " = CAST(m%d, i64s) ? ", memory->index, mask_of(emitter, store));
    emit_lanes(emitter, value, store->block, "i64s");
    EMIT(emitter, " : own%" PRId64 ";", memory->index);
    return;
  }
  EMIT(emitter, "SIDE_BY_SIDE(%ss, a%" PRId64 " + v%d)", element_type(memory->dtype), memory->index,
       store->operands[1]->id);
  EMIT(emitter, " = CAST(%s", value->type == IR_BOOL ? "-" : "");
  emit_lanes(emitter, value, store->block, lanes_type(value));
  EMIT(emitter, ", %ss);", element_type(memory->dtype));
}

// The first lane may be one that is masked off, so its value need not be in the range.
static void emit_first_lane(Emitter *emitter, const IrValue *value) {
  const char *spelling = value->op == IR_COLUMN
                             ? "$0 - (i64)$1 * $2"
                             : ir_ops[value->op == IR_ADVANCE ? IR_ADD : value->op].spelling;
  EMIT(emitter, "v%d = ", value->id);
  emit_spelling(emitter, value, spelling, NULL);
  emit_text(emitter, ";");
}

void emit_lanes_instruction(Emitter *emitter, const IrValue *value) {
  Spread spread = emitter->lockstep->spreads[value->id];
  emit_text(emitter, "  ");
  if (value->op == IR_STORE) {
    emit_store(emitter, value);
  } else if (spread == SPREAD_UNIFORM) {
    emit_instruction(emitter, value);
  } else if (spread == SPREAD_CONSECUTIVE) {
    emit_first_lane(emitter, value);
  } else if (value->op == IR_LOAD_SPACED) {
    emit_spaced_load(emitter, value);
  } else if (value->op == IR_LOAD && is_own_variable(emitter->lockstep, value)) {
    EMIT(emitter, "v%d = own%" PRId64 ";", value->id, value->operands[0]->index);
  } else if (value->op == IR_LOAD) {
    emit_gather(emitter, value);
  } else if (has_vector_form(value)) {
    EMIT(emitter, "v%d = CAST(", value->id);
    emit_spelling(emitter, value, recipe_of(value).spelling, emit_lanes_operand);
    EMIT(emitter, ", %s);", lanes_type(value));
  } else {
    emit_lane_by_lane(emitter, value);
  }
  emit_text(emitter, "\n");
}
