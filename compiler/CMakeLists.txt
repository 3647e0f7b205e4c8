find_package(MLIR 22.1 REQUIRED CONFIG)
include(StaticLlvm.cmake)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

# Compile time is spent inside LLVM's libraries, so optimizing our glue harder only slows the build.
add_compile_options($<$<CONFIG:Release>:-O1>)

# Parsing MLIR's headers takes ten times as long as a pass's own code.
add_library(MotePrecompiled OBJECT Precompiled.cpp)
target_precompile_headers(MotePrecompiled PRIVATE Precompiled.h)
target_compile_options(MotePrecompiled PRIVATE -fpch-instantiate-templates "SHELL:-Xclang -fno-pch-timestamp")
target_link_libraries(MotePrecompiled PRIVATE fmt::fmt)

# The precompiled header's path and bytes differ in each build folder. So that ccache can share objects among them
# all the same, no flag names its source, and a .sum stands for its bytes. It must include no header of Mote's.
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Precompiled.h)
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/Precompiled.h precompiled)
file(CONFIGURE OUTPUT CMakeFiles/MotePrecompiled.dir/cmake_pch.hxx.pch.sum
     CONTENT "${precompiled} ${LLVM_PACKAGE_VERSION} ${fmt_VERSION}")

# A library that uses MLIR: mote_mlir_library(Name A.cpp B.cpp LINK Other)
function(mote_mlir_library name)
  mote_library(${name} ${ARGN})
  target_precompile_headers(${name} REUSE_FROM MotePrecompiled)
  target_link_libraries(${name} PUBLIC MLIR LLVM fmt::fmt)
endfunction()

# Generates files from one .td for `target`: mote_tablegen(Target Ops.td Ops.h.inc -gen-op-decls ...)
function(mote_tablegen target source)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN output action)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${action} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
              -I ${MLIR_INCLUDE_DIRS} -I ${PROJECT_SOURCE_DIR} -o ${CMAKE_CURRENT_BINARY_DIR}/${output}
              -d ${CMAKE_CURRENT_BINARY_DIR}/${output}.d --write-if-changed
      DEPENDS ${source}
      DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${output}.d)
    list(APPEND outputs ${output})
  endwhile()
  get_filename_component(stem ${source} NAME_WE)
  add_custom_target(${target}${stem}Generated DEPENDS ${outputs})
  add_dependencies(${target} ${target}${stem}Generated)
endfunction()

foreach(folder frontend/support frontend/syntax frontend/stdlib frontend/sema dialect frontend/irgen analysis transforms
               codegen/common codegen/cpu codegen/gpu driver)
  add_subdirectory(${folder})
endforeach()
