// Metatables and metamethods.
#include "compiler/front/arrays/array.h"
#include "compiler/front/calls/call.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/library/library.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/text.h"
#include "compiler/front/values/merge.h"

#include <string.h>

bool is_own_table(const Value *value) {
  return value->kind == VALUE_TABLE || value->kind == VALUE_STORED_TABLE;
}

bool is_table(const Value *value) {
  return is_own_table(value) || is_reference(value) || value->kind == VALUE_ROW ||
         value->kind == VALUE_SHAPE || is_captured(value, SEEN_TABLE);
}

Value *metatable_of(Evaluator *ev, Value *value) {
  if (is_own_table(value)) {
    return field_get(ev, value, &METATABLE_KEY);
  }
  if (is_reference(value)) {
    return reference_metatable(ev, value);
  }
  if (is_string(value)) {
    return capture_value(ev, capture_library(ev, LIBRARY_STRING_METATABLE));
  }
  if (value->kind == VALUE_ROW || is_captured(value, SEEN_TABLE)) {
    return captured_metatable(ev, value);
  }
  if (value->kind == VALUE_ARRAY) {
    refuse(ev, "an operation on a whole array inside a device function: index it");
  }
  if (is_captured(value, SEEN_OTHER) && strcmp(type_name(value), "userdata") == 0) {
    refuse(ev, job_format(ev->job, "a use of %s, a userdata that is not an array",
                          capture_text(ev, value->identity, "a value")));
  }
  return nil_value(ev);
}

static Values read_metafield(Evaluator *ev, Values operands, const void *key) {
  Value *metatable = operands.items[0];
  return one_value(ev, is_nil(metatable) ? metatable : raw_get(ev, metatable, (Value *)key));
}

Value *metafield(Evaluator *ev, Value *value, const char *name) {
  Value *metatable = metatable_of(ev, value);
  if (is_nil(metatable)) {
    return metatable;
  }
  return value_at(
      ev, dispatch(ev, (Values){&metatable, 1}, read_metafield, string_value(ev, name, strlen(name))), 0);
}

typedef struct {
  const char *name;
  Values arguments;
  int next, candidates;
  Handler *otherwise;
  const void *data;
} Search;

static Values search_on(Evaluator *ev, Search search);

static Values try_metamethod(Evaluator *ev, Values operands, const void *data) {
  const Search *search = data;
  if (is_nil(operands.items[0])) {
    return search_on(ev, *search);
  }
  descend(ev);
  Values results = call_value(ev, operands.items[0], search->arguments, NO_ORIGIN);
  ev->depth--;
  return strcmp(search->name, "__call") == 0 ? results : one_value(ev, value_at(ev, results, 0));
}

static Values search_on(Evaluator *ev, Search search) {
  if (search.next == search.candidates) {
    return search.otherwise(ev, search.arguments, search.data);
  }
  Value *candidate = search.arguments.items[search.next++];
  // The metamethods of strings are for arithmetic on numerals, which is refused.
  Value *method = is_string(candidate) ? nil_value(ev) : metafield(ev, candidate, search.name);
  return dispatch(ev, (Values){&method, 1}, try_metamethod, &search);
}

Values call_metamethod(Evaluator *ev, const char *name, Values arguments, int candidates, Handler *otherwise,
                       const void *data) {
  return search_on(ev, (Search){name, arguments, 0, candidates, otherwise, data});
}

typedef struct {
  Value *object, *key, *value; // of a read, the value is the nil that the table itself gave
} Access;

static bool is_function(const Value *value) {
  return strcmp(type_name(value), "function") == 0;
}

struct Link {
  const Link *before;
  const Value *table;
};

// How long the chain is, if it may come back to a table in it by going on to `next`; else 0.
static int length_of_cycle(const Link *chain, const Value *next) {
  int length = 0;
  bool comes_back = false;
  for (; chain; chain = chain->before, length++) {
    comes_back |= same_class(chain->table, next);
  }
  return comes_back ? length : 0;
}

