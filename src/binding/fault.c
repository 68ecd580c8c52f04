#include "binding/fault.h"

#include "binding/operations.h"

#include <stdio.h>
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

static double float_of_bits(int64_t bits, bool is_single) {
  float single;
  memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
  return is_single ? single : (Scalar){.integer = bits}.real;
}

// The compiler let through only flags, digits and a conversion that suits the type.
static void add_hole(lua_State *L, luaL_Buffer *message, const char *hole, int length, int64_t bits) {
  bool is_integer = *hole == 'i';
  double real = float_of_bits(bits, *hole == 's');
  if (length == 1) {
    is_integer ? lua_pushfstring(L, "%I", (lua_Integer)bits) : lua_pushfstring(L, "%f", real);
    luaL_addvalue(message);
    return;
  }
  char format[MAX_FORMAT_FLAGS + 8], text[512] = "", conversion = hole[length - 1];
  (void)snprintf(format, sizeof format, "%%%.*s%s%c", length - 2, hole + 1,
                 is_integer && conversion != 'c' ? "ll" : "", conversion);
  (void)(!is_integer         ? snprintf(text, sizeof text, format, real)
         : conversion == 'c' ? snprintf(text, sizeof text, format, (int)bits)
                             : snprintf(text, sizeof text, format, (long long)bits));
  luaL_addstring(message, text);
}

static void push_text(lua_State *L, const Site *site, const int64_t *values) {
  luaL_Buffer message;
  luaL_buffinit(L, &message);
  for (const char *next = site->text; *next; next++) {
    if (*next == HOLE_START && site->detail == DETAIL_HOLES) {
      const char *end = strchr(next, HOLE_END);
      add_hole(L, &message, next + 1, (int)(end - next) - 1, *values++);
      next = end;
    } else {
      luaL_addchar(&message, *next);
    }
  }
  luaL_pushresult(&message);
}

static void push_detail(lua_State *L, SiteDetail detail, const int64_t *values) {
  switch (detail) {
  case DETAIL_NONE:
  case DETAIL_HOLES:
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
    lua_pushnumber(L, float_of_bits(values[0], detail == DETAIL_F32));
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
    lua_pushfstring(L, "%s:%d: ", site->position.source, site->position.line);
  } else {
    lua_pushstring(L, legend->callers[number]);
  }
  push_text(L, site, fault->record.values);
  push_detail(L, site->detail, fault->record.values);
  push_element(L, legend, fault->record.element);
  lua_concat(L, 4);
  lua_error(L);
  __builtin_unreachable();
}
