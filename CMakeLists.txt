cmake_minimum_required(VERSION 3.18)
project(lua-gpu VERSION 0.1.0 LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(LUAGPU_WERROR "Treat warnings as errors" OFF)
option(LUAGPU_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LUAGPU_MODULE "Build gpu.so, which Lua's require loads" ${is_top_level})
option(LUAGPU_EMBEDDING "Build libluagpu, which a host links" ON)
if(is_top_level)
  set(LIBDIR lib/lua/5.4 CACHE STRING "Where gpu.so is installed")
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME code) # a rock takes only this from CMake
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/headers.cmake)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS lua/gpu/*.lua)
# Those of gpu.mpi make a module of their own.
list(FILTER sources EXCLUDE REGEX "/src/mpi/[^/]*$")
list(FILTER lua_files EXCLUDE REGEX "/lua/gpu/mpi/[^/]*$")
file(GLOB preludes CONFIGURE_DEPENDS src/compiler/prelude/*)
file(GLOB texts CONFIGURE_DEPENDS src/runtime/cuda/*.inc)

add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DLUA_FILES=${lua_files}" "-DPRELUDES=${preludes}"
          "-DTEXTS=${texts}" -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${lua_files} ${preludes} ${texts}
  VERBATIM)

add_library(luagpu_objects OBJECT EXCLUDE_FROM_ALL ${sources} embedded.c)
target_include_directories(luagpu_objects PRIVATE src)
target_include_directories(luagpu_objects SYSTEM PRIVATE ${LUA_INCDIR} ${OPENCL_INCDIR} ${XXHASH_INCDIR})
target_compile_definitions(luagpu_objects PRIVATE XXH_INLINE_ALL CL_TARGET_OPENCL_VERSION=120)
# Every other file sees only C11's library.
set_source_files_properties(src/runtime/system.c PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)
# Constants folded on the host must round as Lua does, so nothing is contracted.
target_compile_options(luagpu_objects PRIVATE
  -ffp-contract=off -fno-plt
  -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
  -Wwrite-strings -Werror=implicit-function-declaration -Wno-missing-field-initializers -Wno-format-nonliteral)
if(LUAGPU_WERROR)
  target_compile_options(luagpu_objects PRIVATE -Werror)
endif()
set(link_libraries m Threads::Threads ${CMAKE_DL_LIBS})
# The drivers stay loaded after lua_close, and so must the code that holds them.
set(link_options LINKER:-z,nodelete)
set(sanitizers "")
if(LUAGPU_SANITIZE)
  set(sanitizers -fsanitize=address,undefined)
  target_compile_options(luagpu_objects PRIVATE ${sanitizers} -fno-sanitize-recover=all
                                                -fno-omit-frame-pointer -g)
endif()

include(cmake/image.cmake)
include(cmake/combine.cmake)

function(luagpu_add_library target kind name object)
  add_library(${target} ${kind} ${object})
  add_dependencies(${target} luagpu_combined)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  target_link_libraries(${target} PRIVATE ${link_libraries})
  target_link_options(${target} PRIVATE ${link_options} PUBLIC ${sanitizers})
endfunction()

if(LUAGPU_MODULE)
  luagpu_add_library(luagpu_module MODULE gpu ${combined_for_module})
  set_target_properties(luagpu_module PROPERTIES PREFIX "")
  if(is_top_level)
    install(TARGETS luagpu_module LIBRARY DESTINATION ${LIBDIR})
  endif()
  include(cmake/mpi.cmake)
endif()
if(is_top_level)
  include(GNUInstallDirs)
  install(FILES README.md LICENSE TYPE DOC COMPONENT manual)
  install(DIRECTORY docs TYPE DOC COMPONENT manual)
  install(DIRECTORY library DESTINATION ${CMAKE_INSTALL_DATADIR}/lua-gpu COMPONENT manual)
endif()
if(LUAGPU_EMBEDDING)
  include(cmake/libraries.cmake)
endif()
