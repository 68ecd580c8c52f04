cmake_minimum_required(VERSION 3.18)
project(particles LANGUAGES C)

# The installed library, or else this checkout's.
find_package(luagpu QUIET)
if(NOT luagpu_FOUND)
  add_subdirectory(../.. luagpu)
endif()
find_library(OPENCL_LIBRARY NAMES OpenCL libOpenCL.so.1 REQUIRED)

add_executable(particles particles.c box.c sandbox.c script.c show.c)
target_compile_definitions(particles PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(particles PRIVATE luagpu::luagpu ${OPENCL_LIBRARY})
