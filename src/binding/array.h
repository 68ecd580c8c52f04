// The array userdata: a window, with a shape, on storage that views share.
#ifndef LUAGPU_ARRAY_H
#define LUAGPU_ARRAY_H

#include "binding/content.h"

typedef struct {
  int views;
  Content *content; // replaced when a write finds it held elsewhere
} Storage;

typedef struct {
  int rank; // at least 1
  int64_t count;
  int64_t extent[MAX_RANK];
} Shape;

// Contiguous and row-major.
typedef struct {
  Storage *storage; // NULL once freed
  int64_t offset;   // in elements
  int64_t count;
  int rank;
  int64_t extent[];
} Array;

static inline Content *array_content(const Array *array) {
  return array->storage->content;
}

// Pushes an array whose content has neither node nor buffer yet. Quick: every operation calls it.
Array *array_push(lua_State *L, Context *context, Device *device, Dtype dtype, const Shape *shape);
// The array at `index`, or NULL for any other value. Raises if it was freed.
Array *array_test(lua_State *L, Context *context, int index);
// The array at `index`. A table there is first replaced by its copy on `device` (NULL for the
// current one), its floats as f32 if `single`.
Array *array_check(lua_State *L, Context *context, int index, Device *device, bool single);
// Makes the array's content prepared and held by its storage alone, ready to be written in place.
void array_make_writable(lua_State *L, Context *context, Array *array);
// Pushes "2x3".
const char *push_shape_text(lua_State *L, int rank, const int64_t *extent);

#endif
