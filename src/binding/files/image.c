// Between arrays and PNG files, through one copy of the pixels on the host.
#include "binding/arrays/array.h"
#include "binding/box.h"
#include "binding/files/file.h"
#include "binding/module.h"
#include "luagpu.h"
#include "runtime/picture.h"

#include <stdlib.h>

enum { GREY = 1, GREY_ALPHA, RGB, RGBA };

typedef struct {
  const PictureCodec *codec;
  Picture picture;
  uint8_t *pixels;
} Canvas;

static const PictureCodec *require_codec(lua_State *L) {
  const char *advice;
  const PictureCodec *codec = picture_codec(&advice);
  if (!codec) {
    raise_error(L, "gpu.image: %s", advice);
  }
  return codec;
}

static void release_canvas(void *body) {
  Canvas *canvas = body;
  canvas->codec->release(&canvas->picture);
  free(canvas->pixels);
}

// It is released as soon as the calling function returns or raises.
static Canvas *push_canvas(lua_State *L, Context *context) {
  const PictureCodec *codec = require_codec(L);
  Canvas *canvas = box_push(L, context, sizeof(Canvas), release_canvas);
  canvas->codec = codec;
  lua_toclose(L, -1);
  return canvas;
}

static uint8_t *allocate_pixels(lua_State *L, Canvas *canvas, size_t bytes) {
  canvas->pixels = malloc(bytes);
  if (!canvas->pixels) {
    raise_out_of_memory(L);
  }
  return canvas->pixels;
}

// ITU-R BT.601, rounded as Pillow rounds it. The weights add up to 1, so a grey stays as it is.
static uint8_t luma(unsigned red, unsigned green, unsigned blue) {
  return (uint8_t)((red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16);
}

// In place, so pixels that grow are taken from the end.
static void convert_channels(uint8_t *pixels, size_t count, size_t from, size_t to) {
  for (size_t done = 0; done < count; done++) {
    size_t i = to < from ? done : count - 1 - done;
    const uint8_t *old = pixels + i * from;
    uint8_t red = old[0], green = from < RGB ? red : old[1], blue = from < RGB ? red : old[2];
    uint8_t alpha = from == GREY_ALPHA || from == RGBA ? old[from - 1] : UINT8_MAX;
    uint8_t *next = pixels + i * to;
    if (to < RGB) {
      *next++ = luma(red, green, blue);
    } else {
      *next++ = red;
      *next++ = green;
      *next++ = blue;
    }
    if (to == GREY_ALPHA || to == RGBA) {
      *next = alpha;
    }
  }
}

// (file [, channels])
static int read_png(lua_State *L) {
  Context *context = context_get(L);
  File *file = file_at(L, context, 1);
  lua_Integer wanted = luaL_optinteger(L, 2, 0);
  luaL_argcheck(L, wanted >= 0 && wanted <= RGBA, 2, "no such channels");
  Canvas *canvas = push_canvas(L, context);
  Picture *picture = &canvas->picture;
  file_check(L, 1, canvas->codec->read_header(picture, file));
  size_t count = (size_t)picture->height * picture->width;
  size_t from = (size_t)picture->channels, to = wanted ? (size_t)wanted : from;
  Shape shape = {.rank = to == GREY ? 2 : 3,
                 .count = (int64_t)(count * to),
                 .extent = {picture->height, picture->width, (int64_t)to}};
  // The array comes first, so that a limit on memory stops the decoding.
  Content *content = array_content(array_push(L, context, context_device(L, context), DTYPE_U8, &shape));
  content_allocate(L, context, content);
  uint8_t *pixels = allocate_pixels(L, canvas, count * (from > to ? from : to));
  file_check(L, 1, canvas->codec->read_pixels(picture, pixels));
  if (from != to) {
    convert_channels(pixels, count, from, to);
  }
  content_upload(L, context, content, 0, shape.count, pixels);
  return 1;
}

static uint32_t clamped_side(int64_t extent) {
  return extent < UINT32_MAX ? (uint32_t)extent : UINT32_MAX;
}

// (file, picture)
static int write_png(lua_State *L) {
  Context *context = context_get(L);
  File *file = file_at(L, context, 1);
  Array *array = array_require(L, context, 2, "save");
  int64_t channels = array->rank == 3 ? array->extent[2] : array->rank == 2;
  luaL_argcheck(
      L, array_content(array)->dtype == DTYPE_U8 && array->count > 0 && channels >= GREY && channels <= RGBA,
      2, "not a picture");
  Canvas *canvas = push_canvas(L, context);
  canvas->picture = (Picture){clamped_side(array->extent[0]), clamped_side(array->extent[1]), (int)channels};
  uint8_t *pixels = allocate_pixels(L, canvas, (size_t)array->count);
  content_download(L, context, array_content(array), array->offset, array->count, pixels);
  file_check(L, 1, canvas->codec->write(&canvas->picture, file, pixels));
  return 0;
}

static int require_png(lua_State *L) {
  require_codec(L);
  return 0;
}

const luaL_Reg image_functions[] = {
    {"read_png", read_png},
    {"require_png", require_png},
    {"write_png", write_png},
    {NULL, NULL},
};

int luaopen_gpu_image(lua_State *L) {
  module_push_part(L, "gpu.image");
  return 1;
}
