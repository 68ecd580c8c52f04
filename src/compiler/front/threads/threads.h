// What the device library's files share: explicit kernels, their memory, and what their threads do together.
#ifndef LUAGPU_FRONT_THREADS_H
#define LUAGPU_FRONT_THREADS_H

#include "compiler/front/evaluator.h"

// Each ends with a NULL name.
extern const Builtin position_library[], local_array_library[], atomic_library[], collective_library[],
    wide_library[];

// position.c

// Starts a kernel's main function. The thread's number takes the place of the element's.
void begin_thread(Evaluator *ev);
// From 0, with dimension 1 varying fastest.
IrValue *index_in_group(Evaluator *ev);
// Has the running functions evaluated in line, since what the builtin makes belongs to one place in the code.
void require_main_function(Evaluator *ev, const Builtin *builtin);
// Refuses unless the threads run in groups that the user chose.
void require_group(Evaluator *ev, const Builtin *builtin);

#endif
