// Captured tables that device code indexes at run time, copied exactly: integers stay apart from
// floats, keys may start anywhere, rows may differ in length, and a hole is a nil cell.
#ifndef LUAGPU_SEQUENCE_H
#define LUAGPU_SEQUENCE_H

#include "binding/array.h"
#include "compiler/reads.h"

typedef struct {
  SequenceLayout layout;
  int64_t row_count, cell_count;
  SequenceRow root;
} SequenceSurvey;

// Looks over the integer keys of the table at `index`, and of the tables under them. Returns NULL, or
// (with nothing pushed) a static phrase for why the device cannot hold it, to follow "a table that":
// "holds strings". An empty table has depth 1 and no kinds.
const char *sequence_survey(lua_State *L, int index, SequenceSurvey *survey);

// Where the parts of a packed sequence lie in its array, in bytes.
typedef struct {
  SequenceRow root;
  size_t rows;  // a SequenceRow for each table below the root
  size_t cells; // 8 bytes each: an integer, 0 or 1, a double, or under `single` a float in the low half
  size_t tags;  // a CellKind byte for each cell; present only if asked for
} SequenceParts;

// Pushes a stored array on `device` that holds the surveyed table at `index`.
Array *sequence_upload(lua_State *L, Context *context, int index, const SequenceSurvey *survey,
                       Device *device, bool single, bool tagged, SequenceParts *parts);
// Waits for `packed`, which is tagged, and raises its fault if it has one. Otherwise stores each cell
// that the device changed into the table at `index`.
void sequence_write_back(lua_State *L, Context *context, int index, Array *packed,
                         const SequenceSurvey *survey, const SequenceParts *parts, bool single);
// Adds the table at `index`, and the tables under it down to `depth`, as keys of the table at
// `set_index`. Returns false if any was there already.
bool sequence_claim(lua_State *L, int index, int depth, int set_index);

#endif
