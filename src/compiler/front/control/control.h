// The way through a function's bytecode, and the faults and refusals that end it.
#ifndef LUAGPU_FRONT_CONTROL_H
#define LUAGPU_FRONT_CONTROL_H

#include "compiler/front/evaluator.h"

// control.c and loop.c

void run_loop(Evaluator *ev, int head);
// Goes on at the start of a block, from all the edges that wait for it.
void enter_block(Evaluator *ev, int block);
// One iteration from the current block. Its back edges are left waiting at the head.
void run_body(Evaluator *ev, int head);
// Runs the frame's function from its first block, and merges what it returns.
Values run_frame(Evaluator *ev);
void go_to(Evaluator *ev, int pc);
// Ends the block by the truth of `value`. If `copy_to` is a register, it takes the value on the way to
// the next instruction.
void branch_on(Evaluator *ev, Value *value, int pc_if_true, int pc_if_false, int copy_to);
// One integer for each element, which starts with that value.
IrValue *element_variable(Evaluator *ev, IrValue *initial);
// Counts an iteration against the option `steps`.
void count_step(Evaluator *ev);
// Counts work against the limit on translation.
void spend_effort(Evaluator *ev, int amount);
// Each adds to `ev->depth`, within its limit.
void descend(Evaluator *ev);
void descend_into_table(Evaluator *ev);

// instructions.c and numeric_for.c

void execute(Evaluator *ev, const Instruction *instruction);
// The value of an instruction that only gives one to register A.
Value *compute(Evaluator *ev, const Instruction *instruction);
void start_numeric_for(Evaluator *ev, const Instruction *instruction);
void repeat_numeric_for(Evaluator *ev, const Instruction *instruction);
// Whether the integer is 0, or the variable of a running `for i = 0, ...`.
bool counts_from_zero(const Evaluator *ev, const IrValue *integer);

// refusal.c

// The innermost line of the user's.
Position current_position(const Evaluator *ev);
// Ends the compilation with "cannot compile " and the rest, or just the pass if another must follow.
_Noreturn void refuse(Evaluator *ev, const char *what);
// Ends the block. Unless its code is abandoned, `what` is refused.
void obstruct(Evaluator *ev, const char *what);
void assume_version(Evaluator *ev, const int *version);
// Those after the first `count`, whose code is abandoned.
void forget_assumptions(Evaluator *ev, int count);
// Whether what this pass has learnt contradicts its code.
bool is_outdated(const Evaluator *ev);
// Refuses if obstacles are left.
void resolve_obstacles(Evaluator *ev);

// cut_message.c

// The instruction that is on its way to an `error`, in this frame or a caller's; or 0.
Birthplace message_under_way(const Evaluator *ev);
// Has later passes raise at that instruction, if it is one. Returns whether that is news.
bool learn_to_cut(Evaluator *ev, Birthplace place);
// Ends the block if the current instruction is one of those.
void raise_if_cut(Evaluator *ev);

// fault.c

// Appends an instruction that has a site, at the current position.
IrValue *append_site(Evaluator *ev, IrOp op, Site site, int count, IrValue *const *details);
// Raises a string or a number, or a union of those.
void fault_with_message(Evaluator *ev, Value *message, bool hides_position);
// Each ends the current block, unless `unless` is given and holds.
void fault(Evaluator *ev, IrValue *unless, const char *text);
// The text is followed by the number.
void fault_with_number(Evaluator *ev, IrValue *unless, const char *text, const Value *number);
// About a value of the wrong type; the text is followed by its index and range if it is missing.
void fault_about(Evaluator *ev, const Value *culprit, const char *text);
// "attempt to index a nil value (local 'x')"
void fault_on_type(Evaluator *ev, const char *action, const Value *culprit, Origin origin);
const char *origin_text(Evaluator *ev, Origin origin);

#endif
