mote_library(MoteGpu
  Bins.cpp Device.cpp DeviceGrid.cpp DeviceSet.cpp Driver.cpp Failures.cpp GpuBackend.cpp Launcher.cpp
  Searches.cpp
  LINK MoteGrids)

add_subdirectory(cuda)
add_subdirectory(emulator)
