option(MOTE_STATIC_LLVM "Link LLVM and MLIR statically, for machines that lack them" OFF)

# LLVM's exported static targets pull in its shared library. So the targets of the shared libraries are pointed at
# a linker script that lists the archives.
if(MOTE_STATIC_LLVM)
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libLLVM*.a ${LLVM_LIBRARY_DIR}/libMLIR*.a)
  list(JOIN archives "\n" archives)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/libStaticLlvm.so)
  file(CONFIGURE OUTPUT ${script} CONTENT "GROUP(${archives} AS_NEEDED(-lz -lzstd))\n")
  foreach(library LLVM MLIR)
    get_target_property(configuration ${library} IMPORTED_CONFIGURATIONS)
    set_target_properties(${library} PROPERTIES IMPORTED_LOCATION_${configuration} ${script}
                                                INTERFACE_LINK_OPTIONS LINKER:--gc-sections)
  endforeach()
endif()
