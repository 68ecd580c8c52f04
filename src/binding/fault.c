#include "binding/fault.h"

#include "binding/operations.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Kernel *kernel; // held
  int rank;
  int64_t *extent;
  const char *callers[]; // by site; NULL for one with a position of its own
} Legend;

static void release_legend(void *data) {
  kernel_release(((Legend *)data)->kernel);
  free(data);
}

bool legend_new(Kernel *kernel, const Graph *graph, FaultLegend *result) {
  const Node *last = graph->nodes[graph->chain.link_count - 1];
  size_t extent_bytes = (size_t)last->rank * sizeof(int64_t);
  Legend *legend = malloc(sizeof(Legend) + (size_t)kernel->site_count * sizeof(const char *) + extent_bytes);
  if (!legend) {
    return false;
  }
  kernel->holders++;
  legend->kernel = kernel;
  legend->rank = last->rank;
  legend->extent = memcpy(legend->callers + kernel->site_count, last->extent, extent_bytes);
  for (int i = 0; i < kernel->site_count; i++) {
    const Site *site = &kernel->sites[i];
    legend->callers[i] = site->position.source ? NULL : graph_argument(graph, site->caller).caller;
  }
  *result = (FaultLegend){legend, release_legend};
  return true;
}

static void push_detail(lua_State *L, SiteDetail detail, const int64_t *values) {
  float single;
  memcpy(&single, &(uint32_t){(uint32_t)values[0]}, sizeof single);
  switch (detail) {
  case DETAIL_NONE:
    lua_pushliteral(L, "");
    break;
  case DETAIL_RANGE:
    lua_pushfstring(L, ": index %I is out of range %I..%I", (lua_Integer)values[0], (lua_Integer)values[1],
                    (lua_Integer)values[2]);
    break;
  case DETAIL_INTEGER:
    lua_pushfstring(L, "%I", (lua_Integer)values[0]);
    break;
  default:
    lua_pushnumber(L, detail == DETAIL_F32 ? single : (Scalar){.integer = values[0]}.real);
    push_value_text(L, -1);
    lua_remove(L, -2);
  }
}

// " (element 7)", or " (element 2, 3)" with more dimensions.
static void push_element(lua_State *L, const Legend *legend, int64_t element) {
  lua_pushstring(L, element == NO_ELEMENT ? "" : ")");
  if (element == NO_ELEMENT) {
    return;
  }
  for (int axis = legend->rank - 1; axis > 0; axis--) {
    lua_pushfstring(L, ", %I%s", (lua_Integer)element % legend->extent[axis] + 1, lua_tostring(L, -1));
    lua_remove(L, -2);
    element /= legend->extent[axis];
  }
  lua_pushfstring(L, " (element %I%s", (lua_Integer)element + 1, lua_tostring(L, -1));
  lua_remove(L, -2);
}

void raise_fault(lua_State *L, Fault *fault) {
  fault->raised = true;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const Legend *legend = fault->legend.data;
  uint32_t number = fault->record.site - 1;
  if (number >= (uint32_t)legend->kernel->site_count) {
    raise_error(L, "the device's memory was overwritten: was an index out of range under 'checks = false'?");
  }
  const Site *site = &legend->kernel->sites[number];
  if (site->position.source) {
    lua_pushfstring(L, "%s:%d: %s", site->position.source, site->position.line, site->text);
  } else {
    lua_pushfstring(L, "%s%s", legend->callers[number], site->text);
  }
  push_detail(L, site->detail, fault->record.values);
  push_element(L, legend, fault->record.element);
  lua_concat(L, 3);
  lua_error(L);
  __builtin_unreachable();
}
