// A pending computation: a specialised function, the values it captured, and its inputs.
#ifndef LUAGPU_NODE_H
#define LUAGPU_NODE_H

#include "binding/content.h"

// Launches the work that stores the pending `content`, and the node's other live results with it.
void node_evaluate(lua_State *L, Context *context, Content *content);
// Detaches the pending `content` from its node, which goes with its last result. Never raises.
void node_detach(Content *content);

#endif
