// An entry is the file "<key>.luagpu": a header, then the binary. It is written as
// "<key>.luagpu.<random>" and renamed. No file with any other name is touched.
#include "runtime/programs/disk_cache.h"

#include "runtime/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define SUFFIX ".luagpu"
#define MAGIC "luagpu1"
#define HEX_DIGITS "0123456789abcdef"

enum {
  DEFAULT_LIMIT = 256 << 20,
  MAX_ENTRY_BYTES = 1 << 30,
  ABANDONED_SECONDS = 3600, // after which a temporary file's writer is taken to have died
  MAX_TEMPORARIES = 8,      // that are left alone meanwhile; a live writer that loses its own stores nothing
  KEY_DIGITS = 32,
  RANDOM_DIGITS = 8,
  NAME_BYTES = KEY_DIGITS + sizeof SUFFIX,
};

typedef struct {
  char magic[sizeof MAGIC];
  CacheKey key;
  uint64_t checksum; // of the binary
} Header;

static Header header_for(CacheKey key, const void *binary, size_t size) {
  return (Header){MAGIC, key, XXH3_64bits(binary, size)};
}

static void name_entry(CacheKey key, char name[NAME_BYTES]) {
  snprintf(name, NAME_BYTES, "%016" PRIx64 "%016" PRIx64 SUFFIX, key.high, key.low);
}

// The folder

bool disk_cache_set_path(DiskCache *cache, const char *path) {
  char *copy = path ? string_copy(path) : NULL;
  if (path && !copy) {
    return false;
  }
  free(cache->path);
  *cache = (DiskCache){.path = copy, .limit = cache->limit};
  return true;
}

bool disk_cache_init(DiskCache *cache) {
  *cache = (DiskCache){.limit = DEFAULT_LIMIT};
  const char *chosen = system_variable("LUAGPU_CACHE");
  if (chosen) {
    return strcmp(chosen, "off") == 0 || disk_cache_set_path(cache, chosen);
  }
  return folder_for_cache("lua-gpu", &cache->path);
}

static bool open_folder(const DiskCache *cache, Folder *folder) {
  return cache->path && !folder_open_private(cache->path, folder);
}

void disk_cache_describe(const DiskCache *cache, FILE *text) {
  if (!cache->path) {
    fputs("Disk cache: off", text);
    return;
  }
  Folder folder;
  const char *problem = folder_open_private(cache->path, &folder);
  if (problem) {
    fprintf(text, "Disk cache: %s is not used, because %s", cache->path, problem);
    return;
  }
  folder_close(folder);
  fprintf(text, "Disk cache: %s", cache->path);
}

// Eviction

typedef struct {
  char name[NAME_BYTES];
  uint64_t size;
  double age;
} Entry;

typedef struct {
  Folder folder;
  Entry *entries;
  size_t count, capacity;
  uint64_t bytes;
  int temporary_count;
} Survey;

// What follows "<key>.luagpu" in a name, or NULL if it does not start so.
static const char *after_entry_name(const char *name) {
  bool matches =
      strspn(name, HEX_DIGITS) == KEY_DIGITS && strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
  return matches ? name + NAME_BYTES - 1 : NULL;
}

static void survey_file(const FolderEntry *file, void *data) {
  Survey *survey = data;
  const char *rest = after_entry_name(file->name);
  if (!rest) {
    return;
  }
  if (*rest) {
    bool temporary =
        *rest == '.' && strspn(rest + 1, HEX_DIGITS) == RANDOM_DIGITS && !rest[1 + RANDOM_DIGITS];
    if (temporary && (file->age > ABANDONED_SECONDS || ++survey->temporary_count > MAX_TEMPORARIES)) {
      folder_remove(survey->folder, file->name);
    }
    return;
  }
  survey->bytes += file->size;
  if (survey->count == survey->capacity) {
    size_t capacity = 2 * survey->capacity + 64;
    Entry *entries = realloc(survey->entries, capacity * sizeof *entries);
    if (!entries) {
      return;
    }
    survey->entries = entries;
    survey->capacity = capacity;
  }
  Entry *entry = &survey->entries[survey->count++];
  *entry = (Entry){.size = file->size, .age = file->age};
  memcpy(entry->name, file->name, NAME_BYTES);
}

static int older_first(const void *a, const void *b) {
  double first = ((const Entry *)a)->age;
  double second = ((const Entry *)b)->age;
  return (first < second) - (first > second);
}

// Leaves the folder with room for `bytes` more, which are within the limit.
static void make_room(DiskCache *cache, Folder folder, uint64_t bytes) {
  uint64_t allowed = cache->limit - bytes;
  if (cache->surveyed && cache->bytes <= allowed) {
    return;
  }
  Survey survey = {.folder = folder};
  folder_visit(folder, survey_file, &survey);
  if (survey.bytes > allowed && survey.entries) {
    qsort(survey.entries, survey.count, sizeof *survey.entries, older_first);
    // An eighth more than is needed goes, so that a full cache is not surveyed at every store.
    for (size_t i = 0; i < survey.count && survey.bytes > allowed - allowed / 8; i++) {
      folder_remove(folder, survey.entries[i].name);
      survey.bytes -= survey.entries[i].size;
    }
  }
  free(survey.entries);
  cache->surveyed = true;
  cache->bytes = survey.bytes;
}

// Entries

void *disk_cache_load(const DiskCache *cache, CacheKey key, size_t *size) {
  Folder folder;
  if (!open_folder(cache, &folder)) {
    return NULL;
  }
  char name[NAME_BYTES];
  name_entry(key, name);
  size_t file_size = 0;
  char *file = folder_read(folder, name, MAX_ENTRY_BYTES, &file_size);
  folder_close(folder);
  if (file && file_size > sizeof(Header)) {
    *size = file_size - sizeof(Header);
    Header expected = header_for(key, file + sizeof(Header), *size);
    if (memcmp(file, &expected, sizeof expected) == 0) {
      return memmove(file, file + sizeof(Header), *size);
    }
  }
  free(file);
  return NULL;
}

void disk_cache_store(DiskCache *cache, CacheKey key, const void *binary, size_t size) {
  size_t file_size = sizeof(Header) + size;
  Folder folder;
  if (file_size > cache->limit || !open_folder(cache, &folder)) {
    return;
  }
  char *file = malloc(file_size);
  if (file) {
    Header header = header_for(key, binary, size);
    memcpy(file, &header, sizeof header);
    memcpy(file + sizeof header, binary, size);
    char name[NAME_BYTES];
    char temporary[NAME_BYTES + 1 + RANDOM_DIGITS];
    name_entry(key, name);
    snprintf(temporary, sizeof temporary, "%s.%08" PRIx32, name, system_random());
    make_room(cache, folder, file_size);
    if (folder_publish(folder, temporary, name, file, file_size)) {
      cache->bytes += file_size;
    }
    free(file);
  }
  folder_close(folder);
}
