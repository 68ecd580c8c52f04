// A host that starts and finalises MPI itself, and has Lua states come and go.
#include <lauxlib.h>
#include <lualib.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define SUM "assert(require('gpu.mpi').generate(10, function(i) return i end):collect():sum() == 55)"

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "%s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

static void run(lua_State *L, const char *script) {
  if (luaL_dostring(L, script) != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    exit(1);
  }
}

static lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  run(L, SUM);
  return L;
}

int main(int count, char **arguments) {
  int rank, size, is_over, letter = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // A receive that would take any message on the host's own communicator.
  MPI_Request receiving;
  MPI_Irecv(&letter, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &receiving);
  lua_State *lasting = open_state();
  for (int round = 0; round < 3; round++) {
    lua_close(open_state());
    run(lasting, SUM);
  }
  MPI_Send(&(int){42}, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
  MPI_Wait(&receiving, MPI_STATUS_IGNORE);
  require(letter == 42, "the host received a message of the module's");

  // One rank's state closes, and the host goes on.
  lua_State *abandoned = open_state();
  if (rank > 0) {
    run(abandoned, "assert(select(2, pcall(require('gpu.mpi').random, 1)):find('has ended on rank 0'))");
  }
  lua_close(abandoned);
  MPI_Barrier(MPI_COMM_WORLD);
  run(lasting, SUM);

  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  require(handler == MPI_ERRORS_ARE_FATAL, "the host's error handler was replaced");
  MPI_Finalized(&is_over);
  require(!is_over, "the module finalised MPI");
  MPI_Finalize();
  run(lasting, "assert(select(2, pcall(require('gpu.mpi').random, 1)):find('MPI has been finalised'))");
  lua_close(lasting);
  printf("rank %d is done\n", rank);
  return 0;
}
