// A thread that runs small tasks in order, so that a driver's time on them overlaps the interpreter's.
// One thread at a time gives it tasks. At a task that fails it stalls, until a drain has it try again.
#ifndef LUAGPU_RELAY_H
#define LUAGPU_RELAY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Relay Relay;

// NULL if there is no memory, no thread, or no second processor for it.
Relay *relay_new(bool (*run)(void *task), size_t task_size);
// Finishes the tasks, as far as one that fails. Takes NULL.
void relay_free(Relay *relay);
// Copies the task. Waits if many are ahead of it, and refuses it if the relay has stalled.
bool relay_add(Relay *relay, const void *task);
bool relay_is_idle(const Relay *relay);
// Waits for the tasks, whose effects are then visible. False if one fails even at a second try. Takes NULL.
bool relay_drain(Relay *relay);

#endif
