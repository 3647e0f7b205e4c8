mote_mlir_library(MoteGpuCodegen
  ConvertToNVVM.cpp DeviceFunction.cpp Events.cpp Fields.cpp KeptTotals.cpp Loops.cpp LowerToGpu.cpp Near.cpp
  TilePlan.cpp Tiles.cpp
  LINK MoteCodegen)
