// Putting the cells that a kernel sent into words, as Lua's `..`, tostring and string.format would.
#ifndef LUAGPU_MESSAGE_H
#define LUAGPU_MESSAGE_H

#include "compiler/kernel.h"

#include <stdio.h>

typedef struct {
  const int64_t *items;
  int64_t count;
} Cells;

double float_of_bits(int64_t bits, bool is_single);
// Writes the site's pieces. The cells are not trusted. False without memory.
bool write_message(FILE *out, const Kernel *kernel, const Site *site, Cells cells);

#endif
