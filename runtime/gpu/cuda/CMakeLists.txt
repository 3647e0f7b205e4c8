mote_library(MoteCuda
  Cuda.cpp
  LINK MoteGpu ${CMAKE_DL_LIBS})

if(CUDAToolkit_FOUND)
  mote_cuda_object(MoteCub Sorting.cu)
  target_link_libraries(MoteCuda PRIVATE MoteCub)
  target_compile_definitions(MoteCuda PRIVATE MOTE_HAS_CUDA_TOOLKIT)
endif()
