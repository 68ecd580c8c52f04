// Fusion: a chain's routines, spliced one after another for one element.
#ifndef LUAGPU_CHAIN_H
#define LUAGPU_CHAIN_H

#include "compiler/ir/clone.h"

typedef struct {
  const Chain *chain;
  IrValue *count;
  IrValue *leaves[MAX_LEAVES];
  Cloner *links[MAX_LINKS];
} ChainCode;

enum { WHOLE_ELEMENT = -1 };

// Adds the chain's arguments to `module`, as those of the value at `read`.
ChainCode *import_chain(IrModule *module, const Chain *chain, int read);
// Computes the outputs for element `index`; or, given a lane, for that lane of pack `index`.
void splice_chain(ChainCode *code, IrBuilder *builder, IrValue *index, int lane, IrBlock *on_abort,
                  IrValue **outputs);
Dtype chain_output_dtype(const Chain *chain, int output);

#endif
