# Finds the headers, or says what to install. No library is needed: the host supplies Lua, and the drivers are loaded at
# run time.

function(luagpu_missing header variable package)
  set(place "")
  if(${variable})
    set(place " in ${${variable}}")
  endif()
  message(FATAL_ERROR "lua-gpu needs ${header}, which was not found${place}. Install ${package} (so named on Debian and "
                      "Ubuntu), or set ${variable} to the folder that has it.")
endfunction()

function(luagpu_find_header header variable package)
  find_path(${variable} ${header})
  if(NOT EXISTS "${${variable}}/${header}")
    luagpu_missing(${header} ${variable} ${package})
  endif()
endfunction()

if(LUAGPU_LUA)
  # The host's own Lua may not be there yet, so luagpu.h checks its version.
  set(LUA_INCDIR $<TARGET_PROPERTY:${LUAGPU_LUA},INTERFACE_INCLUDE_DIRECTORIES>)
else()
  if(NOT LUA_INCDIR)
    find_package(Lua 5.4 EXACT QUIET)
    set(LUA_INCDIR ${LUA_INCLUDE_DIR})
  endif()
  set(lua_version "")
  foreach(folder IN LISTS LUA_INCDIR)
    if(NOT lua_version AND EXISTS "${folder}/lua.h")
      file(STRINGS "${folder}/lua.h" lua_version REGEX "define[ \t]+LUA_VERSION_NUM[ \t]+504")
    endif()
  endforeach()
  if(NOT lua_version)
    luagpu_missing("the lua.h of Lua 5.4" LUA_INCDIR liblua5.4-dev)
  endif()
endif()
luagpu_find_header(CL/cl.h OPENCL_INCDIR opencl-c-headers)
luagpu_find_header(xxhash.h XXHASH_INCDIR libxxhash-dev)
