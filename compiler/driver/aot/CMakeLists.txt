foreach(header Runtime Types)
  set(path ${PROJECT_SOURCE_DIR}/runtime/capi/${header}.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text${header})
endforeach()
get_target_property(abi MoteCApi MOTE_ABI)
get_target_property(name MoteCApi OUTPUT_NAME)
get_target_property(version MoteCApi SOVERSION)
configure_file(RuntimeFacts.cpp.in RuntimeFacts.cpp @ONLY)

mote_mlir_library(MoteAot
  CNames.cpp Interface.cpp Library.cpp Linker.cpp Outputs.cpp ProgramObject.cpp Sources.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/RuntimeFacts.cpp
  LINK MoteDriver ${CMAKE_DL_LIBS})
# `mote build` links against it.
add_dependencies(MoteAot MoteCApi)
