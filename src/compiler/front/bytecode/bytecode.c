// Lua wrote these bytes a moment ago, but the reader still never steps outside them.
#include "compiler/front/bytecode/bytecode.h"

#include <limits.h>
#include <string.h>

enum { HEADER_BYTES = 32, VERSION_BYTE = 4, MAX_CODE = 1 << 18, ABSOLUTE_LINE = -128 };
enum { TAG_NIL = 0, TAG_FALSE = 1, TAG_TRUE = 17, TAG_INTEGER = 3, TAG_FLOAT = 19 };

typedef struct {
  Job *job;
  const unsigned char *next, *end;
  uint64_t identity; // of the next function
} Reader;

static _Noreturn void unreadable(Reader *reader) {
  job_fail(reader->job, (Position){0}, "cannot read this function's bytecode: it is not Lua 5.4's");
}

static const unsigned char *take(Reader *reader, size_t size) {
  if (size > (size_t)(reader->end - reader->next)) {
    unreadable(reader);
  }
  reader->next += size;
  return reader->next - size;
}

static int take_byte(Reader *reader) {
  return *take(reader, 1);
}

static int take_count(Reader *reader) {
  int count = 0, byte;
  do {
    if (count > INT_MAX >> 7) {
      unreadable(reader);
    }
    byte = take_byte(reader);
    count = count << 7 | (byte & 0x7f);
  } while (!(byte & 0x80));
  return count;
}

static const char *take_string(Reader *reader, size_t *length) {
  int size = take_count(reader);
  if (size == 0) {
    return NULL;
  }
  *length = (size_t)size - 1;
  const unsigned char *bytes = take(reader, *length);
  return memcpy(job_allocate(reader->job, (size_t)size), bytes, *length);
}

static const char *take_name(Reader *reader) {
  return take_string(reader, &(size_t){0});
}

static Instruction decode(uint32_t word, int pc) {
  Instruction instruction = {word & 0x7f,
                             (int)(word >> 7 & 0xff),
                             (int)(word >> 16 & 0xff),
                             (int)(word >> 24),
                             word >> 15 & 1,
                             (int)(word >> 15),
                             pc + 2};
  switch (instruction.op) {
  case OP_EXTRAARG:
    instruction.wide = (int)(word >> 7);
    break;
  case OP_JMP:
    instruction.target = pc + 1 + (int)(word >> 7) - ((1 << 24) - 1);
    break;
  case OP_FORLOOP:
  case OP_TFORLOOP:
    instruction.target = pc + 1 - instruction.wide;
    break;
  case OP_FORPREP:
    instruction.target = pc + 2 + instruction.wide;
    break;
  case OP_TFORPREP:
    instruction.target = pc + 1 + instruction.wide;
    break;
  default:
    break;
  }
  return instruction;
}

static void read_code(Reader *reader, Proto *proto) {
  proto->code_count = take_count(reader);
  if (proto->code_count > MAX_CODE) {
    job_fail(reader->job, (Position){0}, "cannot compile a function of more than 2^18 instructions");
  }
  proto->code = JOB_NEW(reader->job, Instruction, proto->code_count);
  for (int pc = 0; pc < proto->code_count; pc++) {
    uint32_t word;
    memcpy(&word, take(reader, sizeof word), sizeof word);
    proto->code[pc] = decode(word, pc);
  }
}

static void read_constants(Reader *reader, Proto *proto) {
  proto->constant_count = take_count(reader);
  proto->constants = JOB_NEW(reader->job, Constant, proto->constant_count);
  for (int i = 0; i < proto->constant_count; i++) {
    Constant *constant = &proto->constants[i];
    int tag = take_byte(reader);
    if (tag == TAG_INTEGER || tag == TAG_FLOAT) {
      constant->kind = tag == TAG_INTEGER ? SEEN_INTEGER : SEEN_FLOAT;
      memcpy(&constant->number, take(reader, sizeof(Scalar)), sizeof(Scalar));
    } else if (tag == TAG_FALSE || tag == TAG_TRUE) {
      constant->kind = SEEN_BOOLEAN;
      constant->number.integer = tag == TAG_TRUE;
    } else if (tag != TAG_NIL) {
      constant->kind = SEEN_STRING;
      constant->text = take_string(reader, &constant->length);
    }
  }
}

