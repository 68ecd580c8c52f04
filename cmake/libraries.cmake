# libluagpu, static and shared, with its header, its CMake package and its pkg-config file.

# A copy, so that a host's include path holds none of the private headers.
configure_file(src/luagpu.h include/luagpu.h COPYONLY)

luagpu_add_library(luagpu_static STATIC luagpu ${combined})
luagpu_add_library(luagpu_shared SHARED luagpu ${combined})
target_link_options(luagpu_static INTERFACE ${link_options})
set_target_properties(luagpu_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
foreach(kind static shared)
  set_target_properties(luagpu_${kind} PROPERTIES EXPORT_NAME ${kind})
  target_include_directories(luagpu_${kind} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  add_library(luagpu::${kind} ALIAS luagpu_${kind})
endforeach()

if(NOT is_top_level)
  foreach(target luagpu_static luagpu_shared)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    target_include_directories(${target} SYSTEM INTERFACE ${LUA_INCDIR})
    target_link_libraries(${target} INTERFACE $<IF:$<BOOL:${LUAGPU_LUA}>,${LUAGPU_LUA},${LUA_LIBRARY}>)
  endforeach()
  if(BUILD_SHARED_LIBS)
    add_library(luagpu::luagpu ALIAS luagpu_shared)
  else()
    add_library(luagpu::luagpu ALIAS luagpu_static)
  endif()
  return()
endif()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/luagpu)
install(TARGETS luagpu_static luagpu_shared EXPORT luagpu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES src/luagpu.h TYPE INCLUDE)
install(EXPORT luagpu NAMESPACE luagpu:: FILE luagpu-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(luagpu-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/luagpu-config.cmake ${PROJECT_BINARY_DIR}/luagpu-config-version.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that `cmake --install --prefix` and a moved tree both work.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/luagpu.pc.in luagpu.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/luagpu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
