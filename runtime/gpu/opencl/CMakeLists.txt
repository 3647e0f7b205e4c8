# Only the headers: the library is loaded at run time.
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)
mote_library(MoteOpenCl
  Devices.cpp Library.cpp OpenCl.cpp
  LINK MoteGpu ${CMAKE_DL_LIBS})
target_include_directories(MoteOpenCl SYSTEM PRIVATE ${OPENCL_HEADERS})
