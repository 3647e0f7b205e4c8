// RUN: mote-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{needs a size per axis}}
mote.grid @g shape [4] origin [0, 0] boundary error

// -----

// expected-error @below {{reaches beyond 2^30}}
mote.grid @g shape [2000000000] origin [0] boundary error

// -----

// expected-error @below {{a hash below its root}}
mote.grid @g shape [4] origin [0] boundary error levels [#mote.level<pointer, 2>, #mote.level<hash, 0>]

// -----

// expected-error @below {{needs one initial value of its type per entry}}
mote.field @t : f32 [2] = [1.0 : f32]

// -----

// expected-error @below {{@nothing is not a set or grid}}
mote.field @t of @nothing : f32 []

// -----

mote.particles @s count 1
func.func @nested() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{cannot nest in another parallel loop}}
    mote.for_particles @s {
    ^bb0(%q: i32):
    }
  }
  return
}

// -----

mote.grid @g shape [4, 4] origin [0, 0] boundary error
mote.field @g.m of @g : f32 []
func.func @too_few_indices(%i: i32) {
  // expected-error @below {{needs 2 indices for @g, not 1}}
  %m = mote.load @g.m[%i : i32] entry 0 : f32
  return
}

// -----

mote.field @t : f32 [2]
func.func @no_such_entry() {
  // expected-error @below {{has no such entry of this type}}
  %t = mote.load @t[] entry 2 : f32
  return
}

// -----

mote.particles @s count 1
mote.field @t : f32 []
func.func @racing_global(%x: f32) {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{only serial code writes it}}
    mote.store @t[] entry 0 = %x : f32
  }
  return
}

// -----

mote.particles @s count 1
func.func @other_combiner(%x: f32) {
  %sum = mote.for_particles @s -> f32 attributes {combiners = array<i32: 0>} {
  ^bb0(%p: i32):
    // expected-error @below {{needs an enclosing parallel loop with such a result}}
    mote.reduce 0 max %x : f32
  }
  return
}

// -----

mote.particles @s count 1
func.func @unlocated_node() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{needs a node located in one of the loop's windows}}
    %m = mote.tile_load tile 0 at %p : i32 [%p : i32] -> f32
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @period_per_particle(%r: f32) {
  mote.for_particles @s {
  ^bb0(%p: i32):
    %x = mote.load own @s.x[%p : i32] entry 0 : f32
    // expected-error @below {{needs a period from outside the parallel loop}}
    mote.near @s.x at [%x : f32] radius %r : f32 period [%x : f32] {
    ^bb0(%q: i32, %d: f32):
      mote.yield
    }
  }
  return
}
