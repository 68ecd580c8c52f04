// The PTX of a program names its kernels. A second compilation, with templates that take their types apart
// (cuda_probe.inc), gives the parameters.
#include "runtime/cuda/cuda_signatures.h"

#include "embedded.h"
#include "runtime/cuda/cuda_compiler.h"
#include "runtime/system.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 1024 };

typedef struct {
  char symbol[NAME_BYTES];
  char path[NAME_BYTES]; // "space::name"
  const char *obstacle;  // why it cannot be called, or NULL
} Found;

typedef struct {
  int capability;
  const char *text;
  Message *error;
  Found *kernels;
  int count;
} Survey;

// From a symbol such as _Z5scalePf or _ZN5space5scaleEPf.
static void demangle(Found *kernel) {
  const char *next = kernel->symbol, *end = next + strlen(next);
  if (strncmp(next, "_Z", 2) != 0) {
    memcpy(kernel->path, kernel->symbol, NAME_BYTES);
    return;
  }
  bool is_nested = next[2] == 'N';
  next += 2 + is_nested;
  size_t used = 0;
  do {
    char *name;
    size_t length = strtoul(next + (*next == 'L'), &name, 10);
    if (length == 0 || length > (size_t)(end - name) || used + length + 3 > NAME_BYTES) {
      break;
    }
    // These two stand for an unnamed namespace, and for `static`.
    if (strncmp(name, "_GLOBAL__N", 10) != 0 && strncmp(name, "_INTERNAL", 9) != 0) {
      used += (size_t)snprintf(kernel->path + used, NAME_BYTES - used, "%s%.*s", used ? "::" : "",
                               (int)length, name);
    }
    next = name + length;
  } while (is_nested);
  if (*next == 'I') {
    kernel->obstacle = "it is a template: call its body from a kernel that is not one";
  }
}

static const char *next_entry(const char *ptx) {
  static const char keyword[] = ".entry ";
  const char *found = strstr(ptx, keyword);
  return found ? found + strlen(keyword) : NULL;
}

static Status find_kernels(Survey *survey, const char *ptx) {
  size_t most = 1;
  for (const char *entry = ptx; (entry = next_entry(entry));) {
    most++;
  }
  survey->kernels = calloc(most, sizeof(Found));
  if (!survey->kernels) {
    return fail_for_host_memory(survey->error);
  }
  for (const char *entry = ptx; (entry = next_entry(entry));) {
    Found *kernel = &survey->kernels[survey->count];
    size_t length = strcspn(entry, "( \r\n");
    if (length == 0 || length >= NAME_BYTES) {
      continue;
    }
    memcpy(kernel->symbol, entry, length);
    demangle(kernel);
    for (Found *other = survey->kernels; other < kernel; other++) {
      if (!kernel->obstacle && strcmp(other->path, kernel->path) == 0 &&
          strcmp(other->symbol, kernel->symbol) != 0) {
        other->obstacle = kernel->obstacle = "it is overloaded: give each kernel its own name";
      }
    }
    survey->count++;
  }
  return STATUS_OK;
}

// The numbers after `keyword`, if the line has it.
static bool read_numbers(const char *line, const char *keyword, unsigned long *numbers, int count) {
  if (strncmp(line, keyword, strlen(keyword)) != 0) {
    return false;
  }
  line += strlen(keyword);
  for (int i = 0; i < count; i++) {
    char *end;
    numbers[i] = strtoul(line, &end, 0);
    line = end;
  }
  return true;
}

static void read_notes(const Survey *survey, const char *ptx, FILE *signatures) {
  for (const char *line = ptx; (line = strstr(line, "// luagpu_")); line++) {
    unsigned long n[6];
    if (read_numbers(line, "// luagpu_kernel", n, 1) && n[0] < (unsigned long)survey->count) {
      write_kernel(signatures, survey->kernels[n[0]].path, survey->kernels[n[0]].symbol);
    } else if (read_numbers(line, "// luagpu_parameter", n, 6) && n[0] <= SPACE_UNSUPPORTED &&
               n[2] < SCALAR_COUNT) {
      write_parameter(signatures,
                      &(ParameterType){(Space)n[0], n[1], (ScalarType)n[2], (unsigned)n[3], n[4], n[5]}, "");
    }
  }
}

// Describes the kernels from `first` up to `end`. Where that fails, halves find the one at fault.
static Status probe(Survey *survey, int first, int end, FILE *signatures) {
  char *source = NULL, *ptx = NULL;
  size_t length = 0;
  FILE *stream = string_open_stream(&source, &length);
  if (stream) {
    fprintf(stream, "%s\n#line 1\n%s\n\n__global__ void luagpu_describe_all() {\n",
            embedded_text(embedded_texts, "cuda_probe.inc"), survey->text);
    for (int i = first; i < end; i++) {
      if (!survey->kernels[i].obstacle) {
        fprintf(stream, "luagpu_probe::luagpu_describe<%d>((decltype(::%s) *)0);\n", i,
                survey->kernels[i].path);
      }
    }
    fputs("}\n", stream);
  }
  Status status = close_text(stream, STATUS_OK, survey->error);
  if (status == STATUS_OK) {
    status = cuda_compile_hand_written(survey->capability, source, survey->error, &ptx, NULL, NULL);
  }
  if (status == STATUS_OK) {
    read_notes(survey, ptx, signatures);
  }
  free(source);
  free(ptx);
  if (status != STATUS_FAILED) {
    return status;
  }
  if (end - first == 1) {
    survey->kernels[first].obstacle =
        "its type cannot be found by its name: if it is extern \"C\" inside a namespace, drop one of the two";
    return STATUS_OK;
  }
  int middle = first + (end - first) / 2;
  status = probe(survey, first, middle, signatures);
  return status == STATUS_OK ? probe(survey, middle, end, signatures) : status;
}

static Status describe(Survey *survey, const char *ptx, FILE *signatures) {
  Status status = find_kernels(survey, ptx);
  if (status == STATUS_OK && survey->count > 0) {
    status = probe(survey, 0, survey->count, signatures);
  }
  for (int i = 0; i < survey->count; i++) {
    if (survey->kernels[i].obstacle) {
      write_skipped(signatures, survey->kernels[i].path, survey->kernels[i].obstacle);
    }
  }
  free(survey->kernels);
  return status;
}

Status cuda_compile_module(int capability, const char *text, Message *error, Compiled *compiled) {
  char *ptx = NULL;
  Status status =
      cuda_compile_hand_written(capability, text, error, &ptx, &compiled->binary, &compiled->size);
  if (status == STATUS_OK) {
    FILE *signatures = string_open_stream(&compiled->signatures, &compiled->length);
    status = signatures ? describe(&(Survey){capability, text, error}, ptx, signatures) : status;
    status = close_text(signatures, status, error);
  }
  free(ptx);
  return status;
}
