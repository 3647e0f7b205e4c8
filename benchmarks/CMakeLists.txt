# compare.py builds the yardsticks for the machine at hand. This target only keeps them compiling and linted.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_library(MoteYardsticks OBJECT mpm_yardstick.cpp sph_yardstick.cpp)
  target_compile_options(MoteYardsticks PRIVATE -O0 -march=haswell)
endif()

# The same for the solvers that suite.py builds with OpenMP.
file(GLOB solvers_by_hand CONFIGURE_DEPENDS solvers/by_hand/*.cpp)
add_library(MoteSolversByHand OBJECT ${solvers_by_hand})
target_compile_options(MoteSolversByHand PRIVATE -O0 -w)

if(CUDAToolkit_FOUND)
  mote_cuda_object(MoteBaseline mpm_baseline.cu)
  add_executable(mpm_baseline $<TARGET_PROPERTY:MoteBaseline,SOURCES>)
  set_target_properties(mpm_baseline PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(mpm_baseline PRIVATE MoteBaseline)
endif()
