// What lua/gpu/profile.lua makes a report from.
#include "binding/devices/profile.h"

#include "binding/devices/devices.h"
#include "binding/fusion/node.h"
#include "binding/module.h"
#include "runtime/queues/profile.h"

#include <stdio.h>
#include <string.h>

static const char *const kind_names[] = {"kernel", "upload", "download", "copy"};

// Its address is the registry's key for the thread that last called, which must outlive that call's commands.
static const char caller_key;

// Labels

void profile_follow(lua_State *L, Context *context) {
  if (context->caller != L && lua_checkstack(L, 1)) {
    lua_pushthread(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &caller_key);
    context->caller = L;
  }
}

static bool only_passes_on(const char *callee) {
  return strcmp(callee, "run") == 0 || strcmp(callee, "profile") == 0 || strstr(callee, "pcall");
}

// The user's nearest line, and the name by which it called the module. Allocates nothing.
static void label_call(lua_State *L, Label *label) {
  lua_Debug frame;
  const char *callee = NULL;
  int level;
  if (find_user_frame(L, &frame, &level)) {
    snprintf(label->caller, sizeof label->caller, "%s:%d", frame.short_src, frame.currentline);
  }
  while (!callee && level-- > 0 && lua_getstack(L, level, &frame)) {
    lua_getinfo(L, "n", &frame);
    callee = frame.name;
  }
  snprintf(label->name, sizeof label->name, "%s", callee && !only_passes_on(callee) ? callee : "kernel");
}

// A chain runs when its result is needed, so the call that launches it does not say what it is.
static void label_chain(const Chain *chain, Label *label) {
  for (int i = 0; i < chain->link_count; i++) {
    const Routine *link = chain->links[i];
    label->has_doubles |= routine_traits(link).has_doubles;
    if (link->origin[0]) {
      snprintf(label->position, sizeof label->position, "%s", link->origin);
    }
  }
  const Routine *last = chain->links[chain->link_count - 1];
  if (chain->is_kernel) {
    label->step = last->origin[0] ? 0 : last->reads[0].seen.detail; // the hash of an algorithm's own function
  } else {
    const char *name = last->result_count == 0 ? "each" : last->input_count == 0 ? "generate" : "map";
    snprintf(label->name, sizeof label->name, chain->link_count > 1 ? "%s (%d fused)" : "%s", name,
             chain->link_count);
  }
}

static void fill_label(void *data, SpanKind kind, Label *label) {
  const Context *context = data;
  if (context->caller) {
    label_call(context->caller, label);
  }
  if (kind != SPAN_KERNEL) {
    label->name[0] = '\0';
  } else if (context->launching) {
    label_chain(context->launching, label);
  } else if (context->launching_entry) {
    memset(label->name, 0, sizeof label->name);
    snprintf(label->name, sizeof label->name, "%s", context->launching_entry);
  }
}

// Profiles

typedef struct {
  Context *context; // NULL until it is open
  size_t first_span;
} ProfileBox;

static void release_profile(void *body) {
  Context *context = ((ProfileBox *)body)->context;
  if (context) {
    profile_close(context->runtime);
    context->profile_count--;
  }
}

// Gives a value to close.
static int open_profile(lua_State *L) {
  Context *context = context_get(L);
  ProfileBox *box = box_push(L, context, sizeof(ProfileBox), release_profile);
  context_check(L, context,
                profile_open(context->runtime, (Labeller){fill_label, context}, &box->first_span));
  box->context = context;
  context->profile_count++;
  return 1;
}

static Profile read_profile(lua_State *L, Context *context) {
  Profile profile;
  context_check(L, context, profile_read(context->runtime, &profile));
  return profile;
}

// (profile, i): the subject, stream, bytes, start and seconds of its span `i`; or nothing.
static int read_span(lua_State *L) {
  Context *context = context_get(L);
  const ProfileBox *box = box_test(L, context, 1, release_profile);
  luaL_argexpected(L, box, 1, "open profile");
  lua_Integer number = luaL_checkinteger(L, 2);
  Profile profile = read_profile(L, context);
  if (number < 1 || (size_t)number > profile.span_count - box->first_span) {
    return 0;
  }
  const Span *span = &profile.spans[box->first_span + (size_t)number - 1];
  lua_pushinteger(L, span->subject);
  lua_pushinteger(L, span->queue);
  lua_pushinteger(L, (lua_Integer)span->bytes);
  lua_pushnumber(L, span->start);
  lua_pushnumber(L, span->seconds);
  return 5;
}

// (subject): its kind, name, position, caller, whether it has doubles, device and step.
static int read_subject(lua_State *L) {
  Context *context = context_get(L);
  lua_Integer index = luaL_checkinteger(L, 1);
  Profile profile = read_profile(L, context);
  luaL_argcheck(L, index >= 0 && (size_t)index < profile.subject_count, 1, "no such subject");
  Subject subject = profile.subjects[index]; // a finalizer may move them
  const Label *label = &subject.label;
  lua_pushstring(L, kind_names[subject.kind]);
  lua_pushstring(L, label->name[0] ? label->name : kind_names[subject.kind]);
  lua_pushstring(L, label->position[0] ? label->position : label->caller);
  lua_pushstring(L, label->caller);
  lua_pushboolean(L, label->has_doubles);
  push_device(L, context, subject.device);
  lua_pushinteger(L, label->step);
  return 7;
}

const luaL_Reg profile_functions[] = {
    {"profile_open", open_profile},
    {"profile_span", read_span},
    {"profile_subject", read_subject},
    {NULL, NULL},
};
