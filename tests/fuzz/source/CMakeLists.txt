# Built only on request, by fuzz.sh. The front end's sources are compiled again, with coverage and sanitizers.
add_executable(mote-fuzz-source EXCLUDE_FROM_ALL FuzzSource.cpp)
foreach(library MoteSupport MoteSyntax MoteSema)
  get_target_property(sources ${library} SOURCES)
  get_target_property(folder ${library} SOURCE_DIR)
  list(TRANSFORM sources PREPEND ${folder}/)
  target_sources(mote-fuzz-source PRIVATE ${sources})
endforeach()

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(mote-fuzz-source PRIVATE ${sanitizers} -O1 -UNDEBUG -gline-tables-only
                       -fpch-instantiate-templates "SHELL:-Xclang -fno-pch-timestamp")
target_link_options(mote-fuzz-source PRIVATE ${sanitizers})
target_include_directories(mote-fuzz-source SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_precompile_headers(mote-fuzz-source PRIVATE ${PROJECT_SOURCE_DIR}/compiler/frontend/support/Diagnostics.h)
target_link_libraries(mote-fuzz-source PRIVATE MoteStandardModules LLVM fmt::fmt)
set_property(SOURCE FuzzSource.cpp PROPERTY COMPILE_DEFINITIONS MOTE_IMPORTS="${CMAKE_CURRENT_SOURCE_DIR}/imports")
set_target_properties(mote-fuzz-source PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
