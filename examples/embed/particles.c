// A particle simulation that owns its OpenCL buffers, and takes its update rule from a Lua script. The script
// is read again at every frame, and one that does not work leaves the old rule in force.
//
//     particles SCRIPT [FRAMES] [--step]
//
// With --step it waits for a line of input before each frame.
#include <luagpu.h>

#include <CL/cl.h>
#include <lauxlib.h>
#include <limits.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

enum { PARTICLES = 4096, FRAMES_A_SECOND = 50, COLUMNS = 72, ROWS = 22, MAX_PLATFORMS = 16 };
enum {
  MAX_SCRIPT_BYTES = 1 << 16,
  MAX_INSTRUCTIONS = 1000000,
  MAX_STEPS = 10000,
  MAX_DEVICE_BYTES = 64 << 20
};
enum { X, Y, VX, VY, FIELDS };
// What stays on Lua's stack: the function that ADVANCE gives, and the rule in force or nil.
enum { ADVANCE_INDEX = 1, RULE_INDEX };

// Nothing is stored until the rule is known to have given all four values, with no fault.
static const char ADVANCE[] =
    "local gpu, dt, x, y, vx, vy = ...\n"
    "local options = { dtype = { 'f32', 'f32', 'f32', 'f32' }, precision = 'f32' }\n"
    "return function(rule)\n"
    "  local a, b, c, d = gpu.map(x, y, vx, vy, dt, rule, options)\n"
    "  gpu.sync()\n"
    "  x:assign(a); y:assign(b); vx:assign(c); vy:assign(d)\n"
    "end\n";

typedef struct {
  cl_context context;
  cl_command_queue queue;
  cl_mem fields[FIELDS];
  lua_State *L;
  char script[MAX_SCRIPT_BYTES]; // as it was last read
  size_t script_length;
} Simulation;

static void require(bool holds, const char *complaint) {
  if (!holds) {
    fprintf(stderr, "particles: %s\n", complaint);
    exit(EXIT_FAILURE);
  }
}

static void require_lua(lua_State *L, int status) {
  require(status == LUA_OK, status == LUA_OK ? "" : lua_tostring(L, -1));
}

// The host's own part

// The first GPU, or else any device.
static cl_device_id find_device(void) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_device_id device = NULL;
  for (size_t type = 0; type < sizeof types / sizeof *types; type++) {
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && !device; i++) {
      clGetDeviceIDs(platforms[i], types[type], 1, &device, NULL);
    }
  }
  require(device, "there is no OpenCL device");
  return device;
}

// A square of particles in the middle of the box, flying apart.
static void open_device(Simulation *simulation) {
  enum { SIDE = 64 };
  static float values[FIELDS][PARTICLES];
  for (int i = 0; i < PARTICLES; i++) {
    int column = i % SIDE, row = i / SIDE;
    values[VX][i] = ((float)column + 0.5F) / SIDE - 0.5F;
    values[VY][i] = ((float)row + 0.5F) / SIDE - 0.5F;
    values[X][i] = 0.5F + values[VX][i] / 4;
    values[Y][i] = 0.5F + values[VY][i] / 4;
  }
  cl_device_id device = find_device();
  simulation->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  simulation->queue = clCreateCommandQueue(simulation->context, device, 0, NULL);
  require(simulation->queue, "the OpenCL device cannot be opened");
  for (int field = 0; field < FIELDS; field++) {
    simulation->fields[field] = clCreateBuffer(simulation->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                               sizeof values[field], values[field], NULL);
    require(simulation->fields[field], "the device has no room for the particles");
  }
}

static void draw(const float *x, const float *y) {
  static const char shades[] = " .:-=+*#%@";
  int counts[ROWS][COLUMNS] = {{0}};
  for (int i = 0; i < PARTICLES; i++) {
    if (x[i] >= 0 && x[i] < 1 && y[i] >= 0 && y[i] < 1) {
      counts[ROWS - 1 - (int)((double)y[i] * ROWS)][(int)((double)x[i] * COLUMNS)]++;
    }
  }
  fputs("\033[H", stdout);
  for (int row = 0; row < ROWS; row++) {
    for (int column = 0; column < COLUMNS; column++) {
      size_t shade = (size_t)(counts[row][column] + 1) / 2;
      putchar(shades[shade < strlen(shades) ? shade : strlen(shades) - 1]);
    }
    putchar('\n');
  }
}

// The reads are in the queue that the rule ran in, so they need no other wait.
static void show(const Simulation *simulation, long frame) {
  static float positions[2][PARTICLES];
  double centre[2] = {0};
  for (int axis = X; axis <= Y; axis++) {
    require(clEnqueueReadBuffer(simulation->queue, simulation->fields[axis], CL_TRUE, 0,
                                sizeof positions[axis], positions[axis], 0, NULL, NULL) == CL_SUCCESS,
            "the particles cannot be read");
    for (int i = 0; i < PARTICLES; i++) {
      centre[axis] += (double)positions[axis][i] / PARTICLES;
    }
  }
  if (isatty(STDOUT_FILENO)) {
    draw(positions[X], positions[Y]);
  }
  printf("frame %ld: centre %.4f %.4f\n", frame, centre[X], centre[Y]);
  fflush(stdout);
}

