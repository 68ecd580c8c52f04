// Range checks whose indices are linear in a loop's counter, and the code that makes them before the loop.
#ifndef LUAGPU_LINEAR_H
#define LUAGPU_LINEAR_H

#include "compiler/passes/loop.h"

bool can_hoist(const Loop *loop, const IrValue *value);
// Whether it is the counter plus something that the loop leaves alone.
bool follows_counter(const Loop *loop, const IrValue *value);

// The rest add code at the loop's builder.

// A linear value, as it is when the counter is `counter`.
IrValue *linear_value_at(Loop *loop, IrValue *value, IrValue *counter);
// Whether the checks pass at every turn.
IrValue *checks_pass(Loop *loop, const IrValues *checks);
// Ends a loop whose last value is an IR_STRETCH where the indices that follow its counter have all come into
// range; or else where the first leaves it.
void shorten_stretch(Loop *loop, const IrValues *checks);

#endif
