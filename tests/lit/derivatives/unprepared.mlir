// What only IR from elsewhere can ask for.
// RUN: mote-opt %s --mote-differentiate --split-input-file --verify-diagnostics

func.func @unknown_op(%x: f32) -> f32 {
  %d = mote.derivative at %x : f32 -> f32 {
  ^bb0(%a: f32):
    // expected-error @below {{`math.acosh` has no derivative}}
    %y = math.acosh %a : f32
    mote.yield %y : f32
  }
  return %d : f32
}

// -----

mote.field @k : f32 []
mote.field @k.grad : f32 []
func.func @loss() -> f32 {
  %k = mote.load @k[] entry 0 : f32
  return %k : f32
}
func.func @not_inlined() {
  // expected-error @below {{this needs loops that are as written, and no calls}}
  %y = mote.differentiate reverse wrt [@k] of [] -> f32 {
    %loss = func.call @loss() : () -> f32
    mote.yield %loss : f32
  }
  return
}

// -----

mote.particles @s count 0
mote.field @s.m of @s : f32 []
mote.field @s.m.grad of @s : f32 []
mote.field @k : f32 []
mote.field @k.grad : f32 []
func.func @emit_without_id(%zero: f32) {
  mote.differentiate reverse wrt [@k] of [@s.m] {
    %k = mote.load @k[] entry 0 : f32
    // expected-error @below {{an `emit` in a gradient's serial code needs its id as a result}}
    mote.emit @s(%k, %zero : f32, f32)
    mote.yield
  }
  return
}