// Each instruction has a step from the line before, or a mark that stands for the next absolute line.
static bool read_lines(Reader *reader, Proto *proto) {
  int count = take_count(reader);
  const signed char *steps = (const signed char *)take(reader, (size_t)count);
  int absolute_count = take_count(reader), line = proto->first_line;
  if (count != 0 && count != proto->code_count) {
    unreadable(reader);
  }
  for (int pc = 0; pc < count; pc++) {
    if (steps[pc] == ABSOLUTE_LINE) {
      absolute_count--;
      (void)take_count(reader);
      line = take_count(reader);
    } else {
      line += steps[pc];
    }
    proto->code[pc].line = line;
  }
  if (absolute_count != 0) {
    unreadable(reader);
  }
  return count > 0;
}

static void read_names(Reader *reader, Proto *proto) {
  proto->local_count = take_count(reader);
  proto->locals = JOB_NEW(reader->job, Local, proto->local_count);
  for (int i = 0; i < proto->local_count; i++) {
    proto->locals[i].name = take_name(reader);
    proto->locals[i].start = take_count(reader);
    proto->locals[i].end = take_count(reader);
  }
  proto->upvalue_name_count = take_count(reader);
  proto->upvalue_names = JOB_NEW(reader->job, const char *, proto->upvalue_name_count);
  for (int i = 0; i < proto->upvalue_name_count; i++) {
    proto->upvalue_names[i] = take_name(reader);
  }
}

static void read_upvalues(Reader *reader, Proto *proto) {
  proto->upvalue_count = take_count(reader);
  proto->upvalues = JOB_NEW(reader->job, UpvalueSource, proto->upvalue_count);
  for (int i = 0; i < proto->upvalue_count; i++) {
    const unsigned char *bytes = take(reader, 3);
    proto->upvalues[i] = (UpvalueSource){bytes[0], bytes[1]};
  }
}

static Proto *read_function(Reader *reader, const char *source);

static void read_nested(Reader *reader, Proto *proto, const char *source) {
  proto->nested_count = take_count(reader);
  proto->nested = JOB_NEW(reader->job, Proto *, proto->nested_count);
  for (int n = 0; n < proto->nested_count; n++) {
    const Proto *nested = proto->nested[n] = read_function(reader, source);
    for (int i = 0; i < nested->upvalue_count; i++) {
      int index = nested->upvalues[i].index;
      proto->captured.words[index / 64] |= (uint64_t)nested->upvalues[i].is_register << index % 64;
    }
  }
}

static Proto *read_function(Reader *reader, const char *source) {
  Proto *proto = JOB_NEW(reader->job, Proto, 1);
  proto->identity = reader->identity++;
  int source_size = take_count(reader);
  (void)take(reader, (size_t)(source_size > 0 ? source_size - 1 : 0));
  proto->first_line = take_count(reader);
  (void)take_count(reader); // the last line
  proto->parameter_count = take_byte(reader);
  proto->is_vararg = take_byte(reader);
  proto->register_count = take_byte(reader);
  read_code(reader, proto);
  read_constants(reader, proto);
  read_upvalues(reader, proto);
  read_nested(reader, proto, source);
  proto->is_library = !source;
  proto->source = read_lines(reader, proto) ? source : NULL;
  read_names(reader, proto);
  return proto;
}

Proto *read_bytecode(Job *job, Dump dump, uint64_t identity) {
  const unsigned char *bytes = (const unsigned char *)dump.bytecode.bytes;
  Reader reader = {job, bytes, bytes + dump.bytecode.length, identity};
  if (take(&reader, HEADER_BYTES)[VERSION_BYTE] != 0x54) {
    unreadable(&reader);
  }
  return read_function(&reader, dump.source);
}
