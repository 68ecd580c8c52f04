# Defines luagpu::static, luagpu::shared and luagpu::luagpu, which follows BUILD_SHARED_LIBS. They link the target that
# LUAGPU_LUA names, or else the system's Lua 5.4 if there is one.
if(TARGET luagpu::luagpu)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/luagpu-targets.cmake)

if(LUAGPU_LUA)
  set_property(TARGET luagpu::static luagpu::shared APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${LUAGPU_LUA})
else()
  find_package(Lua 5.4 EXACT QUIET)
  if(LUA_FOUND)
    set_property(TARGET luagpu::static luagpu::shared APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${LUA_INCLUDE_DIR})
    set_property(TARGET luagpu::static luagpu::shared APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${LUA_LIBRARIES})
  endif()
endif()

add_library(luagpu::luagpu INTERFACE IMPORTED)
if(BUILD_SHARED_LIBS)
  set_property(TARGET luagpu::luagpu PROPERTY INTERFACE_LINK_LIBRARIES luagpu::shared)
else()
  set_property(TARGET luagpu::luagpu PROPERTY INTERFACE_LINK_LIBRARIES luagpu::static)
endif()
