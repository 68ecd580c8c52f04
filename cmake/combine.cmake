# Links the objects into one, ${combined}, whose only global symbols are the public ones. The module and both libraries
# are made from it, so it is optimised once, and the archive's own names cannot clash with a host's.

# A warm call crosses many small functions in many files.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
set_target_properties(luagpu_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF
                                                INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})

separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
if(can_inline_across_files)
  list(TRANSFORM CMAKE_C_COMPILE_OPTIONS_IPO REPLACE ".+" "$<$<CONFIG:Release>:\\0>" OUTPUT_VARIABLE release_flags)
  list(APPEND flags ${release_flags})
endif()
if(LUAGPU_WERROR)
  list(APPEND flags -Wall -Werror) # the optimiser's warnings come at this step
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND flags -flinker-output=nolto-rel ${sanitizers})
else()
  list(APPEND flags -fno-sanitize=all) # Clang would put the sanitizers' own code in
endif()

set(combined ${PROJECT_BINARY_DIR}/luagpu.o)
# In this copy Lua's symbols are weak, so that another version of Lua can load gpu.so and be told which it needs
# (src/binding/lua_version.c). The libraries' stay strong, since only those make a linker take members from liblua.a.
set(combined_for_module ${PROJECT_BINARY_DIR}/gpu.o)
set(weak_symbols lua_* !luaL_error luaL_* luaopen_coroutine luaopen_utf8)
list(TRANSFORM weak_symbols PREPEND --weaken-symbol=)
add_custom_command(
  OUTPUT ${combined} ${combined_for_module}
  COMMAND ${CMAKE_C_COMPILER} ${flags} -fPIC -r -nostdlib -o linked.o $<TARGET_OBJECTS:luagpu_objects>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=luaopen_* --keep-global-symbol=luagpu_* linked.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard ${weak_symbols} linked.o ${combined_for_module}
  COMMAND ${CMAKE_COMMAND} -E rename linked.o ${combined}
  DEPENDS luagpu_objects $<TARGET_OBJECTS:luagpu_objects>
  COMMENT "Combining luagpu.o"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(luagpu_combined DEPENDS ${combined})
