// The life of a node: made by a call, and gone once its results are stored or dropped.
#include "binding/fusion/node.h"

#include <stdlib.h>
#include <string.h>

// Past this estimate of a chain's length it is measured, and cut if it no longer fits one kernel.
enum { UNMEASURED_LENGTH = 8 };

static Node *node_new(const Call *call, int result_count) {
  const Routine *routine = call->routine;
  size_t bound_bytes = (size_t)(routine->argument_count + routine->input_count) * sizeof(Bound);
  size_t extent_bytes = (size_t)call->shown->rank * sizeof(int64_t);
  Node *node = malloc(sizeof(Node) + bound_bytes + extent_bytes + (size_t)result_count * sizeof(Content *));
  if (!node) {
    raise_out_of_memory(call->L);
  }
  *node = (Node){routine_retain(call->routine), result_count, result_count, 1, .rank = call->shown->rank,
                 .count = call->shape.count};
  node->inputs = node->arguments + routine->argument_count;
  node->extent = memcpy(node->inputs + routine->input_count, call->shown->extent, extent_bytes);
  node->results = (Content **)(node->extent + node->rank);
  call_bind(call, node->arguments);
  return node;
}

void node_detach(Content *content) {
  Node *node = content->node;
  node->results[content->result] = NULL;
  content->node = NULL;
  if (--node->live_results == 0) {
    bound_release(node->arguments, node->routine->argument_count + node->routine->input_count);
    routine_release(node->routine);
    free(node);
  }
}

// The result arrays are the top `count` values on the stack.
static Node *attach(const Call *call, int count, Array *const *inputs) {
  Node *node = node_new(call, count);
  for (int i = 0; inputs && i < call->routine->input_count; i++) {
    node->inputs[i] = array_bound(inputs[i]);
    const Content *input = content_retain(node->inputs[i].content);
    node->chain_length += input->node ? input->node->chain_length : 0;
  }
  for (int i = 0; i < count; i++) {
    Content *result = array_content(lua_touserdata(call->L, i - count));
    // One that is stored already is an input's.
    node->results[i] = result->buffer ? NULL : result;
    node->live_results -= !node->results[i];
    if (node->results[i]) {
      result->node = node;
      result->result = i;
    }
  }
  return node;
}

// A content that no array on the stack owns is held in a box while finalizers can run.
static void release_hold(void *hold) {
  content_release(*(Content **)hold);
  *(Content **)hold = NULL;
}

static Content **hold_push(lua_State *L, Context *context) {
  return box_push(L, context, sizeof(Content *), release_hold);
}

static void prepare_held(lua_State *L, Context *context, Content **hold, Content *content) {
  *hold = content_retain(content);
  content_prepare(L, context, content);
  release_hold(hold);
}

bool node_settle_graph(lua_State *L, Context *context, const Content *result, Graph *graph) {
  Content **hold = hold_push(L, context), *blocker;
  while (result->node && (blocker = graph_of_node(graph, context, result->node, true))) {
    prepare_held(L, context, hold, blocker);
  }
  if (result->node) {
    result->node->chain_length = graph->chain.link_count;
  }
  lua_pop(L, 1);
  return result->node != NULL;
}

void node_graph_of_arrays(lua_State *L, Context *context, Array *const *arrays, int count, Graph *graph) {
  Content **hold = NULL;
  for (;;) {
    Content *blocker = graph_of_arrays(graph, context, arrays, count);
    if (!blocker) {
      break;
    }
    if (hold) {
      prepare_held(L, context, hold, blocker);
    } else {
      hold = hold_push(L, context);
    }
  }
  lua_pop(L, hold != NULL);
}

// A stored column that the function returns unchanged is shared, not copied. A read of it would miss the
// function's fault, so that must be impossible, or else the kernel too wide for some devices. Returns the
// first result that is left to compute.
static int share_unchanged_columns(const Call *call, Array *const *inputs) {
  const Routine *routine = call->routine;
  bool may_share = !routine->can_fault || routine->input_count + routine->result_count > MAX_CHAIN_MEMORY;
  int first = -1;
  for (int r = routine->result_count - 1; may_share && r >= 0; r--) {
    const Array *input = routine->unchanged[r] ? inputs[routine->unchanged[r] - 1] : NULL;
    if (input && array_is_whole(input) && array_content(input)->buffer && !array_content(input)->node &&
        (r > 0 || first >= 0)) {
      array_share_content(call->L, lua_touserdata(call->L, r - routine->result_count), array_content(input));
    } else {
      first = r;
    }
  }
  return may_share ? first : 0;
}

static bool reads_exposed(const Node *node) {
  for (int i = 0; i < node->routine->argument_count + node->routine->input_count; i++) {
    if (node->arguments[i].content && node->arguments[i].content->exposure) {
      return true;
    }
  }
  return false;
}

