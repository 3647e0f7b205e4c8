// RUN: mote-opt %s --split-input-file --verify-diagnostics --mote-verify-loops="has-copies gpu" -o /dev/null

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    // expected-error @below {{is not own, so iterations would overwrite each other's values}}
    mote.store @g.m[%k : i32] entry 0 = %x : f32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    mote.accumulate @g.m[%k : i32] entry 0 add %x : f32
    // expected-error @below {{scatters into an entry in a second way, so the result would depend on the order}}
    mote.accumulate @g.m[%k : i32] entry 0 max %x : f32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    mote.accumulate @g.m[%k : i32] entry 0 add %x : f32
    // expected-error @below {{owns an entry that the loop also scatters into}}
    mote.store own @g.m[%i : i32] entry 0 = %x : f32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    // expected-error @below {{is own, but its index is not computed from axis 0 of the loop's element}}
    mote.store own @g.m[%k : i32] entry 0 = %x : f32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    %one = arith.constant 1 : i32
    %next = arith.addi %i, %one : i32
    mote.store own @g.m[%i : i32] entry 0 = %x : f32
    // expected-error @below {{is own, but another iteration owns that element}}
    mote.store own @g.m[%next : i32] entry 0 = %x : f32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    // expected-error @below {{reads what the loop changes, and so needs a copy from before the loop}}
    %other = mote.load @g.m[%k : i32] entry 0 : f32
    mote.store own @g.m[%i : i32] entry 0 = %x : f32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
mote.particles @s count 4
func.func @f(%x: f32, %k: i32) {
  mote.for_particles @s attributes {clears = [@g], family = 0 : i32, windows = [#mote.window<[1] shift[0] to[0] [<adds true, [<@g.m, 0>]>]>]} {
  ^bb0(%i: i32):
    // expected-error @below {{scatters into a grid before the loop clears it}}
    mote.accumulate @g.m[%k : i32] entry 0 add %x : f32
  } key {
  ^bb0(%i: i32):
    mote.yield %i : i32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
mote.particles @s count 4
func.func @f(%x: f32, %k: i32) {
  mote.for_particles @s attributes {clears = [@g], family = 0 : i32, windows = [#mote.window<[1] shift[0] to[0] [<adds false, [<@g.m, 0>]>]>]} {
  ^bb0(%i: i32):
    // expected-error @below {{owns a cell of a grid that the loop clears}}
    mote.store own @g.m[%i : i32] entry 0 = %x : f32
  } key {
  ^bb0(%i: i32):
    mote.yield %i : i32
  }
  return
}

// -----

mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
mote.particles @s count 4
func.func @f(%x: f32, %k: i32) {
  // expected-error @below {{fills a tile with what it changes, and so needs a copy from before the loop}}
  mote.for_particles @s attributes {family = 0 : i32, windows = [#mote.window<[1] shift[0] to[0] [<adds false, [<@g.m, 0>]>]>]} {
  ^bb0(%i: i32):
    %node = mote.locate window 0[%i : i32] : i32
    %zero = arith.constant 0 : i32
    %m = mote.tile_load tile 0 at %node : i32[%zero : i32] -> f32
    mote.accumulate @g.m[%k : i32] entry 0 add %x : f32
  } key {
  ^bb0(%i: i32):
    mote.yield %i : i32
  }
  return
}

// -----

// Every iteration may store one constant.
mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    %mark = arith.constant 1.0 : f32
    mote.store @g.m[%k : i32] entry 0 = %mark : f32
    mote.store @g.m[%i : i32] entry 0 = %mark : f32
  }
  return
}

// -----

// One shift keeps the iterations apart.
mote.grid @g shape [64] origin [0] boundary periodic
mote.field @g.m of @g : f32 []
func.func @f(%x: f32, %k: i32) {
  mote.for_cells @g {
  ^bb0(%i: i32):
    %one = arith.constant 1 : i32
    %next = arith.addi %i, %one : i32
    mote.store own @g.m[%next : i32] entry 0 = %x : f32
    %back = mote.load own @g.m[%next : i32] entry 0 : f32
  }
  return
}
