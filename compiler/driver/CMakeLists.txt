# Clang compiles the runtime's device code to LLVM bitcode, which is linked into each program's kernels.
set(bitcode)
foreach(name Helpers Kernels RankKernels SortKernels TotalKernels)
  set(source ${PROJECT_SOURCE_DIR}/runtime/gpu/kernels/${name}.cpp)
  add_custom_command(
    OUTPUT ${name}.bc
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang++ --target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx80 -nogpulib
            -std=c++20 -O2 -ffreestanding -fno-exceptions -fno-strict-aliasing -fconvergent-functions -Wall -Wextra
            "$<$<STREQUAL:${name},Helpers>:-Xclang;-disable-llvm-passes>" "$<$<NOT:$<STREQUAL:${name},Helpers>>:-fno-unroll-loops>"
            -I ${PROJECT_SOURCE_DIR} -MD -MF ${name}.d -MT ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc -emit-llvm -c ${source} -o ${name}.bc
    DEPENDS ${source}
    DEPFILE ${name}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND bitcode ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc)
endforeach()
set(libdevice /dev/null)
if(CUDAToolkit_FOUND)
  set(libdevice ${CUDAToolkit_BIN_DIR}/../nvvm/libdevice/libdevice.10.bc)
endif()
add_library(MoteBitcode STATIC Bitcode.cpp)
set_source_files_properties(Bitcode.cpp PROPERTIES OBJECT_DEPENDS "${bitcode}")
target_compile_definitions(MoteBitcode PRIVATE MOTE_BITCODE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" MOTE_LIBDEVICE="${libdevice}")

find_library(SLEEF_LIBRARY sleef REQUIRED)
mote_mlir_library(MoteDriver
  CodeGenerator.cpp Compilation.cpp Emulation.cpp GpuCode.cpp GpuTarget.cpp IrFile.cpp Jit.cpp LibraryFolder.cpp
  ObjectCache.cpp Pipeline.cpp Ptxas.cpp Target.cpp VectorMath.cpp spirv/Builtins.cpp spirv/Memories.cpp spirv/Spirv.cpp
  spirv/Widths.cpp
  LINK MoteBitcode MoteCpuCodegen MoteDerivatives MoteFrontend MoteGpuCodegen MoteInstrumentation ${SLEEF_LIBRARY}
       ${CMAKE_DL_LIBS})

add_subdirectory(aot)
