// RUN: mote-opt %s --mote-convert-to-llvm=vector-math-lanes=8 | FileCheck %s
// RUN: mote-opt %s --mote-convert-to-llvm | FileCheck %s --check-prefix=PORTABLE

// CHECK-LABEL: @one_call_per_register
// CHECK: llvm.call @_ZGVdN8v_expf
// CHECK-COUNT-2: llvm.call @_ZGVdN4vv_pow
// PORTABLE-NOT: _ZGV
// PORTABLE: llvm.intr.exp
func.func @one_call_per_register(%x: vector<8xf32>, %y: vector<8xf64>) -> (vector<8xf32>, vector<8xf64>) {
  %a = math.exp %x : vector<8xf32>
  %b = math.powf %y, %y : vector<8xf64>
  return %a, %b : vector<8xf32>, vector<8xf64>
}

// CHECK-LABEL: @scalars_are_left_to_libm
// CHECK: llvm.intr.exp
func.func @scalars_are_left_to_libm(%x: f32) -> f32 {
  %a = math.exp %x : f32
  return %a : f32
}
