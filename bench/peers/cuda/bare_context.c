// The least that any CUDA program does before its first result: it opens the driver and makes a context.
#include <dlfcn.h>

int main(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
  if (!driver) {
    return 1;
  }
  int (*init)(unsigned) = dlsym(driver, "cuInit");
  int (*retain_context)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
  return init(0) || retain_context(&context, 0);
}