// Lua's part

static void open_lua(Simulation *simulation) {
  lua_State *L = simulation->L = luaL_newstate();
  require(L, "not enough memory");
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, 1);
  lua_pop(L, 1);
  luagpu_limit_memory(L, MAX_DEVICE_BYTES);
  luagpu_limit_steps(L, MAX_STEPS);
  luagpu_forbid(L, LUAGPU_FORBID_ALL);
  require_lua(L, luagpu_adopt_opencl(L, simulation->context, simulation->queue));

  require_lua(L, luaL_loadbuffer(L, ADVANCE, strlen(ADVANCE), "=advance"));
  luaL_requiref(L, "gpu", luaopen_gpu, 1);
  lua_pushnumber(L, 1.0 / FRAMES_A_SECOND);
  for (int field = 0; field < FIELDS; field++) {
    require_lua(L, luagpu_wrap_opencl(L, simulation->fields[field], 0, LUAGPU_F32, 1, &(int64_t){PARTICLES},
                                      0, NULL, NULL));
  }
  require_lua(L, lua_pcall(L, 2 + FIELDS, 1, 0));
  lua_pushnil(L);
}

// Pops the message.
static void complain(lua_State *L, const char *outcome) {
  fprintf(stderr, "%s: %s\n", outcome, lua_isstring(L, -1) ? lua_tostring(L, -1) : "an error");
  lua_pop(L, 1);
}

// A file that is missing for a moment, as when an editor saves it, has not changed.
static bool read_if_changed(Simulation *simulation, const char *path) {
  static char text[MAX_SCRIPT_BYTES];
  FILE *file = fopen(path, "rb");
  if (!file) {
    return false;
  }
  size_t length = fread(text, 1, sizeof text, file);
  fclose(file);
  bool has_changed = length != simulation->script_length || memcmp(text, simulation->script, length) != 0;
  memcpy(simulation->script, text, length);
  simulation->script_length = length;
  return has_changed;
}

static void stop_script(lua_State *L, lua_Debug *unused) {
  (void)unused;
  luaL_error(L, "the script runs for too long");
}

// Pushes the rule that the script returns, or a message.
static int load_rule(const Simulation *simulation) {
  lua_State *L = simulation->L;
  if (simulation->script_length == MAX_SCRIPT_BYTES) {
    lua_pushliteral(L, "the script is too long");
    return LUA_ERRRUN;
  }
  int status = luaL_loadbufferx(L, simulation->script, simulation->script_length, "=rule", "t");
  lua_sethook(L, stop_script, LUA_MASKCOUNT, MAX_INSTRUCTIONS);
  status = status == LUA_OK ? lua_pcall(L, 0, 1, 0) : status;
  lua_sethook(L, NULL, 0, 0);
  if (status == LUA_OK && !lua_isfunction(L, -1)) {
    lua_pop(L, 1);
    lua_pushliteral(L, "the script must return a function");
    return LUA_ERRRUN;
  }
  return status;
}

// Moves the particles by the rule at `index`, or pushes a message and leaves them as they were.
static int advance(lua_State *L, int index) {
  lua_pushvalue(L, ADVANCE_INDEX);
  lua_pushvalue(L, index);
  return lua_pcall(L, 1, 0, 0);
}

// A new rule takes over only if its first frame works.
static void run_frame(Simulation *simulation, const char *path) {
  lua_State *L = simulation->L;
  if (read_if_changed(simulation, path)) {
    if (load_rule(simulation) == LUA_OK && advance(L, RULE_INDEX + 1) == LUA_OK) {
      lua_replace(L, RULE_INDEX);
      return;
    }
    complain(L, "keeping the old rule");
    lua_settop(L, RULE_INDEX);
  }
  require(!lua_isnil(L, RULE_INDEX), "there is no rule to start with");
  if (advance(L, RULE_INDEX) != LUA_OK) {
    complain(L, "skipping a frame");
  }
}

static bool await_frame(bool steps) {
  if (!steps) {
    thrd_sleep(&(struct timespec){.tv_nsec = 1000000000 / FRAMES_A_SECOND}, NULL);
    return true;
  }
  char line[256];
  return fgets(line, sizeof line, stdin) != NULL;
}

int main(int count, char **arguments) {
  static Simulation simulation;
  bool steps = strcmp(arguments[count - 1], "--step") == 0;
  count -= steps;
  require(count == 2 || count == 3, "usage: particles SCRIPT [FRAMES] [--step]");
  long frames = count == 3 ? strtol(arguments[2], NULL, 10) : LONG_MAX;
  open_device(&simulation);
  open_lua(&simulation);
  if (isatty(STDOUT_FILENO)) {
    fputs("\033[2J", stdout);
  }
  for (long frame = 1; frame <= frames && await_frame(steps); frame++) {
    run_frame(&simulation, arguments[1]);
    show(&simulation, frame);
  }
  lua_close(simulation.L);
  for (int field = 0; field < FIELDS; field++) {
    clReleaseMemObject(simulation.fields[field]);
  }
  clReleaseCommandQueue(simulation.queue);
  clReleaseContext(simulation.context);
  return 0;
}
