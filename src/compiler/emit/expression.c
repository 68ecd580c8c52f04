// Types, constants and expressions.
#include "compiler/emit/emit.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool is_narrow(const IrValue *value) {
  return value->type == IR_INT && range_within(value->range, INT32_MIN, INT32_MAX);
}

// Such a variable is widened wherever it is read, and the vendor's compiler narrows the arithmetic again.
static bool is_word(const IrValue *value) {
  return value->type == IR_INT && value->op > IR_ARGUMENT && !is_narrow(value) &&
         range_within(value->range, 0, UINT32_MAX);
}

const char *scalar_type(IrType type) {
  return type == IR_F64 ? "double" : type == IR_F32 ? "float" : type == IR_BOOL ? "bool" : "i64";
}

const char *element_type(Dtype dtype) {
  return dtype_is_float(dtype) ? scalar_type(ir_type_of(dtype))
         : dtype == DTYPE_BOOL ? "u8"
                               : dtype_info[dtype].name;
}

const char *memory_space(const Emitter *emitter, const Argument *memory) {
  return memory->is_shared && !emitter->options->takes_turns ? "IN_SHARED "
         : memory->private_count                             ? ""
                                                             : "GLOBAL ";
}

const char *pack_type(Emitter *emitter, Dtype dtype, int lanes) {
  dtype = dtype == DTYPE_BOOL ? DTYPE_U8 : dtype;
  emitter->packs[dtype][lanes] = true;
  return job_format(emitter->job, "%sx%d", dtype_info[dtype].name, lanes);
}

const char *value_type(Emitter *emitter, const IrValue *value) {
  return value->type == IR_PACK ? pack_type(emitter, value->dtype, (int)value->index)
         : is_narrow(value)     ? "int"
         : is_word(value)       ? "u32"
                                : scalar_type(value->type);
}

// In hexadecimal, and by hand, since printf's decimal point follows the locale.
static void emit_float(Emitter *emitter, IrType type, double real) {
  const char *sign = signbit(real) ? "-" : "", *suffix = type == IR_F32 ? "f" : "";
  if (!isfinite(real)) {
    EMIT(emitter, "(%s(%s)f32_of_bits(%s))", sign, scalar_type(type),
         isnan(real) ? "0x7fc00000" : "0x7f800000");
    return;
  }
  int exponent = 0;
  uint64_t mantissa = (uint64_t)ldexp(frexp(fabs(real), &exponent), 53);
  for (exponent -= 53; mantissa != 0 && mantissa % 2 == 0; mantissa /= 2) {
    exponent++;
  }
  EMIT(emitter, "%s%s0x%" PRIx64 "p%d%s%s", *sign ? "(" : "", sign, mantissa, mantissa ? exponent : 0, suffix,
       *sign ? ")" : "");
}

static void emit_integer(Emitter *emitter, int64_t integer) {
  if (integer > INT32_MIN && integer <= INT32_MAX) {
    EMIT(emitter, integer < 0 ? "(%" PRId64 ")" : "%" PRId64, integer);
  } else {
    EMIT(emitter, "(i64)0x%" PRIx64 "UL", (uint64_t)integer);
  }
}

void emit_text(Emitter *emitter, const char *text) {
  text_append(emitter->job, &emitter->text, text, strlen(text));
}

void emit_variable(Emitter *emitter, const IrValue *value) {
  const char **name = &emitter->names[value->id];
  *name = *name ? *name : job_format(emitter->job, "v%d", value->id);
  emit_text(emitter, *name);
}

void emit_operand(Emitter *emitter, const IrValue *value) {
  if (value->op == IR_ARGUMENT) {
    EMIT(emitter, "a%" PRId64, value->index);
  } else if (value->op > IR_ARGUMENT) {
    emit_text(emitter, is_word(value) ? "(i64)" : "");
    emit_variable(emitter, value);
  } else if (ir_is_float(value->type)) {
    emit_float(emitter, value->type, value->constant.real);
  } else if (value->type == IR_BOOL) {
    emit_text(emitter, value->constant.integer ? "true" : "false");
  } else {
    emit_integer(emitter, value->constant.integer);
  }
}

