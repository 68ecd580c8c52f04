#include "binding/calls/functions.h"

#include "embedded.h"

#include <string.h>

// A stripped dump has this many bytes of header, then seven pieces, the last of which counts the
// instructions, and then the instructions.
enum { HEADER_BYTES = 32, PIECES_BEFORE_CODE = 7, INSTRUCTION_BYTES = 4 };

typedef struct {
  size_t bytes, instructions;
  int pieces;
  const void *code;
} CodeFinder;

static int find_code(lua_State *L, const void *piece, size_t size, void *data) {
  (void)L;
  CodeFinder *finder = data;
  if (finder->bytes < HEADER_BYTES) {
    finder->bytes += size;
  } else if (++finder->pieces == PIECES_BEFORE_CODE) {
    for (size_t i = 0; i < size; i++) {
      finder->instructions = finder->instructions << 7 | (((const unsigned char *)piece)[i] & 0x7f);
    }
  } else if (finder->pieces > PIECES_BEFORE_CODE) {
    finder->code = size == finder->instructions * INSTRUCTION_BYTES ? piece : NULL;
    return 1;
  }
  return 0;
}

// lua_dump hands over a function's instructions where they lie, so closures of one `function` expression
// share this address, and while one of them lives no other function has it. NULL if it was not found.
static const void *code_address(lua_State *L) {
  CodeFinder finder = {0};
  lua_dump(L, find_code, &finder, true);
  return finder.code;
}

// lua_dump hands over a few bytes at a time, so they are gathered before they are hashed.
typedef struct {
  size_t length;
  unsigned char bytes[1024];
} Hasher;

static int hash_piece(lua_State *L, const void *piece, size_t size, void *data) {
  (void)L;
  Hasher *hasher = data;
  if (size == 1 && hasher->length < sizeof hasher->bytes) {
    hasher->bytes[hasher->length++] = *(const unsigned char *)piece;
  } else if (size <= sizeof hasher->bytes - hasher->length) {
    memcpy(hasher->bytes + hasher->length, piece, size);
    hasher->length += size;
  } else {
    uint64_t so_far[] = {hash_bytes(hasher->bytes, hasher->length), hash_bytes(piece, size)};
    memcpy(hasher->bytes, so_far, sizeof so_far);
    hasher->length = sizeof so_far;
  }
  return 0;
}

// These two have the table of hashes at the top of the stack, and the function under it.

static int64_t remember_hash(lua_State *L, const void *code) {
  Hasher hasher;
  hasher.length = 0;
  lua_pushvalue(L, -2);
  lua_dump(L, hash_piece, &hasher, false);
  int64_t hash = (int64_t)hash_bytes(hasher.bytes, hasher.length);
  lua_pushinteger(L, hash);
  lua_rawset(L, -3);
  if (code) {
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, code);
  }
  return hash;
}

// Pops a key from above them.
static bool find_hash(lua_State *L, int64_t *hash) {
  bool found = lua_rawget(L, -2) == LUA_TNUMBER;
  *hash = found ? lua_tointeger(L, -1) : 0;
  lua_pop(L, 1);
  return found;
}

// A closure made anew for each call, as in a loop, takes the hash of a sibling for a third of the cost.
int64_t function_hash(lua_State *L, const Caches *caches) {
  int64_t hash;
  lua_rawgeti(L, LUA_REGISTRYINDEX, caches->hashes_ref);
  lua_pushvalue(L, -2);
  if (!find_hash(L, &hash)) {
    lua_pushvalue(L, -2);
    const void *code = code_address(L);
    lua_rawgetp(L, -2, code);
    lua_replace(L, -2);
    if (!find_hash(L, &hash)) {
      hash = remember_hash(L, code);
    }
  }
  lua_pop(L, 1);
  return hash;
}

static int copy_piece(lua_State *L, const void *piece, size_t size, void *data) {
  (void)L;
  Text *text = data;
  if (text->bytes && size > 0) {
    memcpy(text->bytes + text->length, piece, size);
  }
  text->length += size;
  return 0;
}

// Measured first, because a job that runs out of memory must not jump out of lua_dump.
Dump dump_function(lua_State *L, Job *job, int index) {
  Dump dump = {0};
  lua_pushvalue(L, index);
  lua_dump(L, copy_piece, &dump.bytecode, false);
  dump.bytecode = (Text){job_allocate(job, dump.bytecode.length)};
  lua_dump(L, copy_piece, &dump.bytecode, false);
  lua_Debug info;
  lua_getinfo(L, ">S", &info);
  if (strncmp(info.source, LIBRARY_SOURCE, strlen(LIBRARY_SOURCE)) != 0) {
    dump.source = job_copy_string(job, info.short_src);
  }
  return dump;
}
