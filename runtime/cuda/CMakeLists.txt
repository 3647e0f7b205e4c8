target_sources(MoteRuntime PRIVATE
  Bins.cpp CudaEngine.cpp Device.cpp DeviceGrid.cpp DeviceSet.cpp DeviceWorld.cpp Driver.cpp Failures.cpp
  Launcher.cpp Searches.cpp)
target_link_libraries(MoteRuntime PRIVATE ${CMAKE_DL_LIBS})

if(CUDAToolkit_FOUND)
  mote_cuda_object(MoteCub Sorting.cu)
  target_link_libraries(MoteRuntime PRIVATE MoteCub)
  set_property(SOURCE Driver.cpp TARGET_DIRECTORY MoteRuntime PROPERTY COMPILE_DEFINITIONS MOTE_HAS_CUDA_TOOLKIT)
endif()
