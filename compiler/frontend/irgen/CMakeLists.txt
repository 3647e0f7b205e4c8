mote_mlir_library(MoteFrontend Arrays.cpp Changes.cpp Frontend.cpp KernelEmitter.cpp ModuleEmitter.cpp ScalarEmitter.cpp
                  LINK MoteDialect MoteSema)
