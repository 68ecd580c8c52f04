// The layouts of DLPack 1.x, so that building needs no dlpack.h. The tags are DLPack's, since luagpu.h names
// them.
#ifndef LUAGPU_DLPACK_H
#define LUAGPU_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_MINOR = 0, DLPACK_READ_ONLY = 1 };
enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_OPENCL = 4, DLPACK_CUDA_MANAGED = 13 };
enum { DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2, DLPACK_BOOL = 6 };

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} Tensor;

typedef struct DLManagedTensor {
  Tensor tensor;
  void *manager;
  void (*deleter)(struct DLManagedTensor *self);
} LegacyTensor;

typedef struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  Tensor tensor;
} VersionedTensor;

#endif
