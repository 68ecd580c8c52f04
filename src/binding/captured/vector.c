#include "binding/captured/vector.h"

#include <stdlib.h>

struct MapSlot {
  uint64_t key, value;
};

void *vector_grow(lua_State *L, void *items, size_t count, size_t *capacity, size_t item_size) {
  size_t room = count < 2 * *capacity + 8 ? 2 * *capacity + 8 : count;
  void *grown = realloc(items, room * item_size);
  if (!grown) {
    raise_out_of_memory(L);
  }
  *capacity = room;
  return grown;
}

static struct MapSlot *find_slot(const WordMap *map, uint64_t key) {
  size_t at = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (map->capacity - 1);
  while (map->slots[at].key && map->slots[at].key != key) {
    at = (at + 1) & (map->capacity - 1);
  }
  return &map->slots[at];
}

uint64_t map_get(const WordMap *map, uint64_t key) {
  return map->count ? find_slot(map, key)->value : 0;
}

void map_add(lua_State *L, WordMap *map, uint64_t key, uint64_t value) {
  if (2 * map->count >= map->capacity) {
    WordMap grown = {.count = map->count, .capacity = map->capacity ? 4 * map->capacity : 16};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) {
      raise_out_of_memory(L);
    }
    for (size_t i = 0; i < map->capacity; i++) {
      if (map->slots[i].key) {
        *find_slot(&grown, map->slots[i].key) = map->slots[i];
      }
    }
    free(map->slots);
    *map = grown;
  }
  *find_slot(map, key) = (struct MapSlot){key, value};
  map->count++;
}
