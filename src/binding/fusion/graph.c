// Decides what is fused: gathers pending nodes into one chain, within the bounds of one kernel.
#include "binding/arrays/exposure.h"
#include "binding/devices/target.h"
#include "binding/fusion/node.h"

#include <string.h>

enum {
  MAX_CHAIN_SIZE = 10000, // instructions
  CHEAP_SIZE = 24
};

enum { MAX_CHAIN_PRIVATE_BYTES = 60 << 10 }; // one default heap and one default stack

// Lockstep takes twice as long to build, which fewer elements would not repay. It gives up at the ends of
// rows.
enum { LOCKSTEP_COUNT = 1 << 17, LOOPING_LOCKSTEP_COUNT = 1 << 10, LOCKSTEP_WIDTH = 64 };

typedef struct {
  Graph *graph;
  bool fuses, fuses_again;
  Content *blocker;
} Builder;

// Computing such a node again costs less than reading it.
static bool is_cheap(const Node *node) {
  const Routine *routine = node->routine;
  return routine->input_count + routine->memory_count == 0 && routine->size <= CHEAP_SIZE &&
         !routine->has_loops;
}

static bool add_leaf(Graph *graph, Bound input, Wire *wire) {
  Chain *chain = &graph->chain;
  int leaf = 0;
  while (leaf < chain->leaf_count && (graph->leaves[leaf].content != input.content ||
                                      graph->leaves[leaf].scalar.integer != input.scalar.integer)) {
    leaf++;
  }
  *wire = (Wire){LEAF, (uint8_t)leaf};
  if (leaf == chain->leaf_count && leaf < MAX_LEAVES) {
    graph->leaves[chain->leaf_count++] = input;
    graph->memory_count++;
    chain->leaves[leaf].dtype = input.content->dtype;
    chain->leaves[leaf].is_aligned = input.scalar.integer % PACK_BYTES == 0;
  }
  return leaf < MAX_LEAVES;
}

static bool add_node(Builder *builder, Node *node);

// These return false if the graph is full, or if they found a blocker.
static bool add_input(Builder *builder, Bound input, Wire *wire) {
  Graph *graph = builder->graph;
  Node *node = input.content->node;
  if (!node && content_is_prepared(input.content)) {
    return add_leaf(graph, input, wire);
  }
  if (!node || !builder->fuses || (node->was_fused && !builder->fuses_again && !is_cheap(node))) {
    builder->blocker = input.content;
    return false;
  }
  int link = 0;
  while (link < graph->chain.link_count && graph->nodes[link] != node) {
    link++;
  }
  if (link == graph->chain.link_count) {
    if (!add_node(builder, node)) {
      return false;
    }
    link = graph->chain.link_count - 1;
  }
  *wire = (Wire){(uint8_t)link, (uint8_t)input.content->result};
  return true;
}

static bool add_node(Builder *builder, Node *node) {
  Graph *graph = builder->graph;
  Chain *chain = &graph->chain;
  Routine *routine = node->routine;
  Wire wires[MAX_COLUMNS];
  for (int i = 0; i < routine->input_count; i++) {
    if (!add_input(builder, node->inputs[i], &wires[i])) {
      return false;
    }
  }
  for (int i = 0; routine->memory_count > 0 && i < routine->argument_count; i++) {
    if (node->arguments[i].content && !content_is_prepared(node->arguments[i].content)) {
      builder->blocker = node->arguments[i].content;
      return false;
    }
  }
  if (chain->link_count == MAX_LINKS || chain->wire_count + routine->input_count > MAX_WIRES) {
    return false;
  }
  memcpy(chain->wires + chain->wire_count, wires, (size_t)routine->input_count * sizeof(Wire));
  chain->wire_count += routine->input_count;
  graph->nodes[chain->link_count] = node;
  chain->links[chain->link_count++] = routine;
  graph->memory_count += routine->memory_count;
  graph->size += routine->size;
  graph->private_bytes += routine->private_bytes;
  return chain->link_count == 1 ||
         (graph->size <= MAX_CHAIN_SIZE && graph->private_bytes <= MAX_CHAIN_PRIVATE_BYTES);
}

static Builder begin(Graph *graph, const Context *context, int64_t count) {
  Chain *chain = &graph->chain;
  chain->link_count = chain->leaf_count = chain->wire_count = chain->output_count = 0;
  chain->is_small = count <= SMALL_COUNT;
  chain->is_kernel = chain->is_aliased = chain->has_long_rows = false;
  chain->lockstep = LOCKSTEP_NEVER;
  graph->count = count;
  graph->memory_count = graph->size = 0;
  graph->private_bytes = 0;
  return (Builder){graph, !context->no_fusion};
}

static bool has_room(const Graph *graph) {
  return graph->chain.link_count <= 1 || graph->memory_count + graph->chain.output_count <= MAX_CHAIN_MEMORY;
}

