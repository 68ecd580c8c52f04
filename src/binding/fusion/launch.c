// Launching a plan: its geometry, its arguments, and the verdict that follows it.
#include "binding/faults/fault.h"
#include "binding/faults/journal.h"
#include "binding/fusion/node.h"

#include <stdlib.h>
#include <string.h>

// On a CPU: enough chunks for each core that uneven work balances, none so short that it is all overhead.
enum { CHUNKS_PER_CORE = 8, LOOPING_CHUNKS_PER_CORE = 64, MIN_CHUNK = 4096 };
// On a GPU: large groups share more of the cache, and are taken where each core still gets so many.
enum { GROUPS_PER_CORE = 8 };

typedef struct {
  const Graph *graph;
  const Plan *plan;
  Content *const *outputs;
  int first_output; // among the chain's arguments
  int64_t chunk, origin;
  LaunchArgument arguments[LAUNCH_MAX_ARGUMENTS];
  int count;
} Launch;

static int64_t divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

static int64_t count_threads(const Graph *graph, const Kernel *kernel) {
  if (!kernel->width_argument) {
    return divide_up(graph->count, kernel->elements_per_thread);
  }
  int64_t width = graph_argument(graph, kernel->width_argument).scalar.integer;
  return divide_up(graph->count / width, kernel->elements_per_thread / kernel->lanes) *
         (width / kernel->lanes);
}

// Of an argument that is not an output.
static bool is_written(const Graph *graph, int index) {
  int link = graph_find_link(graph, &index);
  return index >= 0 && graph->chain.links[link]->arguments[index].is_written;
}

// The kernel's arrays are its first parameters. NULL past them.
static Content *array_at(const Launch *launch, int parameter, bool *is_target) {
  const Kernel *kernel = launch->plan->kernel;
  if (parameter == kernel->parameter_count || kernel->parameters[parameter].type != IR_MEMORY) {
    return NULL;
  }
  int index = kernel->parameters[parameter].argument, output = index - launch->first_output;
  *is_target = output >= 0 || is_written(launch->graph, index);
  return output >= 0 ? launch->outputs[output] : graph_argument(launch->graph, index).content;
}

// A sweep over a grid starts where the one that wrote its largest input ended, which is still in the cache.
static bool choose_backwards(const Launch *launch) {
  const Content *largest = NULL;
  Content *array;
  bool is_target;
  for (int i = 0; (array = array_at(launch, i, &is_target)); i++) {
    largest = !is_target && (!largest || array->count > largest->count) ? array : largest;
  }
  bool is_backwards = largest && !largest->was_swept_backwards;
  for (int i = 0; (array = array_at(launch, i, &is_target)); i++) {
    array->was_swept_backwards = is_target ? is_backwards : array->was_swept_backwards;
  }
  return is_backwards;
}

static Geometry choose_geometry(Launch *launch) {
  const Graph *graph = launch->graph;
  const Kernel *kernel = launch->plan->kernel;
  if (graph->chain.is_kernel) {
    Geometry geometry = graph->nodes[0]->geometry;
    for (int axis = 0; kernel->takes_turns && axis < MAX_DIMENSIONS; axis++) {
      geometry.threads[axis] = 1;
    }
    return geometry;
  }
  int cores = device_info(launch->plan->device)->compute_units;
  if (launch->plan->is_gpu) {
    bool takes_large = kernel->has_ragged_loops && graph->count / LARGE_GROUP / GROUPS_PER_CORE >= cores;
    launch->chunk = takes_large ? LARGE_GROUP : kernel->threads;
    int64_t groups = divide_up(count_threads(graph, kernel), launch->chunk);
    launch->origin = kernel->width_argument && choose_backwards(launch) ? groups - 1 : 0;
    return (Geometry){{(uint64_t)groups, 1, 1}, {(unsigned)launch->chunk, 1, 1}};
  }
  int chunks = cores * (kernel->has_loops ? LOOPING_CHUNKS_PER_CORE : CHUNKS_PER_CORE);
  int64_t unit = !kernel->has_loops ? MIN_CHUNK : kernel->lanes ? kernel->lanes : 1;
  launch->chunk = divide_up(graph->count, unit * (chunks < MAX_CHUNKS ? chunks : MAX_CHUNKS)) * unit;
  return (Geometry){{(uint64_t)divide_up(graph->count, launch->chunk), 1, 1}, {1, 1, 1}};
}

static LaunchArgument parameter_value(const Launch *launch, const Parameter *parameter) {
  int output = parameter->argument - launch->first_output;
  int past_outputs = output - launch->graph->chain.output_count;
  Bound bound = output < 0         ? graph_argument(launch->graph, parameter->argument)
                : past_outputs < 0 ? (Bound){launch->outputs[output]}
                                   : (Bound){.scalar = {past_outputs == 0 ? launch->chunk : launch->origin}};
  LaunchArgument argument = {bound.content ? bound.content->buffer : NULL, (uint64_t)bound.scalar.integer,
                             parameter->is_narrow ? sizeof(int32_t) : sizeof(int64_t)};
  if (parameter->type == IR_F32) {
    uint32_t bits;
    memcpy(&bits, &(float){(float)bound.scalar.real}, sizeof bits);
    argument = (LaunchArgument){NULL, bits, sizeof bits};
  }
  return argument;
}

