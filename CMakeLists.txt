cmake_minimum_required(VERSION 3.18)
project(lua-gpu LANGUAGES C)

option(LUAGPU_WERROR "Treat warnings as errors" OFF)
option(LUAGPU_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(LIBDIR lib/lua/5.4 CACHE STRING "Where gpu.so is installed")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Only headers are needed: the host supplies Lua, and the drivers are loaded at run time.
if(NOT LUA_INCDIR)
  find_package(Lua 5.4 EXACT REQUIRED)
  set(LUA_INCDIR ${LUA_INCLUDE_DIR})
endif()
find_path(OPENCL_INCDIR CL/cl.h REQUIRED)
find_path(XXHASH_INCDIR xxhash.h REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS lua/gpu/*.lua)
file(GLOB preludes CONFIGURE_DEPENDS src/compiler/prelude/*)
file(GLOB texts CONFIGURE_DEPENDS src/runtime/texts/*)

add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DLUA_FILES=${lua_files}" "-DPRELUDES=${preludes}"
          "-DTEXTS=${texts}" -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${lua_files} ${preludes} ${texts}
  VERBATIM)

add_library(gpu MODULE ${sources} embedded.c)
set_target_properties(gpu PROPERTIES PREFIX "")
target_include_directories(gpu PRIVATE src)
target_include_directories(gpu SYSTEM PRIVATE ${LUA_INCDIR} ${OPENCL_INCDIR} ${XXHASH_INCDIR})
target_compile_definitions(gpu PRIVATE _GNU_SOURCE XXH_INLINE_ALL CL_TARGET_OPENCL_VERSION=120)
# Constants folded on the host must round as Lua does, so nothing is contracted.
target_compile_options(gpu PRIVATE
  -ffp-contract=off -fno-plt
  -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
  -Wwrite-strings -Wno-missing-field-initializers -Wno-format-nonliteral)
target_link_libraries(gpu PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
# The drivers stay loaded after lua_close, and so must the code that holds them.
target_link_options(gpu PRIVATE LINKER:-z,nodelete)

# A warm call crosses many small functions in many files.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files)
set_target_properties(gpu PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})

if(LUAGPU_WERROR)
  target_compile_options(gpu PRIVATE -Werror)
endif()
if(LUAGPU_SANITIZE)
  target_compile_options(gpu PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all
                                     -fno-omit-frame-pointer -g)
  target_link_options(gpu PRIVATE -fsanitize=address,undefined)
endif()

install(TARGETS gpu LIBRARY DESTINATION ${LIBDIR})
