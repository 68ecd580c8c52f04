#include "binding/faults/message.h"

#include "runtime/system.h"

#include <ctype.h>
#include <locale.h>
#include <lua.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A note may cite another many times, and so stand for more text than there is room for.
enum { MAX_CITATIONS = 1 << 20, MAX_FORMAT = 40 };

static const char LOST[] = "[...]";

typedef struct {
  const Kernel *kernel;
  Cells notes;
  int64_t first_note;
  int citations;
  bool is_out_of_memory;
} Writer;

// The cells of one site. A note can cite only those before `position`.
typedef struct {
  Cells cells;
  int64_t position, choice;
} Source;

double float_of_bits(int64_t bits, bool is_single) {
  float single;
  memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
  return is_single ? single : (Scalar){.integer = bits}.real;
}

static Cells take_cells(Cells *cells, int64_t count) {
  Cells taken = {cells->items, count < 0 ? 0 : count < cells->count ? count : cells->count};
  *cells = (Cells){cells->items + taken.count, cells->count - taken.count};
  return taken;
}

static int64_t take_cell(Cells *cells) {
  Cells taken = take_cells(cells, 1);
  return taken.count > 0 ? taken.items[0] : 0;
}

// Here and below, the compiler let through only formats that Lua takes for the value.
static void write_integer(FILE *out, const Piece *piece, long long integer) {
  const char *format = piece->text ? piece->text : "%d";
  int length = (int)strlen(format) - 1;
  char widened[MAX_FORMAT];
  (void)snprintf(widened, sizeof widened, "%.*sll%c", length, format, format[length]);
  if (format[length] == 'c') {
    (void)fprintf(out, format, (int)integer);
  } else if (format[length] == 'q') {
    (void)fprintf(out, integer == LUA_MININTEGER ? "0x%llx" : "%lld", integer);
  } else {
    (void)fprintf(out, widened, integer);
  }
}

static void write_float(FILE *out, const Piece *piece, double real) {
  if (!piece->text) {
    char digits[MAX_FORMAT];
    (void)snprintf(digits, sizeof digits, LUA_NUMBER_FMT, real);
    bool looks_whole = digits[strspn(digits, "-0123456789")] == '\0';
    (void)fprintf(out, looks_whole ? "%s%c0" : "%s", digits, lua_getlocaledecpoint());
  } else if (strcmp(piece->text, "%q") != 0) {
    (void)fprintf(out, piece->text, real);
  } else if (isfinite(real)) {
    (void)fprintf(out, "%a", real);
  } else {
    (void)fputs(isnan(real) ? "(0/0)" : real > 0 ? "1e9999" : "-1e9999", out);
  }
}

static void write_quoted(FILE *out, const char *text, size_t length) {
  (void)fputc('"', out);
  for (size_t i = 0; i < length; i++) {
    unsigned char c = (unsigned char)text[i];
    const char *format = c == '"' || c == '\\' || c == '\n'    ? "\\%c"
                         : !iscntrl(c)                         ? "%c"
                         : isdigit((unsigned char)text[i + 1]) ? "\\%03d"
                                                               : "\\%d";
    (void)fprintf(out, format, c);
  }
  (void)fputc('"', out);
}

// From here on `out` is NULL within a case that was not chosen, whose cells are only passed over.
static void write_bytes(FILE *out, Cells *cells, int64_t header) {
  int64_t length = header / 2;
  Cells words = take_cells(cells, (length + 7) / 8);
  for (int64_t i = 0; out && i < length && i / 8 < words.count; i++) {
    (void)fputc((unsigned char)((uint64_t)words.items[i / 8] >> (56 - 8 * (i % 8))), out);
  }
  if (out && header % 2 != 0) {
    (void)fputs(LOST, out);
  }
}

static void write_pieces(Writer *writer, FILE *out, const Piece *pieces, int count, Source *source);

static void write_note(Writer *writer, FILE *out, int64_t position, int64_t before) {
  uint64_t offset = (uint64_t)position - (uint64_t)writer->first_note;
  Source note = {writer->notes, position};
  take_cells(&note.cells, (int64_t)offset);
  uint32_t number = (uint32_t)take_cell(&note.cells) - 1;
  if (offset >= (uint64_t)writer->notes.count || position >= before ||
      number >= (uint32_t)writer->kernel->site_count || writer->citations == MAX_CITATIONS) {
    (void)fputs(LOST, out);
    return;
  }
  writer->citations++;
  const Site *site = &writer->kernel->sites[number];
  write_pieces(writer, out, site->pieces, site->piece_count, &note);
}

static void write_formatted(Writer *writer, FILE *out, const Piece *piece, Source *source) {
  char *text = NULL;
  size_t length = 0;
  FILE *inner = out ? string_open_stream(&text, &length) : NULL;
  write_pieces(writer, inner, piece + 1, piece->inner_count, source);
  if (!inner || fclose(inner) != 0 || !text) {
    writer->is_out_of_memory |= out != NULL;
  } else if (strcmp(piece->text, "%q") == 0) {
    write_quoted(out, text, length);
  } else {
    (void)fprintf(out, piece->text, text);
  }
  free(text);
}

static void write_cell(Writer *writer, FILE *out, const Piece *piece, int64_t cell, int64_t position) {
  if (piece->kind == PIECE_INTEGER) {
    write_integer(out, piece, cell);
  } else if (piece->kind == PIECE_NOTE) {
    write_note(writer, out, cell, position);
  } else if (piece->kind != PIECE_BYTE) {
    write_float(out, piece, float_of_bits(cell, piece->kind == PIECE_F32));
  } else if (cell <= UINT8_MAX) {
    (void)fputc((int)cell, out);
  }
}

static void write_pieces(Writer *writer, FILE *out, const Piece *pieces, int count, Source *source) {
  int64_t choice = source->choice;
  for (const Piece *piece = pieces; piece < pieces + count; piece += 1 + piece->inner_count) {
    int64_t cell = piece->kind >= PIECE_CHOICE ? take_cell(&source->cells) : 0;
    if (piece->kind == PIECE_CHOICE || piece->kind == PIECE_CASE) {
      source->choice = cell;
      bool is_passed_over = piece->kind == PIECE_CASE && piece->tag != choice;
      write_pieces(writer, is_passed_over ? NULL : out, piece + 1, piece->inner_count, source);
    } else if (piece->kind == PIECE_FORMAT) {
      write_formatted(writer, out, piece, source);
    } else if (piece->kind == PIECE_BYTES) {
      write_bytes(out, &source->cells, cell);
    } else if (out && piece->kind == PIECE_TEXT) {
      (void)fwrite(piece->text, 1, piece->length, out);
    } else if (out) {
      write_cell(writer, out, piece, cell, source->position);
    }
  }
}

bool write_message(FILE *out, const Kernel *kernel, const Site *site, Cells cells) {
  Writer writer = {kernel};
  if (site_cites_notes(site)) {
    writer.first_note = take_cell(&cells);
    writer.notes = take_cells(&cells, take_cell(&cells));
  }
  write_pieces(&writer, out, site->pieces, site->piece_count, &(Source){cells, INT64_MAX});
  return !writer.is_out_of_memory;
}
