// RUN: mote-opt %s --mote-fold-constants | FileCheck %s
// RUN: mote-opt %s --mote-fold-constants=strict-math | FileCheck %s --check-prefix=STRICT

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

// CHECK-LABEL: @division_becomes_multiplication
// CHECK: arith.mulf
// STRICT-LABEL: @division_becomes_multiplication
// STRICT-NOT: arith.mulf
// STRICT: arith.divf
// STRICT-NEXT: mote.print
func.func @division_becomes_multiplication(%x: f32, %n: i32) {
  %dx = arith.constant 0.1 : f32
  mote.for_box [%n : i32] to [%n : i32] {
  ^bb0(%i: i32):
    %q = arith.divf %x, %dx : f32
    mote.print "{}"(%q : f32)
  }
  return
}

// CHECK-LABEL: @serial_division_stays
// CHECK: arith.divf
func.func @serial_division_stays(%x: f32) -> f32 {
  %dx = arith.constant 0.1 : f32
  %q = arith.divf %x, %dx : f32
  return %q : f32
}

// CHECK-LABEL: @quotient_that_is_floored_stays_exact
// CHECK: arith.divf
// CHECK: math.floor
func.func @quotient_that_is_floored_stays_exact(%x: f32, %y: f32, %n: i32) {
  %dx = arith.constant 0.1 : f32
  mote.for_box [%n : i32] to [%n : i32] {
  ^bb0(%i: i32):
    %q = arith.divf %x, %dx : f32
    %shifted = arith.subf %q, %y : f32
    %cell = math.floor %shifted : f32
    mote.print "{}"(%cell : f32)
  }
  return
}

// CHECK-LABEL: @reciprocal_that_overflows_is_left_alone
// CHECK: arith.divf
func.func @reciprocal_that_overflows_is_left_alone(%x: f32, %n: i32) {
  %tiny = arith.constant 1.0e-42 : f32
  mote.for_box [%n : i32] to [%n : i32] {
  ^bb0(%i: i32):
    %q = arith.divf %x, %tiny : f32
    mote.print "{}"(%q : f32)
  }
  return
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