static bool has_narrow_operands(const IrValue *value, int count) {
  bool narrow = true;
  for (int i = 0; i < count; i++) {
    narrow = narrow && is_narrow(value->operands[i]);
  }
  return narrow;
}

// Cheaper code where ranges allow it. Signed arithmetic also tells the vendor's compiler that nothing
// wraps, which lets it count loops and widen indices.
static const char *narrow_spelling(const IrValue *value) {
  bool narrow = has_narrow_operands(value, value->operand_count < 2 ? value->operand_count : 2);
  bool all_narrow = narrow && is_narrow(value);
  switch (value->op) {
  case IR_ADVANCE:
    return all_narrow ? "$0 + $1" : NULL;
  case IR_ADD:
    return !value->cannot_wrap ? NULL : all_narrow ? "$0 + $1" : "(i64)$0 + $1";
  case IR_SUB:
    return !value->cannot_wrap ? NULL : all_narrow ? "$0 - $1" : "(i64)$0 - $1";
  case IR_MUL:
    return !value->cannot_wrap ? NULL : all_narrow ? "$0 * $1" : "(i64)$0 * $1";
  case IR_QUOTIENT:
    return narrow ? "(u32)$0 / (u32)$1" : NULL;
  case IR_ROW:
    return is_narrow(value->operands[1]) ? "divide_by_inverse($0, $2)" : NULL;
  case IR_REMAINDER:
    return narrow ? "(u32)$0 % (u32)$1" : NULL;
  case IR_FLOOR_DIV:
    return narrow && value->operands[1]->range.low >= 0 ? "$0 / $1 - ($0 % $1 < 0)" : NULL;
  case IR_FLOOR_MOD:
    return narrow && value->operands[1]->range.low >= 0 ? "$0 % $1 + ($0 % $1 < 0 ? $1 : 0)" : NULL;
  case IR_BELOW:
    return narrow ? "(u32)$0 < (u32)$1" : NULL;
  case IR_POPCOUNT:
    return range_within(value->operands[0]->range, 0, UINT32_MAX) ? "ones_in_word((u32)$0)" : NULL;
  case IR_CLZ:
    return range_within(value->operands[0]->range, 0, UINT32_MAX) ? "32 + zeros_in_word((u32)$0)" : NULL;
  case IR_SHUFFLE:
    if (is_word(value)) {
      return "shuffle_word((u32)$0, $1)";
    }
    return is_narrow(value) || value->type == IR_BOOL ? "(int)shuffle_word((u32)$0, $1)" : NULL;
  default:
    return NULL;
  }
}

void emit_spelling(Emitter *emitter, const IrValue *value, const char *spelling, OperandEmitter *emit_other) {
  while (*spelling) {
    size_t plain = strcspn(spelling, "$");
    text_append(emitter->job, &emitter->text, spelling, plain);
    spelling += plain;
    if (*spelling == '$') {
      if (spelling[1] == 'T') {
        emit_text(emitter, value->operands[0]->type == IR_F32 ? "f32" : "f64");
      } else if (emit_other) {
        emit_other(emitter, value, spelling[1] - '0');
      } else {
        emit_operand(emitter, value->operands[spelling[1] - '0']);
      }
      spelling += 2;
    }
  }
}

void emit_expression(Emitter *emitter, const IrValue *value) {
  bool is_float = value->operand_count > 0 && ir_is_float(value->operands[0]->type);
  const char *spelling = is_float ? ir_ops[value->op].float_spelling : narrow_spelling(value);
  emit_spelling(emitter, value, spelling ? spelling : ir_ops[value->op].spelling, NULL);
}
