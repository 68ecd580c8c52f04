// A prelude is cut into sections, each headed by "// [name]". The text before the first is always
// included; a section only if the kernel, or a later section that is included, holds its name. A section
// whose name ends in "_T" is a template, written out for each of f32 and f64 that is named.
#include "compiler/emit/emit.h"
#include "embedded.h"

#include <string.h>

static const char HEADING[] = "// [";

static const char *prelude_text(const char *name) {
  const EmbeddedFile *file = embedded_preludes;
  while (strcmp(file->name, name) != 0) {
    file++;
  }
  return file->text;
}

static Text instantiate(Job *job, const char *start, const char *end, Dtype dtype) {
  Text text = {0};
  text_append(job, &text, "", 0);
  for (const char *c = start; c < end; c++) {
    if (strncmp(c, "_T", 2) == 0 && (c[2] == '(' || c[2] == ']')) {
      text_print(job, &text, "_%s", dtype_info[dtype].name);
      c++;
    } else if (strncmp(c, "REAL", 4) == 0) {
      text_print(job, &text, "%s", element_type(dtype));
      c += 3;
    } else {
      size_t plain = 1 + strcspn(c + 1, "_R");
      plain = plain < (size_t)(end - c) ? plain : (size_t)(end - c);
      text_append(job, &text, c, plain);
      c += plain - 1;
    }
  }
  return text;
}

static void include_if_named(Emitter *emitter, Text *helpers, const char *start, const char *end,
                             Dtype dtype) {
  const char *name = instantiate(emitter->job, start + strlen(HEADING), strchr(start, ']'), dtype).bytes;
  if (strstr(helpers->bytes, name) || strstr(emitter->text.bytes, name)) {
    Text section = instantiate(emitter->job, start, end, dtype);
    text_append(emitter->job, &section, helpers->bytes, helpers->length);
    *helpers = section;
  }
}

// Takes the sections from the last to the first, and returns where the first began.
static const char *include_sections(Emitter *emitter, Text *helpers, const char *from) {
  const char *start = strstr(from, HEADING);
  if (!start) {
    return from + strlen(from);
  }
  const char *end = include_sections(emitter, helpers, start + 1);
  bool is_template = strncmp(strchr(start, ']') - 2, "_T", 2) == 0;
  include_if_named(emitter, helpers, start, end, DTYPE_F64);
  if (is_template) {
    include_if_named(emitter, helpers, start, end, DTYPE_F32);
  }
  return start;
}

static void declare_pack(Emitter *emitter, Text *text, Dtype dtype, int lanes) {
  static const char *const opencl_names[DTYPE_NONE] = {"double", "float", "long",   "int",  "short",
                                                       "char",   "uint",  "ushort", "uchar"};
  const char *name = pack_type(emitter, dtype, lanes);
  if (emitter->options->target->dialect == DIALECT_OPENCL) {
    text_print(emitter->job, text, "typedef %s%d %s;\n", opencl_names[dtype], lanes, name);
    return;
  }
  text_print(emitter->job, text, "struct __align__(%d) %s { %s s0", lanes * dtype_info[dtype].size, name,
             element_type(dtype));
  for (int lane = 1; lane < lanes; lane++) {
    text_print(emitter->job, text, ", s%x", (unsigned)lane);
  }
  text_print(emitter->job, text, "; };\n");
}

Text add_prelude(Emitter *emitter) {
  Job *job = emitter->job;
  const Target *target = emitter->options->target;
  const char *dialect = prelude_text(target->dialect == DIALECT_CUDA ? "cuda.inc" : "opencl.inc");
  Text helpers = {0}, text = {0};
  text_print(job, &helpers, "%s", emitter->atomics.bytes ? emitter->atomics.bytes : "");
  for (Dtype dtype = 0; dtype < DTYPE_NONE; dtype++) {
    for (int lanes = 2; lanes <= PACK_BYTES; lanes *= 2) {
      if (emitter->packs[dtype][lanes]) {
        declare_pack(emitter, &helpers, dtype, lanes);
      }
    }
  }
  if (emitter->lockstep) {
    text_print(job, &helpers, "// In lockstep: LANES at once.\n");
    include_sections(emitter, &helpers, prelude_text("lanes.inc"));
  }
  include_sections(emitter, &helpers, prelude_text("atomics.inc"));
  include_sections(emitter, &helpers, prelude_text("heap.inc"));
  include_sections(emitter, &helpers, prelude_text("ledger.inc"));
  include_sections(emitter, &helpers, prelude_text("messages.inc"));
  include_sections(emitter, &helpers, prelude_text("common.inc"));
  text_append(job, &text, dialect, (size_t)(include_sections(emitter, &helpers, dialect) - dialect));
  if (strstr(helpers.bytes, "TAKES_PTX")) {
    text_print(job, &text, "#define TAKES_PTX %d\n", target->warp_size > 1);
  }
  if (emitter->lockstep) {
    text_print(job, &text, "#define LANES %d\n", emitter->lockstep->function->lanes);
  }
  if (emitter->uses[0].uses_notes) {
    text_print(job, &text, "#define NOTE_CELLS %d\n", note_capacity(emitter));
  }
  text_append(job, &text, helpers.bytes, helpers.length);
  text_append(job, &text, emitter->text.bytes, emitter->text.length);
  if (!target->has_fp64 && strstr(text.bytes, "double")) {
    job_fail(job, (Position){0},
             "this device has no doubles: use f32 arrays and the option precision = \"f32\", or another of "
             "gpu.devices()");
  }
  return text;
}
