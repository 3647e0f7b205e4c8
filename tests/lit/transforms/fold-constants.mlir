// RUN: mote-opt %s --mote-fold-constants | FileCheck %s

// CHECK-LABEL: @casts_out_of_range_give_the_minimum
// CHECK-DAG: %[[MIN:.*]] = arith.constant -2147483648 : i32
// CHECK-DAG: %[[TWO:.*]] = arith.constant -2 : i32
// CHECK: return %[[MIN]], %[[MIN]], %[[TWO]]
func.func @casts_out_of_range_give_the_minimum() -> (i32, i32, i32) {
  %nan = arith.constant 0x7FC00000 : f32
  %huge = arith.constant 3.0e9 : f32
  %plain = arith.constant -2.7 : f32
  %a = mote.to_int %nan : f32 to i32
  %b = mote.to_int %huge : f32 to i32
  %c = mote.to_int %plain : f32 to i32
  return %a, %b, %c : i32, i32, i32
}

// CHECK-LABEL: @constant_pick
// CHECK-NEXT: return %arg1
func.func @constant_pick(%a: f32, %b: f32) -> f32 {
  %one = arith.constant 1 : i32
  %r = mote.pick %one : i32 of %a, %b : f32, f32 -> f32
  return %r : f32
}

// CHECK-LABEL: @only_the_check_that_must_hold_goes
// CHECK-NOT: "below 3"
// CHECK: mote.check {{.*}} "below 2"
func.func @only_the_check_that_must_hold_goes() {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  scf.for %i = %c0 to %c3 step %c1 : i32 {
    %always = arith.cmpi slt, %i, %c3 : i32
    mote.check %always : i1, "below 3"
    %sometimes = arith.cmpi slt, %i, %c2 : i32
    mote.check %sometimes : i1, "below 2"
  }
  return
}

// CHECK-LABEL: @only_a_power_of_two_has_a_reciprocal
// CHECK: arith.mulf
// CHECK-COUNT-2: arith.divf
func.func @only_a_power_of_two_has_a_reciprocal(%x: f32) -> (f32, f32, f32) {
  %eighth = arith.constant 0.125 : f32
  %tenth = arith.constant 0.1 : f32
  %denormal = arith.constant 0x00000100 : f32
  %a = arith.divf %x, %eighth : f32
  %b = arith.divf %x, %tenth : f32
  %c = arith.divf %x, %denormal : f32
  return %a, %b, %c : f32, f32, f32
}

// CHECK-LABEL: @times_zero_may_be_nan
// CHECK: arith.mulf
func.func @times_zero_may_be_nan(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %r = arith.mulf %x, %zero : f32
  return %r : f32
}

// CHECK-LABEL: @guarded_division_keeps_its_branch
// CHECK: scf.if
// CHECK-NEXT: arith.divsi
func.func @guarded_division_keeps_its_branch(%safe: i1, %a: i32, %b: i32) -> i32 {
  %r = scf.if %safe -> i32 {
    %q = arith.divsi %a, %b : i32
    scf.yield %q : i32
  } else {
    scf.yield %a : i32
  }
  return %r : i32
}
