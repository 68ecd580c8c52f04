// The same for DLPack, with tables for tensors.
#include "probe.h"

static int64_t field(lua_State *L, const char *name, int64_t otherwise) {
  lua_getfield(L, 1, name);
  return luaL_optinteger(L, -1, otherwise);
}

static void delete_legacy(LegacyTensor *self) {
  count_release(self->manager);
}

static void delete_versioned(VersionedTensor *self) {
  count_release(self->manager);
}

// ({data, offset, device, code, bits, lanes, shape, strides, major, flags}): a legacy tensor unless it has
// `major`.
static int import(lua_State *L) {
  static int64_t shape[2 * LUAGPU_MAX_RANK], strides[2 * LUAGPU_MAX_RANK];
  lua_getfield(L, 1, "data");
  lua_getfield(L, 1, "shape");
  int has_strides = lua_getfield(L, 1, "strides") != LUA_TNIL && list_at(L, 4, strides);
  Tensor tensor = {lua_touserdata(L, 2),
                   (int32_t)field(L, "device", 0),
                   0,
                   list_at(L, 3, shape),
                   (uint8_t)field(L, "code", DLPACK_INT),
                   (uint8_t)field(L, "bits", 32),
                   (uint16_t)field(L, "lanes", 1),
                   shape,
                   has_strides ? strides : NULL,
                   (uint64_t)field(L, "offset", 0)};
  int number = new_wrapping();
  void *count = &done.wrappings[number].releases;
  LegacyTensor *legacy = &done.wrappings[number].legacy;
  VersionedTensor *versioned = &done.wrappings[number].versioned;
  *legacy = (LegacyTensor){tensor, count, delete_legacy};
  *versioned = (VersionedTensor){(uint32_t)field(L, "major", 0), 1,     count, delete_versioned,
                                 (uint64_t)field(L, "flags", 0), tensor};
  API(1, versioned->major ? luagpu_import_dlpack_versioned(L, versioned) : luagpu_import_dlpack(L, legacy));
  return take_wrapping(L, number);
}

// (array, is versioned): a table like that, and the tensor.
static int export(lua_State *L) {
  LegacyTensor *legacy = NULL;
  VersionedTensor *versioned = NULL;
  API(0, lua_toboolean(L, 2) ? luagpu_export_dlpack_versioned(L, 1, 0, &versioned)
                             : luagpu_export_dlpack(L, 1, 0, &legacy));
  if (!versioned && !legacy) {
    return luaL_error(L, "there is no tensor");
  }
  const Tensor *tensor = versioned ? &versioned->tensor : &legacy->tensor;
  lua_newtable(L);
  lua_pushlightuserdata(L, tensor->data);
  lua_setfield(L, -2, "data");
  set_integer(L, "offset", (int64_t)tensor->byte_offset);
  set_integer(L, "device", tensor->device_type);
  set_integer(L, "code", tensor->code);
  set_integer(L, "bits", tensor->bits);
  set_integer(L, "lanes", tensor->lanes);
  set_list(L, "shape", tensor->shape, tensor->ndim);
  set_list(L, "strides", tensor->strides, tensor->ndim);
  if (versioned) {
    set_integer(L, "major", versioned->major);
    set_integer(L, "flags", (int64_t)versioned->flags);
  }
  lua_pushlightuserdata(L, versioned ? (void *)versioned : (void *)legacy);
  return 2;
}

// (tensor, is versioned)
static int delete_tensor(lua_State *L) {
  void *tensor = lua_touserdata(L, 1);
  if (lua_toboolean(L, 2)) {
    ((VersionedTensor *)tensor)->deleter(tensor);
  } else {
    ((LegacyTensor *)tensor)->deleter(tensor);
  }
  return 0;
}

// (versioned tensor)
static int import_exported(lua_State *L) {
  API(1, luagpu_import_dlpack_versioned(L, lua_touserdata(L, 1)));
  return 1;
}

const luaL_Reg dlpack_functions[] = {{"import", import},
                                     {"export", export},
                                     {"delete", delete_tensor},
                                     {"import_exported", import_exported},
                                     {NULL, NULL}};
