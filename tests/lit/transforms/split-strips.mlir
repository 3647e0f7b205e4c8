// RUN: mote-opt %s --mote-split-strips | FileCheck %s

// A loaded value waits on the stack; an address is computed again.
// CHECK-LABEL: @two_stages
// CHECK: %[[KEPT:.*]] = llvm.alloca %{{.*}} x f32
// CHECK: scf.for %[[I:.*]] =
// CHECK: %[[VALUE:.*]] = llvm.load
// CHECK: %[[SLOT:.*]] = llvm.getelementptr %[[KEPT]][%[[I]]]
// CHECK: llvm.store %[[VALUE]], %[[SLOT]]
// CHECK: scf.for %[[J:.*]] =
// CHECK-DAG: llvm.getelementptr %[[KEPT]][%[[J]]]
// CHECK-DAG: llvm.getelementptr %arg0[%[[J]]]
// CHECK-NOT: mote.stage
func.func @two_stages(%data: !llvm.ptr, %batches: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %batches step %c1 : i64 {
    %address = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %value = llvm.load %address : !llvm.ptr -> f32
    mote.stage
    llvm.store %value, %address : f32, !llvm.ptr
  } {mote.strip = 2}
  return
}

// CHECK-LABEL: @unbounded_loop_is_left_whole
// CHECK-COUNT-1: scf.for
// CHECK-NOT: {{scf.for|mote.stage}}
func.func @unbounded_loop_is_left_whole(%data: !llvm.ptr, %batches: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %batches step %c1 : i64 {
    %value = llvm.load %data : !llvm.ptr -> f32
    mote.stage
    llvm.store %value, %data : f32, !llvm.ptr
  }
  return
}