// Says what the kernel does with each array that is not an output.
static void describe_uses(Launch *launch) {
  const Parameter *parameters = launch->plan->kernel->parameters;
  for (int i = 0; i < launch->count; i++) {
    int index = parameters[i].argument;
    if (launch->arguments[i].buffer && index < launch->first_output) {
      launch->arguments[i].only_reads = !is_written(launch->graph, index);
      launch->arguments[i].bytes = graph_argument(launch->graph, index).bytes;
    }
  }
}

// Puts the parameters that the device has no room for into a buffer.
static Status spill(Launch *launch, Buffer **buffer) {
  const Kernel *kernel = launch->plan->kernel;
  size_t bytes = (size_t)kernel->spilled_count * sizeof(uint64_t);
  uint64_t *cells = malloc(bytes);
  if (!cells) {
    return STATUS_NO_HOST_MEMORY;
  }
  for (int i = 0; i < kernel->spilled_count; i++) {
    cells[i] = parameter_value(launch, &kernel->parameters[launch->count + i]).bits;
  }
  Status status = buffer_new(launch->plan->device, bytes, NO_COLLECTOR, buffer);
  status = status == STATUS_OK ? buffer_upload(*buffer, 0, cells, bytes) : status;
  free(cells);
  launch->arguments[launch->count++] = (LaunchArgument){*buffer};
  return status;
}

// The verdicts of the memory that the graph reads or writes.
typedef struct {
  Verdict *items[LAUNCH_MAX_ARGUMENTS];
  int count;
} Parents;

static void add_parent(Parents *parents, Verdict *verdict) {
  int i = 0;
  while (i < parents->count && parents->items[i] != verdict) {
    i++;
  }
  if (verdict && i == parents->count && i < LAUNCH_MAX_ARGUMENTS) {
    parents->items[parents->count++] = verdict;
  }
}

static void find_parents(const Launch *launch, Parents *parents) {
  const Kernel *kernel = launch->plan->kernel;
  parents->count = 0;
  for (int i = 0; i < kernel->parameter_count && kernel->parameters[i].type == IR_MEMORY; i++) {
    int index = kernel->parameters[i].argument;
    if (index < launch->first_output) {
      add_parent(parents, graph_argument(launch->graph, index).content->verdict);
    }
  }
  // An array whose writes all fault is no parameter, but it takes the new verdict in place of its own.
  for (int i = 0; launch->graph->chain.output_count == 0 && i < launch->first_output; i++) {
    const Content *content = is_written(launch->graph, i) ? graph_argument(launch->graph, i).content : NULL;
    if (content) {
      add_parent(parents, content->verdict);
    }
  }
}

static Verdict *faulted_parent(const Parents *parents) {
  for (int i = 0; i < parents->count; i++) {
    if (verdict_fault(parents->items[i])) {
      return parents->items[i];
    }
  }
  return NULL;
}

static Status start(Launch *launch, const Parents *parents, Verdict **verdict) {
  const Kernel *kernel = launch->plan->kernel;
  Geometry geometry = choose_geometry(launch);
  for (; launch->count < kernel->parameter_count - kernel->spilled_count; launch->count++) {
    launch->arguments[launch->count] = parameter_value(launch, &kernel->parameters[launch->count]);
  }
  if (device_watches_uses(launch->plan->device)) {
    describe_uses(launch);
  }
  Buffer *spilled = NULL;
  Status status = kernel->spilled_count > 0 ? spill(launch, &spilled) : STATUS_OK;
  Buffer *journal = NULL;
  if (status == STATUS_OK && (kernel->prints || kernel->fault_cells > 0)) {
    status = journal_new(launch->plan->device, kernel, &journal);
  }
  FaultLegend legend = {0};
  if (status == STATUS_OK && kernel->site_count > 0 &&
      !legend_new(launch->plan->kernel, launch->graph, journal, &legend)) {
    status = STATUS_NO_HOST_MEMORY;
  }
  if (status == STATUS_OK) {
    status = verdict_new(launch->plan->device, parents->items, parents->count, legend.data ? &legend : NULL,
                         legend.data ? &launch->arguments[launch->count++] : NULL, verdict);
  }
  if (status == STATUS_OK) {
    if (journal) {
      launch->arguments[launch->count++] = (LaunchArgument){journal};
    }
    status = program_launch(launch->plan->program, &geometry, launch->arguments, launch->count);
    status = status == STATUS_OK && kernel->prints ? legend_print(legend) : status;
    if (status != STATUS_OK) {
      verdict_release(*verdict);
    }
  }
  buffer_free(spilled);
  return status;
}

Status graph_launch(const Graph *graph, const Plan *plan, Content *const *outputs, Verdict **verdict) {
  Launch launch;
  launch.graph = graph;
  launch.plan = plan;
  launch.outputs = outputs;
  launch.first_output = graph_argument_count(graph);
  launch.chunk = 1;
  launch.count = 0;
  Parents parents;
  find_parents(&launch, &parents);
  // A faulted kernel leaves garbage, on which a loop might never end, and which must not be printed.
  bool needs_sound_inputs = plan->kernel->has_loops || plan->kernel->prints;
  Status status = STATUS_OK;
  for (int i = 0; needs_sound_inputs && status == STATUS_OK && i < parents.count; i++) {
    status = verdict_settle(parents.items[i]);
  }
  *verdict = status == STATUS_OK ? verdict_retain(faulted_parent(&parents)) : NULL;
  return status != STATUS_OK || *verdict ? status : start(&launch, &parents, verdict);
}