Content *graph_of_arrays(Graph *graph, const Context *context, Array *const *arrays, int count) {
  Builder builder = begin(graph, context, arrays[0]->count);
  Content *pending = NULL;
  bool fits = true;
  for (int i = 0; fits && i < count; i++) {
    Content *content = array_content(arrays[i]);
    if (content->node && !array_is_whole(arrays[i])) {
      return content;
    }
    pending = content->node ? content : pending;
    fits = add_input(&builder, array_bound(arrays[i]), &graph->chain.outputs[graph->chain.output_count++]);
  }
  return builder.blocker ? builder.blocker : fits && has_room(graph) ? NULL : pending;
}

static bool writes_what_it_also_reads(const Node *node) {
  const Routine *routine = node->routine;
  for (int w = 0; w < routine->argument_count; w++) {
    for (int r = 0;
         routine->arguments[w].is_written && node->arguments[w].content && r < routine->argument_count; r++) {
      if (r != w && contents_overlap(node->arguments[r].content, node->arguments[w].content)) {
        return true;
      }
    }
  }
  return false;
}

static int64_t row_width(const Node *node) {
  return node->arguments[node->routine->width_argument].scalar.integer;
}

static bool has_long_rows(const Graph *graph) {
  bool are_long = true, has_rows = false;
  for (int i = 0; i < graph->chain.link_count; i++) {
    const Routine *routine = graph->chain.links[i];
    if (routine->reads_around && routine->width_argument) {
      int64_t width = row_width(graph->nodes[i]);
      are_long &= width >= LONG_ROW && width % BAND_LANES == 0;
      has_rows = true;
    }
  }
  return has_rows && are_long;
}

static LockstepUse lockstep_use(const Graph *graph, const Context *context, const Device *device) {
  if (uses_gpu_schedule(context, device)) {
    return LOCKSTEP_NEVER;
  }
  bool has_loops = false, is_wide = true;
  for (int i = 0; i < graph->chain.link_count; i++) {
    const Routine *routine = graph->chain.links[i];
    has_loops |= routine->has_loops;
    is_wide &= !routine->width_argument || row_width(graph->nodes[i]) >= LOCKSTEP_WIDTH;
  }
  bool is_long = graph->count >= (has_loops ? LOOPING_LOCKSTEP_COUNT : LOCKSTEP_COUNT);
  return context->force_lockstep ? LOCKSTEP_ALWAYS : is_long && is_wide ? LOCKSTEP_IF_FASTER : LOCKSTEP_NEVER;
}

// A node with no pending input always fits.
static Content *longest_pending_input(const Node *node) {
  Content *longest = NULL;
  for (int i = 0; i < node->routine->input_count; i++) {
    Content *input = node->inputs[i].content;
    if (input->node && (!longest || input->node->chain_length > longest->node->chain_length)) {
      longest = input;
    }
  }
  return longest;
}

Content *graph_of_node(Graph *graph, const Context *context, Node *node, bool fuses_again) {
  Builder builder = begin(graph, context, node->count);
  Chain *chain = &graph->chain;
  builder.fuses_again = fuses_again;
  bool is_whole = add_node(&builder, node);
  for (int i = 0; i < node->routine->result_count; i++) {
    if (node->results[i]) {
      chain->outputs[chain->output_count++] = (Wire){(uint8_t)(chain->link_count - 1), (uint8_t)i};
      chain->lockstep = lockstep_use(graph, context, node->results[i]->device);
    }
  }
  chain->is_kernel = node->is_kernel;
  chain->has_long_rows = has_long_rows(graph);
  chain->is_aliased = node->routine->result_count == 0 && writes_what_it_also_reads(node);
  return builder.blocker ? builder.blocker : is_whole && has_room(graph) ? NULL : longest_pending_input(node);
}

void graph_mark_fused(const Graph *graph) {
  for (int i = 0; i < graph->chain.link_count; i++) {
    graph->nodes[i]->was_fused = true;
  }
}

int graph_argument_count(const Graph *graph) {
  int count = 1 + graph->chain.leaf_count;
  for (int i = 0; i < graph->chain.link_count; i++) {
    count += graph->chain.links[i]->argument_count;
  }
  return count;
}

int graph_find_link(const Graph *graph, int *index) {
  int link = 0;
  for (*index -= 1 + graph->chain.leaf_count; *index >= graph->chain.links[link]->argument_count; link++) {
    *index -= graph->chain.links[link]->argument_count;
  }
  return link;
}

Bound graph_argument(const Graph *graph, int index) {
  if (index <= graph->chain.leaf_count) {
    return index == 0 ? (Bound){.scalar = {.integer = graph->count}} : graph->leaves[index - 1];
  }
  int link = graph_find_link(graph, &index);
  return graph->nodes[link]->arguments[index];
}
