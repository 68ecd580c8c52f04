# gpu.mpi, as gpu/mpi.so beside gpu.so. It alone links MPI.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  file(GLOB mpi_lua_files CONFIGURE_DEPENDS lua/gpu/mpi/*.lua)
  add_custom_command(
    OUTPUT embedded_mpi.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DLUA_FILES=${mpi_lua_files}" -DOUTPUT=embedded_mpi.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS cmake/embed.cmake ${mpi_lua_files}
    VERBATIM)
  add_library(luagpu_mpi MODULE src/mpi/binding.c src/mpi/channel.c src/mpi/job.c src/mpi/module.c
                                src/mpi/system.c embedded_mpi.c)
  target_compile_definitions(luagpu_mpi PRIVATE XXH_INLINE_ALL)
  set_source_files_properties(src/mpi/system.c PROPERTIES COMPILE_DEFINITIONS _DEFAULT_SOURCE)
  target_link_libraries(luagpu_mpi PRIVATE MPI::MPI_C Threads::Threads)
  # MPI calls it back as the process ends, long after lua_close.
  target_link_options(luagpu_mpi PRIVATE ${link_options} ${sanitizers})
  set_target_properties(luagpu_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  message(STATUS "gpu.mpi is left out, since MPI (libopenmpi-dev) was not found")
  add_library(luagpu_mpi MODULE src/mpi/missing.c)
  target_link_options(luagpu_mpi PRIVATE ${sanitizers})
endif()

target_include_directories(luagpu_mpi PRIVATE src)
target_include_directories(luagpu_mpi SYSTEM PRIVATE ${LUA_INCDIR} ${XXHASH_INCDIR})
target_compile_options(luagpu_mpi PRIVATE $<TARGET_PROPERTY:luagpu_objects,COMPILE_OPTIONS>)
set_target_properties(luagpu_mpi PROPERTIES OUTPUT_NAME mpi PREFIX "" LIBRARY_OUTPUT_DIRECTORY gpu)
if(is_top_level)
  install(TARGETS luagpu_mpi LIBRARY DESTINATION ${LIBDIR}/gpu)
endif()
