// What the passes over a function learn of its objects in memory. It only grows, and the last pass is the
// one in which nothing grew after code was made from it.
#include "compiler/front/arrays/array.h"
#include "compiler/front/control/control.h"
#include "compiler/front/stored/stored.h"

#include <string.h>

static StoredClass *representative(StoredClass *class) {
  while (class->united_with) {
    class = class->united_with;
  }
  return class;
}

StoredClass *stored_class(const Value *value) {
  return representative((StoredClass *)value->identity);
}

StoredClass *class_for(Evaluator *ev, const Object *object) {
  ValueKind kind = object->kind == VALUE_TABLE     ? VALUE_STORED_TABLE
                   : object->kind == VALUE_CLOSURE ? VALUE_STORED_CLOSURE
                                                   : VALUE_STORED_CELL;
  for (int i = 0; i < ev->lessons.classes.count; i++) {
    StoredClass *class = ev->lessons.classes.items[i];
    if (class->birthplace == object->birthplace && class->kind == kind &&
        class->function == object->function) {
      return representative(class);
    }
  }
  StoredClass *class = JOB_NEW(ev->job, StoredClass, 1);
  *class = (StoredClass){NULL, object->birthplace, kind, object->function, .elements = {.may_be_nil = true}};
  LIST_APPEND(ev->job, ev->lessons.classes, class);
  return class;
}

static Member *find_member(const StoredClass *class, const Value *key) {
  for (int i = 0; i < class->members.count; i++) {
    if (same_key(class->members.items[i]->key, key)) {
      return class->members.items[i];
    }
  }
  return NULL;
}

Member *class_member(Evaluator *ev, StoredClass *class, const Value *key) {
  Member *member = find_member(class, key);
  spend_effort(ev, class->members.count / 16);
  if (!member) {
    member = JOB_NEW(ev->job, Member, 1);
    *member = (Member){value_new(ev, *key), -1, {.may_be_nil = class->was_made}};
    LIST_APPEND(ev->job, class->members, member);
    class->member_version += key->kind == VALUE_STRING;
  }
  return member;
}

void place_member(StoredClass *class, Member *member) {
  if (member->offset < 0) {
    member->offset = class->member_cells++;
    class->layout_version++;
  }
}

static Alternative *find_kind(const Contents *contents, const Value *value) {
  for (int i = 0; i < contents->kinds.count; i++) {
    const Value *kind = contents->kinds.items[i].value;
    if (same_class(kind, value) && kind->precision == value->precision) {
      return &contents->kinds.items[i];
    }
  }
  return NULL;
}

static int tag_of(const Alternative *kind) {
  return kind->tag + (is_stored(kind->value) ? REFERENCE_TAG : 0);
}

int contents_tag(Evaluator *ev, Contents *contents, const Value *value) {
  const Alternative *kind = find_kind(contents, value);
  assume_version(ev, &contents->version);
  return kind ? tag_of(kind) : NIL_TAG;
}

static Alternative *add_kind(Evaluator *ev, Contents *contents, const Value *value) {
  int tag = value->kind == VALUE_INTEGER ? INTEGER_TAG : INTEGER_TAG + 1 + contents->kinds.count;
  if (tag >= REFERENCE_TAG) {
    refuse(ev, "a table that is indexed at run time and may hold more than 60 different strings, functions "
               "or captured tables: make it outside the function");
  }
  if (part_count(value) > 1) {
    refuse(ev, "a string built at run time in a table that is indexed at run time: keep the numbers instead");
  }
  contents->version++;
  Alternative kind = {tag, value_new(ev, *value)};
  int index = LIST_APPEND(ev->job, contents->kinds, kind);
  return &contents->kinds.items[index];
}

int contents_admit(Evaluator *ev, Contents *contents, const Value *value) {
  if (is_nil(value)) {
    contents->version += !contents->may_be_nil;
    contents->may_be_nil = true;
    return NIL_TAG;
  }
  if (value->kind == VALUE_ARRAY && ((const ArrayInfo *)value->identity)->is_made_in_loop) {
    ev->constants_wanted++;
    obstruct(ev, "a loop that keeps each round's gpu.shared or gpu.private: make one array before it");
    return NIL_TAG;
  }
  for (int i = 0; is_stored(value) && i < contents->kinds.count; i++) {
    unite_classes(ev, contents->kinds.items[i].value, value);
  }
  Alternative *kind = find_kind(contents, value);
  kind = kind ? kind : add_kind(ev, contents, value);
  if (kind->value->overflowed && !value->overflowed) {
    contents->version++;
    kind->value->overflowed = false;
  }
  return tag_of(kind);
}

static void absorb_contents(Evaluator *ev, Contents *kept, Contents other) {
  kept->may_be_nil |= other.may_be_nil;
  for (int i = 0; i < other.kinds.count; i++) {
    contents_admit(ev, kept, other.kinds.items[i].value);
  }
}

// The next pass would learn all this too, but perhaps only a step in each.
static void absorb(Evaluator *ev, StoredClass *other) {
  StoredClass *class = representative(other);
  class->starts_at_zero |= other->starts_at_zero;
  for (int i = 0; i < class->members.count; i++) {
    class->members.items[i]->contents.may_be_nil |= !find_member(other, class->members.items[i]->key);
  }
  for (int i = 0; i < other->members.count; i++) {
    const Member *old = other->members.items[i];
    class = representative(class);
    Member *member = class_member(ev, class, old->key);
    if (old->offset >= 0) {
      place_member(class, member);
    }
    absorb_contents(ev, &member->contents, old->contents);
  }
  absorb_contents(ev, &representative(class)->keys, other->keys);
  absorb_contents(ev, &representative(class)->elements, other->elements);
}

void unite_classes(Evaluator *ev, const Value *a, const Value *b) {
  if (!is_stored(a) || a->kind != b->kind) {
    return;
  }
  StoredClass *kept = stored_class(a), *other = stored_class(b);
  if (kept != other && kept->function == other->function) {
    other->united_with = kept;
    kept->layout_version++;
    other->layout_version++;
    descend_into_table(ev);
    absorb(ev, other);
    ev->depth--;
  }
}
