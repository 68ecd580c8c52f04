#include "runtime/cuda/nvrtc_loader.h"

#include "runtime/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL(result, name, ...) {#name, offsetof(NvrtcApi, name)},
static const LibrarySymbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL){NULL, 0}};
static const LibrarySymbol version_symbol[] = {{"nvrtcVersion", offsetof(NvrtcApi, nvrtcVersion)}, {NULL, 0}};

// Releases that cannot serve are looked for too, in order to name them.
enum { OLDEST_MINOR = 2, NEWER_MAJORS = 3 };

typedef struct {
  int driver_major;
  Nvrtc *nvrtc;
  char path[PATH_BYTES];
  char misfit[PATH_BYTES + 128]; // what is wrong with the first that was found
} Search;

// NVRTC opens its built-ins by name alone, which finds the file beside it only if that is loaded already.
static void open_builtins_beside(const Nvrtc *nvrtc, const char *path) {
  const char *slash = strrchr(path, '/');
  if (slash) {
    char builtins[PATH_BYTES];
    snprintf(builtins, sizeof builtins, "%.*s/" NVRTC_BUILTINS_FILE, (int)(slash - path), path, nvrtc->major,
             nvrtc->minor);
    library_open(builtins);
  }
}

static void find_includes(Nvrtc *nvrtc, void *library) {
  char path[PATH_BYTES];
  if (library_folder(library, "nvrtcVersion", path)) {
    snprintf(nvrtc->includes[0], sizeof nvrtc->includes[0], "-I%s/../include", path);
    snprintf(nvrtc->includes[1], sizeof nvrtc->includes[1], "-I%s/../include/cccl", path);
  }
}

// Returns what is wrong with the library, or NULL. Its version is asked for, since a file's name may mislead.
static const char *examine(void *library, int driver_major, Nvrtc *nvrtc) {
  NvrtcApi *api = &nvrtc->api;
  if (library_bind(library, version_symbol, api) || api->nvrtcVersion(&nvrtc->major, &nvrtc->minor) != 0) {
    return "does not work:";
  }
  if (nvrtc->major > driver_major) {
    return "is too new for the driver: update NVIDIA's driver, or else";
  }
  if (nvrtc->major < OLDEST_CUDA_MAJOR ||
      (nvrtc->major == OLDEST_CUDA_MAJOR && nvrtc->minor < OLDEST_MINOR)) {
    return "is too old:";
  }
  int count = 0;
  if (library_bind(library, symbols, api) || api->nvrtcGetNumSupportedArchs(&count) != 0 || count < 1 ||
      count > MAX_ARCHITECTURES || api->nvrtcGetSupportedArchs(nvrtc->architectures) != 0) {
    return "does not work:";
  }
  nvrtc->architecture_count = count;
  return NULL;
}

static bool try_name(Search *search, const char *name) {
  Nvrtc *nvrtc = search->nvrtc;
  *nvrtc = (Nvrtc){0};
  void *library = library_open_in_toolkit(name, search->path);
  if (!library) {
    return false;
  }
  const char *problem = examine(library, search->driver_major, nvrtc);
  if (!problem) {
    open_builtins_beside(nvrtc, search->path);
    find_includes(nvrtc, library);
  } else if (!*search->misfit) {
    snprintf(search->misfit, sizeof search->misfit, "NVRTC %d.%d (%s) %s", nvrtc->major, nvrtc->minor,
             search->path, problem);
  }
  return !problem;
}

static bool try_major(Search *search, int major) {
  char name[32];
  snprintf(name, sizeof name, major == OLDEST_CUDA_MAJOR ? NVRTC_11_FILE : NVRTC_FILE, major);
  return try_name(search, name);
}

static bool try_all(Search *search) {
  static const char *const older[] = {NVRTC_OLDER_FILES, NULL};
  bool is_found = false;
  for (int major = search->driver_major; major >= OLDEST_CUDA_MAJOR && !is_found; major--) {
    is_found = try_major(search, major);
  }
  for (const char *const *name = older; *name && !is_found && !*search->misfit; name++) {
    is_found = try_name(search, *name);
  }
  for (int ahead = 1; ahead <= NEWER_MAJORS && !is_found && !*search->misfit; ahead++) {
    is_found = try_major(search, search->driver_major + ahead);
  }
  return is_found || try_name(search, NVRTC_UNVERSIONED_FILE);
}

void nvrtc_find(int driver_major, Nvrtc *nvrtc, char *report, size_t capacity) {
  Search search = {driver_major, nvrtc};
  if (try_all(&search)) {
    snprintf(report, capacity, "NVRTC %d.%d (%s)", nvrtc->major, nvrtc->minor, search.path);
    return;
  }
  snprintf(report, capacity,
           "%s install the NVRTC of a CUDA toolkit from 11.2 to %d.x (the package cuda-nvrtc, or pip's "
           "nvidia-cuda-nvrtc), and if need be put its folder in " LIBRARY_PATH_VARIABLE,
           *search.misfit ? search.misfit : "no NVRTC was found:", driver_major);
}

int nvrtc_architecture(const Nvrtc *nvrtc, int capability) {
  int best = 0;
  for (int i = 0; i < nvrtc->architecture_count; i++) {
    if (nvrtc->architectures[i] <= capability && nvrtc->architectures[i] > best) {
      best = nvrtc->architectures[i];
    }
  }
  return best;
}
