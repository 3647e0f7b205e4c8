find_package(MLIR 22.1 REQUIRED CONFIG)

# test_verify.py plants its miscompiles with this plugin, which lies beside `mote`.
add_library(PlantFault MODULE PlantFault.cpp)
set_target_properties(PlantFault PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} DEFINE_SYMBOL "")
target_include_directories(PlantFault SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
target_compile_options(PlantFault PRIVATE $<$<CONFIG:Release>:-O1>)
target_precompile_headers(PlantFault REUSE_FROM MotePrecompiled)
target_link_libraries(PlantFault PRIVATE MLIR LLVM fmt::fmt)
add_dependencies(PlantFault MoteDialect)

# The example is built as its users build it, as a project of its own.
include(ExternalProject)
ExternalProject_Add(ExamplePlugin
  SOURCE_DIR ${PROJECT_SOURCE_DIR}/examples/pass-plugin
  BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/example
  CMAKE_ARGS -DMOTE_BUILD=${PROJECT_BINARY_DIR} -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
             -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  INSTALL_COMMAND ""
  BUILD_ALWAYS ON
  DEPENDS MoteDialect)
add_test(NAME plugin COMMAND ${CMAKE_CTEST_COMMAND} --test-dir ${CMAKE_CURRENT_BINARY_DIR}/example
                             --output-on-failure --no-tests=error)
