// Copying IR: into a routine that outlives its job, into a kernel, or within one function.
#ifndef LUAGPU_CLONE_H
#define LUAGPU_CLONE_H

#include "compiler/ir/ir.h"

typedef struct {
  const IrModule *from;
  IrModule *to;
  int first_argument; // where the arguments of `from` start in `to`
  // The copies so far, by id. Within one module, what has no copy stands for itself.
  IrValue **values;
  IrBlock **blocks;
  IrFunction **functions;
  LIST(const char *) sources; // pairs of a name and its copy
  // If set, the main function's RETURN and ABORT become jumps to these.
  IrBlock *on_return, *on_abort;
  bool is_quiet;  // reports and prints are left out
  bool is_source; // it computes any element, not just that of the code around it
  // Where set, these stand for the element's IR_ROW and IR_COLUMN with that `index`.
  IrValue *rows[MAX_RANK], *columns[MAX_RANK];
} Cloner;

Cloner *cloner_new(const IrModule *from, IrModule *to, int first_argument);
// Copies the blocks, which are in reverse postorder, into the builder's function. The copy of the
// first is returned, and nothing jumps to it yet. An instruction that has a copy already is left out.
IrBlock *clone_blocks(Cloner *cloner, IrBuilder *builder, IrBlock *const *blocks, int count);
// Copies it, and the functions that it calls, unless that was done before.
IrFunction *clone_function(Cloner *cloner, const IrFunction *function);
Site site_copy(Job *job, const Site *site);

// Adds a routine's arguments to `module`: argument i as number `first + i` of the value at `read`.
Cloner *import_routine(IrModule *module, const Routine *routine, int read, int first);
// Runs an imported routine in line on `inputs`, which start with the element's number. A fault goes to
// `on_abort`.
void splice_routine(Cloner *routine, IrBuilder *builder, IrValue *const *inputs, IrBlock *on_abort,
                    IrValue **results);

#endif
