mote_mlir_library(MoteFrontend Changes.cpp Frontend.cpp KernelEmitter.cpp ModuleEmitter.cpp ScalarEmitter.cpp
                  LINK MoteDialect MoteSema)
