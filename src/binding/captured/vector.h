// Growing arrays and a hash map, in memory that a box owns.
#ifndef LUAGPU_VECTOR_H
#define LUAGPU_VECTOR_H

#include "binding/context.h"

#define VECTOR(type)        \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

// Makes room for `extra` more items.
#define VECTOR_RESERVE(L, vector, extra)                                                    \
  ((vector).count + (extra) > (vector).capacity                                             \
       ? (void)((vector).items = vector_grow((L), (vector).items, (vector).count + (extra), \
                                             &(vector).capacity, sizeof *(vector).items))   \
       : (void)0)

#define VECTOR_APPEND(L, vector, item) \
  (VECTOR_RESERVE(L, vector, 1), (vector).items[(vector).count++] = (item))

void *vector_grow(lua_State *L, void *items, size_t count, size_t *capacity, size_t item_size);

// From keys other than 0 to values other than 0.
typedef struct {
  struct MapSlot *slots;
  size_t count, capacity;
} WordMap;

uint64_t map_get(const WordMap *map, uint64_t key);
// The key is not yet there.
void map_add(lua_State *L, WordMap *map, uint64_t key, uint64_t value);

#endif