static Values metafield_named(Evaluator *ev, Values arguments, const void *builtin) {
  return one_value(ev, metafield(ev, arguments.items[0], ((const Builtin *)builtin)->name));
}

// Repeats the access on the object's handler, which is no function. A chain that may come back needs a loop.
static Value *pass_on(Evaluator *ev, const Access *access, Value *handler, bool is_write) {
  static const Builtin handler_of[] = {{"__index", metafield_named}, {"__newindex", metafield_named}};
  Frame *frame = ev->frame ? ev->frame : &(Frame){0};
  Link link = {frame->chain, access->object};
  int length = length_of_cycle(&link, handler);
  if (length > 0) {
    Value *arguments[] = {value_new(ev, (Value){VALUE_BUILTIN, .identity = &handler_of[is_write]}),
                          integer_constant(ev, length), handler, access->key, access->value};
    return value_at(
        ev, call_standard(ev, is_write ? "assign_along" : "read_along", (Values){arguments, 4 + is_write}),
        0);
  }
  Value *found = NULL;
  descend_into_table(ev);
  frame->chain = &link;
  if (is_write) {
    assign_index(ev, handler, access->key, access->value, NO_ORIGIN);
  } else {
    found = index_value(ev, handler, access->key, NO_ORIGIN);
  }
  frame->chain = link.before;
  ev->depth--;
  return found;
}

static Values follow_index(Evaluator *ev, Values operands, const void *data) {
  const Access *access = data;
  Value *handler = operands.items[0];
  if (is_function(handler)) {
    Values results =
        call_value(ev, handler, (Values){(Value *[]){access->object, access->key}, 2}, NO_ORIGIN);
    return one_value(ev, value_at(ev, results, 0));
  }
  return one_value(ev, is_nil(handler) ? access->value : pass_on(ev, access, handler, false));
}

static Values inherit_if_nil(Evaluator *ev, Values operands, const void *data) {
  Access access = *(const Access *)data;
  access.value = operands.items[0];
  if (!is_nil(access.value)) {
    return operands;
  }
  Value *handler = metafield(ev, access.object, "__index");
  return dispatch(ev, (Values){&handler, 1}, follow_index, &access);
}

Value *index_with_metatable(Evaluator *ev, Value *object, Value *key) {
  Value *own = is_string(object) ? nil_value(ev) : raw_get(ev, object, key);
  if (is_nil(metatable_of(ev, object)) || !may_be_nil(own)) {
    return own;
  }
  return value_at(ev, dispatch(ev, (Values){&own, 1}, inherit_if_nil, &(Access){object, key}), 0);
}

static Values follow_new_index(Evaluator *ev, Values operands, const void *data) {
  const Access *access = data;
  Value *handler = operands.items[0];
  if (is_nil(handler)) {
    raw_set(ev, access->object, access->key, access->value);
  } else if (is_function(handler)) {
    call_value(ev, handler, (Values){(Value *[]){access->object, access->key, access->value}, 3}, NO_ORIGIN);
  } else {
    pass_on(ev, access, handler, true);
  }
  return (Values){0};
}

static Values assign_unless_new(Evaluator *ev, Values operands, const void *data) {
  const Access *access = data;
  Value *handler = is_nil(operands.items[0]) ? metafield(ev, access->object, "__newindex") : nil_value(ev);
  return dispatch(ev, (Values){&handler, 1}, follow_new_index, access);
}

void assign_with_metatable(Evaluator *ev, Value *table, Value *key, Value *value) {
  if (is_nil(metafield(ev, table, "__newindex"))) {
    raw_set(ev, table, key, value);
    return;
  }
  Value *own = raw_get(ev, table, key);
  dispatch(ev, (Values){&own, 1}, assign_unless_new, &(Access){table, key, value});
}
