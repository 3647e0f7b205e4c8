find_package(MLIR 22.1 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
add_compile_options($<$<CONFIG:Release>:-O1>)

foreach(folder session lsp mote mote-opt mote-translate)
  add_subdirectory(${folder})
endforeach()
