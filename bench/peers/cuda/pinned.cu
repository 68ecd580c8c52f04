// Times the driver's own upload from pinned memory.
#include "../timing.h"
#include "device.cuh"

constexpr size_t BYTES = sizeof(float) << 26;

static char *host, *device;
static cudaStream_t stream;

int main(int, char **argv) {
  require(cudaMallocHost(&host, BYTES));
  memset(host, 1, BYTES);
  device = allocate<char>(BYTES);
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  time_row(argv, "native", "pinned upload", [] {
    require(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream));
    require(cudaStreamSynchronize(stream));
  });
}
