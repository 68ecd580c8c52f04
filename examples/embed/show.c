#include "box.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COLUMNS = 72, ROWS = 22 };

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
void box_show(const Box *box, long frame) {
  static float positions[2][PARTICLES];
  double centre[2] = {0};
  for (int axis = X; axis <= Y; axis++) {
    require(clEnqueueReadBuffer(box->queue, box->fields[axis], CL_TRUE, 0, sizeof positions[axis],
                                positions[axis], 0, NULL, NULL) == CL_SUCCESS,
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
