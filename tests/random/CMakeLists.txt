add_executable(mote-interpret
  interpreter/Arithmetic.cpp interpreter/Dual.cpp interpreter/Interpreter.cpp interpreter/Main.cpp
  interpreter/State.cpp)
target_include_directories(mote-interpret SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(mote-interpret PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)
target_link_libraries(mote-interpret PRIVATE MoteSema)

add_test(NAME random COMMAND pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(random PROPERTIES ENVIRONMENT MOTE=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mote)
