// The places in a kernel that all the threads of a group, or of a warp, must pass together.
//
// A stop is the exit of a block: one that leads to a barrier or its like, a branch that decides which of
// those comes next, or the way into or round a loop that holds a stop. Between one stop and the next each
// thread goes its own way, and all come to the same one unless they fault or leave.
#ifndef LUAGPU_MEETINGS_H
#define LUAGPU_MEETINGS_H

#include "compiler/ir/ir.h"

typedef struct {
  bool is_stop;
  // The first stop from the block's start; `end` if there are no more; NULL if it can only fault or leave.
  IrBlock *next;
  bool reaches_meeting; // of this scope or a wider one
  bool is_apart;        // threads may have come here by different ways from the last stop
  bool leaves;          // its RETURN must call at a stop first
  IrBlock *owner;       // of a block with no `next`: the stop that its threads were on their way to
  // Of a stop: where those threads go, and whether any has faulted or left.
  IrBlock *vote;
  bool meets_faulted, meets_leavers;
} Passage;

typedef struct {
  IrBuilder ir;
  IrScope scope;
  bool is_aliased;
  IrBlock *end;             // in no function
  LIST(Passage *) passages; // by block id
  bool *varies;             // by value id: whether threads may differ in it
} Meetings;

Passage *passage(Meetings *meetings, const IrBlock *block);
// Gives each barrier a block that starts with it, and each loop one way in and one way round.
void isolate_meetings(Meetings *meetings);
// Fills in the stops, and the values that vary.
void find_stops(Meetings *meetings);
// Whether the block ends in a branch that is a stop, and on which the threads might disagree.
bool is_doubtful(Meetings *meetings, const IrBlock *block);

#endif
