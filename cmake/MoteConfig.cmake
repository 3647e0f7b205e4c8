# find_package(Mote) gives the targets Mote::Runtime and, unless only the runtime is installed, Mote::mote.
cmake_policy(VERSION 3.21...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/MoteTargets.cmake")

# Compiles a program to lib<name>.so and <name>.h, as a library target that brings both to what links it:
#
#   mote_add_program(<name> <file> [TARGET cpu|cuda|opencl] [DEFINITIONS <name=value>...] [OPTIONS <word>...])
function(mote_add_program name source)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "TARGET" "DEFINITIONS;OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "mote_add_program: unknown arguments: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT TARGET Mote::mote)
    message(FATAL_ERROR "mote_add_program needs the compiler, but only Mote's runtime is installed in ${Mote_DIR}")
  endif()
  if(NOT DEFINED ARG_TARGET)
    set(ARG_TARGET cpu)
  endif()
  set(definitions)
  foreach(definition IN LISTS ARG_DEFINITIONS)
    list(APPEND definitions -D "${definition}")
  endforeach()

  get_filename_component(source "${source}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/mote/${name}")
  set(library "${folder}/lib${name}.so")
  # An imported target's include folder must exist before the build.
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${library}" "${folder}/${name}.h"
    COMMAND Mote::mote build "${source}" -o "${folder}" --name ${name} --depfile "${folder}/${name}.d"
            --target ${ARG_TARGET} ${definitions} ${ARG_OPTIONS}
    DEPENDS "${source}" Mote::mote
    DEPFILE "${folder}/${name}.d"
    COMMENT "Building Mote program ${name}"
    VERBATIM)
  add_custom_target(${name}_build ALL DEPENDS "${library}")

  add_library(${name} SHARED IMPORTED GLOBAL)
  set_target_properties(${name} PROPERTIES
    IMPORTED_LOCATION "${library}" IMPORTED_SONAME lib${name}.so INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  add_dependencies(${name} ${name}_build)
endfunction()
