// [Fault]
typedef struct {
  u32 site, padding;
  i64 element, details[3];
} Fault;

FUNCTION bool report_fault(GLOBAL Fault *fault, u32 site, i64 element, i64 a, i64 b, i64 c) {
  if (peek_count(&fault->site) != 0 || !claim_site(&fault->site, site)) return false;
  fault->element = element;
  fault->details[0] = a;
  fault->details[1] = b;
  fault->details[2] = c;
  return true;
}

// [Journal]
typedef struct {
  u32 used, capacity, dropped, padding;
} Journal;

// [open_line]
// Where the `count` cells of a line go, or null if there is no room.
FUNCTION GLOBAL i64 *open_line(GLOBAL Journal *journal, u32 site, i64 element, i64 count) {
  GLOBAL i64 *cells = (GLOBAL i64 *)journal;
  i64 size = count + 2, capacity = journal->capacity;
  i64 start = peek_count(&journal->used) < capacity ? add_to_count(&journal->used, (u32)size) : capacity;
  if (start + size <= capacity) {
    cells[start] = size << 32 | site;
    cells[start + 1] = element;
    return cells + start + 2;
  }
  if (start < capacity) cells[start] = 0;
  if (peek_count(&journal->dropped) < 0x80000000u) add_to_count(&journal->dropped, 1);
  return 0;
}

// [cells_of_bytes]
FUNCTION i64 cells_of_bytes(i64 length, i64 limit) { return ((length < limit ? length : limit) + 7) / 8; }

// Cell 0 counts the bytes, and the rest hold them.
FUNCTION i64 cell_of_bytes(GLOBAL const u8 *text, i64 length, i64 limit, i64 cell) {
  if (cell == 0) return length > limit ? 2 * limit + 1 : 2 * length;
  return text_word(text + 8 * (cell - 1), length - 8 * (cell - 1));
}

// [send_bytes]
FUNCTION GLOBAL i64 *send_bytes(GLOBAL i64 *next, GLOBAL const u8 *text, i64 length, i64 limit) {
  for (i64 i = 0; i <= cells_of_bytes(length, limit); i++) *next++ = cell_of_bytes(text, length, limit, i);
  return next;
}

// [Notes]
// A ring, which keeps the last of the `count` cells written to it.
typedef struct {
  i64 count, cells[NOTE_CELLS];
} Notes;

FUNCTION void note_cell(Notes *notes, i64 cell) { notes->cells[notes->count++ & (NOTE_CELLS - 1)] = cell; }

// The high half of a note's first cell says how far back the notes that it cites begin.
FUNCTION i64 open_note(Notes *notes, u32 site, i64 oldest) {
  note_cell(notes, (notes->count - oldest) << 32 | site);
  return notes->count - 1;
}

// Moves `oldest` back to take in this note and those that it cites, as far as the ring keeps them.
FUNCTION i64 cite_note(const Notes *notes, i64 note, i64 oldest) {
  if (note < 0) return oldest;
  i64 kept = notes->count - NOTE_CELLS;
  i64 first = note < kept ? kept : note - (notes->cells[note & (NOTE_CELLS - 1)] >> 32);
  first = first < kept ? kept : first;
  return first < oldest ? first : oldest;
}

// [note_bytes]
FUNCTION void note_bytes(Notes *notes, GLOBAL const u8 *text, i64 length, i64 limit) {
  for (i64 i = 0; i <= cells_of_bytes(length, limit); i++) note_cell(notes, cell_of_bytes(text, length, limit, i));
}

// [send_notes]
FUNCTION GLOBAL i64 *send_notes(GLOBAL i64 *next, const Notes *notes, i64 oldest) {
  *next++ = oldest;
  *next++ = notes->count - oldest;
  for (i64 i = oldest; i < notes->count; i++) *next++ = notes->cells[i & (NOTE_CELLS - 1)];
  return next;
}

