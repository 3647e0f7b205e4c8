# A pass plugin for Mote, as a project of its own. Copy this folder anywhere, and then:
#
#   cmake -B build -DMOTE_BUILD=/path/to/mote/build/release && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(HoistInvariants LANGUAGES C CXX)

set(MOTE_BUILD "" CACHE PATH "The build folder of the Mote that will load the plugin")
if(NOT EXISTS ${MOTE_BUILD}/CMakeCache.txt)
  message(FATAL_ERROR "Set -DMOTE_BUILD to Mote's build folder, such as /path/to/mote/build/release")
endif()
# The plugin must use the very headers and MLIR that Mote was built with.
load_cache(${MOTE_BUILD} READ_WITH_PREFIX MOTE_ Mote_SOURCE_DIR LLVM_DIR MLIR_DIR)
set(LLVM_DIR ${MOTE_LLVM_DIR})
find_package(MLIR REQUIRED CONFIG PATHS ${MOTE_MLIR_DIR} NO_DEFAULT_PATH)

# It links none of Mote's libraries, whose code it finds in the program that loads it.
add_library(HoistInvariants MODULE HoistInvariants.cpp)
target_compile_features(HoistInvariants PRIVATE cxx_std_20)
target_include_directories(HoistInvariants SYSTEM PRIVATE
  ${MOTE_Mote_SOURCE_DIR} ${MOTE_BUILD} ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(HoistInvariants PRIVATE MLIR LLVM)

enable_testing()
add_test(NAME lit COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv ${PROJECT_SOURCE_DIR} --param mote=${MOTE_BUILD}/bin
                          --param llvm=${LLVM_TOOLS_BINARY_DIR} --param plugin=$<TARGET_FILE:HoistInvariants>)
