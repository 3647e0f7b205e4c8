find_package(GTest REQUIRED)

# A GoogleTest suite: mote_unit_test(Name A.cpp B.cpp LINK Library)
function(mote_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

if(MOTE_BUILD_COMPILER)
  find_package(LLVM 22.1 REQUIRED CONFIG)
  add_test(NAME lit COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv ${CMAKE_CURRENT_SOURCE_DIR}/lit
                            --param build=${PROJECT_BINARY_DIR} --param llvm=${LLVM_TOOLS_BINARY_DIR})

  # scripts/test puts a pytest with the packages of tests/requirements.txt on PATH.
  add_test(NAME e2e COMMAND pytest -q -m "not opencl" ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  add_test(NAME opencl COMMAND pytest -q -m opencl ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(opencl PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected")
  # The cost makes the longest suites start first.
  set_tests_properties(e2e opencl PROPERTIES COST 1000 ENVIRONMENT MOTE=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mote)

  foreach(suite aot fuzz layers plugin python docs random)
    add_subdirectory(${suite})
  endforeach()
endif()
