// A thread that runs small tasks in order, so that a driver's time on them overlaps the interpreter's.
// One thread at a time gives it tasks.
#ifndef LUAGPU_RELAY_H
#define LUAGPU_RELAY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Relay Relay;

// NULL if there is no memory, no thread, or no second processor for it.
Relay *relay_new(void (*run)(void *task), size_t task_size);
// Finishes the tasks. Takes NULL.
void relay_free(Relay *relay);
// Copies the task. Waits if many are ahead of it.
void relay_add(Relay *relay, const void *task);
bool relay_is_idle(const Relay *relay);
// Waits for the tasks, whose effects are then visible. Takes NULL.
void relay_drain(Relay *relay);

#endif
