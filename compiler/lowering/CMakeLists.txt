mote_mlir_library(MoteLowering
  Layout.cpp
  cpu/Addresses.cpp cpu/Arithmetic.cpp cpu/ConvertToLLVM.cpp cpu/Emitter.cpp cpu/Events.cpp cpu/Fields.cpp
  cpu/Function.cpp cpu/Loops.cpp cpu/LowerToCpu.cpp cpu/Near.cpp cpu/Polling.cpp cpu/RowShuffles.cpp
  cpu/AcrossParticles.cpp cpu/ByParticle.cpp cpu/NearbyCells.cpp cpu/TileAccess.cpp cpu/Tiles.cpp
  gpu/ConvertToNVVM.cpp gpu/Events.cpp gpu/Fields.cpp gpu/Kernel.cpp gpu/Loops.cpp gpu/LowerToGpu.cpp gpu/Near.cpp
  gpu/TilePlan.cpp gpu/Tiles.cpp
  LINK MoteAbi MoteTransforms)
mote_tablegen(MoteLowering Passes.td Passes.h.inc -gen-pass-decls)
