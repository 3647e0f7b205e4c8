mote_library(MoteGpu
  Bins.cpp Device.cpp DeviceGrid.cpp DeviceSet.cpp DeviceTotals.cpp Driver.cpp Failures.cpp Gauge.cpp GpuBackend.cpp
  LaunchQueue.cpp Launcher.cpp Searches.cpp Sorting.cpp
  LINK MoteGrids)

add_subdirectory(cuda)
add_subdirectory(emulator)
add_subdirectory(opencl)
