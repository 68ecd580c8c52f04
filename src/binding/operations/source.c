// The text of the kernel that would compute a pending array.
#include "binding/devices/target.h"
#include "binding/fusion/node.h"
#include "binding/module.h"

// Its routine alone, over stored inputs.
static void chain_of_maker(Chain *chain, const Content *content) {
  Routine *routine = content->maker;
  *chain = (Chain){1,
                   routine->input_count,
                   routine->input_count,
                   routine->result_count,
                   content->count <= SMALL_COUNT,
                   .links = {routine}};
  for (int i = 0; i < routine->input_count; i++) {
    chain->wires[i] = (Wire){LEAF, (uint8_t)i};
    chain->leaves[i].dtype = routine->inputs[i];
    chain->leaves[i].is_aligned = true;
  }
  for (int r = 0; r < routine->result_count; r++) {
    chain->outputs[r] = (Wire){0, (uint8_t)r};
  }
}

// (array [, target])
static int push_text(lua_State *L, TextStyle style) {
  Context *context = context_get(L);
  Content *content = array_content(array_require(L, context, 1, "source"));
  Target target = device_target(context, content->device);
  if (!lua_isnoneornil(L, 2)) {
    target = dialect_target(context, content->device, check_dialect(L, 2));
  }
  plan_begin(L, context);
  Graph graph;
  if (!node_settle_graph(L, context, content, &graph)) {
    if (!content->maker) {
      raise_error(L, "source: the array is already computed, and only a pending one has source text");
    }
    chain_of_maker(&graph.chain, content);
  }
  plan_push_text(L, context, &graph.chain, &target, style);
  return 1;
}

static int source(lua_State *L) {
  return push_text(L, TEXT_WITH_LINES);
}

static int dump_ir(lua_State *L) {
  return push_text(L, TEXT_IR);
}

const luaL_Reg source_functions[] = {{"source", source}, {"ir", dump_ir}, {NULL, NULL}};
