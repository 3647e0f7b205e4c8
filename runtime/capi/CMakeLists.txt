# The ABI is named after the files that generated code shares with the runtime, so no change to them goes unnoticed.
file(GLOB shared CONFIGURE_DEPENDS ../abi/*.h ../abi/*.cpp ../gpu/kernels/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shared} Runtime.h)
set(hashes)
foreach(file IN LISTS shared)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 12 hash)
set(abi ${PROJECT_VERSION}-${hash})

file(STRINGS Runtime.h version REGEX "^#define MOTE_API_VERSION")
string(REGEX MATCH "[0-9]+" version "${version}")

add_library(MoteCApi SHARED Arrays.cpp Compatibility.cpp HostedProgram.cpp Runtime.cpp)
set_property(SOURCE Compatibility.cpp PROPERTY COMPILE_DEFINITIONS MOTE_ABI="${abi}")
set_target_properties(MoteCApi PROPERTIES
  OUTPUT_NAME mote_runtime SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map MOTE_ABI ${abi})
target_link_libraries(MoteCApi PRIVATE MoteCpu MoteCuda MoteOpenCl)
# The helper threads outlive a program, so `dlclose` must leave their code in place.
target_link_options(MoteCApi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map
                                     LINKER:--as-needed LINKER:-z,nodelete)
