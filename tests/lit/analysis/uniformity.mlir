// RUN: mote-opt %s --mote-print-uniformity | FileCheck %s

mote.grid @g shape [8, 8] origin [0, 0] boundary zero
mote.grid @sparse shape [8, 8] origin [0, 0] boundary zero levels [#mote.level<pointer, 2>, #mote.level<dense, 4>]

// CHECK-LABEL: @along_a_row
func.func @along_a_row(%k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32, %j: i32):
    // CHECK: arith.addi {{.*}}["uniform"]
    %a = arith.addi %i, %k : i32
    // CHECK: arith.addi {{.*}}["consecutive"]
    %b = arith.addi %a, %j : i32
    // CHECK: arith.subi {{.*}}["varying"]
    %c = arith.subi %k, %j : i32
    // CHECK: arith.addi {{.*}}["varying"]
    %d = arith.addi %j, %j : i32
  }
  return
}

// CHECK-LABEL: @a_sparse_batch_spans_rows
func.func @a_sparse_batch_spans_rows(%k: i32) {
  mote.for_cells @sparse {
  ^bb0(%i: i32, %j: i32):
    // CHECK: arith.addi {{.*}}["varying"]
    %a = arith.addi %i, %k : i32
  }
  return
}

// CHECK-LABEL: @control_flow
func.func @control_flow(%k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32, %j: i32):
    %differs = arith.cmpi slt, %j, %k : i32
    // CHECK: } {spread = ["varying"]}
    %a = scf.if %differs -> i32 {
      scf.yield %i : i32
    } else {
      scf.yield %k : i32
    }
    // Only the second value picks up the lane's index, and only from the second trip on.
    // CHECK: arith.muli {{.*}}["varying"]
    // CHECK: } {spread = ["uniform", "varying"]}
    %b:2 = scf.for %n = %i to %k step %k iter_args(%x = %k, %y = %k) -> (i32, i32) : i32 {
      %product = arith.muli %y, %n : i32
      scf.yield %n, %j : i32, i32
    }
  }
  return
}
