#include "compiler/chain.h"

// Past this many instructions in all its lanes, a chain is not waiting for memory.
enum { MAX_PACKED_SIZE = 1200 };

Dtype chain_output_dtype(const Chain *chain, int output) {
  Wire wire = chain->outputs[output];
  return wire.link == LEAF ? chain->leaves[wire.index].dtype : chain->links[wire.link]->results[wire.index];
}

int chain_lanes(const Chain *chain) {
  int widest = chain->output_count > 0 ? 1 : PACK_BYTES, size = 0;
  for (int i = 0; i < chain->leaf_count + chain->output_count; i++) {
    Dtype dtype =
        i < chain->leaf_count ? chain->leaves[i].dtype : chain_output_dtype(chain, i - chain->leaf_count);
    widest = dtype_info[dtype].size > widest ? dtype_info[dtype].size : widest;
  }
  for (int i = 0; i < chain->link_count; i++) {
    size += chain->links[i]->has_loops ? MAX_PACKED_SIZE : chain->links[i]->size;
  }
  int lanes = PACK_BYTES / widest;
  while (lanes > 1 && lanes * size > MAX_PACKED_SIZE) {
    lanes /= 2;
  }
  return lanes;
}

ChainCode *import_chain(IrModule *module, const Chain *chain, int read) {
  ChainCode *code = JOB_NEW(module->job, ChainCode, 1);
  Range counts = {0, chain->is_small ? SMALL_COUNT : INT64_MAX / 2};
  int next = 0;
  code->chain = chain;
  code->count = ir_add_argument(module, (Argument){FROM_BOUND, read, next++, IR_INT, .range = counts});
  for (int i = 0; i < chain->leaf_count; i++) {
    code->leaves[i] =
        ir_add_argument(module, (Argument){FROM_BOUND, read, next++, IR_MEMORY, chain->leaves[i].dtype});
  }
  for (int i = 0; i < chain->link_count; i++) {
    code->links[i] = import_routine(module, chain->links[i], read, next);
    next += chain->links[i]->argument_count;
  }
  return code;
}

// Each lane asks for the whole pack; simplify keeps the first such load.
static IrValue *load_lane(IrBuilder *builder, IrValue *memory, IrValue *pack, int lanes, int lane) {
  return ir_lane(builder, ir_load_pack(builder, IR_LOAD_PACK, memory, pack, lanes), lane);
}

void splice_chain(ChainCode *code, IrBuilder *builder, IrValue *index, int lane, IrBlock *on_abort,
                  IrValue **outputs) {
  const Chain *chain = code->chain;
  int lanes = lane == WHOLE_ELEMENT ? 1 : chain_lanes(chain);
  IrValue *element = ir_binary(builder, IR_MUL, index, ir_integer(builder, lanes));
  element = ir_offset(builder, element, lanes > 1 ? lane : 0);
  IrValue **values[LEAF + 1];
  values[LEAF] = JOB_NEW(builder->module->job, IrValue *, chain->leaf_count);
  for (int i = 0; i < chain->leaf_count; i++) {
    values[LEAF][i] = lanes > 1 && chain->leaves[i].is_aligned
                          ? load_lane(builder, code->leaves[i], index, lanes, lane)
                          : ir_load(builder, code->leaves[i], element, NULL);
  }
  const Wire *wire = chain->wires;
  for (int i = 0; i < chain->link_count; i++) {
    IrValue *inputs[MAX_COLUMNS + 1] = {element};
    for (int k = 1; k <= chain->links[i]->input_count; k++, wire++) {
      inputs[k] = values[wire->link][wire->index];
    }
    values[i] = JOB_NEW(builder->module->job, IrValue *, chain->links[i]->result_count);
    splice_routine(code->links[i], builder, inputs, on_abort, values[i]);
  }
  for (int i = 0; i < chain->output_count; i++) {
    outputs[i] = values[chain->outputs[i].link][chain->outputs[i].index];
  }
}
