// Faults, printed lines and notes: code that writes a site's cells, as kernel.h lays them out.
#include "compiler/emit/emit.h"

enum { MIN_NOTE_CELLS = 64, NOTES_HEADER_CELLS = 2 };

// A string from the device's memory is cut at this many bytes.
static int byte_limit(const IrValue *value) {
  return value->op == IR_PRINT ? 1 << 16 : value->op == IR_REPORT ? 1 << 12 : 1 << 10;
}

void use_site(FunctionUse *use, const IrValue *value) {
  use->can_report = true;
  use->uses_journal |= value->op == IR_PRINT || (value->op == IR_REPORT && site_needs_journal(value->site));
  use->uses_notes |= value->op == IR_NOTE || site_cites_notes(value->site);
}

// Emits `text`, with the operands from `operands` on in place of each $ in turn.
static void emit_with(Emitter *emitter, const char *text, IrValue *const *operands) {
  for (; *text; text++) {
    if (*text == '$') {
      emit_operand(emitter, *operands++);
    } else {
      text_append(emitter->job, &emitter->text, text, 1);
    }
  }
}

// What to emit for each kind of piece that has operands, as emit_with takes it. NULL for nothing.
typedef struct {
  const char *cell, *note, *bytes, *length;
} Spellings;

static void emit_pieces(Emitter *emitter, const IrValue *value, Spellings spellings) {
  IrValue *const *operands = value->operands + (value->op != IR_NOTE);
  for (int i = 0; i < value->site->piece_count; i++) {
    PieceKind kind = value->site->pieces[i].kind;
    const char *spelling = kind == PIECE_BYTES  ? spellings.bytes
                           : kind == PIECE_NOTE ? spellings.note
                                                : spellings.cell;
    if (kind >= PIECE_CHOICE && spelling) {
      emit_with(emitter, spelling, operands);
    }
    if (kind == PIECE_BYTES && spellings.length) {
      emit_with(emitter, spellings.length, operands + 2);
    }
    operands += kind == PIECE_BYTES ? 3 : kind >= PIECE_CHOICE;
  }
}

static int count_cells(const IrValue *value, int bytes_per_string) {
  int count = 0;
  for (int i = 0; i < value->site->piece_count; i++) {
    PieceKind kind = value->site->pieces[i].kind;
    count += (kind >= PIECE_CHOICE) + (kind == PIECE_BYTES ? bytes_per_string / 8 : 0);
  }
  return count;
}

static void emit_oldest_note(Emitter *emitter, const IrValue *value) {
  emit_text(emitter, " i64 oldest = notes->count;");
  emit_pieces(emitter, value, (Spellings){.note = " oldest = cite_note(notes, $, oldest);"});
}

static void emit_note(Emitter *emitter, const IrValue *note, int number) {
  const char *cell = " note_cell(notes, $);";
  const char *bytes = job_format(emitter->job, " note_bytes(notes, $ + $, $, %d);", byte_limit(note));
  emit_text(emitter, "{");
  emit_oldest_note(emitter, note);
  EMIT(emitter, " v%d = open_note(notes, %d, oldest);", note->id, number);
  emit_pieces(emitter, note, (Spellings){cell, cell, bytes});
  emit_text(emitter, " }");
  emitter->noted_cells += 1 + count_cells(note, byte_limit(note));
  emitter->notes_cite_notes |= site_cites_notes(note->site);
}

// Writes the site's cells from `next` on.
static void emit_sending(Emitter *emitter, const IrValue *value) {
  const char *cell = " *next++ = $;";
  const char *bytes = job_format(emitter->job, " next = send_bytes(next, $ + $, $, %d);", byte_limit(value));
  emit_text(emitter, site_cites_notes(value->site) ? " next = send_notes(next, notes, oldest);" : "");
  emit_pieces(emitter, value, (Spellings){cell, cell, bytes});
}

static void emit_line(Emitter *emitter, const IrValue *print, int number) {
  emit_text(emitter, "{");
  if (site_cites_notes(print->site)) {
    emit_oldest_note(emitter, print);
  }
  EMIT(emitter, " GLOBAL i64 *next = open_line(journal, %d, ", number);
  emit_operand(emitter, print->operands[0]);
  EMIT(emitter, ", %d", count_cells(print, 0));
  if (site_cites_notes(print->site)) {
    EMIT(emitter, " + %d + notes->count - oldest", NOTES_HEADER_CELLS);
  }
  emit_pieces(emitter, print,
              (Spellings){.length = job_format(emitter->job, " + cells_of_bytes($, %d)", byte_limit(print))});
  emit_text(emitter, "); if (next) {");
  emit_sending(emitter, print);
  emit_text(emitter, " } }");
  emitter->prints = true;
}

static void emit_report(Emitter *emitter, const IrValue *report, int number) {
  bool is_long = site_needs_journal(report->site);
  EMIT(emitter, "%sreport_fault(fault, %d", is_long ? "if (" : "", number);
  for (int i = 0; i <= SLOT_CELLS; i++) {
    if (i < (is_long ? 1 : report->operand_count)) {
      emit_with(emitter, ", $", report->operands + i);
    } else {
      emit_text(emitter, ", 0");
    }
  }
  if (!is_long) {
    emit_text(emitter, ");");
    return;
  }
  emit_text(emitter, ")) { GLOBAL i64 *next = (GLOBAL i64 *)(journal + 1);");
  if (site_cites_notes(report->site)) {
    emit_oldest_note(emitter, report);
    emitter->faults_cite_notes = true;
  }
  emit_sending(emitter, report);
  emit_text(emitter, " }");
  int cells = count_cells(report, byte_limit(report));
  emitter->fault_cells = cells > emitter->fault_cells ? cells : emitter->fault_cells;
}

void emit_site(Emitter *emitter, const IrValue *value) {
  int number = LIST_APPEND(emitter->job, emitter->sites, *value->site) + 1;
  (value->op == IR_REPORT  ? emit_report
   : value->op == IR_PRINT ? emit_line
                           : emit_note)(emitter, value, number);
}

// Every thread of a GPU sets this much aside, so it is small unless a message can grow or be kept in a table.
int note_capacity(const Emitter *emitter) {
  bool needs_most = emitter->notes_cite_notes || emitter->prints;
  for (int a = 0; a < emitter->module->arguments.count; a++) {
    needs_most |= emitter->uses[0].uses[a] && emitter->module->arguments.items[a].private_count > 1;
  }
  int capacity = MIN_NOTE_CELLS;
  while (capacity < MAX_NOTE_CELLS && (needs_most || capacity < 2 * emitter->noted_cells)) {
    capacity *= 2;
  }
  return capacity;
}

int journal_fault_cells(const Emitter *emitter) {
  return emitter->fault_cells +
         (emitter->faults_cite_notes ? NOTES_HEADER_CELLS + note_capacity(emitter) : 0);
}
