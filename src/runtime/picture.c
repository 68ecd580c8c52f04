// libpng fails by a longjmp, which never leaves this file; and nothing here calls Lua, which fails likewise.
#include "runtime/picture.h"

#ifndef LUAGPU_HAS_PNG

const PictureCodec *picture_codec(const char **advice) {
  *advice = "lua-gpu was built without libpng: install libpng-dev (or libpng-devel), and build it again";
  return NULL;
}

#else

#include <png.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

enum { MAX_SIDE = 1000000, MAX_PIXELS = 1 << 30, SIGNATURE_BYTES = 8, DEFLATE_BEST_RATIO = 1032 };

static const char LINE_ENDINGS_CHANGED[] =
    "its line endings were changed, as if it were text: copy it again in binary mode";

// clang-format off
#define PNG_FUNCTIONS(X) \
  X(create_info_struct) X(create_read_struct) X(create_write_struct) X(destroy_read_struct) \
  X(destroy_write_struct) X(get_channels) X(get_error_ptr) X(get_image_height) X(get_image_width) \
  X(get_io_ptr) X(get_rowbytes) X(read_end) X(read_info) X(read_row) X(read_update_info) X(set_IHDR) \
  X(set_crc_action) X(set_expand) X(set_interlace_handling) X(set_keep_unknown_chunks) X(set_read_fn) \
  X(set_strip_16) X(set_user_limits) X(set_write_fn) X(sig_cmp) X(get_interlace_type) X(write_end) \
  X(write_info) X(write_row)
// clang-format on

#define DECLARE(name) __typeof__(png_##name) *(name);
typedef struct {
  PNG_FUNCTIONS(DECLARE)
} PngApi;

#define SYMBOL(name) {"png_" #name, offsetof(PngApi, name)},
static const LibrarySymbol symbols[] = {PNG_FUNCTIONS(SYMBOL){NULL, 0}};

static PngApi png;
static bool is_loaded;

static _Noreturn void escape(Picture *picture, const char *lead, const char *failure) {
  snprintf(picture->failure, sizeof picture->failure, "%s%s", lead, failure);
  longjmp(*(jmp_buf *)picture->escape, 1);
}

static void on_read_error(png_structp decoder, const char *failure) {
  escape(png.get_error_ptr(decoder), "the PNG is damaged: ", failure);
}

static void on_write_error(png_structp encoder, const char *failure) {
  escape(png.get_error_ptr(encoder), "libpng: ", failure);
}

static void ignore_warning(png_structp coder, const char *warning) {
  (void)coder;
  (void)warning;
}

static void check(Picture *picture, const char *failure) {
  if (failure) {
    escape(picture, "", failure);
  }
}

static void read_bytes(png_structp decoder, png_bytep data, size_t size) {
  Picture *picture = png.get_io_ptr(decoder);
  check(picture, file_read(picture->file, picture->position, data, size));
  picture->position += size;
}

static void write_bytes(png_structp encoder, png_bytep data, size_t size) {
  Picture *picture = png.get_io_ptr(encoder);
  check(picture, file_write(picture->file, data, size));
}

static void flush_nothing(png_structp encoder) {
  (void)encoder;
}

// Runs a step that calls libpng.
static const char *attempt(Picture *picture, void (*step)(Picture *picture, void *pixels), void *pixels) {
  jmp_buf here;
  picture->escape = &here;
  if (setjmp(here) != 0) {
    picture->escape = NULL;
    return picture->failure;
  }
  step(picture, pixels);
  picture->escape = NULL;
  return NULL;
}

static void refuse_size(Picture *picture, const char *why) {
  char size[64];
  snprintf(size, sizeof size, "a picture %lu wide and %lu high ", (unsigned long)picture->width,
           (unsigned long)picture->height);
  escape(picture, size, why);
}

static void check_limits(Picture *picture) {
  if (picture->width > MAX_SIDE || picture->height > MAX_SIDE ||
      (uint64_t)picture->width * picture->height > MAX_PIXELS) {
    refuse_size(picture, "is past the limit of 1,000,000 pixels a side, and 2^30 in all");
  }
}

static void make_info(Picture *picture) {
  picture->info = picture->coder ? png.create_info_struct(picture->coder) : NULL;
  check(picture, picture->info ? NULL : "not enough memory");
}

static size_t row_bytes(const Picture *picture) {
  return (size_t)picture->width * (size_t)picture->channels;
}

