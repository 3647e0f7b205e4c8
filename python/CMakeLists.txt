# Only pip, through scikit-build-core, builds the Python module.
if(NOT SKBUILD)
  return()
endif()

find_package(LLVM 22.1 REQUIRED CONFIG)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind REQUIRED CONFIG)

# A domain keeps our translation of exceptions away from other nanobind modules. Only with a separate
# backend can nanobind use the stable ABI of Python 3.11.
nanobind_add_module(_mote BACKEND_MODULE nanobind_backend NB_DOMAIN mote NB_SUPPRESS_WARNINGS
                    native/GuardedSession.cpp native/Interruption.cpp native/Module.cpp)
target_include_directories(_mote SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(_mote PRIVATE MoteTool)
# Numba and Taichi bring LLVMs of their own into the process, so ours must be private.
target_link_options(_mote PRIVATE -fuse-ld=lld LINKER:--exclude-libs,ALL)
# The module is a package, to have a folder where `mote build` finds the runtime library beside it.
set_target_properties(_mote PROPERTIES OUTPUT_NAME __init__ INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS _mote MoteCApi LIBRARY DESTINATION _mote COMPONENT python NAMELINK_SKIP)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/dsl-examples/ ${PROJECT_SOURCE_DIR}/examples/python/
        DESTINATION mote/examples COMPONENT python PATTERN __pycache__ EXCLUDE)
