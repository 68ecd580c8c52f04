#include "compiler/atlas.h"

#include <string.h>

#include <xxhash.h>

// Past these a structure is taken to be recursive, and its levels share a family.
enum { MAX_FAMILY_DEPTH = 32, MAX_INDEX_DEPTH = 3 };

static uint64_t mix(uint64_t a, uint64_t b) {
  return XXH3_64bits_withSeed(&b, sizeof b, a) | 1;
}

static int find_advice(const Advice *advice, uint64_t subject) {
  int i = 0;
  while (i < advice->count && advice->items[i].subject != subject) {
    i++;
  }
  return i;
}

uint64_t advised(const Advice *advice, AdviceKind kind, uint64_t subject) {
  int i = find_advice(advice, mix(kind, subject));
  return i < advice->count ? advice->items[i].value : 0;
}

void advise(Advice *advice, AdviceKind kind, uint64_t subject, uint64_t value) {
  int i = find_advice(advice, mix(kind, subject));
  if (i < MAX_ADVICE) {
    advice->count += i == advice->count;
    advice->items[i].subject = mix(kind, subject);
    advice->items[i].value = value;
  }
}

static uint64_t merged_name(const Advice *advice, uint64_t name) {
  for (uint64_t next; (next = advised(advice, ADVICE_MERGE, name)) && next != name;) {
    name = next;
  }
  return name;
}

// The older keeps its name, from which those of the families below it are made.
void advise_merge(Advice *advice, const Atlas *atlas, uint64_t family, uint64_t other) {
  Column *const *first = atlas->columns.items;
  while ((*first)->family.name != family && (*first)->family.name != other) {
    first++;
  }
  advise(advice, ADVICE_MERGE, family, (*first)->family.name);
  advise(advice, ADVICE_MERGE, other, (*first)->family.name);
  advice->wants_retry = true;
}

static bool key_equals(const Key *a, const Key *b) {
  return a->kind == b->kind && a->index == b->index && a->length == b->length &&
         (a->length == 0 || memcmp(a->name, b->name, a->length) == 0);
}

bool key_is_numeric(const Key *key) {
  return key->kind == KEY_INDEX || key->kind == KEY_LENGTH || key->kind == KEY_SAME_LENGTH ||
         key->kind == KEY_ELEMENTS;
}

static bool covers(const Key *wide, const Key *key) {
  if (wide->kind == KEY_OTHER) {
    return wide->index == RANK_STRING && key->kind == KEY_FIELD;
  }
  return wide->kind == KEY_ORDER && (key_is_numeric(key) || key->kind == KEY_FIELD ||
                                     key->kind == KEY_BOOLEAN || key->kind == KEY_OTHER);
}

bool keys_overlap(const Key *a, const Key *b) {
  return key_equals(a, b) || (key_is_numeric(a) && key_is_numeric(b)) || covers(a, b) || covers(b, a);
}

static uint64_t key_name(const Key *key) {
  return mix(mix(key->kind, (uint64_t)key->index), XXH3_64bits(key->name, key->length));
}

uint64_t route_name(const void *table, const Key *key) {
  return mix((uintptr_t)table, key_is_numeric(key) ? 0 : key_name(key));
}

uint64_t class_name(const RowClass *class) {
  return mix(mix(class->family.name, class->kind), class->sign);
}

Column *find_column(const Atlas *atlas, const RowClass *owner, const Key *key) {
  for (int i = 0; i < atlas->columns.count; i++) {
    Column *column = atlas->columns.items[i];
    if (column->owner == (owner ? owner->number : -1) && key_equals(&column->key, key)) {
      return column;
    }
  }
  return NULL;
}