void node_push(Call *call, Array *const *inputs) {
  lua_State *L = call->L;
  const Routine *routine = call->routine;
  luaL_checkstack(L, routine->result_count + LUA_MINSTACK, NULL);
  for (int i = 0; i < routine->result_count; i++) {
    array_push(L, call->context, call->device, routine->results[i], &call->shape);
  }
  call_prepare(call);
  for (int i = 0; i < routine->input_count; i++) {
    // Only a whole array can be fused.
    if (!array_is_whole(inputs[i])) {
      array_prepare(L, call->context, inputs[i]);
    }
  }
  int computed = routine->schemas.bytes && inputs ? share_unchanged_columns(call, inputs) : 0;
  const Node *node = attach(call, routine->result_count, inputs);
  Content *first = node->results[computed];
  if (call->context->lender && reads_exposed(node)) {
    content_prepare(L, call->context, first);
  } else if (node->chain_length > UNMEASURED_LENGTH) {
    // A chain that nobody reads must not hold ever more memory.
    Graph graph;
    node_settle_graph(L, call->context, first, &graph);
  }
  // So that its lines come once, and in their place among the program's own.
  if (routine->prints && !call->context->defers_printing) {
    content_prepare(L, call->context, first);
  }
  if (routine->always_faults) {
    content_download(L, call->context, first, 0, 0, NULL);
  }
}

// What must be stored, or for a result given a buffer, before the node can run; NULL if `graph` is ready.
static Content *next_unready(Graph *graph, const Context *context, Node *node) {
  Content *blocker = graph_of_node(graph, context, node, node->was_fused);
  for (int i = 0; !blocker && i < node->result_count; i++) {
    blocker = node->results[i] && !node->results[i]->buffer ? node->results[i] : NULL;
  }
  return blocker;
}

// An empty node has no plan, and launches nothing.
static void launch(lua_State *L, Context *context, Node *node, const Graph *graph, const Plan *plan) {
  Content *outputs[MAX_COLUMNS];
  int count = 0;
  for (int i = 0; i < node->result_count; i++) {
    if (node->results[i]) {
      outputs[count++] = node->results[i];
    }
  }
  Verdict *verdict = NULL;
  context->launching = &graph->chain;
  Status status = plan ? graph_launch(graph, plan, outputs, &verdict) : STATUS_OK;
  context->launching = NULL;
  for (int i = 0; node->routine->result_count == 0 && i < node->routine->argument_count; i++) {
    Content *content = node->arguments[i].content;
    // A kernel may have started even though its call has failed.
    if (node->routine->arguments[i].is_written && content) {
      content_note_write(content, verdict_retain(status == STATUS_OK ? verdict : content->verdict));
    }
  }
  context_check(L, context, status);
  graph_mark_fused(graph);
  for (int i = 0; i < count; i++) {
    content_note_write(outputs[i], verdict_retain(verdict));
    node_detach(outputs[i]);
  }
  verdict_release(verdict);
}

// The content's graph was ready a moment ago.
static void make_plan(lua_State *L, Context *context, const Content *content, Graph *graph) {
  plan_begin(L, context);
  if (content->node && !next_unready(graph, context, content->node)) {
    plan_build(L, context, content->device, &graph->chain);
  } else {
    lua_pop(L, 2);
  }
}

// Each step may run finalizers, which may drop results or evaluate the node themselves, so the graph is
// made anew after each.
void node_evaluate(lua_State *L, Context *context, Content *content) {
  Graph graph;
  Content **hold = NULL;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  // With nothing to store first, this spares a step.
  if (content->node->chain_length == 1) {
    content_allocate(L, context, content);
  }
  while (content->node) {
    Node *node = content->node;
    Content *unready = next_unready(&graph, context, node);
    if (!unready) {
      bool has_work = node->count > 0 || node->is_kernel;
      const Plan *plan = has_work ? plan_find(L, context, content->device, &graph.chain) : NULL;
      if (plan || !has_work) {
        launch(L, context, node, &graph, plan);
      } else {
        make_plan(L, context, content, &graph);
      }
    } else if (unready == content) {
      content_allocate(L, context, content);
    } else if (!hold) {
      hold = hold_push(L, context);
    } else if (unready->node == node) {
      content_allocate(L, context, *hold = content_retain(unready));
      release_hold(hold);
    } else {
      prepare_held(L, context, hold, unready);
    }
  }
  lua_pop(L, hold != NULL);
}

static void run_once(Call *call, const Geometry *geometry) {
  lua_State *L = call->L;
  Array *receipt = array_push(L, call->context, call->device, DTYPE_U8, &(Shape){.rank = 1});
  call_prepare(call);
  for (int i = 0; i < call->routine->read_count; i++) {
    if (call->routine->reads[i].written_kinds) {
      array_content(lua_touserdata(L, call->first_read_index + i))->kinds |=
          call->routine->reads[i].written_kinds;
    }
  }
  Node *node = attach(call, 1, NULL);
  if (geometry) {
    node->is_kernel = true;
    node->geometry = *geometry;
  }
  node_evaluate(L, call->context, array_content(receipt));
  if (call->routine->always_faults) {
    content_download(L, call->context, array_content(receipt), 0, 0, NULL);
  }
  array_release(receipt);
}

void node_run(Call *call, const Geometry *geometry) {
  do {
    run_once(call, geometry);
  } while (!call_write_back(call));
}
