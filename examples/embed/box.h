// The host's own part: particles in OpenCL buffers. It knows nothing of Lua.
#ifndef BOX_H
#define BOX_H

#include <CL/cl.h>
#include <stdbool.h>

enum { PARTICLES = 4096, FRAMES_A_SECOND = 50 };
enum { X, Y, VX, VY, FIELDS };

typedef struct {
  cl_context context;
  cl_command_queue queue;
  cl_mem fields[FIELDS];
} Box;

void box_open(Box *box);
void box_close(Box *box);

// Prints the particles' centre, and on a terminal draws them.
void box_show(const Box *box, long frame);

// Ends the program unless the condition holds.
void require(bool holds, const char *complaint);

#endif
