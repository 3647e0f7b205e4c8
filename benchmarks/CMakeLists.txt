# compare.py builds the yardsticks for the machine at hand. This target only keeps them compiling and linted.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_library(MoteYardsticks OBJECT mpm_yardstick.cpp sph_yardstick.cpp)
  target_compile_options(MoteYardsticks PRIVATE -O0 -march=haswell)
endif()
