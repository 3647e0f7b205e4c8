// RUN: mote-opt %s --split-input-file --verify-diagnostics

mote.field @k : f32 []
mote.field @k.tangent : f32 []
func.func @no_tangent_result(%x: f32) {
  // expected-error @below {{needs what it yields as its results, and in forward mode the floats' tangents}}
  %y = mote.differentiate wrt [@k] of [] -> f32 {
    mote.yield %x : f32
  }
  return
}

// -----

mote.field @k : f32 []
func.func @no_partner() {
  // expected-error @below {{needs @k to be a field of floats, with a partner like it}}
  mote.differentiate reverse wrt [@k] of [] {
    mote.yield
  }
  return
}

// -----

mote.field @k : f32 [2]
mote.field @k.grad : f32 [3]
func.func @unlike_partner() {
  // expected-error @below {{needs @k to be a field of floats, with a partner like it}}
  mote.differentiate reverse wrt [] of [@k] {
    mote.yield
  }
  return
}

// -----

mote.particles @s count 1
func.func @in_a_loop() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{belongs in serial code}}
    mote.differentiate reverse wrt [] of [] {
      mote.yield
    }
  }
  return
}

// -----

func.func @too_few_derivatives(%x: f32) {
  // expected-error @below {{needs a result per argument and float that it yields}}
  %d = mote.derivative at %x, %x : f32, f32 -> f32 {
  ^bb0(%a: f32, %b: f32):
    mote.yield %a : f32
  }
  return
}

// -----

func.func @wrong_argument(%x: f32) {
  // expected-error @below {{has a region that takes or yields the wrong values}}
  %d = mote.derivative at %x : f32 -> f32 {
  ^bb0(%a: f64):
    mote.yield %x : f32
  }
  return
}

// -----

func.func @too_many_tied(%x: f32) {
  // expected-error @below {{needs a result per value, among them all that are tied or turn}}
  %y = mote.ruled "f"(%x : f32) = %x : f32 -> f32 attributes {tied = 1 : i32, turns = 1 : i32} {
  ^bb0(%result: f32, %dx: f32):
    mote.yield %dx : f32
  }
  return
}

// -----

func.func @rule_without_tangent(%x: f32) {
  // expected-error @below {{has a region that takes or yields the wrong values}}
  %y = mote.ruled "f"(%x : f32) = %x : f32 -> f32 {
  ^bb0(%result: f32):
    mote.yield %result : f32
  }
  return
}

// -----

func.func @step_rule_that_yields(%n: i32) {
  // expected-error @below {{has a region that takes or yields the wrong values}}
  %m = mote.ruled_step "f" -> i32 {
    mote.yield %n : i32
  } adjoint {
    mote.yield %n : i32
  }
  return
}

// -----

mote.field @k : f32 []
func.func @push_of_a_field() {
  // expected-error @below {{can keep only columns, sets and grids}}
  mote.push [@k]
  return
}

// -----

mote.particles @s count 1
func.func @pop_in_a_loop() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{belongs in serial code}}
    mote.pop [@s]
  }
  return
}

// -----

func.func @unknown_state(%next: i32) {
  // expected-error @below {{can keep only columns, sets and grids}}
  %move = mote.schedule %next {states = [[@nothing]], adjoints = [], seeds = [], steps = 0 : i64}
  return
}
