// The array userdata: a window, with a shape, on storage that views share.
#ifndef LUAGPU_ARRAY_H
#define LUAGPU_ARRAY_H

#include "binding/arrays/content.h"

typedef struct Retired Retired;

// Finalizers cannot pull anything from under a call in progress: while an array that has passed
// array_test is on the stack, its storage and any content seen there stay allocated.
struct Storage {
  int views;
  bool is_pinned;        // its content has a Pinning, which passes to any that replaces it
  Content *content;      // replaced when a write finds it held elsewhere
  Retired *retired;      // contents that finalizers replaced
  Storage *next, **link; // in the Context's list
};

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
  bool condemned; // freed by a finalizer: unusable, but it keeps its storage until it is collected
  int64_t extent[];
} Array;

static inline Content *array_content(const Array *array) {
  return array->storage->content;
}

static inline bool array_is_freed(const Array *array) {
  return !array->storage || array->condemned;
}

static inline bool array_is_whole(const Array *array) {
  return array->count == array_content(array)->count;
}

// Whether its content is stored, and held by its storage alone.
static inline bool array_is_writable(const Array *array) {
  return array_content(array)->holders == 1 && !array_content(array)->node;
}

static inline bool array_is_aligned(const Array *array) {
  return array->offset * dtype_info[array_content(array)->dtype].size % PACK_BYTES == 0;
}

void array_shape(const Array *array, Shape *shape);
bool array_has_shape(const Array *array, const Shape *shape);

// Pushes an array whose content has neither node nor buffer yet. Quick: every operation calls it.
Array *array_push(lua_State *L, Context *context, Device *device, Dtype dtype, const Shape *shape);
// Pushes a view of `array` that starts `offset` elements into it.
Array *array_push_view(lua_State *L, Context *context, const Array *array, int64_t offset,
                       const Shape *shape);
// Lets go of the storage at once, if it has not yet. Never raises.
void array_release(Array *array);
// Drops one of its views.
void storage_release(Storage *storage);
// Releases the storage of every array, none of which may be touched again.
void array_release_all(Context *context);

// The array at `index`, freed or not, or NULL for any other value.
Array *array_identify(lua_State *L, Context *context, int index);
// The array at `index`, or NULL for any other value. Raises if it was freed.
Array *array_test(lua_State *L, Context *context, int index);
// Raises if any array on the stack was freed, as a metamethod of the user's can do in the midst of a call.
void array_test_stack(lua_State *L, Context *context);
// The array at `index`. A table there is first replaced by its copy on `device` (NULL for the
// current one), its floats as f32 if `single`.
Array *array_check(lua_State *L, Context *context, int index, Device *device, bool single);
// The array at `index`, for `operation`, which would make no sense on the copy of a table.
Array *array_require(lua_State *L, Context *context, int index, const char *operation);

// The array's content, prepared.
Content *array_prepare(lua_State *L, Context *context, Array *array);
// Puts `content`, of the same type and count, in the place of the one in the array's storage. If either is
// exposed, it copies the elements instead.
void array_share_content(lua_State *L, Array *array, Content *content);
// Makes the array's content prepared and held by its storage alone, ready to be written in place.
void array_make_writable(lua_State *L, Context *context, Array *array);
// Writes a short run of elements from the host. The device gets them when it next needs the array.
void array_poke(lua_State *L, Context *context, Array *array, int64_t first, int64_t count,
                const void *source);
// Pushes "2x3".
const char *push_shape_text(lua_State *L, int rank, const int64_t *extent);

#endif
