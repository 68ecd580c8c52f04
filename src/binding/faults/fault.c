#include "binding/faults/fault.h"

#include "binding/faults/journal.h"
#include "binding/faults/message.h"
#include "runtime/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The call that a site belongs to, of those that were fused.
typedef struct {
  const char *caller; // NULL for a site with a position of its own
  int rank;
  const int64_t *extent;
} Origin;

typedef struct {
  int holders;
  Kernel *kernel; // held
  Buffer *journal;
  char *message; // what the pieces of its fault make, once it has been raised
  size_t message_length;
  bool counts_threads; // not elements
  Origin origins[];    // by site; the extents follow
} Legend;

static void release_legend(void *data) {
  Legend *legend = data;
  if (--legend->holders == 0) {
    kernel_release(legend->kernel);
    buffer_free(legend->journal);
    free(legend->message);
    free(legend);
  }
}

bool legend_new(Kernel *kernel, const Graph *graph, Buffer *journal, FaultLegend *result) {
  const Node *last = graph->nodes[graph->chain.link_count - 1];
  size_t extent_bytes = (size_t)graph->chain.link_count * sizeof(int64_t[MAX_RANK]);
  Legend *legend = malloc(sizeof(Legend) + (size_t)kernel->site_count * sizeof(Origin) + extent_bytes);
  if (!legend) {
    buffer_free(journal);
    return false;
  }
  kernel->holders++;
  *legend = (Legend){1, kernel, journal, .counts_threads = last->is_kernel && !last->routine->is_trusted};
  int64_t(*extents)[MAX_RANK] = (void *)(legend->origins + kernel->site_count);
  for (int i = 0; i < graph->chain.link_count; i++) {
    memcpy(extents[i], graph->nodes[i]->extent, (size_t)graph->nodes[i]->rank * sizeof(int64_t));
  }
  for (int i = 0; i < kernel->site_count; i++) {
    const Site *site = &kernel->sites[i];
    int argument = site->caller, link = graph_find_link(graph, &argument);
    const Node *node = graph->nodes[link];
    legend->origins[i] =
        (Origin){site->position.source ? NULL : node->arguments[argument].caller, node->rank, extents[link]};
  }
  *result = (FaultLegend){legend, release_legend};
  return true;
}

Status legend_print(FaultLegend given) {
  Legend *legend = given.data;
  legend->holders++; // the wait settles the verdict that holds it
  Status status = journal_print(legend->journal, legend->kernel);
  release_legend(legend);
  return status;
}

// False without memory.
static bool write_pieces(Legend *legend, const Site *site, Cells cells) {
  FILE *out = string_open_stream(&legend->message, &legend->message_length);
  if (!out) {
    return false;
  }
  bool is_written = write_message(out, legend->kernel, site, cells);
  if (fclose(out) != 0 || !is_written) {
    free(legend->message);
    legend->message = NULL;
  }
  return legend->message != NULL;
}

static void push_pieces(lua_State *L, Legend *legend, const Site *site, const FaultRecord *record) {
  Status status = STATUS_OK;
  if (!legend->message) {
    int64_t *fetched = NULL;
    status = site_needs_journal(site) ? journal_fault(legend->journal, legend->kernel, &fetched) : STATUS_OK;
    Cells cells =
        fetched ? (Cells){fetched, legend->kernel->fault_cells} : (Cells){record->values, SLOT_CELLS};
    status = status == STATUS_OK && !write_pieces(legend, site, cells) ? STATUS_NO_HOST_MEMORY : status;
    free(fetched);
  }
  if (status == STATUS_NO_HOST_MEMORY) {
    raise_out_of_memory(L);
  }
  if (status == STATUS_OK) {
    lua_pushlstring(L, legend->message, legend->message_length);
  } else {
    lua_pushliteral(L, "(its message could not be read from the device)");
  }
}

static void push_detail(lua_State *L, SiteDetail detail, const int64_t *values) {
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
    lua_pushnumber(L, float_of_bits(values[0], detail == DETAIL_F32));
    push_value_text(L, -1);
    lua_remove(L, -2);
  }
}

// " (thread 7)", or " (thread 2, 3)": its global id along each dimension.
static void push_thread(lua_State *L, const Origin *origin, int64_t thread) {
  for (int axis = 0; axis < origin->rank; axis++) {
    lua_pushfstring(L, "%s%I", axis == 0 ? " (thread " : ", ",
                    (lua_Integer)thread % origin->extent[axis] + 1);
    thread /= origin->extent[axis];
  }
  lua_pushliteral(L, ")");
  lua_concat(L, origin->rank + 1);
}

// " (element 7)", or " (element 2, 3)" with more dimensions.
static void push_element(lua_State *L, const Origin *origin, int64_t element) {
  lua_pushstring(L, element == NO_ELEMENT ? "" : ")");
  if (element == NO_ELEMENT) {
    return;
  }
  for (int axis = origin->rank - 1; axis > 0; axis--) {
    lua_pushfstring(L, ", %I%s", (lua_Integer)element % origin->extent[axis] + 1, lua_tostring(L, -1));
    lua_remove(L, -2);
    element /= origin->extent[axis];
  }
  lua_pushfstring(L, " (element %I%s", (lua_Integer)element + 1, lua_tostring(L, -1));
  lua_remove(L, -2);
}

void raise_fault(lua_State *L, Fault *fault) {
  fault->raised = true;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Legend *legend = fault->legend.data;
  uint32_t number = fault->record.site - 1;
  if (number >= (uint32_t)legend->kernel->site_count) {
    raise_error(L, "the device's memory was overwritten: was an index out of range under 'checks = false'?");
  }
  const Site *site = &legend->kernel->sites[number];
  const Origin *origin = &legend->origins[number];
  if (site->hides_position) {
    lua_pushliteral(L, "");
  } else if (site->position.source) {
    lua_pushfstring(L, "%s:%d: ", site->position.source, site->position.line);
  } else {
    lua_pushstring(L, origin->caller);
  }
  lua_pushstring(L, site->text);
  push_pieces(L, legend, site, &fault->record);
  push_detail(L, site->detail, fault->record.values);
  int64_t element = fault->record.element;
  (legend->counts_threads && element != NO_ELEMENT ? push_thread : push_element)(L, origin, element);
  lua_concat(L, 5);
  lua_error(L);
  __builtin_unreachable();
}
