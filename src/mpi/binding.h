// The C functions that the files in lua/gpu/mpi/ are written on; lua/types/mpi.lua lists them.
#ifndef LUAGPU_MPI_BINDING_H
#define LUAGPU_MPI_BINDING_H

#include <lauxlib.h>

// Joins the job, and pushes their table.
void binding_push(lua_State *L);

#endif
