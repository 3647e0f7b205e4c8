// RUN: mote-opt %s --mote-fuse-products | FileCheck %s --implicit-check-not=contract

// CHECK-LABEL: @difference(
// CHECK-SAME: %[[A:.*]]: f32, %[[B:.*]]: f32, %[[C:.*]]: f32
// CHECK-NEXT: %[[MINUS:.*]] = arith.negf %[[A]]
// CHECK-NEXT: llvm.intr.fmuladd(%[[MINUS]], %[[B]], %[[C]])
func.func @difference(%a: f32, %b: f32, %c: f32) -> f32 {
  %product = arith.mulf %a, %b fastmath<contract> : f32
  %sum = arith.subf %c, %product fastmath<contract> : f32
  return %sum : f32
}

// A product that has another use, or no flag, keeps its rounding.
// CHECK-LABEL: @rounded(
// CHECK-NOT: fmuladd
func.func @rounded(%a: f32, %b: f32) -> (f32, f32) {
  %shared = arith.mulf %a, %b fastmath<contract> : f32
  %strict = arith.mulf %a, %a : f32
  %sum = arith.addf %shared, %strict fastmath<contract> : f32
  return %sum, %shared : f32, f32
}
