// PNG files, through libpng. Samples are the file's own, cut to 8 bits: no gamma or profile is applied.
#ifndef LUAGPU_PICTURE_H
#define LUAGPU_PICTURE_H

#include "runtime/system.h"

// Starts zeroed.
typedef struct {
  uint32_t height, width;
  int channels;       // grey, grey and alpha, RGB or RGBA
  void *coder, *info; // libpng's, between read_header and release
  File *file;
  uint64_t position;
  void *escape; // the jmp_buf of the call in progress
  char failure[256];
} Picture;

// Each function that returns text gives NULL, or why it failed.
typedef struct {
  // Sets the size and the channels, having checked that the file could hold them.
  const char *(*read_header)(Picture *picture, File *file);
  const char *(*read_pixels)(Picture *picture, uint8_t *pixels);
  void (*release)(Picture *picture);
  const char *(*write)(Picture *picture, File *file, const uint8_t *pixels);
} PictureCodec;

// Loads libpng, once for the process. Without it, gives NULL and says what to install.
const PictureCodec *picture_codec(const char **advice);

#endif