static const char *why_not_png(const png_byte *signature) {
  static const struct {
    const char *start, *why;
  } kinds[] = {
      {"\x89PNG\n", LINE_ENDINGS_CHANGED},
      {"\x89PNG\r\r", LINE_ENDINGS_CHANGED},
      {"\x89PNG\r\n\x1A\r", LINE_ENDINGS_CHANGED},
      {"\x93NUMPY", "it is a .npy file: use gpu.load"},
      {"\xFF\xD8", "it is a JPEG, not a PNG: convert it first"},
  };
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    if (memcmp(signature, kinds[i].start, strlen(kinds[i].start)) == 0) {
      return kinds[i].why;
    }
  }
  return "it is not a PNG file";
}

static void decode_header(Picture *picture, void *unused) {
  (void)unused;
  png_byte signature[SIGNATURE_BYTES] = {0};
  size_t length = picture->file->size < SIGNATURE_BYTES ? (size_t)picture->file->size : SIGNATURE_BYTES;
  check(picture, length == 0 ? "the file is empty" : file_read(picture->file, 0, signature, length));
  if (png.sig_cmp(signature, 0, length) != 0) {
    check(picture, why_not_png(signature));
  }
  png_structp decoder = picture->coder =
      png.create_read_struct(PNG_LIBPNG_VER_STRING, picture, on_read_error, ignore_warning);
  make_info(picture);
  png.set_read_fn(decoder, picture, read_bytes);
  png.set_user_limits(decoder, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // check_limits says more
  png.set_crc_action(decoder, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
  // Skips all that does not hold samples, and so never inflates a comment or a profile.
  png.set_keep_unknown_chunks(decoder, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png.read_info(decoder, picture->info);
  picture->width = png.get_image_width(decoder, picture->info);
  picture->height = png.get_image_height(decoder, picture->info);
  check_limits(picture);
  // The last byte of a row may be mostly padding, which an interlaced file lays out otherwise.
  uint64_t least_bytes = (uint64_t)picture->height * (png.get_rowbytes(decoder, picture->info) - 1);
  if (least_bytes / DEFLATE_BEST_RATIO > picture->file->size) {
    refuse_size(picture, "cannot fit in so few bytes: the file is cut short or damaged");
  }
  png.set_expand(decoder);
  png.set_strip_16(decoder);
  png.set_interlace_handling(decoder);
  png.read_update_info(decoder, picture->info);
  picture->channels = png.get_channels(decoder, picture->info);
}

static void decode_pixels(Picture *picture, void *pixels) {
  bool is_interlaced = png.get_interlace_type(picture->coder, picture->info) != PNG_INTERLACE_NONE;
  for (int pass = 0; pass < (is_interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1); pass++) {
    for (size_t row = 0; row < picture->height; row++) {
      png.read_row(picture->coder, (png_bytep)pixels + row * row_bytes(picture), NULL);
    }
  }
  png.read_end(picture->coder, NULL);
}

static void encode(Picture *picture, void *pixels) {
  static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                     PNG_COLOR_TYPE_RGB_ALPHA};
  check_limits(picture);
  png_structp encoder = picture->coder =
      png.create_write_struct(PNG_LIBPNG_VER_STRING, picture, on_write_error, ignore_warning);
  make_info(picture);
  png.set_write_fn(encoder, picture, write_bytes, flush_nothing);
  png.set_IHDR(encoder, picture->info, picture->width, picture->height, 8,
               colour_types[picture->channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png.write_info(encoder, picture->info);
  for (size_t row = 0; row < picture->height; row++) {
    png.write_row(encoder, (png_bytep)pixels + row * row_bytes(picture));
  }
  png.write_end(encoder, NULL);
}

static const char *read_header(Picture *picture, File *file) {
  picture->file = file;
  return attempt(picture, decode_header, NULL);
}

static const char *read_pixels(Picture *picture, uint8_t *pixels) {
  return attempt(picture, decode_pixels, pixels);
}

static void release(Picture *picture) {
  png_structp decoder = picture->coder;
  png_infop info = picture->info;
  png.destroy_read_struct(&decoder, &info, NULL);
  picture->coder = picture->info = NULL;
}

static const char *write_picture(Picture *picture, File *file, const uint8_t *pixels) {
  picture->file = file;
  const char *failure = attempt(picture, encode, (void *)pixels);
  png_structp encoder = picture->coder;
  png_infop info = picture->info;
  png.destroy_write_struct(&encoder, &info);
  picture->coder = picture->info = NULL;
  return failure;
}

static void load(void) {
  void *library = library_open(PNG_FILE);
  is_loaded = library && !library_bind(library, symbols, &png);
}

const PictureCodec *picture_codec(const char **advice) {
  static const PictureCodec codec = {read_header, read_pixels, release, write_picture};
  static Once once = ONCE_INITIALIZER;
  once_run(&once, load);
  *advice = PNG_FILE " cannot be loaded: install libpng16-16 (or libpng)";
  return is_loaded ? &codec : NULL;
}

#endif