// All that one field name leads to is one family, so a linked structure has few, however deep it is.
static Family family_at(const RowClass *owner, const Column *column) {
  const Key *key = &column->key;
  Family family = owner->family;
  bool inherits = key->kind == KEY_METATABLE || (key->kind == KEY_FIELD && strcmp(key->name, "__index") == 0);
  if (key->kind == KEY_UPVALUE) {
    return (Family){mix(owner->sign, key_name(key))};
  }
  if (key->kind == KEY_FIELD && !inherits) {
    return (Family){key_name(key)};
  }
  int index_depth = family.index_depth + (key->kind == KEY_INDEX || key->kind == KEY_BOOLEAN);
  if (family.depth == MAX_FAMILY_DEPTH || index_depth > MAX_INDEX_DEPTH) {
    return family;
  }
  return (Family){inherits ? column->name : mix(family.name, key_name(key)), family.depth + 1, index_depth};
}

Column *add_column(Job *job, Atlas *atlas, const Advice *advice, const RowClass *owner, Key key,
                   const void *address) {
  Column *column = JOB_NEW(job, Column, 1);
  *column = (Column){atlas->columns.count, owner ? owner->number : -1, key, .lengths = NO_COLUMN};
  column->name = owner ? mix(class_name(owner), key_name(&key)) : mix(0, (uintptr_t)address);
  column->family = owner ? family_at(owner, column) : (Family){column->name};
  column->family.name = merged_name(advice, column->family.name);
  column->is_varied = advised(advice, ADVICE_VARIED, column->name);
  column->holds_variables = key.kind == KEY_UPVALUE && advised(advice, ADVICE_VARIABLES, 0);
  column->stores_strings = advised(advice, ADVICE_STRINGS, column->name);
  column->ignores_inheritance = advised(advice, ADVICE_MANY_KIN, column->family.name);
  LIST_APPEND(job, atlas->columns, column);
  return column;
}

RowClass *add_class(Job *job, Atlas *atlas, const Advice *advice, const Column *column, ClassKind kind,
                    uint64_t sign) {
  RowClass *class = JOB_NEW(job, RowClass, 1);
  bool is_sole = column->key.kind == KEY_ROOT && !advised(advice, ADVICE_MERGE, column->name);
  *class = (RowClass){atlas->classes.count, kind, sign, column->family, is_sole, column->number,
                      column->forms.count};
  LIST_APPEND(job, atlas->classes, class);
  return class;
}

bool form_equals(const Form *a, const Form *b) {
  return a->kind == b->kind && a->index == b->index && a->sign == b->sign && a->length == b->length &&
         (a->length == 0 || memcmp(a->text, b->text, a->length) == 0);
}

static Form *copy_forms(Job *job, const Form *forms, int count) {
  Form *copies = job_copy(job, forms, (size_t)count * sizeof *forms);
  for (int i = 0; i < count; i++) {
    copies[i].text = job_copy(job, forms[i].text, forms[i].length);
  }
  return copies;
}

Atlas *atlas_copy(Job *job, const Atlas *atlas) {
  Atlas *copy = job_copy(job, atlas, sizeof *atlas);
  copy->classes.items = JOB_NEW(job, RowClass *, atlas->classes.count);
  for (int i = 0; i < atlas->classes.count; i++) {
    copy->classes.items[i] = job_copy(job, atlas->classes.items[i], sizeof(RowClass));
  }
  copy->columns.items = JOB_NEW(job, Column *, atlas->columns.count);
  for (int i = 0; i < atlas->columns.count; i++) {
    Column *column = copy->columns.items[i] = job_copy(job, atlas->columns.items[i], sizeof(Column));
    column->key.name = column->key.name ? job_copy(job, column->key.name, column->key.length + 1) : NULL;
    column->label = job_copy_string(job, column->label);
    column->forms.items = copy_forms(job, column->forms.items, column->forms.count);
  }
  copy->codes.items = copy_forms(job, atlas->codes.items, atlas->codes.count);
  copy->targets.items =
      job_copy(job, atlas->targets.items, (size_t)atlas->targets.count * sizeof(LedgerTarget));
  return copy;
}
