mote_mlir_library(MoteCodegen
  Arithmetic.cpp Arrays.cpp Cells.cpp ConvertToLLVM.cpp Emitter.cpp Events.cpp Function.cpp FuseProducts.cpp
  HostFunction.cpp Inspector.cpp Loops.cpp MemoryPlan.cpp Near.cpp Polling.cpp Program.cpp RollRepeats.cpp
  StencilAlgebra.cpp Tape.cpp
  LINK MoteTransforms)
mote_tablegen(MoteCodegen Passes.td Passes.h.inc -gen-pass-decls)
