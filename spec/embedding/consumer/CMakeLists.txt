# A host's project, in C++ only. It takes the library from CHECKOUT if that is set, and else finds it installed.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

# As a host that builds its own Lua would have.
if(LUAGPU_LUA)
  find_package(Lua 5.4 EXACT REQUIRED)
  add_library(${LUAGPU_LUA} INTERFACE)
  target_include_directories(${LUAGPU_LUA} INTERFACE ${LUA_INCLUDE_DIR})
  target_link_libraries(${LUAGPU_LUA} INTERFACE ${LUA_LIBRARY})
endif()

if(CHECKOUT)
  add_subdirectory(${CHECKOUT} luagpu)
else()
  find_package(luagpu 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_compile_options(consumer PRIVATE -std=c++11 -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(consumer PRIVATE luagpu::luagpu)
