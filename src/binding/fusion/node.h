// A pending computation: a routine, the values that it captured, and its inputs. It never reads the Lua
// state again.
#ifndef LUAGPU_NODE_H
#define LUAGPU_NODE_H

#include "binding/calls/call.h"
#include "binding/fusion/plan.h"

enum { MAX_CHAIN_MEMORY = 56 }; // arrays; what the least OpenCL device takes

// Owned by its results. A routine that has none is given an empty one, which takes its verdict.
struct Node {
  Routine *routine;
  int result_count, live_results;
  int chain_length; // at least the number of pending nodes that it depends on, itself included
  bool was_fused;   // it has been computed once, inside another's kernel
  bool is_kernel;
  Geometry geometry; // of a kernel
  int rank;
  int64_t count;
  int64_t *extent;
  Content **results; // NULL for one that was dropped
  Bound *inputs;
  Bound arguments[];
};

// A node and the pending nodes that it depends on, as one chain.
typedef struct {
  Chain chain;
  Node *nodes[MAX_LINKS];
  Bound leaves[MAX_LEAVES]; // not held
  int64_t count;
  int memory_count, size;
  int64_t private_bytes;
} Graph;

// node.c

// Pushes each column of the specialised call's results, as a pending array. `inputs` are the arrays of the
// routine's element inputs.
void node_push(Call *call, Array *const *inputs);
// Stores what the pending `result` depends on until the rest is one graph. False if it is not pending.
bool node_settle_graph(lua_State *L, Context *context, const Content *result, Graph *graph);
// The graph whose outputs are the arrays' elements. What cannot be fused is stored first.
void node_graph_of_arrays(lua_State *L, Context *context, Array *const *arrays, int count, Graph *graph);
// Launches the work that stores the pending `content`, and the node's other live results with it.
void node_evaluate(lua_State *L, Context *context, Content *content);
// Detaches the pending `content` from its node, which goes with its last result. Never raises.
void node_detach(Content *content);
// Runs the specialised call now, for its writes. A kernel has a geometry.
void node_run(Call *call, const Geometry *geometry);

// graph.c

// The graph whose outputs are these arrays, of one length. Returns NULL; or, with the graph
// unfinished, a content that must be prepared before it can be made.
Content *graph_of_arrays(Graph *graph, const Context *context, Array *const *arrays, int count);
// The same for the graph of a node, whose outputs are its live results. A node that was fused once is stored
// for its second use, unless `fuses_again`.
Content *graph_of_node(Graph *graph, const Context *context, Node *node, bool fuses_again);
void graph_mark_fused(const Graph *graph);
int graph_argument_count(const Graph *graph);
// The link that has argument `index` of the chain. Makes that an index among the link's own, or negative if
// it is the count or a leaf.
int graph_find_link(const Graph *graph, int *index);
// Argument `index` of the chain, which is not an output.
Bound graph_argument(const Graph *graph, int index);

// launch.c

// Gives the verdict of the outputs, and of the memory that the graph writes. Runs no finalizer.
Status graph_launch(const Graph *graph, const Plan *plan, Content *const *outputs, Verdict **verdict);

#endif
