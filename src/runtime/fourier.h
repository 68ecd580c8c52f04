// The forward Fourier transform of interleaved complex numbers, in place, by cuFFT.
#ifndef LUAGPU_FOURIER_H
#define LUAGPU_FOURIER_H

#include "runtime/vendor.h"

// The operands. Both are written, and aligned to 256 bytes.
enum { FOURIER_DATA, FOURIER_WORK_AREA };

// One row is one dimension.
typedef struct {
  int64_t rows, columns;
  bool is_double;
} Fourier;

// Finds or makes the plan, which lasts at least until another is made. False if cuFFT cannot make it.
bool cufft_prepare(Device *device, const Fourier *fourier, size_t *work_bytes);

extern const VendorRoutine cufft_forward;

#endif
