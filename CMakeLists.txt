cmake_minimum_required(VERSION 3.25)
project(Mote VERSION 0.1.0 LANGUAGES C CXX)

option(MOTE_BUILD_COMPILER "Build the compiler, which needs LLVM and MLIR" ON)
option(MOTE_BUILD_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let ccache reuse objects across checkouts and with a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime CCACHE_PCH_EXTSUM=1 ${CCACHE})
endif()

find_package(fmt REQUIRED)

# Without the toolkit only the emulator can run GPU code. -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON ignores it.
find_package(CUDAToolkit 12)

# A library of one CUDA source, as machine code for sm_90 and as PTX for the rest: mote_cuda_object(Name A.cu)
# From sm_90 on, code must come from compute_90: CUB's code for older devices races there (NVIDIA/cccl#9134).
function(mote_cuda_object name source)
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O2 -Xcompiler=-fPIC
            -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=compute_90
            -gencode=arch=compute_90,code=sm_90 -I ${PROJECT_SOURCE_DIR}
            -MD -MF ${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o
    DEPENDS ${source}
    DEPFILE ${name}.d
    VERBATIM)
  add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE CUDA::cudart_static)
endfunction()

# A folder's library: mote_library(Name A.cpp B.cpp LINK Other)
function(mote_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

add_subdirectory(runtime)
if(MOTE_BUILD_COMPILER)
  add_subdirectory(compiler)
  add_subdirectory(tools)
  add_subdirectory(python)
endif()
include(cmake/Install.cmake)
if(MOTE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
