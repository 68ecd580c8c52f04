// A compiled kernel, and the places where it can fault.
#ifndef LUAGPU_KERNEL_H
#define LUAGPU_KERNEL_H

#include "compiler/dtype.h"
#include "compiler/job.h"

// Threads, on a GPU. A small group frees its place sooner where threads finish at different times, as in
// loops and at edges.
enum { LARGE_GROUP = 256, SMALL_GROUP = 128 };

typedef struct Chain Chain;

typedef enum { DIALECT_CUDA, DIALECT_OPENCL } Dialect;

typedef struct {
  Dialect dialect;
  int warp_size;
  int max_argument_bytes;
  bool is_gpu, has_fp64;
  int shared_bytes;    // for a group
  bool is_interpreted; // only the types of the results are wanted
  bool takes_turns;    // one work-item runs all the threads of a user's group
} Target;

typedef enum { DETAIL_NONE, DETAIL_RANGE, DETAIL_INTEGER, DETAIL_F32, DETAIL_F64 } SiteDetail;

// A message is a list of pieces, which the host puts into words. The device sends a cell of 64 bits for each
// piece from PIECE_CHOICE on, in order, whichever cases are chosen.
typedef enum {
  PIECE_TEXT,
  PIECE_FORMAT,  // what its inner pieces make, through a %s or %q
  PIECE_CASE,    // its inner pieces, if the choice around it is `tag`
  PIECE_CHOICE,  // its inner pieces are cases
  PIECE_INTEGER, // these three have a format, or else read as by tostring
  PIECE_F32,
  PIECE_F64,
  PIECE_BYTE,  // nothing if it is past 255
  PIECE_BYTES, // the cell is twice their count, plus 1 if there were more; they fill the cells after it
  PIECE_NOTE   // another message: where it starts in the thread's notes
} PieceKind;

typedef struct {
  PieceKind kind;
  int inner_count; // of the pieces that follow it
  int tag;
  const char *text; // or the format, as "%5.2f"; ends with a NUL
  size_t length;
} Piece;

// Words of the faults that routine_traits looks for.
#define ZERO_DIVISION "attempt to divide by zero"
#define ZERO_MODULO "attempt to perform 'n%0'"
#define CANNOT_HOLD " cannot hold "

// A place that can fault, print, or note a message down. It says `text`, its pieces, and then the detail:
// an index with the first and last that are valid, or a number.
typedef struct {
  Position position;
  int caller; // the argument that holds the position when `position` has no source
  const char *text;
  SiteDetail detail;
  const Piece *pieces;
  int piece_count;
  bool hides_position;
} Site;

// Whether the site's cells are preceded by those of the thread's notes: the position of the first, their
// count, and the cells themselves. A note is a cell with its site's number in the low half, then its own.
bool site_cites_notes(const Site *site);
// Whether the cells of a fault there go in the journal, because its slot cannot hold them.
bool site_needs_journal(const Site *site);

// A launch's journal is cells: this header, those of the fault, then lines. A line is a cell with its site's
// number in the low half and its count of cells in the high, its element, and its own cells. A zero ends
// them.
typedef struct {
  uint32_t used, capacity; // in cells; `used` may pass it
  uint32_t dropped, padding;
} JournalHeader;

enum { JOURNAL_HEADER_CELLS = 2, LINE_HEADER_CELLS = 2, SLOT_CELLS = 3 };

// How the host fills in one of a kernel's parameters.
typedef struct {
  int argument; // of the chain
  IrType type;
  bool is_narrow;  // an integer or boolean of 4 bytes
  bool is_spilled; // goes in the next 8-byte cell of the spill buffer instead
} Parameter;

// The kernel takes its parameters, then the spill buffer if any is spilled, then a fault slot if it has
// sites, then a journal if it needs one. Site k is reported as k + 1.
typedef struct {
  Arena arena;
  int holders;
  Text text;
  const Parameter *parameters;
  const Site *sites;
  int parameter_count, spilled_count, site_count;
  // Of an elementwise kernel for a GPU. On a CPU each thread is a group, and takes one chunk: `lanes`
  // elements at a time, if that is not 0.
  int threads, elements_per_thread, lanes; // lanes are those of its elements that lie side by side
  int width_argument;    // if not 0, a thread's elements lie in rows of the width that this has
  bool has_loops;        // in the users' functions
  bool has_ragged_loops; // so it may have groups of LARGE_GROUP instead: see passes/load_ahead.c
  bool prints, takes_turns;
  int fault_cells; // of its journal
} Kernel;

typedef enum { TEXT_PLAIN, TEXT_WITH_LINES, TEXT_IR } TextStyle;

// Returns a kernel with one holder, or NULL with the refusal in the job.
Kernel *compile_kernel(Job *job, const Chain *chain, const Target *target, TextStyle style);
// Takes NULL.
void kernel_release(Kernel *kernel);

#endif
