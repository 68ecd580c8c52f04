// CUDA runtime calls that end the program when they fail.
#ifndef BENCH_DEVICE_CUH
#define BENCH_DEVICE_CUH

#include <cstdio>
#include <cstdlib>

static void require(cudaError_t status) {
  if (status != cudaSuccess) {
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    exit(EXIT_FAILURE);
  }
}

static void finish() {
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}

template <class T> static T *allocate(size_t count) {
  T *memory;
  require(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <class T> static T fetch(const T *element) {
  T value;
  require(cudaMemcpy(&value, element, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

#endif
