# gpu.image is optional. Only libpng's headers are needed: like the drivers, it is loaded at run time.
find_package(PNG 1.6 QUIET)
if(PNG_FOUND)
  target_include_directories(luagpu_objects SYSTEM PRIVATE ${PNG_INCLUDE_DIRS})
  set_property(SOURCE src/runtime/picture.c APPEND PROPERTY COMPILE_DEFINITIONS LUAGPU_HAS_PNG)
else()
  message(STATUS "gpu.image is left out, since libpng 1.6 (libpng-dev) was not found")
endif()
