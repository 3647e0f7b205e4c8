mote_mlir_library(MoteFrontend Effects.cpp Frontend.cpp KernelEmitter.cpp ModuleEmitter.cpp ScalarEmitter.cpp
                  LINK MoteDialect MoteSema)
