mote_mlir_library(MotePipeline Pipeline.cpp LINK MoteLowering)
mote_mlir_library(MoteMachineCode CodeGenerator.cpp Jit.cpp ObjectCache.cpp Target.cpp)
mote_mlir_library(MoteDriver Compilation.cpp LINK MoteAbi MoteFrontend MoteMachineCode MotePipeline)
