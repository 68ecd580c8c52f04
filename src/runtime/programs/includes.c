#include "runtime/programs/includes.h"

#include "runtime/system.h"

#include <string.h>

#define WORD "include"

// After a `#`, or after what may lie between one and its directive: a comment or a line's continuation.
static bool may_be_directive(const char *text, const char *word) {
  while (word > text && strchr(" \t\r\n", word[-1])) {
    word--;
  }
  return word > text && (strchr("#\\", word[-1]) || (word - text > 1 && strncmp(word - 2, "*/", 2) == 0));
}

// OpenCL's compilers look in the working folder for these too.
static bool is_vendors_header(const char *operand) {
  if (operand[0] != '<') {
    return false;
  }
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "%.*s", (int)strcspn(operand + 1, ">\n"), operand + 1);
  File file = {0};
  bool is_missing = file_open(&file, path) != NULL;
  file_close(&file);
  return is_missing && path[0] != '/' && path[0] != '.';
}

bool includes_users_file(const char *text) {
  for (const char *word = text; (word = strstr(word, WORD)); word++) {
    const char *after = word + strlen(WORD);
    if (may_be_directive(text, word) && !is_vendors_header(after + strspn(after, " \t"))) {
      return true;
    }
  }
  return false;
}
