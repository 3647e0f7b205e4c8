mote_unit_test(EmulatorTest EmulatorTest.cpp LINK MoteEmulator)

if(MOTE_BUILD_COMPILER)
  find_package(MLIR 22.1 REQUIRED CONFIG)
  mote_unit_test(BarrierTest BarrierTest.cpp LINK MoteDriver MoteEmulator)
  target_include_directories(BarrierTest SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
  target_compile_definitions(BarrierTest PRIVATE MOTE_EXAMPLES="${PROJECT_SOURCE_DIR}/dsl-examples")
endif()
